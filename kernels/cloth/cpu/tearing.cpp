// Tearing on the CPU, with the same number of threads for each cloth.
#include "cloth/tearing/frame.h"
#include "cloth/tearing/views.h"
#include "core/cpu/team.h"

using namespace treadle;

namespace {

struct TearingLaunch {
    const TearRecord* const* cloths;
    long long members;
    FrameInput frame;
};

}  // namespace

extern "C" void treadle_tear_cloths(const void* arguments, int job, int) {
    const TearingLaunch& launch = *static_cast<const TearingLaunch*>(arguments);
    const int members = static_cast<int>(launch.members);
    const TearRecord& record = *launch.cloths[job / members];
    ThreadTeam<SingleLane> threads(record.notes->arrivals, job % members, members);
    const RankedTeam<ThreadTeam<SingleLane>> team{threads, job % members, members};
    TearingFrame(team, record, launch.frame).run();
}

extern "C" void treadle_torn_normals(const TornViewRequest* request) {
    for (int cloth = 0; cloth < request->cloths; ++cloth) {
        const TornView view(*request, cloth);
        for (int vertex = 0; vertex < request->capacity; ++vertex) view.store_normal(vertex);
    }
}

extern "C" void treadle_drive_torn_meshes(const TornViewRequest* request) {
    RenderVertex* result = request->result;
    for (int cloth = 0; cloth < request->cloths; ++cloth) {
        const TornView view(*request, cloth);
        for (int index = 0; index < request->drawn.count; ++index) *result++ = view.drawn_corner(index);
    }
}
