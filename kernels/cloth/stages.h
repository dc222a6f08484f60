// The stages that cloth/substep.h lists, except those in cloth/links.h and cloth/colliders.h.
#pragma once

#include "cloth/air.h"
#include "cloth/bodies.h"
#include "cloth/colliders.h"
#include "cloth/guides.h"
#include "cloth/links.h"
#include "cloth/self_collision.h"

namespace treadle {

// What a stage works on. Basic cloths give only the members up to `gravity`.
struct Substep {
    const ClothRecord& cloth;
    const WorkingState& work;
    const Clock& clock;
    int number;
    Vec3<float> gravity;
    const FrameInput* frame;
    const ClothStatus* status;
    bool near_bodies;
    Moment start = after(clock, number), end = after(clock, number + 1);
    int count = cloth.fabric.particle_count;

    TREADLE_INLINE BodyCoupling coupling(Moment moment) const {
        return {cloth, *frame, *status, NearbyBodies(work.nearby, *frame),
                static_cast<float>(frame->dt) - moment.before_end * clock.duration};
    }
};

template <Features Mask>
struct MaskOf {
    static constexpr Features kValue = Mask;
};

// Calls body(group, MaskOf<features>) for all particles. SIMD lanes are used unless the cloth has a feature
// that takes one particle at a time.
template <Features Mask, class Team, class Body>
TREADLE_INLINE void for_each_group(Team& team, const Substep& step, Body body) {
    if constexpr (Mask == kBasic) {
        body(team, MaskOf<Mask>{});
    } else {
        const auto visit = [&](auto lanes, int index, auto mask) TREADLE_INLINE_LAMBDA {
            using Lanes = decltype(lanes);
            Particle<typename Lanes::Real> particle{load_state<Lanes>(step.work, index),
                                                    step.work.predictions.load<Lanes>(index), index};
            body(particle, mask);
            store_state<Lanes>(step.work, index, particle.state);
        };
        if constexpr (Team::kWidth > 1) {
            const ClothRecord& cloth = step.cloth;
            if (!has_solids(cloth.active) && !step.near_bodies && !has_guides(cloth) &&
                cloth.settings.contact_mass_scale == 1.0f) {
                team.for_each(0, step.count, [&](auto lanes, int index) {
                    visit(lanes, index, MaskOf<Mask & ~(kSolids | kBodies | kGuides | kContactMass)>{});
                });
                return team.sync();
            }
        }
        team.for_each_single(step.count, [&](int index) { visit(SingleLane{}, index, MaskOf<Mask>{}); });
        team.sync();
    }
}

// Damping comes first, so that it weakens no force.
template <class Real>
TREADLE_INLINE void integrate(ParticleState<Real>& state, const Substep& step, Vec3<Real> acceleration) {
    const Real free = select(state.particle.w > 0.0f, Real(1.0f), Real(0.0f));
    const Vec3<Real> damped = by_axis(state.velocity, broadcast<Real>(step.cloth.settings.velocity_kept));
    state.velocity = add_scaled(damped, acceleration, Real(step.clock.duration)) * free;
    state.particle.xyz = add_scaled(state.particle.xyz, state.velocity, Real(step.clock.duration));
}

// Sums the accelerations that differ by particle into the predictions, which are not yet in use. False if
// there are none.
template <class Team>
TREADLE_INLINE bool sum_accelerations(Team& team, const Substep& step, const FrameMotion& motion) {
    const ClothRecord& cloth = step.cloth;
    const bool in_air = cloth.settings.drag + cloth.settings.lift > 0.0f;
    if (!in_air && !cloth.accelerations.rows) return false;
    if (in_air) {
        const FrameInput& frame = *step.frame;
        const double time = frame.time + frame.dt - (step.clock.owed - step.number) * step.clock.duration;
        blow_on_triangles(team, cloth, step.work,
                          Air(cloth.settings, *frame.world, motion, step.status->to.pose, time));
    }
    team.for_each_single(step.count, [&](int index) {
        Vec3<float> sum{};
        if (in_air) sum = air_acceleration(cloth, step.work, step.clock.duration, index);
        if (cloth.accelerations.rows) sum = sum + unpack(cloth.accelerations.targets[index]).xyz;
        step.work.predictions.store<SingleLane>(index, sum);
    });
    return true;
}

// Moves the particles as though they had no constraints.
template <Features Mask, class Team>
TREADLE_INLINE void predict(Team& team, const Substep& step) {
    if constexpr (Mask == kBasic) {
        integrate(team.state, step, broadcast<typename Team::Real>(step.gravity));
        team.prediction = team.state.particle.xyz;
    } else {
        const ClothSettings& settings = step.cloth.settings;
        const FrameMotion motion(*step.status, step.clock, step.number);
        const bool summed = sum_accelerations(team, step, motion);
        const Vec3<float> uniform = motion.uniform_acceleration(settings, step.frame->gravity);
        team.for_each(0, step.count, [&](auto lanes, int index) {
            using Lanes = decltype(lanes);
            auto state = load_state<Lanes>(step.work, index);
            auto acceleration = broadcast<typename Lanes::Real>(uniform);
            if (summed) acceleration = acceleration + step.work.predictions.load<Lanes>(index);
            if (motion.turns())
                acceleration =
                    acceleration + motion.turning_acceleration(settings, state, step.clock.duration);
            integrate(state, step, acceleration);
            step.work.predictions.store<Lanes>(index, state.particle.xyz);
            store_state<Lanes>(step.work, index, state);
        });
    }
}

// A particle that a guide holds is a pin until `apply_limits_and_mass`.
template <class Team>
TREADLE_INLINE void follow_guides(Team& team, const Substep& step) {
    if (!has_guides(step.cloth)) return;
    team.for_each_single(step.count, [&](int index) {
        Vec3<float> place{}, last{};
        if (!find_hold(step.cloth, index, step.end, place)) return;
        find_hold(step.cloth, index, step.start, last);
        store_state<SingleLane>(step.work, index, {{place, 0.0f}, (place - last) * step.clock.frequency});
        step.work.predictions.store<SingleLane>(index, place);
    });
}

template <class Team>
TREADLE_INLINE void follow_bodies(Team& team, const Substep& step) {
    if (!step.cloth.attachments.rows) return;
    team.for_each_single(step.count, [&](int index) {
        ParticleState<float> held;
        if (!find_body_hold(step.coupling(step.end), index, held)) return;
        store_state<SingleLane>(step.work, index, held);
        step.work.predictions.store<SingleLane>(index, held.particle.xyz);
    });
}

template <class Real>
TREADLE_INLINE Vec3<Real> tethered(Vec3<Real> position, Tether<Real> tether, const ClothSettings& settings) {
    const Real reach = tether.length * (settings.tether_scale * settings.rest_scale);
    return keep_inside<Real>(position, tether.anchor, reach, settings.tether_share);
}

// Pins keep their values, since other threads are reading them. A particle that is its own anchor has a
// tether of unlimited length.
template <class Team>
TREADLE_INLINE void pull_towards_moving_pins(Team& team, const Substep& step) {
    const ClothRecord& cloth = step.cloth;
    Row* particles = step.work.particles;
    if (Team::kWidth > 1 && !cloth.attachments.rows) {
        return team.for_each(0, step.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            auto particle = lanes.load_rows(particles + index);
            const auto pulled =
                tethered(particle.xyz, load_tether<decltype(lanes)>(cloth, particles, index), cloth.settings);
            particle.xyz = where_positive(particle.w, pulled, particle.xyz);
            lanes.store_rows(particles + index, particle);
        });
    }
    team.for_each_single(step.count, [&](int index) {
        const Vec4<float> particle = unpack(particles[index]);
        const int anchor = cloth.pins.anchors[index];
        if (particle.w == 0.0f || anchor == index) return;
        const Vec3<float> pulled =
            tethered(particle.xyz, load_tether<SingleLane>(cloth, particles, index), cloth.settings);
        particles[index] = to_row(pulled, particle.w);
        if (cloth.attachments.rows && cloth.settings.pushes_bodies)
            pull_on_body(step.coupling(step.end), anchor, pulled,
                         (particle.xyz - pulled) * step.clock.frequency, particle.w);
    });
}

