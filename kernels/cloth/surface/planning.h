// Once a frame, sorts the cloths into islands, and shares the workers out among those. An island's results do
// not depend on who runs it.
#pragma once

#include "cloth/activity.h"
#include "cloth/pacing.h"
#include "cloth/surface/island.h"
#include "core/union_find.h"

namespace treadle {

// `crew` is the threads of one worker.
template <class Crew>
TREADLE_INLINE void introduce(Crew& crew, const SurfaceLaunch& launch, const FrameInput& frame, int job) {
    SurfaceMember& member = launch.members[job];
    const ClothRecord& cloth = *launch.jobs[job].cloth;
    if (crew.leads()) {
        member.arrivals[0] = 0, member.job = job, member.reach = {}, member.gap = cloth_gap(cloth);
        launch.roots[job] = job, launch.islands[job] = {};
    }
    crew.for_each_single(sizeof cloth / sizeof(int), [&](int word) {
        memcpy(reinterpret_cast<int*>(&member.cloth) + word, reinterpret_cast<const int*>(&cloth) + word,
               sizeof(int));
    });
    crew.sync();
    crew.run(SurfaceStage::kLookAhead, member, 0);
    if (member.outlook.has_faded()) {  // its reach stays empty
        if (crew.leads()) member.is_awake = false;
        return;
    }
    const NearbyBodies nearby(launch.jobs[job].nearby, frame);
    const Box reach = nearby.has_searched() ? nearby.box() : reach_of(crew, cloth, frame, member.reach);
    crew.sync();
    if (!crew.leads()) return;
    member.reach = reach;
    member.is_awake =
        decide_activity(cloth, *last_output(cloth, frame).status, frame, member.outlook.woken).running;
}

// A sleeper wakes when cloth that may touch it has moved faster than its sleep speed.
TREADLE_INLINE void meet_others(const SurfaceLaunch& launch, const FrameInput& frame, int job) {
    SurfaceMember& member = launch.members[job];
    if (member.outlook.has_faded()) return;
    const float quiet = member.cloth.settings.sleep_speed;
    for (int index = 0; index < launch.count; ++index) {
        const SurfaceMember& other = launch.members[index];
        if (index == job || !member.reach.meets(other.reach) || !may_collide(member.cloth, other.cloth))
            continue;
        if (index < job) join(launch.roots, job, index);
        const ClothStatus& last = *last_output(other.cloth, frame).status;
        const bool moves = last.top_speed_squared + dot(last.to.velocity, last.to.velocity) > quiet * quiet;
        if (other.is_awake && moves && quiet > 0.0f) member.outlook.woken = true;
    }
}

TREADLE_INLINE void add_to_island(Island& island, SurfaceMember& member, const FrameInput& frame) {
    const ClothRecord& cloth = member.cloth;
    member.first_particle = island.particles, member.first_cluster = island.clusters;
    island.particles += cloth.fabric.particle_count, island.clusters += cloth.clusters.count;
    island.least_gap = island.members ? minimum(island.least_gap, obstacle_gap(cloth)) : obstacle_gap(cloth);
    island.spacing = island.members++ ? minimum(island.spacing, cloth.fabric.spacing) : cloth.fabric.spacing;
    island.widest_spacing = maximum(island.widest_spacing, cloth.fabric.spacing);
    member.is_awake =
        !member.outlook.has_faded() &&
        decide_activity(cloth, *last_output(cloth, frame).status, frame, member.outlook.woken).running;
    island.is_awake |= member.is_awake, island.has_layers |= cloth.settings.layer != 0;
    island.pushes_bodies |= cloth.settings.pushes_bodies;
    if (member.is_awake && member.outlook.frequency > island.frequency)
        island.frequency = member.outlook.frequency, island.carry = member.outlook.carry;
}

// Each gets the workers that its part of the whole cost spans, or else shares one with its neighbours.
TREADLE_INLINE void share_out(const SurfaceLaunch& launch) {
    const auto cost_of = [](const Island& island) { return island.particles * (1.0 + island.frequency); };
    double total = 0.0, before = 0.0;
    for (int job = 0; job < launch.count; ++job) total += cost_of(launch.islands[job]);
    int members = 0, particles = 0, clusters = 0;
    for (int job = 0; job < launch.count; ++job) {
        Island& island = launch.islands[job];
        if (island.members == 0) continue;
        island.first_member = members, island.first_particle = particles, island.first_cluster = clusters;
        members += island.members, particles += island.particles, clusters += island.clusters;
        const auto worker_at = [&](double cost) {
            return static_cast<int>(launch.workers * (cost / total) + 1e-6);
        };
        island.first_worker = minimum(worker_at(before), launch.workers - 1);
        before += cost_of(island);
        island.workers = maximum(
            minimum(worker_at(before) - island.first_worker, island.particles / launch.least_per_worker), 1);
    }
}

// Each member gets one of its island's workers, and a share of any that are left over.
TREADLE_INLINE void choose_crew(SurfaceMember& member, const Island& island, int least_per_worker) {
    const long long spare = maximum(island.workers - island.members, 0),
                    particles = member.cloth.fabric.particle_count;
    const int before = spare * member.first_particle / island.particles,
              until = spare * (member.first_particle + particles) / island.particles;
    member.first_worker = (member.place + before) % island.workers;
    member.workers = clamp<int>(particles / least_per_worker, 1, 1 + until - before);
}

// For one thread.
TREADLE_OUTLINE void form_islands(const SurfaceLaunch& launch, const FrameInput& frame) {
    for (int job = 0; job < launch.count; ++job) {
        SurfaceMember& member = launch.members[job];
        Island& island = launch.islands[member.island = root_of(launch.roots, job)];
        member.place = island.members;
        add_to_island(island, member, frame);
    }
    share_out(launch);
    for (int job = 0; job < launch.count; ++job) {
        SurfaceMember& member = launch.members[job];
        launch.order[launch.islands[member.island].first_member + member.place] = job;
        choose_crew(member, launch.islands[member.island], launch.least_per_crew_worker);
    }
}

}  // namespace treadle
