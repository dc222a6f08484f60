// One frame of one cloth, on either device.
//
// A Team is the threads that share the cloth: a GPU block, several blocks, or CPU threads. It provides
//   leads()                     true on one thread
//   for_each(begin, end, body)  shares out body(lanes, index), which covers `lanes.kWidth` indices
//   for_each_single(end, body)  shares out body(index)
//   sync()                      a barrier that also publishes the team's writes
//   extend(low, high, status)   merges each thread's bounds into the status
#pragma once

#include "physics/cloth_particles.h"
#include "physics/single_lane.h"

namespace treadle {

template <class Team>
TREADLE_INLINE void load_last_frame(Team& team, const FabricRecord& fabric, ClothOutput last,
                                    const WorkingState& work) {
    const bool started = last.status->started;
    team.for_each_single(fabric.particle_count, [&](int index) {
        Vec4<float> particle = unpack(fabric.rest[index]);
        Vec3<float> velocity{0.0f, 0.0f, 0.0f};
        if (started) {
            const int vertex = fabric.vertex_of_particle[index];
            particle.xyz = last.positions[vertex];
            velocity = last.velocities[vertex];
        }
        SingleLane::store_rows(work.particles + index, particle);
        work.velocities.store<SingleLane>(index, velocity);
    });
    team.sync();
}

// Ends the substep before `substep` and starts this one, in a single pass over the particles.
template <class Team>
TREADLE_INLINE void move_particles(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                   const Clock& clock, Vec3<float> gravity, int substep) {
    team.for_each(0, cloth.fabric.particle_count, [&](auto lanes, int index) {
        using Lanes = decltype(lanes);
        ParticleState<typename Lanes::Real> state{Lanes::load_rows(work.particles + index),
                                                  work.velocities.load<Lanes>(index)};
        if (substep > 0) settle<Lanes>(state, cloth, work, clock, substep - 1, index);
        if (substep < clock.substeps) predict<Lanes>(state, cloth, work, clock, gravity, index);
        Lanes::store_rows(work.particles + index, state.particle);
        work.velocities.store<Lanes>(index, state.velocity);
    });
    team.sync();
}

template <class Team>
TREADLE_INLINE void solve_colour(Team& team, const FabricRecord& fabric, Row* particles, int colour,
                                 float share) {
    const Link* links = fabric.links;
    const float* rest_lengths = fabric.rest_lengths;
    team.for_each(fabric.colour_starts[colour], fabric.colour_starts[colour + 1], [&](auto lanes, int index) {
        using Lanes = decltype(lanes);
        const auto pairs = Lanes::load_links(links + index);
        const auto first = [&](int lane) { return pairs.lanes[lane].a; };
        const auto second = [&](int lane) { return pairs.lanes[lane].b; };
        auto a = Lanes::gather(particles, first);
        auto b = Lanes::gather(particles, second);
        solve_distance<typename Lanes::Real>(a, b, Lanes::load(rest_lengths + index), share);
        Lanes::scatter(particles, first, a);
        Lanes::scatter(particles, second, b);
    });
    team.sync();
}

template <class Team>
TREADLE_INLINE void solve_constraints(Team& team, const ClothRecord& cloth, Row* particles) {
    const FabricRecord& fabric = cloth.fabric;
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
        const float share = cloth.shares[kind];
        if (share == 0.0f) continue;
        for (int colour = fabric.first_colours[kind]; colour < fabric.first_colours[kind + 1]; ++colour) {
            solve_colour(team, fabric, particles, colour, share);
        }
    }
}

// Where the colliders have got to becomes their start. Those of a disabled cloth jump to their targets.
template <class Team>
TREADLE_INLINE void advance_starts(Team& team, const ColliderList& list, const Clock& clock) {
    team.for_each_single(list.rows, [&](int row) {
        SingleLane::store_rows(list.starts + row, collider_at(list, row, clock, clock.substeps - 1).now);
    });
}

template <class Team>
TREADLE_INLINE void publish(Team& team, const FabricRecord& fabric, const WorkingState& work,
                            ClothOutput next) {
    Vec3<float> low{kLargestFloat, kLargestFloat, kLargestFloat};
    Vec3<float> high = low * -1.0f;
    const int* particle_of_vertex = fabric.particle_of_vertex;
    team.for_each_single(fabric.vertex_count, [&](int vertex) {
        const int index = particle_of_vertex[vertex];
        const Vec3<float> position = unpack(work.particles[index]).xyz;
        next.positions[vertex] = position;
        next.velocities[vertex] = work.velocities.load<SingleLane>(index);
        low = {minimum(low.x, position.x), minimum(low.y, position.y), minimum(low.z, position.z)};
        high = {maximum(high.x, position.x), maximum(high.y, position.y), maximum(high.z, position.z)};
    });
    team.extend(low, high, *next.status);
}

template <class Team>
TREADLE_INLINE void simulate_cloth(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                   const FrameInput& frame) {
    const ClothOutput last = cloth.outputs[frame.front];
    const ClothOutput next = cloth.outputs[1 - frame.front];
    const Clock clock = tick(cloth, last.status->carry, frame.dt);
    if (team.leads()) {
        const Vec3<float> far{kLargestFloat, kLargestFloat, kLargestFloat};
        *next.status = {clock.carry, far, far * -1.0f, 1};
    }
    load_last_frame(team, cloth.fabric, last, work);
    if (clock.substeps > 0) {
        for (int substep = 0; substep <= clock.substeps; ++substep) {
            move_particles(team, cloth, work, clock, frame.gravity, substep);
            if (substep < clock.substeps) solve_constraints(team, cloth, work.particles);
        }
    }
    if (clock.substeps > 0 || !cloth.enabled) {
        advance_starts(team, cloth.spheres, clock);
        advance_starts(team, cloth.capsules, clock);
        advance_starts(team, cloth.planes, clock);
    }
    publish(team, cloth.fabric, work, next);
}

}  // namespace treadle
