// A meeting on the GPU. Its blocks wait for each other.
#include "core/cuda/stamp.cuh"
#include "core/cuda/teams.cuh"
#include "coupling/meeting/frame.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kMeetingBlock) meet(MeetingRecord record, MeetingFrame frame) {
    const WholeLaunch whole;
    ManyBlocks team(record.arrivals, blockIdx.x, gridDim.x);
    hold_meeting(team, Meeting{record, frame});
}
