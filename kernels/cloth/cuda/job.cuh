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

template <bool Full>
__device__ __forceinline__ void simulate_as_team(const ClothJob& job, const FrameInput& frame) {
    const ClothRecord& cloth = stage(job.cloth);
    extern __shared__ Row local[];
    TileTeam team(job, cloth, hold_shared(local));
    simulate_cloth<Full>(team, cloth, state_of(job, kNothingLocal, nullptr, cloth.fabric.particle_count),
                         frame);
}

}  // namespace treadle
