// Small jobs before and after a frame, a thread for each cloth or row.
#include "cloth/following.h"
#include "cloth/upkeep.h"
#include "core/cuda/teams.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kUpkeepBlock)
    count_colliders(ClothRecord* const* cloths, long long count, FrameInput frame) {
    const int index = blockIdx.x * kUpkeepBlock + threadIdx.x;
    if (index < count) count_colliders_of(*cloths[index], frame.world->colliders);
}

extern "C" __global__ void __launch_bounds__(kUpkeepBlock)
    follow_bodies(const ClothRecord* const* cloths, FollowingInput input) {
    OneBlock team;
    follow_arrivals(team, *cloths[blockIdx.x], input.arrivals, input.frame);
}

extern "C" __global__ void __launch_bounds__(kUpkeepBlock)
    view_regularly(const ViewRequest* requests, const ViewPiece* pieces, FrameInput frame) {
    const ViewPiece piece = pieces[blockIdx.x];
    const ViewRequest request = request_of(requests, piece, frame);
    const int row = piece.first_row + threadIdx.x;
    if (row < request.cloths * rows_of_view(request)) request.result[row] = row_of_view(request, row);
}
