// Render meshes on a GPU. A block takes a run of one cloth's particles or vertices.
#include "cloth/rendering.h"

using namespace treadle;

struct Run {
    int cloth, first, count;
};

TREADLE_INLINE Run run_of_block(int items) {
    const int runs = (items + kRenderBlock - 1) / kRenderBlock, first = blockIdx.x % runs * kRenderBlock;
    return {static_cast<int>(blockIdx.x / runs), first, min(kRenderBlock, items - first)};
}

TREADLE_INLINE ParticlePose* poses_of(const RenderRequest& request, int cloth) {
    return request.poses + static_cast<long long>(cloth) * request.mesh.particle_count;
}

extern "C" __global__ void __launch_bounds__(kRenderBlock) pose_particles(RenderRequest request) {
    const Run run = run_of_block(request.mesh.particle_count);
    const int index = run.first + threadIdx.x;
    if (threadIdx.x < run.count)
        poses_of(request, run.cloth)[index] = pose_of_particle(request, run.cloth, index);
}

// The result may be in host memory, where writes of whole cache lines are fastest.
extern "C" __global__ void __launch_bounds__(kRenderBlock) drive_render_meshes(RenderRequest request) {
    constexpr int kPairs = sizeof(RenderVertex) / sizeof(float2);
    __shared__ __align__(8) RenderVertex driven[kRenderBlock];
    const Run run = run_of_block(request.mesh.vertex_count);
    const BoundVertex* bound = request.mesh.vertices + run.first + threadIdx.x;
    if (threadIdx.x < run.count)
        drive_vertices<SingleLane>(bound, poses_of(request, run.cloth), driven + threadIdx.x);
    __syncthreads();
    RenderVertex* result =
        request.result + static_cast<long long>(run.cloth) * request.mesh.vertex_count + run.first;
    for (int pair = threadIdx.x; pair < kPairs * run.count; pair += kRenderBlock)
        reinterpret_cast<float2*>(result)[pair] = reinterpret_cast<const float2*>(driven)[pair];
}
