// A block's hold on one set of scratch memory, so that a large batch needs only as many as run at once.
#pragma once

#include "cloth/layout.h"
#include "core/cuda/lanes.cuh"

namespace treadle {

// There is one for each block that can run. A multiprocessor's blocks start their search at its share.
TREADLE_OUTLINE void take_seat(ClothJob& job) {
    unsigned multiprocessor, multiprocessors;
    asm("mov.u32 %0, %%smid; mov.u32 %1, %%nsmid;" : "=r"(multiprocessor), "=r"(multiprocessors));
    int seat = multiprocessor * job.scratch_slot_count / multiprocessors;
    for (int polls = 0; atomicExch(job.scratch_slots + seat, 1); seat = (seat + 1) % job.scratch_slot_count) {
        if (++polls == kMostPolls) __trap();
    }
    __threadfence();
    const long long rows = static_cast<long long>(seat - job.seat) * job.rows_per_slot;
    job.scratch += rows, job.spare += rows, job.seat = seat;
}

// The job is changed in place, and is ready after the block's next barrier.
class Seat {
  public:
    TREADLE_INLINE explicit Seat(ClothJob& job) : job_(job) {
        if (threadIdx.x == 0 && job.scratch_slots) take_seat(job);
    }

    TREADLE_INLINE ~Seat() {
        __syncthreads();
        if (threadIdx.x == 0 && job_.scratch_slots)
            __threadfence(), atomicExch(job_.scratch_slots + job_.seat, 0);
    }

  private:
    const ClothJob& job_;
};

}  // namespace treadle
