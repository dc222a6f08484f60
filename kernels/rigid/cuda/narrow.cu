// Manifolds: a thread for each pair that has a closed form, and a warp for each of the others.
#include "rigid/cuda/team.cuh"
#include "rigid/merging.h"
#include "rigid/seams.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kRigidBlock) collide_simple_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    WholeGrid().for_each_single(pair_count(step), [&](int index) { collide_simple_pair(step, index); });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4) collide_hard_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    WarpSearch::share_out(WholeGrid(), step.counters->hard_pairs,
                          [&](int entry) { collide_hard_pair<WarpSearch>(step, entry); });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock) close_seams(const RigidStep* given) {
    const RigidStep& step = stage(given);
    WholeGrid().for_each_single(pair_count(step), [&](int index) { close_seam_at_start(step, index); });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock) merge_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    WholeGrid().for_each_single(pair_count(step), [&](int index) { merge_at_start(step, index); });
}
