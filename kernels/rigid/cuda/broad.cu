// The start of a frame, the tree of bodies, and the pairs.
#include "rigid/broad.h"
#include "rigid/cuda/team.cuh"

using namespace treadle;

extern "C" __global__ void load_bodies(const __grid_constant__ RigidStep step) {
    WholeGrid grid;
    load_frame(grid, step);
}

extern "C" __global__ void bound_bodies(const __grid_constant__ RigidStep step, RigidStep* copy) {
    WholeGrid grid;
    grid.for_each_single(sizeof step / sizeof(int), [&](int word) {
        reinterpret_cast<int*>(copy)[word] = reinterpret_cast<const int*>(&step)[word];
    });
    grid.for_each_single(step.scene.slots, [&](int slot) { bound_for_step(step, slot); });
}

extern "C" __global__ void fill_tree(const Scene* scene) {
    WholeGrid().for_each_single(scene->slots, [&](int item) { place_in_tree(*scene, item); });
}

extern "C" __global__ void __launch_bounds__(1024) fit_tree(const Scene* scene) {
    OneBlock team;
    tree_of(*scene).fit(team);
}

extern "C" __global__ void count_all_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    WholeGrid().for_each_single(step.scene.slots, [&](int item) { count_pairs(step, item); });
}

extern "C" __global__ void list_all_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    WholeGrid().for_each_single(step.scene.slots, [&](int item) { list_pairs(step, item); });
}
