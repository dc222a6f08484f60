// The digits of a sort key, and the ranking of a warp's keys by one of them.
#pragma once

#include "core/cuda/lanes.cuh"

namespace treadle {

constexpr int kDigitBits = 8;
constexpr int kDigits = 1 << kDigitBits;

struct Uint32Key {
    using Bits = unsigned;
    __device__ static Bits ordered(Bits bits) { return bits; }
};

struct Uint64Key {
    using Bits = unsigned long long;
    __device__ static Bits ordered(Bits bits) { return bits; }
};

// As NumPy sorts them: the two zeros are equal, and so are all NaNs, which come last.
struct Float32Key {
    using Bits = unsigned;
    __device__ static Bits ordered(Bits bits) {
        constexpr Bits kSign = 0x80000000u, kInfinity = 0x7f800000u;
        const Bits magnitude = bits & ~kSign;
        if (magnitude > kInfinity) return ~0u;
        return bits & kSign ? kSign - magnitude : kSign + magnitude;
    }
};

// Which bits a pass sorts by. A pass past the last bit sees only zeros, and so copies.
struct DigitPlace {
    int shift;
    unsigned mask;

    __device__ DigitPlace(int pass, int bits)
        : shift(pass * kDigitBits), mask((1u << min(max(bits - shift, 0), kDigitBits)) - 1) {}

    template <class Key>
    __device__ unsigned of(typename Key::Bits key) const {
        return static_cast<unsigned>(Key::ordered(key) >> shift) & mask;
    }
};

// The lanes that agree with this one in a bit. In C++ the compiler spends twice the instructions on it.
__device__ inline unsigned lanes_that_agree(unsigned value, unsigned bit) {
    unsigned lanes;
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "  vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
        : "=r"(lanes)
        : "r"(value), "r"(bit));
    return lanes;
}

// A vote for each bit: __match_any_sync takes a turn for each distinct value, and there may be 32.
__device__ inline unsigned lanes_with_same(unsigned digit) {
    unsigned same = kWholeWarp;
    // In halves: given eight bits of one register, the assembler takes every predicate and runs out.
    const unsigned upper = __brev(digit);
    for (int bit = 0; bit < kDigitBits / 2; ++bit) same &= lanes_that_agree(digit, 1u << bit);
    for (int bit = 0; bit < kDigitBits / 2; ++bit) same &= lanes_that_agree(upper, 1u << (24 + bit));
    return same;
}

// How many keys with this digit the warp has seen before, in earlier calls and lower lanes.
__device__ inline unsigned rank_in_warp(unsigned digit, unsigned short* seen) {
    const unsigned same = lanes_with_same(digit);
    const unsigned rank = seen[digit] + __popc(same & lanes_below());
    __syncwarp();
    if (same >> lane_index() == 1) seen[digit] = rank + 1;
    __syncwarp();
    return rank;
}

}  // namespace treadle
