// Cloths with any features, a block for each.
#include "cloth/cuda/job.cuh"

namespace treadle {

// Not inlined, so that it has all the registers and is compiled for shared memory.
TREADLE_OUTLINE void solve_constraints_locally(const ClothRecord* staged, Row* spare, float duration,
                                               int substep) {
    extern __shared__ Row local[];
    const ClothRecord& cloth = *hold_shared(staged);
    ClothJob job{};
    job.spare = spare;
    OneBlock team;
    solve_constraints<OneBlock>(
        team, cloth, state_of(job, kEverythingLocal, hold_shared(local), cloth.fabric.particle_count),
        duration, substep);
}

TREADLE_INLINE void solve_constraints(OneBlock& team, const ClothRecord& cloth, const WorkingState& work,
                                      float duration, int substep) {
    if (__isShared(work.velocities.values))
        return solve_constraints_locally(&cloth, work.spare, duration, substep);
    solve_constraints<OneBlock>(team, cloth, work, duration, substep);
}

}  // namespace treadle

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024)
    simulate_small_full_cloths(ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    const ScratchSlot slot(jobs[blockIdx.x]);
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    OneBlock team;
    simulate_cloth<kFull>(team, cloth, state_of(job, job.residence, local, cloth.fabric.particle_count),
                          frame);
}
