// Small jobs before and after a frame.
#include "cloth/upkeep.h"

#include <algorithm>

#include "cloth/following.h"
#include "core/cpu/team.h"

using namespace treadle;

namespace {

struct CountLaunch {
    ClothRecord* const* cloths;
    long long count;
    FrameInput frame;
};

struct FollowingLaunch {
    const ClothRecord* const* cloths;
    FollowingInput input;
};

struct ViewLaunch {
    const ViewRequest* requests;
    const ViewPiece* pieces;
    FrameInput frame;
};

}  // namespace

extern "C" void treadle_count_colliders(const void* arguments, int job, int) {
    const CountLaunch& launch = *static_cast<const CountLaunch*>(arguments);
    const int first = job * kUpkeepBlock,
              end = std::min(first + kUpkeepBlock, static_cast<int>(launch.count));
    for (int index = first; index < end; ++index) {
        count_colliders_of(*launch.cloths[index], launch.frame.world->colliders);
    }
}

extern "C" void treadle_follow_bodies(const void* arguments, int job, int) {
    const FollowingLaunch& launch = *static_cast<const FollowingLaunch*>(arguments);
    ThreadTeam<SingleLane> alone(nullptr, 0, 1);
    follow_arrivals(alone, *launch.cloths[job], launch.input.arrivals, launch.input.frame);
}

extern "C" void treadle_view_regularly(const void* arguments, int job, int) {
    const ViewLaunch& launch = *static_cast<const ViewLaunch*>(arguments);
    const ViewPiece piece = launch.pieces[job];
    const ViewRequest request = request_of(launch.requests, piece, launch.frame);
    const int end = std::min(piece.first_row + kUpkeepBlock, request.cloths * rows_of_view(request));
    for (int row = piece.first_row; row < end; ++row) request.result[row] = row_of_view(request, row);
}
