// Takes a track's new targets from another library's array: all of them, or none if any is wrong.
#include "cloth/layout.h"

using namespace treadle;

template <class Body>
__device__ void for_each_row(const DeviceInputRequest& request, Body body) {
    for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < request.cloths * request.rows;
         index += gridDim.x * blockDim.x) {
        const int cloth = index / request.rows, row = index % request.rows;
        // The source is only aligned as floats.
        const float* from = request.source + 4 * (cloth * request.source_stride + row);
        body(cloth, row, Row{from[0], from[1], from[2], from[3]});
    }
}

__device__ bool is_within(Row row, float limit) {
    return fabsf(row.x) <= limit && fabsf(row.y) <= limit && fabsf(row.z) <= limit;
}

__device__ bool is_valid(DeviceInput kind, int index, Row row) {
    if (!is_within(row, kMaxLength) || !(fabsf(row.w) <= kMaxLength)) return false;
    if (kind != kBones) return row.w >= 0.0f;
    return index % kRowsPerBone != kRowsPerBone - 1 || is_within(row, 1e-3f);
}

extern "C" __global__ void check_input(DeviceInputRequest request) {
    for_each_row(request, [&](int, int row, Row value) {
        if (!is_valid(request.kind, row, value)) *request.verdict = request.ticket;
    });
}

extern "C" __global__ void take_input(DeviceInputRequest request) {
    if (*request.verdict == request.ticket) {
        if (blockIdx.x == 0 && threadIdx.x == 0) *request.refusal = request.kind;
        return;
    }
    for_each_row(request, [&](int cloth, int row, Row value) {
        request.targets[cloth * request.capacity + row] = value;
    });
}
