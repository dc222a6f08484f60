// A thread for each ray, and a warp for each pose of a shape.
#include "rigid/cuda/team.cuh"
#include "rigid/queries.h"

using namespace treadle;

extern "C" __global__ void place_bodies(const __grid_constant__ Scene scene, Scene* copy) {
    WholeGrid grid;
    if (grid.leads()) *copy = scene;
    grid.for_each_single(scene.slots, [&](int slot) { place_for_queries(scene, slot); });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock)
    cast_rays(const __grid_constant__ QueryRequest request) {
    WholeGrid().for_each_single(request.count, [&](int index) { cast_ray(request, index); });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock)
    overlap_shapes(const __grid_constant__ QueryRequest request) {
    WarpSearch::share_out(WholeGrid(), request.count,
                          [&](int index) { find_overlaps<WarpSearch>(request, index); });
}
