// Work on a finished frame.
#include "cuda/teams.cuh"
#include "physics/cloth_views.h"
#include "physics/crowd.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024) separate_cloths(CrowdRecord crowd, FrameInput frame) {
    ManyBlocks team(crowd.arrivals, blockIdx.x, crowd.members);
    Crowd(team, crowd, frame).separate();
}

extern "C" __global__ void view_cloths(ViewRequest request) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < request.cloths * rows_of_view(request)) fill_view(request, index);
}
