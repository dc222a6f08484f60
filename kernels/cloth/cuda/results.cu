// Work on a finished frame.
#include "cloth/inter_collision.h"
#include "cloth/views.h"
#include "core/cuda/teams.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024)
    separate_cloths(InterCollision inter_collision, FrameInput frame) {
    ManyBlocks team(inter_collision.arrivals, blockIdx.x, inter_collision.members);
    InterCollider(team, inter_collision, frame).separate();
}

constexpr int kViewBlock = 256;

// The result may be in host memory, where writes of whole cache lines are fastest.
extern "C" __global__ void __launch_bounds__(kViewBlock) view_cloths(ViewRequest request) {
    __shared__ Vec3<float> rows[kViewBlock];
    const int first = blockIdx.x * kViewBlock,
              count = min(kViewBlock, request.cloths * rows_of_view(request) - first);
    if (threadIdx.x < count) rows[threadIdx.x] = row_of_view(request, first + threadIdx.x);
    __syncthreads();
    for (int word = threadIdx.x; word < 3 * count; word += kViewBlock) {
        reinterpret_cast<float*>(request.result + first)[word] = reinterpret_cast<const float*>(rows)[word];
    }
}
