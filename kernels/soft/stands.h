// Stands: dynamic bodies that a soft body rests on, and that something else holds up. A soft body cannot see
// what that is, and would drive its copy of a light plank through the table. So a stand takes its load as a
// steady force in the next frame, and within a frame:
//
// - Where it bears the soft body, which is downwards and in turning, it does not give way. The soft body
// lends
//   it its inertia (rigid/riders.h), and so hands over only its weight and other outside forces.
// - Where it may slide, it gives way by a freedom that is learned from how it took the last loads.
//
// What was handed over differs a little from what the contacts gave. That is a debt, which is paid off.
#pragma once

#include "deformable/near_bodies.h"
#include "soft/ballast.h"
#include "soft/impulses.h"

namespace treadle::soft {

constexpr float kFaintPush = 0.5f;  // m/s²: a smaller change teaches little

TREADLE_INLINE bool is_beneath(const BodyProxy& body, Vector down, Vector centre, const Box& bounds) {
    const Vector place = unrotate(body.rotation, centre - body.centre) + body.shape->centre;
    const Vec4<float> surface = surface_of(*body.shape, place, kLargestFloat);
    const Vector normal = rotate(body.rotation, surface.xyz);
    const float rise = -dot(normal, down);
    const Vector above =
        add_scaled(centre, add_scaled(normal, down, rise), -surface.w);  // level with the centre
    return rise > 0.5f || (rise > 0.1f && bounds.contains({above, above}));
}

// One that is ridden stays a stand even if it falls. One that has just been placed has yet to find its
// supports.
TREADLE_INLINE bool is_stand(const BodyProxy& body, const Stand* known, Vector last_load, Vector down,
                             Vector centre, const Box& bounds) {
    constexpr float kBouncingTime = 0.3f;
    if (dot(down, down) == 0.0f) return false;
    if (known && body.is_supported && (known->ridden > 0.0f || known->idle < kBouncingTime)) return true;
    if (known && known->ridden > 0.0f) return dot(body.centre - centre, down) > 0.0f;
    const bool is_placed = dot(body.velocity, body.velocity) == 0.0f && dot(body.free_fall, down) > 0.0f;
    const float pressing = dot(last_load, down);
    if (!(body.is_supported || is_placed) || pressing < 0.0f)
        return false;  // the last hangs from the soft body
    const bool is_lower = dot(body.centre - centre, down) > body.shape->inner;
    return (is_lower && pressing > 0.5f * length(last_load)) || is_beneath(body, down, centre, bounds);
}

TREADLE_INLINE Stand new_stand(const BodyProxy& body, const Modes& modes, const Spatial<float>& handed,
                               int slot) {
    Stand stand{};
    stand.freedom = where_bearing({}, {{1.0f, 1.0f, 1.0f}, {1.0f, 1.0f, 1.0f}});
    stand.velocity = {body.velocity, body.spin}, stand.load = handed, stand.idle = 1.0f,
    stand.name = slot + 1.0f;
    return stand;
}

// Its freedom is the slope of its acceleration over its push, fitted to their recent changes.
TREADLE_INLINE void learn(Stand& stand, const BodyProxy& body, const Modes& modes) {
    const Spatial<float> velocity{body.velocity, body.spin},
        acceleration = (velocity - stand.velocity) * ratio_or_zero(1.0f, stand.seconds);
    const Spatial<float> cause = modes.of(stand.push_change),
                         effect = modes.of(acceleration - stand.acceleration);
    stand.freedom = by_mode(
        [](float freedom, float evidence, float x, float y) {
            const float weight = maximum(evidence, 0.0f) + kFaintPush * kFaintPush;
            return (x * y + weight * freedom) / (x * x + weight);
        },
        stand.freedom, stand.evidence, cause, effect);
    stand.evidence = (stand.evidence + cause * cause) * 0.3f;
    stand.velocity = velocity, stand.acceleration = acceleration;
}

// The lent inertia has taken momentum that is the stand's, which adds to the debt. But a soft body that has
// bounced off would have gone on with the stand, so it gets that back. Returns its gain of speed downwards.
TREADLE_INLINE float reclaim(Stand& stand, const BodyProxy& body, const Modes& modes, Vector centre,
                             float mass, float most_lift) {
    const Spatial<float> moved = modes.of(stand.acceleration) * stand.seconds;
    const Spatial<float> tilted{{moved.linear.x, 0.0f, 0.0f}, moved.angular}, turned = modes.in_world(tilted);
    const float taken = stand.taken_mass, moment = stand.taken_moment * modes.rim * modes.rim;
    stand.taken_mass = stand.lent_mass, stand.taken_moment = stand.lent_moment;
    if (stand.idle > 0.0f) {
        const Vector arm = no_longer_than(centre - body.centre, modes.rim);
        const float speed = dot(turned.linear + cross(turned.angular, arm), modes.sliding.x);
        return clamp(speed * minimum(1.0f, taken / (mass * body.inverse_mass)), -most_lift,
                     2.0f * stand.speed);
    }
    // A soft body that other things hold does not follow. Paying would then feed a swing, and charging damps
    // it.
    const Spatial<float> momentum{tilted.linear * taken,
                                  body.shape->inverse_inertia * tilted.angular * moment};
    stand.debt = stand.debt + modes.in_world(momentum) * (2.0f * stand.alone - 1.0f);
    return 0.0f;
}

// Sets the copy moving as the stand will, if the load stays as it was. A blow is not expected again.
TREADLE_INLINE void foresee(PushedBody& copy, Stand& stand, const BodyProxy& body, const Modes& modes,
                            const Spatial<float>& handed, const Spatial<float>& push, float weight,
                            float dt) {
    const Spatial<float> seen = modes.of(stand.acceleration), arrears = handed - stand.load;
    const Spatial<float> others = by_mode(
        [&](float own, float pushed) {
            return clamp(own - pushed, minimum(-pushed, 0.0f) - weight, maximum(-pushed, 0.0f) + weight);
        },
        seen, stand.freedom * modes.of(stand.push));
    stand.push_change = push - stand.push, stand.push = push, stand.sharers = copy.sharers;
    const Spatial<float> drift = modes.in_world(
        where_bearing(by_mode([&](float own) { return clamp(own, -weight, weight); }, seen),
                      others + stand.freedom * modes.of(push - arrears - stand.load * stand.sharers)));
    stand.kick = modes.in_world(where_bearing({}, stand.freedom * modes.of(arrears))) * dt;
    copy.sharers = kStandShare, copy.drift = drift.linear, copy.spin_drift = drift.angular;
    copy.delta.velocity = stand.kick.linear, copy.delta.spin = stand.kick.angular;
}

// Returns as `reclaim`.
TREADLE_OUTLINE float choose_stand(const DeformableRecord& item, const DeformableFrame& frame,
                                   PushedBody& copy, Stand& stand, const Bulk& bulk) {
    const Vector centre = bulk.motion.centre;
    const BodyProxy& body = frame.proxies[copy.slot];
    const Vector down = unit_or_zero(frame.gravity);
    const BodyLoad last = last_load_on(item, frame, copy.slot);
    const Stand *known = last_output(item, frame).extra<SoftMemory>(kMemories)->stands,
                *end = known + kKnownStands;
    while (known < end && known->name != copy.slot + 1.0f) ++known;
    stand.name = 0.0f;
    if (known == end) known = nullptr;
    damp_ballast(copy, body, bulk);
    if (copy.holds) return choose_mount(frame, copy, stand, known, bulk), 0.0f;
    if (!is_stand(body, known, last.linear, down, centre, last_bounds(item, frame))) return 0.0f;
    const Modes modes(body, frame.gravity);
    const Spatial<float> handed{last.linear, last.angular};
    const Spatial<float> push =
        (body.is_supported ? Spatial<float>{body.drift, body.spin_drift} * -1.0f : handed) +
        Spatial<float>{body.free_fall - frame.gravity, {}};
    stand = known ? *known : new_stand(body, modes, handed, copy.slot);
    if (known) {
        learn(stand, body, modes);
    } else {
        stand.push = push;
    }
    if (!body.is_supported) stand.freedom.linear = {0.0f, 1.0f, 1.0f};
    stand.freedom =
        by_mode([](float own) { return clamp(own, kStandShare, 1.0f); }, where_bearing({}, stand.freedom));
    foresee(copy, stand, body, modes, handed, push, length(frame.gravity), frame.dt);
    // It may stop a fall, but not throw the soft body.
    return reclaim(stand, body, modes, centre, bulk.mass,
                   maximum(dot(bulk.motion.velocity, down), 0.0f) + 3.0f * length(frame.gravity) * frame.dt);
}

// Before the first substep. Returns the velocity that the soft body gains, after a barrier if it pushes
// anything.
template <class Team>
TREADLE_INLINE Vector choose_stands(Team& team, const Body& body, const DeformableRecord& item,
                                    const DeformableFrame& frame, const Bulk& bulk) {
    if (!item.work->pushed_count) return {};
    team.for_each_single(item.work->pushed_count, [&](int index) {
        const float speed = choose_stand(item, frame, item.work->pushed[index], body.stands[index], bulk);
        if (speed != 0.0f)
            add_atomically(body.totals->refund,
                           static_cast<long long>(clamp(speed, -1e3f, 1e3f) * kSpeedSteps));
    });
    team.sync();
    return unit_or_zero(frame.gravity) * (float(body.totals->refund) * (1.0f / kSpeedSteps));
}

}  // namespace treadle::soft
