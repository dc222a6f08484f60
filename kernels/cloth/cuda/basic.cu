// Cloths that use only the basic features.
#include "cloth/cuda/job.cuh"

namespace treadle {

// Not inlined, so that it has all the registers.
TREADLE_OUTLINE void run_basic_locally(const ClothRecord* staged, Clock clock, Vec3<float> gravity) {
    extern __shared__ Row local[];
    const ClothRecord& cloth = *hold_shared(staged);
    OneBlock team;
    run_basic<OneBlock>(team, cloth,
                        state_of({}, kEverythingLocal, hold_shared(local), cloth.fabric.particle_count),
                        clock, gravity);
}

TREADLE_INLINE void run_basic(OneBlock& team, const ClothRecord& cloth, const WorkingState& work,
                              const Clock& clock, Vec3<float> gravity) {
    if (__isShared(work.velocities.values)) return run_basic_locally(&cloth, clock, gravity);
    run_basic<OneBlock>(team, cloth, work, clock, gravity);
}

}  // namespace treadle

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024)
    simulate_small_cloths(ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    const ScratchSlot slot(jobs[blockIdx.x]);
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    const int count = cloth.fabric.particle_count;
    OneBlock team;
    // A call for each residence, so that each is compiled for the memory that it uses.
    switch (job.residence) {
        case kEverythingLocal:
            return simulate_cloth<kBasic>(team, cloth, state_of(job, kEverythingLocal, local, count), frame);
        case kPositionsLocal:
            return simulate_cloth<kBasic>(team, cloth, state_of(job, kPositionsLocal, local, count), frame);
        case kNothingLocal:
            return simulate_cloth<kBasic>(team, cloth, state_of(job, kNothingLocal, local, count), frame);
    }
}

extern "C" __global__ void __launch_bounds__(kTeamBlock)
    simulate_large_cloths(const ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    simulate_as_team<kBasic>(jobs[blockIdx.x], frame);
}
