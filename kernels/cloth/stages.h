// The stages of cloth/substep.h in which each particle works alone.
#pragma once

#include "cloth/barriers.h"
#include "cloth/colliders.h"
#include "cloth/forces.h"
#include "cloth/guides.h"
#include "cloth/skinned_body_contact.h"

namespace treadle {

// What a stage works on. Basic cloths give only the members up to `number`.
struct Substep {
    const ClothRecord& cloth;
    const WorkingState& work;
    const Clock& clock;
    int number;
    Features features;
    const FrameInput* frame;
    Moment end = after(clock, number + 1);
    int count = cloth.fabric.particle_count;

    TREADLE_INLINE Substep numbered(int other) const { return {cloth, work, clock, other, features, frame}; }

    template <Features Mask>
    TREADLE_INLINE bool uses(Features wanted) const {
        return Using<Mask>{features}.any(wanted);
    }

    TREADLE_INLINE StoredHomes homes() const { return {work.homes, count}; }

    template <Features Mask>
    TREADLE_INLINE Guides<Mask, StoredHomes> guides(Moment moment) const {
        return {cloth, {features}, homes(), moment};
    }

    template <Features Mask>
    TREADLE_INLINE ColliderSet<Mask> colliders() const {
        return {cloth, clock, end, {features}, work.near_colliders};
    }

