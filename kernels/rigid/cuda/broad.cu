// The start of a frame, the tree of bodies, and the pairs.
#include "rigid/broad.h"
#include "rigid/cuda/team.cuh"
#include "rigid/loading.h"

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

// Sorts a few bodies in one launch: a warp counts the keys that come before each.
extern "C" __global__ void __launch_bounds__(kRigidBlock) rank_bodies(const Scene* given) {
    const Scene& scene = stage(given);
    WarpSearch::share_out(WholeGrid(), scene.slots, [&](int slot) {
        const Bits key = scene.keys[slot];
        unsigned before = 0;
#pragma unroll 8
        for (int other = lane_index(); other < scene.slots; other += kWarpSize)
            before += scene.keys[other] < key + (other < slot);
        const int item = warp_sum(before);
        if (WarpSearch::leads()) scene.order[item] = slot;
    });
}

// A block places whole branches, so it can fit the level above them too.
extern "C" __global__ void __launch_bounds__(kRigidBlock) fill_tree(const Scene* given) {
    const Scene& scene = stage(given);
    const BoxTree tree = tree_of(scene);
    const int branches = scene.slots > kBranches ? tree.size_of(1) : 0;
    for (int first = blockIdx.x * blockDim.x; first < scene.slots; first += gridDim.x * blockDim.x) {
        const int item = first + threadIdx.x, branch = first / kBranches + threadIdx.x;
        if (item < scene.slots) place_in_tree(scene, item, scene.order[item]);
        __syncthreads();
        if (threadIdx.x < blockDim.x / kBranches && branch < branches) tree.fit_node(0, scene.slots, branch);
    }
}

extern "C" __global__ void __launch_bounds__(1024) fit_tree(const Scene* scene) {
    OneBlock team;
    tree_of(*scene).fit(team, 1);
}

extern "C" __global__ void count_all_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    walk_for_each(step.scene.slots, [&](int item) { count_pairs<Walkers>(step, item); });
}

extern "C" __global__ void list_all_pairs(const RigidStep* given) {
    const RigidStep& step = stage(given);
    walk_for_each(step.scene.slots, [&](int item) { list_pairs<Walkers>(step, item); });
}
