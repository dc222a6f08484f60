// Decoupled look-back (Merrill and Garland, 2016): each tile posts its own sum at once and its running total
// when it knows it, and adds up the posts of the tiles before it until it meets a running total.
//
// Posts carry the launch's number, so nothing is cleared between launches and a CUDA graph can replay them.
#pragma once

#include "core/cuda/lanes.cuh"
#include "core/cuda/spin_limit.cuh"

namespace treadle {

struct Chain {
    unsigned long long* tickets;  // launches so far in the high half, tiles taken in the low
    unsigned long long* posts;    // a stamp in the high half, a sum in the low
};

struct Turn {
    unsigned tile;
    unsigned stamp;  // even; a post with stamp + 1 is a running total
};

// Tiles go to blocks in the order in which those start, so a tile only ever waits for running blocks.
__device__ inline Turn take_turn(const Chain& chain) {
    __shared__ Turn turn;
    if (threadIdx.x == 0) {
        const unsigned long long ticket = atomicAdd(chain.tickets, 1);
        const unsigned long long launch = (ticket >> 32) + 1;
        turn = {static_cast<unsigned>(ticket), static_cast<unsigned>(2 * launch)};
        if (turn.tile == gridDim.x - 1) atomicExch(chain.tickets, launch << 32);
    }
    __syncthreads();
    return turn;
}

struct Post {
    unsigned sum, stamp;

    __device__ bool belongs_to(Turn turn) const { return (stamp & ~1u) == turn.stamp; }
    __device__ bool is_running_total() const { return stamp & 1; }
};

__device__ inline void write_post(unsigned long long* slot, Turn turn, unsigned sum, bool is_running_total) {
    const unsigned long long word =
        static_cast<unsigned long long>(turn.stamp + is_running_total) << 32 | sum;
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(slot), "l"(word) : "memory");
}

__device__ inline Post read_post(const unsigned long long* slot) {
    unsigned long long word;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(slot) : "memory");
    return {static_cast<unsigned>(word), static_cast<unsigned>(word >> 32)};
}

__device__ inline Post await_post(const unsigned long long* slot, Turn turn) {
    for (SpinLimit limit;; limit.count_poll()) {
        const Post post = read_post(slot);
        if (post.belongs_to(turn)) return post;
    }
}

// The sum of all earlier tiles, found by a warp that reads 32 neighbouring posts at a time.
__device__ inline unsigned look_back_as_warp(const unsigned long long* posts, Turn turn) {
    unsigned sum = 0;
    for (int tile = static_cast<int>(turn.tile) - 1 - lane_index();; tile -= kWarpSize) {
        Post post{0, turn.stamp + 1};
        if (tile >= 0) post = await_post(posts + tile, turn);
        const unsigned totals = __ballot_sync(kWholeWarp, post.is_running_total());
        if (!(totals & lanes_below())) sum += post.sum;
        if (totals) return warp_sum(sum);
    }
}

// The same by one thread, for posts `stride` apart. The first tile posts nothing but its running total.
__device__ inline unsigned look_back_as_thread(const unsigned long long* own_post, int stride, Turn turn) {
    unsigned sum = 0;
    for (const unsigned long long* slot = own_post - stride;; slot -= stride) {
        const Post post = await_post(slot, turn);
        sum += post.sum;
        if (post.is_running_total()) return sum;
    }
}

}  // namespace treadle
