// Cloths with any features, a block for each. Each part of a substep is a function of its own, so that it has
// all the registers. Those for a dressed cloth in shared memory leave out what is rare.
#include "cloth/cuda/job.cuh"
#include "core/cuda/stamp.cuh"

namespace treadle {

// Calls part(team, substep).
template <bool IsLocal, class Part>
TREADLE_OUTLINE void run_part(const ClothRecord* staged, int number, Part part) {
    extern __shared__ Row local[];
    const ClothRecord& cloth = *hold_shared(staged);
    const BlockFrame& own = BlockFrame::get();
    WorkingState work = own.work;
    if constexpr (IsLocal) {
        const WorkingState in_block =
            state_of({}, kEverythingLocal, hold_shared(local), cloth.fabric.particle_count);
        work.particles = in_block.particles, work.anchors = in_block.anchors, work.table = in_block.table;
        work.velocities = in_block.velocities, work.predictions = in_block.predictions;
    }
    OneBlock team;
    part(team, own.substep(cloth, work, number));
}

template <Features Mask>
struct Start {
    TREADLE_INLINE void operator()(OneBlock& team, const Substep& step) const {
        start_particles<Mask>(team, step, shared_forces(step));
    }
};

template <Features Mask>
struct Solve {
    TREADLE_INLINE void operator()(OneBlock& team, const Substep& step) const {
        solve_constraints<Mask>(team, step, [&] {
            solve_links(team, step.cloth, links_of(step.cloth.fabric), step.work.particles);
        });
    }
};

template <Features Mask>
struct End {
    TREADLE_INLINE void operator()(OneBlock& team, const Substep& step) const {
        end_particles<Mask>(team, step);
    }
};

// `rare` are the features of a part that kDressed lacks.
template <template <Features> class Part>
TREADLE_INLINE void run_specialised(const ClothRecord& cloth, int number, bool is_local, Features rare) {
    is_local && !(BlockFrame::get().plan.features & rare & ~kDressed)
        ? run_part<true>(&cloth, number, Part<kDressed>{})
        : run_part<false>(&cloth, number, Part<kFull>{});
}

}  // namespace treadle

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024)
    simulate_small_full_cloths(ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    const WholeLaunch whole;
    const ScratchSlot slot(jobs[blockIdx.x]);
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    WorkingState work = state_of(job, job.residence, local, cloth.fabric.particle_count);
    if (job.local_spare) work.spare = local + job.local_spare;
    simulate_full_cloth(
        job, cloth, work, frame, [] { return OneBlock(); },
        [&] {
            const bool is_local = job.residence == kEverythingLocal;
            for (int number = 0; number < BlockFrame::get().plan.clock.substeps; ++number) {
                run_specialised<Start>(cloth, number, is_local,
                                       kWindField | kAccelerations | kGuides | kContactMass | kAttachments |
                                           kLongLinks | kInnerForces);
                run_specialised<Solve>(cloth, number, is_local, kVirtualParticles | kLongLinks);
                run_specialised<End>(
                    cloth, number, is_local,
                    ~(kWindField | kAccelerations | kVirtualParticles | kLongLinks | kInnerForces));
            }
        });
}
