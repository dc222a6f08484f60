// What the cloth kernels share. Each block takes one job and runs every substep of the frame.
// The kernels are in several files so that they compile side by side.
#pragma once

#include "cloth/cuda/scratch_slot.cuh"
#include "cloth/cuda/tiled_substeps.cuh"
#include "cloth/frame.h"

namespace treadle {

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
