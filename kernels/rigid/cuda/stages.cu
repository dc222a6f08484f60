// The stages around a step's substeps. Apart from the solver, they need fewer registers, and get more
// threads.
#include "core/cuda/stamp.cuh"
#include "rigid/cuda/team.cuh"
#include "rigid/finish.h"
#include "rigid/preparation.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024) order_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    if (!has_room(step)) return;
    ManyBlocks team(&step.counters->order_arrivals, blockIdx.x, gridDim.x);
    order_constraints(team, step, 1, step.members);
}

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4) prepare_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    SpreadGrid().for_each_single(pair_count(step), [&](int pair) { prepare_pair(step, pair); });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4) finish_bodies(const RigidStep* given) {
    const RigidStep& step = stage(given);
    SpreadGrid grid;
    finish_step(grid, step);
}

extern "C" __global__ void __launch_bounds__(kRigidBlock) report_events(const RigidStep* given) {
    const RigidStep& step = stage(given);
    SpreadGrid grid;
    report_contacts(grid, step);
}

extern "C" __global__ void end_step(const RigidStep* given) {
    const RigidStep& step = stage(given);
    if (threadIdx.x == 0) report_outcome(step);
}
