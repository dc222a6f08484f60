// Before and after a meeting, a block for each body.
#include "core/cuda/teams.cuh"
#include "soft/meeting.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kMeetingBlock)
    publish_soft(PieceRange range, DeformableFrame frame) {
    OneBlock team;
    soft::publish(team, range, range.first + blockIdx.x, frame);
}

extern "C" __global__ void __launch_bounds__(kMeetingBlock)
    take_soft(PieceRange range, DeformableFrame frame) {
    OneBlock team;
    soft::take(team, range, range.first + blockIdx.x, frame);
}

extern "C" __global__ void __launch_bounds__(kSurveyBlock)
    carry_soft(CarryLaunch launch, DeformableFrame frame) {
    WholeGrid().for_each_single(launch.count, [&](int slot) { soft::carry(launch, slot, frame); });
}
