// What the cloth kernels share. Each block takes one job and runs every substep of the frame.
// The kernels are in several files so that they compile side by side.
#pragma once

#include "cloth/cuda/tiled_substeps.cuh"
#include "cloth/frame.h"

namespace treadle {

// A block locks one slot of scratch memory, so that a large batch needs only as many as blocks run at once.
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

// `local` is the block's shared memory, if the job's residence uses any.
__device__ __forceinline__ WorkingState state_of(const ClothJob& job, Residence residence, Row* local,
                                                 int count) {
    Row* particles = residence == kNothingLocal ? job.scratch : local;
    return working_state(particles, residence == kPositionsLocal ? job.scratch : particles + count, count,
                         job);
}

template <Features Mask, class Team>
TREADLE_INLINE void simulate_cloth(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                   const FrameInput& frame) {
    Activity activity;
    Clock clock;
    if (!begin_frame<Mask>(team, cloth, work, frame, activity, clock)) return;
    if constexpr (Mask != kBasic) {
        run_full(team, full_substep(cloth, work, clock, frame, 0));
    } else if (clock.substeps > 0) {
        run_basic(team, cloth, work, clock, frame.gravity);
    }
    end_frame<Mask>(team, cloth, work, frame, clock, activity.running);
}

template <Features Mask>
__device__ __forceinline__ void simulate_as_team(const ClothJob& job, const FrameInput& frame) {
    const ClothRecord& cloth = stage(job.cloth);
    extern __shared__ Row local[];
    TileTeam team(job, cloth, hold_shared(local));
    simulate_cloth<Mask>(team, cloth, state_of(job, kNothingLocal, nullptr, cloth.fabric.particle_count),
                         frame);
}

}  // namespace treadle
