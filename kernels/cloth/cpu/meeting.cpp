// What cloths show to other solvers, a job for each.
#include "cloth/meeting.h"

#include "cloth/limbs.h"
#include "core/cpu/team.h"

using namespace treadle;

namespace {

struct MeetingLaunch {
    PieceRange range;
    FrameInput frame;
};

struct PosingLaunch {
    LimbLaunch limbs;
    FrameInput frame;
};

}  // namespace

extern "C" void treadle_pose_limbs(const void* arguments, int job, int) {
    const PosingLaunch& launch = *static_cast<const PosingLaunch*>(arguments);
    ThreadTeam<SingleLane> alone(nullptr, 0, 1);
    pose_limbs_of(alone, launch.limbs, job, launch.frame);
}

extern "C" void treadle_publish_cloths(const void* arguments, int job, int) {
    const MeetingLaunch& launch = *static_cast<const MeetingLaunch*>(arguments);
    ThreadTeam<SingleLane> alone(nullptr, 0, 1);
    publish_cloth(alone, launch.range, launch.range.first + job, launch.frame);
}

extern "C" void treadle_take_cloths(const void* arguments, int job, int) {
    const MeetingLaunch& launch = *static_cast<const MeetingLaunch*>(arguments);
    ThreadTeam<SingleLane> alone(nullptr, 0, 1);
    take_cloth(alone, launch.range, launch.range.first + job, launch.frame);
}
