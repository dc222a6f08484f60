// What the cloth kernels share. Each block takes one job and runs every substep of the frame.
// The kernels are in several files so that they compile side by side.
#pragma once

#include "cloth/cuda/substep_loops.cuh"
#include "cloth/frame.h"
#include "core/cuda/teams.cuh"
#include "core/slots.h"

namespace treadle {

// A block locks one slot of scratch memory, so that a large batch needs only as many as blocks run at once.
// There is a slot for each block that can run. Each multiprocessor starts its search at a different one.
TREADLE_OUTLINE void take_scratch_slot(ClothJob& job) {
    unsigned multiprocessor, multiprocessors;
    asm("mov.u32 %0, %%smid; mov.u32 %1, %%nsmid;" : "=r"(multiprocessor), "=r"(multiprocessors));
    const int first = multiprocessor * job.scratch_slot_count / multiprocessors;
    const int slot = take_slot(job.scratch_slots, job.scratch_slot_count, first);
    const long long rows = static_cast<long long>(slot - job.scratch_slot) * job.rows_per_slot;
    job.scratch += rows, job.spare += rows, job.homes += rows, job.scratch_slot = slot;
}

// The job is changed in place, and is ready after the block's next barrier.
class ScratchSlot {
  public:
    TREADLE_INLINE explicit ScratchSlot(ClothJob& job) : job_(job) {
        if (threadIdx.x == 0 && job.scratch_slots) take_scratch_slot(job);
    }

    TREADLE_INLINE ~ScratchSlot() {
        __syncthreads();
        if (threadIdx.x == 0 && job_.scratch_slots) release_slot(job_.scratch_slots, job_.scratch_slot);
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

// What the functions that are not inlined share, which would otherwise be in each thread's local memory.
struct BlockFrame {
    WorkingState work;
    FramePlan plan;
    const FrameInput* frame;

    static TREADLE_INLINE BlockFrame& get() {
        __shared__ BlockFrame own;
        return *hold_shared(&own);
    }

    TREADLE_INLINE Substep substep(const ClothRecord& cloth, const WorkingState& state, int number) const {
        return {cloth, state, plan.clock, number, plan.features, frame};
    }
};

// The substeps find their inputs in the BlockFrame, and so does the end. A value that the kernel kept in a
// register would be one fewer for the functions that it calls. `join()` gives the team.
template <class Join, class RunSubsteps>
TREADLE_INLINE void simulate_full_cloth(const ClothJob& job, const ClothRecord& cloth,
                                        const WorkingState& work, const FrameInput& frame, Join join,
                                        RunSubsteps run_substeps) {
    FramePlan plan;
    {
        auto team = join();
        const Outlook outlook = look_ahead(team, cloth, work, frame);
        if (needs_pacing(cloth, outlook.frequency)) {
            __syncthreads();
            if (threadIdx.x == 0)
                pace(const_cast<ClothRecord&>(cloth), outlook.frequency);  // the block's copy
            __syncthreads();
        }
        if (!begin_frame<kFull>(team, job, cloth, work, frame, outlook, plan)) return;
    }
    if (threadIdx.x == 0) BlockFrame::get() = {work, plan, &frame};
    __syncthreads();
    if (plan.clock.substeps > 0) run_substeps();
    auto team = join();
    end_frame<kFull>(team, job, cloth, BlockFrame::get().work, frame, BlockFrame::get().plan);
}

}  // namespace treadle
