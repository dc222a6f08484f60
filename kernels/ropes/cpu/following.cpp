// Behind the bodies' frame, on the CPU.
#include "ropes/following.h"

using namespace treadle;

struct HostFollowing {
    RopeLaunch launch;
    RopeFollowing input;
};

extern "C" void treadle_follow_holders(const HostFollowing* own, int job, int) {
    for (int index = job; index < own->launch.count; index += own->launch.jobs)
        ropes::follow_arrivals(own->launch.records[own->launch.slots[index]], own->input);
}
