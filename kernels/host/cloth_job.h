// One CPU thread's part in a cloth's frame.
#pragma once

#include "host/team.h"
#include "physics/cloth_frame.h"

namespace treadle {

struct HostClothLaunch {
    const ClothJob* jobs;
    Row* local;  // working state for each seat of the pool
    long long rows_per_seat;
    FrameInput frame;
};

struct HostCrowdLaunch {
    CrowdRecord crowd;
    FrameInput frame;
};

namespace {  // compiled once for each instruction set

template <class Lanes, bool Elaborate>
__attribute__((flatten, noinline)) void run_on_path(const HostClothLaunch& launch, const ClothJob& job,
                                                    int seat) {
    // Private copies, which the compiler can tell that no store changes.
    const ClothRecord cloth = *job.cloth;
    const FrameInput frame = launch.frame;
    const int count = cloth.fabric.particle_count;
    Row* rows = job.residence == kEverythingLocal ? launch.local + seat * launch.rows_per_seat : job.scratch;
    ThreadTeam<Lanes> team(job.arrivals, job.member, job.members);
    simulate_cloth<Elaborate>(team, cloth, working_state(rows, rows + count, count, job), frame);
}

template <class Lanes>
void run_cloth_job(const void* arguments, int index, int seat) {
    const HostClothLaunch& launch = *static_cast<const HostClothLaunch*>(arguments);
    const ClothJob& job = launch.jobs[index];
    job.elaborate ? run_on_path<Lanes, true>(launch, job, seat)
                  : run_on_path<Lanes, false>(launch, job, seat);
}

}  // namespace
}  // namespace treadle
