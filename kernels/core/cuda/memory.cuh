// Prefetches and asynchronous copies. Devices before sm_80 copy synchronously.
#pragma once

#include "core/vec3.h"

namespace treadle {

// Into the L2 cache. An address that is not mapped is no fault, but takes microseconds.
TREADLE_INLINE void prefetch(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

// The whole block prefetches `count` items.
template <class Item>
TREADLE_INLINE void prefetch_all(const Item* items, int count) {
    constexpr int kPerSector = 32 / sizeof(Item);
    for (int item = threadIdx.x * kPerSector; item < count; item += blockDim.x * kPerSector)
        prefetch(items + item);
}

TREADLE_INLINE void start_copy(Row* shared, const Row* global) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = __cvta_generic_to_shared(shared);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global));
#else
    *shared = *global;
#endif
}

// Waits for the copies of the whole block.
TREADLE_INLINE void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

}  // namespace treadle
