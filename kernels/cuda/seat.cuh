// A block's hold on one set of scratch memory, so that a large batch needs only as many as run at once.
#pragma once

#include "cuda/lanes.cuh"
#include "physics/cloth_layout.h"

namespace treadle {

class Seat {
  public:
    TREADLE_INLINE explicit Seat(const ClothJob& job) : job_(job) {
        if (!job.seats) return;
        if (threadIdx.x == 0) number() = find_free();
        __syncthreads();
    }

    TREADLE_INLINE ~Seat() {
        if (!job_.seats) return;
        __syncthreads();
        if (threadIdx.x > 0) return;
        __threadfence();
        atomicExch(job_.seats + number(), 0);
    }

    // With its memory at this seat.
    TREADLE_INLINE ClothJob job() const {
        ClothJob seated = job_;
        const long long rows = job_.seats ? static_cast<long long>(number()) * job_.rows_per_seat : 0;
        seated.scratch += rows, seated.spare += rows;
        return seated;
    }

  private:
    static TREADLE_INLINE int& number() {
        __shared__ int own;
        return own;
    }

    // There is one for each block that can run. A multiprocessor's blocks start their search at its share.
    TREADLE_INLINE int find_free() const {
        unsigned multiprocessor, multiprocessors;
        asm("mov.u32 %0, %%smid; mov.u32 %1, %%nsmid;" : "=r"(multiprocessor), "=r"(multiprocessors));
        const int count = job_.seat_count, first = multiprocessor * count / multiprocessors;
        for (int polls = 0; polls < kMostPolls; ++polls) {
            const int seat = (first + polls) % count;
            if (atomicExch(job_.seats + seat, 1) == 0) return __threadfence(), seat;
        }
        __trap();
    }

    const ClothJob& job_;
};

}  // namespace treadle
