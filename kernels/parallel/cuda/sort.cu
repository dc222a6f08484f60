// Stable radix sort after Onesweep (Adinets and Merrill, 2022): one launch counts the digits of all passes,
// and each pass then reads and writes every key once, finding its tile's offsets by look-back.
#include "parallel/cuda/chain.cuh"
#include "parallel/cuda/count.cuh"
#include "parallel/cuda/digits.cuh"

// A plan sets these.
#ifndef BLOCK
#define BLOCK 512   // at least a thread for each digit
#define ITEMS 16    // keys that a thread holds
#define RESIDENT 2  // blocks that should fit on a multiprocessor
#define KEY Uint32Key
#endif

using namespace treadle;
using Bits = KEY::Bits;

constexpr int kWarps = BLOCK / kWarpSize;
constexpr int kTile = BLOCK * ITEMS;
constexpr int kMostPasses = sizeof(Bits) * 8 / kDigitBits;

struct SortLaunch {
    const Bits* keys;
    Bits* sorted_keys;
    const unsigned* values;   // if null, each key's index
    unsigned* sorted_values;  // if null, there are none
    unsigned* histograms;     // of each pass
    Count count;
    Chain chain;
    int bits;
    int pass;
};

// Adds to the histograms, which start at zero.
extern "C" __global__ void __launch_bounds__(BLOCK) count_digits(SortLaunch launch) {
    constexpr int kInFlight = 8;
    __shared__ unsigned counts[kMostPasses * kDigits];
    for (int bin = threadIdx.x; bin < kMostPasses * kDigits; bin += BLOCK) counts[bin] = 0;
    __syncthreads();
    const unsigned count = resolve(launch.count);
    const unsigned step = gridDim.x * BLOCK;
    for (unsigned first = blockIdx.x * BLOCK + threadIdx.x; first < count; first += kInFlight * step) {
        Bits keys[kInFlight];
        for (int k = 0; k < kInFlight; ++k) keys[k] = launch.keys[min(first + k * step, count - 1)];
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
            if (first + k * step >= count) break;
            for (int pass = 0; pass < kMostPasses; ++pass) {
                if (pass > 1 && pass * kDigitBits >= launch.bits) break;  // there are always two passes
                atomicAdd(&counts[pass * kDigits + DigitPlace(pass, launch.bits).of<KEY>(keys[k])], 1);
            }
        }
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < kMostPasses * kDigits; bin += BLOCK) {
        if (counts[bin]) atomicAdd(launch.histograms + bin, counts[bin]);
    }
}

struct TileMemory {
    Bits keys[kTile];  // in sorted order
    unsigned values[kTile];
    // First how many of each digit a warp has, then where in the tile the first of them goes.
    unsigned short by_warp[kWarps][kDigits];
    unsigned offsets[kDigits];  // from a place in the sorted tile to one in the output
    unsigned partial_sums[2][kDigits / kWarpSize];
};

// Over the threads that own a digit. Every thread of the block calls it.
__device__ unsigned sum_of_lower_digits(unsigned value, unsigned* partial_sums) {
    constexpr int kDigitWarps = kDigits / kWarpSize;
    const unsigned through = warp_inclusive_sum(value);
    if (threadIdx.x < kDigits && lane_index() == kWarpSize - 1) partial_sums[warp_index()] = through;
    __syncthreads();
    const bool lower = lane_index() < min(warp_index(), kDigitWarps);
    return through - value + warp_sum(lower ? partial_sums[lane_index()] : 0);
}

// A tile's keys of one digit, as known to the thread that owns that digit.
struct Run {
    unsigned length, start;
};

__device__ Run lay_out_runs(TileMemory& tile, unsigned long long* post, Turn turn) {
    const int digit = threadIdx.x;
    Run run{0, 0};
    if (digit < kDigits) {
        for (int warp = 0; warp < kWarps; ++warp) run.length += tile.by_warp[warp][digit];
        if (turn.tile > 0) write_post(post, turn, run.length, false);
    }
    run.start = sum_of_lower_digits(run.length, tile.partial_sums[0]);
    if (digit < kDigits) {
        unsigned place = run.start;
        for (int warp = 0; warp < kWarps; ++warp) {
            const unsigned count = tile.by_warp[warp][digit];
            tile.by_warp[warp][digit] = place;
            place += count;
        }
    }
    __syncthreads();
    return run;
}