    TREADLE_INLINE BodyCoupling coupling(Moment moment) const {
        return {cloth, *frame, NearbyBodies(work.nearby, *frame),
                static_cast<float>(frame->dt) - moment.before_end * clock.duration};
    }
};

// Moves a particle as though it had no constraints. Damping comes first, so that it weakens no force.
// `air_on()` gives the sum of its triangles' forces.
template <Features Mask, class Lanes, class Felt, class AirOn>
TREADLE_INLINE void predict(Particle<Lanes>& own, const Substep& step, const Felt& forces, AirOn air_on) {
    using Real = typename Lanes::Real;
    ParticleState<Real>& state = own.state;
    const Real duration = step.clock.duration;
    Vec3<Real> acceleration = broadcast<Real>(forces.uniform);
    if constexpr (Mask & kWindy) {
        if (step.uses<Mask>(kAir)) {
            const Real inverse_mass = step.uses<Mask>(kContactMass)
                                          ? Lanes::load_rows(step.cloth.pins.rest + own.index).w
                                          : state.particle.w;
            acceleration =
                acceleration + air_acceleration(air_on(), inverse_mass, forces.air, step.clock.duration);
        }
        if (step.uses<Mask>(kAccelerations))
            acceleration = acceleration + Lanes::load_rows(step.cloth.accelerations.targets + own.index).xyz;
        if (step.uses<Mask>(kTurningFrame))
            acceleration = acceleration + turning_acceleration(state, forces, step.clock.duration);
    }
    const Vec3<Real> damped = by_axis(state.velocity, broadcast<Real>(step.cloth.settings.velocity_kept));
    state.velocity = add_scaled(damped, acceleration, duration) * one_if<Real>(state.particle.w > 0.0f);
    state.particle.xyz = add_scaled(state.particle.xyz, state.velocity, duration);
}

// A particle that a guide holds is a pin until `apply_limits_and_mass`.
template <Features Mask, class Lanes>
TREADLE_INLINE void follow_guides(Particle<Lanes>& own, const Substep& step) {
    using Real = typename Lanes::Real;
    if (!step.uses<Mask>(kHomes | kMotionSpheres)) return;
    const Hold<Real> hold = step.guides<Mask>(step.end).hold(Lanes{}, own.index);
    own.state.particle = where_positive<Real>(hold.is_held, {hold.place, 0.0f}, own.state.particle);
    own.state.velocity =
        where_positive(hold.is_held, hold.change * Real(step.clock.frequency), own.state.velocity);
}

template <Features Mask, class Lanes>
TREADLE_INLINE void follow_bodies(Particle<Lanes>& own, const Substep& step) {
    if (!step.uses<Mask>(kAttachments)) return;
    const auto slots = Lanes::load_rows(step.cloth.attachments.targets + own.index).w;
    for_each_positive_lane(slots, [&](int lane) {
        ParticleState<float> held;
        if (find_body_hold(step.coupling(step.end), own.index + lane, held)) set_lane(own.state, lane, held);
    });
}

template <class Real>
struct Tether {
    Vec3<Real> anchor;
    Real length;
};

// Where each lane's pin is, without waiting for the thread that moves it.
template <Features Mask, class Lanes, class PinOf>
TREADLE_INLINE Vec3<typename Lanes::Real> anchor_of(Lanes lanes, const Substep& step, PinOf pin_of) {
    if constexpr (Mask & kHomes) {
        if (step.uses<Mask>(kHomes)) return step.homes().gather(lanes, pin_of).at(step.end);
    }
    return lanes.gather(step.work.anchors, pin_of).xyz;
}

// A particle that is its own anchor has a tether of unlimited length.
template <Features Mask, class Lanes>
TREADLE_INLINE Tether<typename Lanes::Real> load_tether(Lanes lanes, const Substep& step, int index) {
    const int* pins = step.cloth.pins.anchors + index;
    return {anchor_of<Mask>(lanes, step, [&](int lane) { return pins[lane]; }),
            lanes.load(step.cloth.pins.tether_lengths + index)};
}

// Keeps a particle within its tether's length of its nearest pin.
template <class Real>
TREADLE_INLINE Vec3<Real> tethered(Vec3<Real> position, Tether<Real> tether, const ClothSettings& settings) {
    const Real reach = tether.length * (settings.tether_scale * settings.rest_scale);
    return keep_inside<Real>(position, tether.anchor, reach, settings.tether_share);
}

template <Features Mask, class Lanes, class TetherOf>
TREADLE_INLINE void pull_tether(Particle<Lanes>& own, const Substep& step, TetherOf tether_of) {
    if (!step.cloth.settings.tethers || step.uses<Mask>(kLiveAnchors)) return;
    auto& particle = own.state.particle;
    const auto pulled = tethered(particle.xyz, tether_of(), step.cloth.settings);
    particle.xyz = step.uses<Mask>(kHomes) ? where_positive(particle.w, pulled, particle.xyz) : pulled;
}

// Adds the constraints' corrections to the stored velocity. Were it a difference of float32 positions
// instead, gravity would vanish far from the origin.
template <class Real>
TREADLE_INLINE void take_corrections(ParticleState<Real>& state, Vec3<Real> prediction, const Clock& clock) {
    const Vec3<Real> correction = state.particle.xyz - prediction;
    state.velocity = add_scaled(state.velocity, correction, Real(clock.frequency));
    state.pull = dot(correction, correction);
}

template <class Group>
TREADLE_INLINE void update_velocities(Group& group, const Substep& step) {
    group.load([&](auto& state, auto prediction)
                   TREADLE_INLINE_LAMBDA { take_corrections(state, prediction, step.clock); },
               step.clock.duration);
}

// Pins that move fast pull harder than one pass over the links can bear, and the links undo the tethers'
// work.
template <Features Mask, class Group>
TREADLE_INLINE void pull_tethers_again(Group& group, const Substep& step) {
    using Real = typename Group::Real;
    const ClothSettings& settings = step.cloth.settings;
    if (!step.uses<Mask>(kHomes) || !settings.tethers || settings.tether_share < 1.0f) return;
    group.for_each_indexed([&](auto lanes, auto& state, int index) TREADLE_INLINE_LAMBDA {
        Tether<Real> tether = load_tether<Mask>(lanes, step, index);
        tether.length = tether.length * kLateTetherSlack;
        const Vec3<Real> position = state.particle.xyz;
        state.particle.xyz = where_positive(state.particle.w, tethered(position, tether, settings), position);
        state.velocity =
            add_scaled(state.velocity, state.particle.xyz - position, Real(step.clock.frequency));
    });
}

template <Features Mask, class Group>
TREADLE_INLINE void collide_with_bodies(Group& group, const Substep& step) {
    if (!step.uses<Mask>(step.uses<Mask>(kSurface) ? kAttachments : kBodies)) return;
    group.for_each_indexed([&](auto lanes, auto& state, int index) TREADLE_INLINE_LAMBDA {
        state = touch_bodies<bool(Mask & kSolids)>(lanes, step.coupling(step.end), index, state, step.clock);
    });
}

// For a surface too, whose own contacts only reach cloth that is just inside.
template <Features Mask, class Group>
TREADLE_INLINE void collide_with_skinned_body(Group& group, const Substep& step) {
    if (!step.uses<Mask>(kSkinnedBody)) return;
    group.for_each([&](auto& state) TREADLE_INLINE_LAMBDA {
        touch_skinned_body_by_lane(state, step.cloth, step.work.homes, step.clock, step.end);
    });
}

// Keeps the particles within their guides, and sets their inverse masses for the next substep.
template <Features Mask, class Group>
TREADLE_INLINE void apply_limits_and_mass(Group& group, const Substep& step) {
    using Real = typename Group::Real;
    if (!step.uses<Mask>(kGuides | kAttachments | kContactMass)) return;
    group.for_each_indexed([&](auto lanes, auto& state, int index) TREADLE_INLINE_LAMBDA {
        const Vec3<Real> touched = state.particle.xyz - group.before_contacts(index);
        const Real own = lanes.load_rows(step.cloth.pins.rest + index).w;
        if (step.uses<Mask>(kGuides) && any_positive(state.particle.w)) {
            const Vec3<Real> limited = where_positive(
                state.particle.w, step.guides<Mask>(step.end).within_limits(lanes, index, state.particle.xyz),
                state.particle.xyz);
            state.velocity =
                add_scaled(state.velocity, limited - state.particle.xyz, Real(step.clock.frequency));
            state.particle.xyz = limited;
        }
        state.particle.w = own;
        if (step.uses<Mask>(kContactMass))
            state.particle.w =
                select(dot(touched, touched) > 0.0f, own / step.cloth.settings.contact_mass_scale, own);
    });
}

// For the particles that a contact or a limit has moved. Any other has been swept against the bodies,
// though not exactly in a substep that spans two frames.
template <Features Mask, class Group>
TREADLE_INLINE void collide_with_barriers(Group& group, const Substep& step) {
    using Real = typename Group::Real;
    if (!step.uses<Mask>(kBodies) || step.uses<Mask>(kSurface) ||
        !NearbyBodies(step.work.nearby, *step.frame).any_barrier())
        return;
    const float carried = time_carried(step.coupling(step.end), step.clock);
    group.for_each_indexed([&](auto, auto& state, int index) TREADLE_INLINE_LAMBDA {
        const Vec3<Real> moved = state.particle.xyz - group.before_contacts(index);
        const Real wanted = select(dot(moved, moved) + carried > 0.0f, state.particle.w, Real(0.0f));
        if (any_positive(wanted))
            state = stop_at_barriers(step.coupling(step.end), index, group.start_of(index), state, wanted,
                                     {step.cloth.settings.thickness, mesh_skin(step.cloth)}, step.clock);
    });
}

}  // namespace treadle
