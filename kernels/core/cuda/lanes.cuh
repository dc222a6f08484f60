// A thread's place in its warp, and sums across the warp. Blocks are one-dimensional.
#pragma once

namespace treadle {

constexpr int kWarpSize = 32;
constexpr unsigned kWholeWarp = 0xffffffffu;

__device__ inline int lane_index() { return threadIdx.x % kWarpSize; }
__device__ inline int warp_index() { return threadIdx.x / kWarpSize; }
__device__ inline unsigned lanes_below() { return (1u << lane_index()) - 1; }

// The sum of this lane's value and those of the lanes a multiple of `Stride` below it.
template <int Stride = 1>
__device__ unsigned warp_inclusive_sum(unsigned value) {
#pragma unroll
    for (int distance = Stride; distance < kWarpSize; distance *= 2) {
        const unsigned below = __shfl_up_sync(kWholeWarp, value, distance);
        if (lane_index() >= distance) value += below;
    }
    return value;
}

__device__ inline unsigned warp_sum(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(kWholeWarp, value);
#else
    return __shfl_sync(kWholeWarp, warp_inclusive_sum(value), kWarpSize - 1);
#endif
}

}  // namespace treadle