// The first tile starts each digit's chain from the count of all lower digits.
__device__ void find_offsets(TileMemory& tile, const SortLaunch& launch, unsigned long long* post, Turn turn,
                             Run run) {
    const int digit = threadIdx.x;
    unsigned before = 0;
    if (turn.tile == 0) {
        const unsigned count = digit < kDigits ? launch.histograms[launch.pass * kDigits + digit] : 0;
        before = sum_of_lower_digits(count, tile.partial_sums[1]);
    }
    if (digit < kDigits) {
        if (turn.tile > 0) before = look_back_as_thread(post, kDigits, turn);
        write_post(post, turn, before + run.length, true);
        tile.offsets[digit] = before - run.start;
    }
}

// A warp holds a contiguous part of the tile, a row of 32 at a time, so ranking keeps the input's order.
__device__ unsigned place_in_input(int item) {
    return (warp_index() * ITEMS + item) * kWarpSize + lane_index();
}

template <bool Full>
__device__ void sort_tile(TileMemory& tile, const SortLaunch& launch, Turn turn, unsigned size) {
    const DigitPlace digits(launch.pass, launch.bits);
    const unsigned tile_start = turn.tile * kTile;
    const auto present = [&](unsigned place) { return Full || place < size; };
    unsigned short* by_digit = tile.by_warp[warp_index()];

    // Padding has the highest digit and comes last, so it sorts to the end of the tile.
    Bits keys[ITEMS];
    const Bits* own_keys = launch.keys + tile_start + place_in_input(0);
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
        keys[item] = present(place_in_input(item)) ? own_keys[item * kWarpSize] : ~Bits{0};
    }
    unsigned places[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; ++item)
        places[item] = rank_in_warp(digits.of<KEY>(keys[item]), by_digit);
    __syncthreads();

    unsigned long long* post = launch.chain.posts + static_cast<size_t>(turn.tile) * kDigits + threadIdx.x;
    const Run run = lay_out_runs(tile, post, turn);
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
        places[item] += by_digit[digits.of<KEY>(keys[item])];
        tile.keys[places[item]] = keys[item];
    }
    // The values are on their way while the look-back waits.
    unsigned values[ITEMS];
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
        values[item] = tile_start + place_in_input(item);
        if (launch.values && present(place_in_input(item))) {
            values[item] = (launch.values + tile_start + place_in_input(0))[item * kWarpSize];
        }
    }
    find_offsets(tile, launch, post, turn, run);
    if (launch.sorted_values) {
#pragma unroll
        for (int item = 0; item < ITEMS; ++item) tile.values[places[item]] = values[item];
    }
    __syncthreads();

#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
        const unsigned place = item * BLOCK + threadIdx.x;
        if (!present(place)) break;
        const Bits key = tile.keys[place];
        const unsigned target = tile.offsets[digits.of<KEY>(key)] + place;
        launch.sorted_keys[target] = key;
        if (launch.sorted_values) launch.sorted_values[target] = tile.values[place];
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) sort_pass(SortLaunch launch) {
    extern __shared__ TileMemory memory[];
    TileMemory& tile = memory[0];
    unsigned* counts = reinterpret_cast<unsigned*>(tile.by_warp);
    for (int pair = threadIdx.x; pair < kWarps * kDigits / 2; pair += BLOCK) counts[pair] = 0;
    const unsigned count = resolve(launch.count);
    const Turn turn = take_turn(launch.chain);
    if (turn.tile * kTile >= count) return;
    const unsigned size = count - turn.tile * kTile;
    size >= kTile ? sort_tile<true>(tile, launch, turn, kTile) : sort_tile<false>(tile, launch, turn, size);
}
