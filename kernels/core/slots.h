// Locks on equal pieces of memory, which jobs take turns at. A holder must not wait for another slot.
#pragma once

#include "core/atomics.h"

#ifdef __CUDACC__
#include "core/cuda/spin_limit.cuh"
#endif

namespace treadle {

TREADLE_INLINE void order_memory() {
#ifdef __CUDACC__
    __threadfence();
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

// Searches from `slot` on. The CPU never waits here, since it has a slot for each thread.
TREADLE_INLINE int take_slot(int* locks, int count, int slot) {
#ifdef __CUDACC__
    for (SpinLimit limit; swap_if_equal(locks[slot], 0, 1); slot = (slot + 1) % count) limit.count_poll();
#else
    while (swap_if_equal(locks[slot], 0, 1)) slot = (slot + 1) % count;
#endif
    order_memory();
    return slot;
}

TREADLE_INLINE void release_slot(int* locks, int slot) {
    order_memory();
    swap_if_equal(locks[slot], 1, 0);
}

}  // namespace treadle
