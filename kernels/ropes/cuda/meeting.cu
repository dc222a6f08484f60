// Before and after a meeting, a block for each rope.
#include "core/cuda/teams.cuh"
#include "ropes/meeting.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kMeetingBlock)
    publish_ropes(PieceRange range, DeformableFrame frame) {
    OneBlock team;
    ropes::publish(team, range, range.first + blockIdx.x, frame);
}

extern "C" __global__ void __launch_bounds__(kMeetingBlock)
    take_ropes(PieceRange range, DeformableFrame frame) {
    OneBlock team;
    ropes::take(team, range, range.first + blockIdx.x, frame);
}

extern "C" __global__ void __launch_bounds__(kSurveyBlock)
    carry_ropes(CarryLaunch launch, DeformableFrame frame) {
    WholeGrid().for_each_single(launch.count, [&](int slot) { ropes::carry(launch, slot, frame); });
}
