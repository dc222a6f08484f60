// Ropes and hair on the CPU: a thread takes a whole rope.
#include "deformable/teams.h"
#include "ropes/frame.h"
#include "ropes/strands.h"

using namespace treadle;
using namespace treadle::ropes;

struct HostRopes {
    RopeLaunch launch;
    DeformableFrame frame;
};

template <class Kind>
static void run_job(const HostRopes& own, int job) {
    alignas(16) char fast[kRopeHeaderBytes + kMostFastBytes];
    LoneTeam team;
    const WholeLaunch whole;
    for (int index = job; index < own.launch.count; index += own.launch.jobs)
        run_frame<Kind>(team, own.launch.records[own.launch.slots[index]], own.frame, fast);
}

extern "C" void treadle_step_ropes(const HostRopes* own, int job, int) { run_job<RopeKind>(*own, job); }

extern "C" void treadle_step_hair(const HostRopes* own, int job, int) { run_job<HairKind>(*own, job); }

extern "C" void treadle_draw_strands(const Derivation* given) {
    const Derivation request = *given;  // the compiler then knows that no result overwrites it
    for (int index = 0; index < drawn_points(request); ++index) draw_strand_point(request, index);
}
