// Teams of GPU threads. core/cpu/team.h says what a team provides.
#pragma once

#include "core/cuda/lanes.cuh"
#include "core/cuda/spin_limit.cuh"
#include "core/single_lane.h"

namespace treadle {

TREADLE_INLINE float warp_maximum(float value) {
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
        value = fmaxf(value, __shfl_xor_sync(kWholeWarp, value, distance));
    }
    return value;
}

TREADLE_INLINE float block_maximum(float value) {
    __shared__ float by_warp[kWarpSize];
    value = warp_maximum(value);
    __syncthreads();
    if (lane_index() == 0) by_warp[warp_index()] = value;
    __syncthreads();
    return warp_maximum(lane_index() < blockDim.x / kWarpSize ? by_warp[lane_index()] : value);
}

// Keeps an address of shared memory in a register. Otherwise the compiler works it out again before each use.
template <class Item>
TREADLE_INLINE Item* hold_shared(Item* item) {
    unsigned address = __cvta_generic_to_shared(item);
    asm volatile("" : "+r"(address));
    return static_cast<Item*>(__cvta_shared_to_generic(address));
}

// Copies a record that is read in every phase into shared memory, where reads cost least.
template <class Record>
__device__ inline const Record& stage(const Record* record) {
    __shared__ Record staged;
    for (int word = threadIdx.x; word < sizeof(Record) / sizeof(int); word += blockDim.x) {
        reinterpret_cast<int*>(&staged)[word] = reinterpret_cast<const int*>(record)[word];
    }
    __syncthreads();
    return *hold_shared(&staged);
}

struct Threads {
    using LaneSet = SingleLane;
    using Real = float;
    static constexpr int kWidth = 1;
    int rank, count;

    TREADLE_INLINE bool leads() const { return rank == 0; }

    template <class Visit>
    TREADLE_INLINE void for_each(int begin, int end, Visit visit) const {
#pragma unroll 1
        for (int index = begin + rank; index < end; index += count) visit(SingleLane{}, index);
    }

    // Threads take them from the last, and so beside other work that the first have.
    template <class Visit>
    TREADLE_INLINE void for_each_from_last(int begin, int end, Visit visit) const {
        Threads{count - 1 - rank, count}.for_each(begin, end, visit);
    }

    template <class Visit>
    TREADLE_INLINE void for_each_single(int end, Visit visit) const {
        for_each(0, end, [&](SingleLane, int index) { visit(index); });
    }

    static TREADLE_INLINE int exchange(int* target, int value) { return atomicExch(target, value); }

    // Floats order as their bits do, backwards when negative. The order of the calls changes nothing.
    static TREADLE_INLINE void lower_alone(float& target, float value) {
        if (__float_as_int(value) >= 0) {
            atomicMin(reinterpret_cast<int*>(&target), __float_as_int(value));
        } else {
            atomicMax(reinterpret_cast<unsigned*>(&target), __float_as_uint(value));
        }
    }

    static TREADLE_INLINE void raise_alone(float& target, float value) {
        if (__float_as_int(value) >= 0) {
            atomicMax(reinterpret_cast<int*>(&target), __float_as_int(value));
        } else {
            atomicMin(reinterpret_cast<unsigned*>(&target), __float_as_uint(value));
        }
    }

    static TREADLE_INLINE void lower(float& target, float value) {
        value = -warp_maximum(-value);
        if (lane_index() == 0) lower_alone(target, value);
    }

    static TREADLE_INLINE void raise(float& target, float value) {
        value = warp_maximum(value);
        if (lane_index() == 0) raise_alone(target, value);
    }
};

// For a team with a barrier. Calls visit(lanes, load(lanes, index)) over each colour, and then syncs. A
// thread loads its next item before the barrier.
template <class Team, class Load, class Visit>
TREADLE_INLINE void for_each_colour(Team& team, const int* starts, int colours, Load load, Visit visit) {
    if (colours == 0) return;
    const int last = max(starts[colours] - 1, 0);
    int index = starts[0] + team.rank, end = starts[1];
    auto item = load(SingleLane{}, min(index, last));
#pragma unroll 1
    for (int colour = 1; colour <= colours; ++colour) {
        const int next_end = starts[min(colour + 1, colours)];
        bool more;
#pragma unroll 1
        do {
            more = index + team.count < end;
            const int next = more ? index + team.count : end + team.rank;
            const auto ahead = load(SingleLane{}, min(next, last));
            if (index < end) visit(SingleLane{}, item);
            index = next, item = ahead;
        } while (more);
        end = next_end;
        team.sync();
    }
}

