// Cloths that use only the basic features.
#include "cloth/cuda/job.cuh"
#include "cloth/cuda/tiled_substeps.cuh"
#include "core/cuda/stamp.cuh"

namespace treadle {

// Not inlined, so that it has all the registers.
TREADLE_OUTLINE void run_basic_locally(const ClothRecord* staged, Clock clock, Gravity gravity) {
    extern __shared__ Row local[];
    const ClothRecord& cloth = *hold_shared(staged);
    OneBlock team;
    run_basic(team, cloth, state_of({}, kEverythingLocal, hold_shared(local), cloth.fabric.particle_count),
              clock, gravity);
}

// `run_substeps(plan)` is called if the frame has any.
template <class Team, class RunSubsteps>
TREADLE_INLINE void simulate_basic_cloth(Team& team, const ClothJob& job, const ClothRecord& cloth,
                                         const WorkingState& work, const FrameInput& frame,
                                         RunSubsteps run_substeps) {
    FramePlan plan;
    if (!begin_frame<kBasic>(team, job, cloth, work, frame, own_outlook(cloth, frame), plan)) return;
    if (plan.clock.substeps > 0) run_substeps(plan);
    end_frame<kBasic>(team, job, cloth, work, frame, plan);
}

// Compiled for the memory that each residence uses.
template <Residence Where>
TREADLE_INLINE void simulate_in_block(const ClothJob& job, const ClothRecord& cloth,
                                      const FrameInput& frame) {
    extern __shared__ Row local[];
    const WorkingState work = state_of(job, Where, local, cloth.fabric.particle_count);
    OneBlock team;
    simulate_basic_cloth(team, job, cloth, work, frame, [&](const FramePlan& plan) {
        if constexpr (Where == kEverythingLocal) {
            run_basic_locally(&cloth, plan.clock, {frame.gravity});
        } else {
            run_basic(team, cloth, work, plan.clock, {frame.gravity});
        }
    });
}

}  // namespace treadle

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024)
    simulate_small_cloths(ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    const WholeLaunch whole;
    const ScratchSlot slot(jobs[blockIdx.x]);
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    switch (job.residence) {
        case kEverythingLocal:
            return simulate_in_block<kEverythingLocal>(job, cloth, frame);
        case kPositionsLocal:
            return simulate_in_block<kPositionsLocal>(job, cloth, frame);
        case kNothingLocal:
            return simulate_in_block<kNothingLocal>(job, cloth, frame);
    }
}

extern "C" __global__ void __launch_bounds__(kTeamBlock)
    simulate_large_cloths(const ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    const WholeLaunch whole;
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    WorkingState work = state_of(job, kNothingLocal, nullptr, cloth.fabric.particle_count);
    TileTeam team(job, cloth, hold_shared(local));
    simulate_basic_cloth(team, job, cloth, work, frame, [&](const FramePlan& plan) {
        if (!cloth.tiles.count) return run_basic(team, cloth, work, plan.clock, {frame.gravity});
        BasicTiles(team, cloth, work, plan.clock, job.tile_rows).run({frame.gravity});
    });
}
