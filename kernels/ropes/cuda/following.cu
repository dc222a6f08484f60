// Behind the bodies' frame, on the GPU: a thread for each rope that has tethers.
#include "core/cuda/teams.cuh"
#include "ropes/following.h"

using namespace treadle;

extern "C" __global__ void follow_holders(RopeLaunch launch, RopeFollowing input) {
    WholeGrid().for_each_single(
        launch.count, [&](int index) { ropes::follow_arrivals(launch.records[launch.slots[index]], input); });
}
