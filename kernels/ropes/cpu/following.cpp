// Ahead of the bodies' frame and behind it, on the CPU.
#include "ropes/following.h"
#include "ropes/routing.h"

using namespace treadle;

struct HostRouting {
    RopeLaunch launch;
    DeformableFrame frame;
};

extern "C" void treadle_route_tethers(const HostRouting* own, int job, int) {
    for (int index = job; index < own->launch.count; index += own->launch.jobs)
        ropes::route_spans(own->launch.records[own->launch.slots[index]], own->frame);
}

struct HostFollowing {
    RopeLaunch launch;
    RopeFollowing input;
};

extern "C" void treadle_follow_holders(const HostFollowing* own, int job, int) {
    for (int index = job; index < own->launch.count; index += own->launch.jobs)
        ropes::follow_arrivals(own->launch.records[own->launch.slots[index]], own->input);
}
