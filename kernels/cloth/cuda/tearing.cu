// Tearing on a GPU: a block for each cloth, and for its views a thread for each row.
#include "cloth/tearing/frame.h"
#include "cloth/tearing/views.h"
#include "core/cuda/teams.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kTearingBlock)
    tear_cloths(const TearRecord* const* cloths, long long, const __grid_constant__ FrameInput frame) {
    OneBlock block;
    const RankedTeam<OneBlock> team{block, block.rank, block.count};
    TearingFrame<RankedTeam<OneBlock>>(team, stage(cloths[blockIdx.x]), frame).run();
}

TREADLE_INLINE long long thread_row() {
    return static_cast<long long>(blockIdx.x) * kRenderBlock + threadIdx.x;
}

extern "C" __global__ void __launch_bounds__(kRenderBlock)
    torn_normals(const __grid_constant__ TornViewRequest request) {
    const long long cloth = thread_row() / request.capacity;
    if (cloth < request.cloths) TornView(request, cloth).store_normal(thread_row() % request.capacity);
}

extern "C" __global__ void __launch_bounds__(kRenderBlock)
    drive_torn_meshes(const __grid_constant__ TornViewRequest request) {
    const long long cloth = thread_row() / request.drawn.count;
    if (cloth < request.cloths)
        request.result[thread_row()] =
            TornView(request, cloth).drawn_corner(thread_row() % request.drawn.count);
}
