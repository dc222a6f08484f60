// A block locks one slot of scratch memory, so that a large batch needs only as many as blocks run at once.
#pragma once

#include "cloth/layout.h"
#include "core/cuda/lanes.cuh"

namespace treadle {

// There is a slot for each block that can run. Each multiprocessor starts its search at a different one.
TREADLE_OUTLINE void take_scratch_slot(ClothJob& job) {
    unsigned multiprocessor, multiprocessors;
    asm("mov.u32 %0, %%smid; mov.u32 %1, %%nsmid;" : "=r"(multiprocessor), "=r"(multiprocessors));
    int slot = multiprocessor * job.scratch_slot_count / multiprocessors;
    for (int polls = 0; atomicExch(job.scratch_slots + slot, 1); slot = (slot + 1) % job.scratch_slot_count) {
        if (++polls == kMostPolls) __trap();
    }
    __threadfence();
    const long long rows = static_cast<long long>(slot - job.scratch_slot) * job.rows_per_slot;
    job.scratch += rows, job.spare += rows, job.scratch_slot = slot;
}

// The job is changed in place, and is ready after the block's next barrier.
class ScratchSlot {
  public:
    TREADLE_INLINE explicit ScratchSlot(ClothJob& job) : job_(job) {
        if (threadIdx.x == 0 && job.scratch_slots) take_scratch_slot(job);
    }

    TREADLE_INLINE ~ScratchSlot() {
        __syncthreads();
        if (threadIdx.x == 0 && job_.scratch_slots)
            __threadfence(), atomicExch(job_.scratch_slots + job_.scratch_slot, 0);
    }

  private:
    const ClothJob& job_;
};

}  // namespace treadle
