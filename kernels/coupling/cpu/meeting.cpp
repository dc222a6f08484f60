// A meeting on the CPU.
#include "core/cpu/denormals.h"
#include "core/cpu/team.h"
#include "coupling/meeting/frame.h"

using namespace treadle;

extern "C" void treadle_meet(const void* arguments, int job, int) {
    struct Launch {
        MeetingRecord record;
        MeetingFrame frame;
    };
    const Launch& launch = *static_cast<const Launch*>(arguments);
    const FlushDenormals flushing;
    ThreadTeam<SingleLane> team(launch.record.arrivals, job, launch.record.members);
    hold_meeting(team, Meeting{launch.record, launch.frame});
}
