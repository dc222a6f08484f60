// Manifolds. Where there are many pairs, a thread first tries each, and lists those that need a search.
#include "rigid/cuda/team.cuh"
#include "rigid/merging.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4) collide_simple_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    SpreadGrid().for_each_single(pair_count(step), [&](int index) { collide_simple_pair(step, index); });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4)
    collide_pairs(const RigidStep* given, int are_listed, int least_lanes) {
    const RigidStep& step = stage(given);
    const auto collide = [&](int entry) {
        collide_pair<FittedGroup, true>(step, are_listed ? step.worklist[entry] : entry);
    };
    FittedGroup::share_out(WholeGrid(), are_listed ? step.counters->hard_pairs : pair_count(step), collide,
                           least_lanes);
}

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4) join_grounds(const RigidStep* given) {
    const RigidStep& step = stage(given);
    if (!has_room(step)) return;
    FittedGroup::share_out(WholeGrid(), step.scene.slots,
                           [&](int slot) { join_ground<FittedGroup>(step, slot); });
}
