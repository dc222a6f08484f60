// What cloths show to other solvers, a block for each.
#include "cloth/limbs.h"
#include "cloth/meeting.h"
#include "core/cuda/teams.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kLimbBlock) pose_limbs(LimbLaunch launch, FrameInput frame) {
    OneBlock team;
    pose_limbs_of(team, launch, blockIdx.x, frame);
}

extern "C" __global__ void __launch_bounds__(kMeetingBlock)
    publish_cloths(PieceRange range, FrameInput frame) {
    OneBlock team;
    publish_cloth(team, range, range.first + blockIdx.x, frame);
}

extern "C" __global__ void __launch_bounds__(kMeetingBlock) take_cloths(PieceRange range, FrameInput frame) {
    OneBlock team;
    take_cloth(team, range, range.first + blockIdx.x, frame);
}
