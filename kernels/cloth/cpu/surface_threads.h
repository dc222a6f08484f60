// Surface contact on CPU threads.
#pragma once

#include "cloth/cpu/surface.h"
#include "cloth/surface/frame.h"
#include "core/cpu/pack.h"
#include "core/cpu/team.h"

namespace treadle {
namespace {  // compiled once for each instruction set

// The stages make teams of their own on the same barrier, so this one joins it anew for each wait.
class Crew : public ThreadTeam<SingleLane> {
  public:
    Crew(const HostSurfaceLaunch& launch, HostSurfaceStage run_stage, SurfaceMember& member, int rank,
         int count)
        : ThreadTeam(member.arrivals, rank, count),
          launch_(launch),
          run_stage_(run_stage),
          arrivals_(member.arrivals) {}

    void sync() const { ThreadTeam(arrivals_, member(), members()).sync(); }

    void run(SurfaceStage stage, SurfaceMember& cloth, int number) const {
        ClothJob job = launch_.launch.jobs[cloth.job];
        job.cloth = &cloth.cloth, job.arrivals = arrivals_, job.member = member(), job.members = members();
        run_stage_(job, launch_.frame, stage, cloth, number);
        sync();
    }

  private:
    const HostSurfaceLaunch& launch_;
    HostSurfaceStage run_stage_;
    unsigned long long* arrivals_;
};

template <class Lanes>
struct Threads {
    const HostSurfaceLaunch& launch;
    HostSurfaceStage run_stage;
    int number;
    IslandView view;

    int worker() const { return number; }
    ThreadTeam<Lanes> join(unsigned long long* arrivals, int member, int members) const {
        return {arrivals, member, members};
    }
    Crew crew(SurfaceMember& member, int rank, int count) const {
        return {launch, run_stage, member, rank, count};
    }
    const IslandView& keep(const IslandView& given) { return view = given; }
};

template <class Lanes>
TREADLE_FLATTEN void run_surface_cloths(const void* arguments, int worker, HostSurfaceStage run_stage) {
    const HostSurfaceLaunch& launch = *static_cast<const HostSurfaceLaunch*>(arguments);
    Threads<Lanes> device{launch, run_stage, worker};
    simulate_surfaces(device, launch.launch, launch.frame);
}

}  // namespace
}  // namespace treadle
