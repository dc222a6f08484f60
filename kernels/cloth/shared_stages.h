// The stages of cloth/substep.h that read other particles, except air, links and self-collision. Every thread
// of the team calls them.
#pragma once

#include "cloth/stacks/bearing.h"
#include "cloth/stages.h"

namespace treadle {

// For pins that bodies or motion constraints have just placed. They keep their values, since other threads
// are reading them.
template <class Team>
TREADLE_INLINE void pull_towards_live_anchors(Team& team, const Substep& step) {
    const ClothRecord& cloth = step.cloth;
    Row* particles = step.work.particles;
    team.for_each(0, step.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        using Real = typename decltype(lanes)::Real;
        const Vec4<Real> particle = lanes.load_rows(particles + index);
        const int* pins = cloth.pins.anchors + index;
        const Real free = lanes.by_lane([&](int lane) {
            return float(cloth.pins.rest[index + lane].w > 0.0f && pins[lane] != index + lane);
        });
        const Real moves = select(particle.w > 0.0f, free, Real(0.0f));
        if (!any_positive(moves)) return;
        const Tether<Real> tether{lanes.gather(particles, [&](int lane) { return pins[lane]; }).xyz,
                                  lanes.load(cloth.pins.tether_lengths + index)};
        const Vec3<Real> pulled =
            where_positive(moves, tethered(particle.xyz, tether, cloth.settings), particle.xyz);
        lanes.store_rows(particles + index, {pulled, particle.w});
        if (!(step.features & kAttachments) || !(step.features & kPushes)) return;
        const Vec3<Real> lost = (particle.xyz - pulled) * Real(step.clock.frequency);
        for_each_positive_lane(dot(lost, lost), [&](int lane) {
            pull_on_body(step.coupling(step.end), pins[lane], lane_of(pulled, lane), lane_of(lost, lane),
                         lane_of(particle.w, lane));
        });
    });
    team.sync();
}

// How far the colliders and bodies move the point with these weights on each triangle, into `work.spare`.
template <class Team>
TREADLE_INLINE void move_virtual_particles(Team& team, const Substep& step, Vec3<float> weights) {
    constexpr float kSharers = 2.0f;  // the triangles for each particle
    const FacesRecord& faces = step.cloth.faces;
    team.for_each(0, faces.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        using Lanes = decltype(lanes);
        using Real = typename Lanes::Real;
        Particle<Lanes> point{{{{0.0f, 0.0f, 0.0f}, 1.0f}, {0.0f, 0.0f, 0.0f}}};
        ParticleState<Real>& mixed = point.state;
        Real inverse_mass = 0.0f;
        TREADLE_ROLLED
        for (int corner = 0; corner < 3; ++corner) {
            const auto particle_of = [&](int lane) { return (&faces.triangles[index + lane].a)[corner]; };
            ParticleState<Real> state = gather_state<Lanes>(step.work, particle_of);
            take_corrections(state, step.work.predictions.template gather<Lanes>(particle_of), step.clock);
            mixed.particle.xyz =
                add_scaled(mixed.particle.xyz, state.particle.xyz, Real(pick(weights, corner)));
            mixed.velocity = add_scaled(mixed.velocity, state.velocity, Real(pick(weights, corner)));
            mixed.pull = maximum(mixed.pull, state.pull);
            inverse_mass =
                inverse_mass + state.particle.w * (pick(weights, corner) * pick(weights, corner) * kSharers);
        }
        const Vec3<Real> before = mixed.particle.xyz;
        if (step.features & kBodies) {
            // It stands for as much mass as its corners give way for.
            mixed.particle.w = inverse_mass;
            mixed = touch_bodies(lanes, step.coupling(step.end), kNoParticle, mixed, step.clock);
            mixed.particle.w = 1.0f;
        }
        collide_with_skinned_body<kFull>(point, step);
        collide(point, step.colliders<kFull>());
        const Vec3<Real> shift = mixed.particle.xyz - before;
        lanes.store_rows(step.work.spare + index, {shift * Real(1.0f / dot(weights, weights)),
                                                   one_if<Real>(dot(shift, shift) > 0.0f)});
    });
}

// The corners of each triangle share the displacement of its point.
template <class Team>
TREADLE_INLINE void follow_virtual_particles(Team& team, const Substep& step, Vec3<float> weights) {
    const FacesRecord& faces = step.cloth.faces;
    const WorkingState& work = step.work;
    team.for_each_single(step.count, [&](int index) {
        Vec4<float> sum{};
        for (int slot = faces.corner_starts[index]; slot < faces.corner_starts[index + 1]; ++slot) {
            const int corner = faces.corners[slot];
            const Vec4<float> shift = unpack(work.spare[corner / 4]);
            if (shift.w > 0.0f)
                sum = {add_scaled(sum.xyz, shift.xyz, pick(weights, corner % 4)), sum.w + shift.w};
        }
        const Vec4<float> particle = unpack(work.particles[index]);
        if (particle.w > 0.0f && sum.w > 0.0f)
            work.particles[index] = to_row(add_scaled(particle.xyz, sum.xyz, 1.0f / sum.w), particle.w);
    });
}

template <class Team>
TREADLE_INLINE void collide_virtual_particles(Team& team, const Substep& step) {
    const Track& points = step.cloth.virtual_particles;
    for (int point = 0; point < points.rows; ++point) {
        const Vec3<float> weights = unpack(points.targets[point]).xyz;
        team.sync();
        move_virtual_particles(team, step, weights);
        team.sync();
        follow_virtual_particles(team, step, weights);
    }
}

// Calls visit(delta, slot) for each body that the cloth may push.
template <class Team, class Visit>
TREADLE_INLINE void for_each_delta(Team& team, const Substep& step, Visit visit) {
    NearbyBodies(step.work.nearby, *step.frame).for_each_delta(team, visit);
    team.sync();
}

TREADLE_INLINE int stack_count(const ClothRecord& cloth) {
    return cloth.gas.rows ? cloth.gas.bearings->count : 0;
}

template <class Team>
TREADLE_INLINE void move_bodies(Team& team, const Substep& step) {
    const NearbyBodies nearby(step.work.nearby, *step.frame);
    const GasRecord& gas = step.cloth.gas;
    team.for_each_single(stack_count(step.cloth), [&](int index) {
        move_stack(*gas.bearings, index, nearby, *step.frame, step.clock.duration);
    });
    for_each_delta(team, step, [&](BodyDelta& delta, int slot) {
        const BodyProxy& body = step.frame->proxies[slot];
        if (gas.rows && is_in_stack(*gas.bearings, slot)) return;
        if (gas.rows && nearby.is_borne(slot))
            add_free_fall(delta, body, gas.bearings->bodies[slot].is_uncovered, step.clock.duration, 0.0f);
        integrate_delta(delta, body, step.clock.duration);
    });
}

}  // namespace treadle
