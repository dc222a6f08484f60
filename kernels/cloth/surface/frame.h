// The frame of all the cloths that have surface contact, on either device. Each cloth takes its own substep
// with no contacts, and then its island makes them all.
//
// A worker is a CPU thread or a GPU block. `Device` provides
//   worker()                               this one's number
//   join(arrivals, member, members)        a team of workers
//   crew(member, rank, count)              a team for one cloth. It also has run(stage, member, number),
//                                          which ends with a barrier
//   keep(view)                             the view, in memory that suits the device
#pragma once

#include "cloth/surface/planning.h"
#include "cloth/surface/substep.h"
#include "cloth/surface/traffic.h"

namespace treadle {

template <class Device>
TREADLE_INLINE void run_island(Device& device, const SurfaceLaunch& launch, Island& island,
                               const FrameInput& frame) {
    const int rank = device.worker() - island.first_worker, workers = island.workers;
    take_laps(rank == 0);  // the others would count their waits for a cloth's crew
    const WholeLaunch whole;
    auto team = device.join(island.arrivals, rank, workers);
    const IslandView& view = device.keep(view_of(launch, island, frame, workers > 1));
    const auto for_each_member = [&](auto visit) {
        TREADLE_ROLLED
        for (int number = 0; number < view.member_count; ++number) {
            SurfaceMember& member = view.member(number);
            if (rank < member.first_worker || rank >= member.first_worker + member.workers) continue;
            auto crew = device.crew(member, rank - member.first_worker, member.workers);
            visit(crew, member, MemberTraffic(crew, view, number));
        }
        team.sync();
    };
    for_each_member([&](auto& crew, SurfaceMember& member, const auto&) {
        if (crew.leads()) {
            pace(member.cloth, member.is_awake ? island.frequency : member.cloth.settings.frequency);
            member.outlook.carry = island.carry, member.plan = {};
        }
        crew.sync();
        crew.run(SurfaceStage::kBegin, member, 0);
    });
    const int substeps = island.is_awake ? view.clock.substeps : 0;
    IslandContact contact(team, view);
    TREADLE_ROLLED
    for (int substep = 0; substep <= substeps; ++substep) {
        for_each_member([&](auto& crew, SurfaceMember& member, const auto& traffic) {
            if (substeps > 0) substep == 0 ? traffic.enter() : traffic.take_moves(contact);
            const bool is_last = substep == substeps;
            if (is_last ? member.has_begun : member.plan.running)
                crew.run(is_last ? SurfaceStage::kEnd : SurfaceStage::kSubstep, member,
                         member.plan.running ? substep : 0);
            if (!is_last) traffic.offer_moves(substep);
        });
        if (substep < substeps) contact.run(substep);
    }
}

template <class Device>
TREADLE_INLINE void plan_islands(Device& device, const SurfaceLaunch& launch, const FrameInput& frame) {
    const int worker = device.worker();
    take_laps(worker == 0);
    const WholeLaunch whole;
    auto team = device.join(launch.arrivals, worker, launch.workers);
    TREADLE_ROLLED
    for (int job = worker; job < launch.count; job += launch.workers) {
        auto crew = device.crew(launch.members[job], 0, 1);
        introduce(crew, launch, frame, job);
    }
    team.sync();
    if (launch.count > 1) {
        team.for_each_single(launch.count, [&](int job) { meet_others(launch, frame, job); });
        team.sync();
    }
    if (team.leads()) form_islands(launch, frame);
    team.sync();
}

template <class Device>
TREADLE_INLINE void simulate_surfaces(Device& device, const SurfaceLaunch& launch, const FrameInput& frame) {
    const int worker = device.worker();
    plan_islands(device, launch, frame);
    TREADLE_ROLLED
    for (int job = 0; job < launch.count; ++job) {
        Island& island = launch.islands[job];
        if (worker >= island.first_worker && worker < island.first_worker + island.workers)
            run_island(device, launch, island, frame);
    }
}

}  // namespace treadle
