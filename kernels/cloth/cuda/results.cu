// Work on a finished frame.
#include "cloth/views.h"

using namespace treadle;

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