// Keeps each particle within its tether's length of its nearest pin. A team of threads ends with a barrier.
template <Features Mask, class Team>
TREADLE_INLINE void pull_tethers(Team& team, const Substep& step) {
    const ClothSettings& settings = step.cloth.settings;
    if constexpr (Mask == kBasic) {
        if (settings.tethers)
            team.state.particle.xyz = tethered(team.state.particle.xyz, team.tether(), settings);
    } else {
        team.sync();
        if (settings.tethers) pull_towards_moving_pins(team, step), team.sync();
    }
}

// Adds the constraints' corrections to the stored velocity. Were it a difference of float32 positions
// instead, gravity would vanish far from the origin.
template <class Real>
TREADLE_INLINE void take_corrections(ParticleState<Real>& state, Vec3<Real> prediction, const Clock& clock) {
    state.velocity = add_scaled(state.velocity, state.particle.xyz - prediction, Real(clock.frequency));
}

template <class Group>
TREADLE_INLINE void update_velocities(Group& group, const Substep& step) {
    group.load([&](auto& state, auto prediction)
                   TREADLE_INLINE_LAMBDA { take_corrections(state, prediction, step.clock); });
}

// The point with these weights on every triangle meets the colliders, and the corners share its displacement.
template <class Team>
TREADLE_INLINE void collide_virtual_particle(Team& team, const Substep& step, Vec3<float> weights) {
    const FacesRecord& faces = step.cloth.faces;
    const WorkingState& work = step.work;
    team.sync();
    team.for_each_single(faces.count, [&](int index) {
        const Corners corners = faces.triangles[index];
        ParticleState<float> mixed{{{}, 1.0f}, {}};
        for (int corner = 0; corner < 3; ++corner) {
            const int particle = corner == 0 ? corners.a : corner == 1 ? corners.b : corners.c;
            ParticleState<float> state = load_state<SingleLane>(work, particle);
            take_corrections(state, work.predictions.load<SingleLane>(particle), step.clock);
            mixed.particle.xyz = add_scaled(mixed.particle.xyz, state.particle.xyz, pick(weights, corner));
            mixed.velocity = add_scaled(mixed.velocity, state.velocity, pick(weights, corner));
        }
        const Vec3<float> shift = collided(mixed, step.cloth, step.clock, step.end) - mixed.particle.xyz;
        work.spare[index] = to_row(shift * (1.0f / dot(weights, weights)), dot(shift, shift) > 0.0f);
    });
    team.sync();
    team.for_each_single(step.count, [&](int index) {
        Vec4<float> sum{};
        for (int slot = faces.corner_starts[index]; slot < faces.corner_starts[index + 1]; ++slot) {
            const int corner = faces.corners[slot];
            const Vec4<float> shift = unpack(work.spare[corner / 4]);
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
    for (int point = 0; point < points.rows; ++point)
        collide_virtual_particle(team, step, unpack(points.targets[point]).xyz);
}

TREADLE_INLINE void collide_with_bodies(Particle<float>& own, const Substep& step) {
    if (step.near_bodies) own.state = touch_bodies(step.coupling(step.end), own.index, own.state, step.clock);
}

// Keeps a particle within its guides, and sets its inverse mass for the next substep.
TREADLE_INLINE void apply_limits_and_mass(Particle<float>& own, const Substep& step) {
    const ClothRecord& cloth = step.cloth;
    ParticleState<float>& state = own.state;
    const Vec3<float> touched = state.particle.xyz - own.before_contacts;
    if (state.particle.w > 0.0f && has_guides(cloth)) {
        const Vec3<float> limited = within_limits(cloth, own.index, step.end, state.particle.xyz);
        state.velocity = add_scaled(state.velocity, limited - state.particle.xyz, step.clock.frequency);
        state.particle.xyz = limited;
    }
    state.particle.w = cloth.pins.rest[own.index].w;
    if (dot(touched, touched) > 0.0f && cloth.settings.contact_mass_scale != 1.0f)
        state.particle.w /= cloth.settings.contact_mass_scale;
}

// Calls visit(delta, slot) for each body that the cloth may push.
template <class Team, class Visit>
TREADLE_INLINE void for_each_delta(Team& team, const Substep& step, Visit visit) {
    if (!step.near_bodies || !step.cloth.settings.pushes_bodies) return;
    NearbyBodies(step.work.nearby, *step.frame).for_each_delta(team, visit);
    team.sync();
}

template <class Team>
TREADLE_INLINE void move_bodies(Team& team, const Substep& step) {
    for_each_delta(team, step, [&](BodyDelta& delta, int slot) {
        integrate_delta(delta, step.frame->proxies[slot], step.clock.duration);
    });
}

}  // namespace treadle