// Shares out visit(index, load(index)). A thread loads its first item when this is made, and each later one
// before it visits the last, so that it seldom waits for memory.
template <class Load>
class LoadingLoop {
  public:
    TREADLE_INLINE LoadingLoop(const Threads& team, int end, Load load)
        : rank_(team.rank), step_(team.count), end_(end), load_(load) {
        if (rank_ < end_) ahead_ = load_(rank_);
    }

    template <class Visit>
    TREADLE_INLINE void run(Visit visit) {
#pragma unroll 1
        for (int index = rank_; index < end_; index += step_) {
            const auto item = ahead_;
            if (index + step_ < end_) ahead_ = load_(index + step_);
            visit(index, item);
        }
    }

  private:
    const int rank_, step_, end_;
    const Load load_;
    decltype(load_(0)) ahead_;
};

struct OneBlock : Threads {
    static constexpr bool kIsOneBlock = true;

    TREADLE_INLINE OneBlock() : Threads{static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x)} {}

    TREADLE_INLINE void sync() const { __syncthreads(); }
};

// For kernels that need no barrier.
struct WholeGrid : Threads {
    TREADLE_INLINE WholeGrid()
        : Threads{static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x),
                  static_cast<int>(gridDim.x * blockDim.x)} {}
};

// Needs a cooperative launch, which makes sure that all members run at once. A block may be in one team of
// each level at a time.
template <int Level>
class BlocksAt : public Threads {
  public:
    static constexpr bool kIsOneBlock = false;

    TREADLE_INLINE BlocksAt(unsigned long long* arrivals, int member, int members) {
        take_rank(member, members);
        // Others may have reached the first barrier already, but not all, since this block has not.
        if (threadIdx.x == 0)
            barrier() = {arrivals, members > 1 ? arrived(arrivals) / members * members : 0, member, members};
        __syncthreads();
    }

    // The team that this block has joined already.
    TREADLE_INLINE BlocksAt() { take_rank(member(), members()); }

    static TREADLE_INLINE int member() { return barrier().member; }
    static TREADLE_INLINE int members() { return barrier().members; }

    // One atomic for each block: one for each warp would contend.
    static TREADLE_INLINE void lower(float& target, float value) {
        value = -block_maximum(-value);
        if (threadIdx.x == 0) lower_alone(target, value);
    }

    static TREADLE_INLINE void raise(float& target, float value) {
        value = block_maximum(value);
        if (threadIdx.x == 0) raise_alone(target, value);
    }

    TREADLE_INLINE void sync() {
        __syncthreads();
        if (members() == 1) return;
        if (threadIdx.x == 0) {
            unsigned long long *arrivals = barrier().arrivals, goal = barrier().goal += members();
            asm volatile("red.release.gpu.global.add.u64 [%0], 1;" ::"l"(arrivals) : "memory");
            for (SpinLimit limit; arrived(arrivals) < goal;) limit.count_poll();
        }
        __syncthreads();
    }

  private:
    struct Barrier {
        unsigned long long *arrivals, goal;
        int member, members;
    };

    // Warps are dealt out across the blocks, so that a short colour still reaches every multiprocessor.
    TREADLE_INLINE void take_rank(int member, int members) {
        rank = (warp_index() * members + member) * kWarpSize + lane_index();
        count = members * blockDim.x;
    }

    // In shared memory, since a spilled register is slow to reload after a barrier.
    static TREADLE_INLINE Barrier& barrier() {
        __shared__ Barrier own;
        return own;
    }

    static TREADLE_INLINE unsigned long long arrived(const unsigned long long* arrivals) {
        unsigned long long value;
        asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(arrivals) : "memory");
        return value;
    }
};

using ManyBlocks = BlocksAt<0>;

// The `Team` that this block has joined, or else this block alone.
template <class Team>
struct SomeBlocks : Threads {
    static constexpr bool kIsOneBlock = false;

    bool is_shared;

    TREADLE_INLINE explicit SomeBlocks(bool is_shared)
        : Threads(is_shared ? Threads(Team()) : Threads(OneBlock())), is_shared(is_shared) {}

    TREADLE_INLINE void sync() const { is_shared ? Team().sync() : __syncthreads(); }
};

}  // namespace treadle
