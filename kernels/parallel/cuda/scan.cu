// Single-pass prefix sums of 32-bit words, or of vectors of 16 of them.
#include "parallel/cuda/chain.cuh"
#include "parallel/cuda/count.cuh"

// A plan sets these.
#ifndef BLOCK
#define BLOCK 256
#define ROUNDS 8    // groups of four words that a thread holds
#define COUNTERS 1  // words in an element
#endif

using namespace treadle;

constexpr int kWarps = BLOCK / kWarpSize;
constexpr int kRoundWords = 4 * kWarpSize;
constexpr int kTileWords = kWarps * ROUNDS * kRoundWords;

struct ScanLaunch {
    const unsigned* input;
    unsigned* output;
    unsigned* total;
    Count count;
    Chain chain;
    int exclusive;
};

struct alignas(16) Four {
    unsigned words[4];
};

// A lane's share of one element: the whole of a plain word, or four counters of a vector.
constexpr int kLaneCounters = COUNTERS == 1 ? 1 : 4;
constexpr int kElementLanes = COUNTERS / kLaneCounters;

struct Sums {
    unsigned values[kLaneCounters];

    __device__ static int first_counter() { return lane_index() % kElementLanes * kLaneCounters; }
};

__device__ bool is_aligned(const void* pointer) {
    return reinterpret_cast<size_t>(pointer) % sizeof(Four) == 0;
}

// Zero from `end` on. Callers that know all four words to be there, and aligned, say so.
__device__ Four load_four(const unsigned* words, size_t first, size_t end, bool whole) {
    if (whole) return *reinterpret_cast<const Four*>(words + first);
    Four four;
    for (int k = 0; k < 4; ++k) four.words[k] = first + k < end ? words[first + k] : 0;
    return four;
}

__device__ void store_four(unsigned* words, size_t first, size_t end, bool whole, Four four) {
    if (whole) {
        *reinterpret_cast<Four*>(words + first) = four;
        return;
    }
    for (int k = 0; k < 4; ++k) {
        if (first + k < end) words[first + k] = four.words[k];
    }
}

// Scans a warp's 128 words in place, starting from `running`, and adds their total to it.
__device__ void scan_round(Four& four, Sums& running, bool exclusive) {
    for (int counter = 0; counter < kLaneCounters; ++counter) {
        unsigned own = 0;
        for (int k = counter; k < 4; k += kLaneCounters) own += four.words[k];
        const unsigned through = running.values[counter] + warp_inclusive_sum<kElementLanes>(own);
        unsigned sum = through - own;
        for (int k = counter; k < 4; k += kLaneCounters) {
            const unsigned before = sum;
            sum += four.words[k];
            four.words[k] = exclusive ? before : sum;
        }
        const int last_lane = kWarpSize - kElementLanes + lane_index() % kElementLanes;
        running.values[counter] = __shfl_sync(kWholeWarp, through, last_lane);
    }
}

// By one warp: turns each warp's total of one counter into the sum of all that precedes that warp.
// Returns the running total at the end of the tile.
__device__ unsigned chain_counter(unsigned* warp_sums, unsigned long long* posts, Turn turn) {
    const int lane = lane_index();
    const unsigned own = lane < kWarps ? warp_sums[lane] : 0;
    const unsigned through = warp_inclusive_sum(own);
    const bool has_total = lane == kWarpSize - 1;
    if (has_total) write_post(posts + turn.tile, turn, through, false);
    const unsigned before = look_back_as_warp(posts, turn);
    if (has_total) write_post(posts + turn.tile, turn, before + through, true);
    if (lane < kWarps) warp_sums[lane] = before + through - own;
    return __shfl_sync(kWholeWarp, before + through, kWarpSize - 1);
}

extern "C" __global__ void __launch_bounds__(BLOCK) scan(ScanLaunch launch) {
    __shared__ unsigned warp_sums[COUNTERS][kWarps];
    const size_t end = static_cast<size_t>(resolve(launch.count)) * COUNTERS;
    const Turn turn = take_turn(launch.chain);
    const size_t tile_start = static_cast<size_t>(turn.tile) * kTileWords;
    if (turn.tile > 0 && tile_start >= end) return;
    const bool whole =
        tile_start + kTileWords <= end && is_aligned(launch.input) && is_aligned(launch.output);
    const size_t first = tile_start + warp_index() * ROUNDS * kRoundWords + 4 * lane_index();

    Four fours[ROUNDS];
    if (whole) {  // apart, so that all the loads are in flight at once
        for (int round = 0; round < ROUNDS; ++round) {
            fours[round] = load_four(launch.input, first + round * kRoundWords, end, true);
        }
    } else {
#pragma unroll
        for (int round = 0; round < ROUNDS; ++round) {
            fours[round] = load_four(launch.input, first + round * kRoundWords, end, false);
        }
    }
    Sums sums{};
#pragma unroll
    for (Four& four : fours) scan_round(four, sums, launch.exclusive);
    if (lane_index() < kElementLanes) {
        for (int k = 0; k < kLaneCounters; ++k)
            warp_sums[Sums::first_counter() + k][warp_index()] = sums.values[k];
    }
    __syncthreads();

    for (int counter = warp_index(); counter < COUNTERS; counter += kWarps) {
        const unsigned total =
            chain_counter(warp_sums[counter], launch.chain.posts + counter * gridDim.x, turn);
        if (tile_start + kTileWords >= end && lane_index() == 0) launch.total[counter] = total;
    }
    __syncthreads();

    for (int k = 0; k < kLaneCounters; ++k)
        sums.values[k] = warp_sums[Sums::first_counter() + k][warp_index()];
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
        for (int k = 0; k < 4; ++k) fours[round].words[k] += sums.values[k % kLaneCounters];
        store_four(launch.output, first + round * kRoundWords, end, whole, fours[round]);
    }
}

// Adds to `total`, which starts at zero.
extern "C" __global__ void __launch_bounds__(BLOCK) sum(ScanLaunch launch) {
    const size_t end = static_cast<size_t>(resolve(launch.count)) * COUNTERS;
    const size_t whole_end = is_aligned(launch.input) ? end / 4 * 4 : 0;
    const size_t step = 4 * static_cast<size_t>(gridDim.x) * BLOCK;
    Four own{};
    const auto add = [&](Four four) {
        for (int k = 0; k < 4; ++k) own.words[k] += four.words[k];
    };
    size_t first = 4 * (blockIdx.x * BLOCK + threadIdx.x);
#pragma unroll 4
    for (; first < whole_end; first += step) add(load_four(launch.input, first, end, true));
    for (; first < end; first += step) add(load_four(launch.input, first, end, false));

    Sums sums{};
    scan_round(own, sums, false);
    if (lane_index() < kElementLanes) {
        for (int k = 0; k < kLaneCounters; ++k)
            atomicAdd(launch.total + Sums::first_counter() + k, sums.values[k]);
    }
}
