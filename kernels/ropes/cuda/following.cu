// Ahead of the bodies' frame and behind it, on the GPU: a thread for each rope that has tethers.
#include "core/cuda/teams.cuh"
#include "ropes/following.h"
#include "ropes/routing.h"

using namespace treadle;

extern "C" __global__ void route_tethers(RopeLaunch launch, DeformableFrame frame) {
    WholeGrid().for_each_single(
        launch.count, [&](int index) { ropes::route_spans(launch.records[launch.slots[index]], frame); });
}

extern "C" __global__ void follow_holders(RopeLaunch launch, RopeFollowing input) {
    WholeGrid().for_each_single(
        launch.count, [&](int index) { ropes::follow_arrivals(launch.records[launch.slots[index]], input); });
}
