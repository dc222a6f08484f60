// Stands: dynamic bodies that a soft body rests on, and that something else holds up. A soft body cannot see
// what that is, and would drive its copy of a light plank through the table. So a stand does not give way
// within a frame, and takes its load as a steady force in the next.
#pragma once

#include "deformable/near_bodies.h"
#include "soft/body.h"

namespace treadle::soft {

constexpr float kStandShare = 0x1p-12f;  // of a push, by which a stand's copy moves
constexpr float kMostSliding = 1.0f;
constexpr float kEasing = 0.05f;         // s, over which a blow is spread
constexpr float kMostStandLoad = 30.0f;  // in its own weights. More would press it into its support

TREADLE_INLINE bool is_stand(const BodyProxy& body, const BodyLoad& last_load, Vector centre,
                             const Box& bounds) {
    if (!body.is_supported) return false;
    const Vector down = unit_or_zero(body.free_fall);
    if (dot(last_load.linear, down) < 0.0f) return false;  // it hangs from the soft body, and sleeps
    if (dot(last_load.linear, down) > 0.5f * length(last_load.linear)) return true;
    const Vector place = unrotate(body.rotation, centre - body.centre) + body.shape->centre;
    const Vec4<float> surface = surface_of(*body.shape, place, kLargestFloat);
    const Vector normal = rotate(body.rotation, surface.xyz);
    const float rise = -dot(normal, down);
    const Vector above =
        add_scaled(centre, add_scaled(normal, down, rise), -surface.w);  // level with the centre
    return rise > 0.5f || (rise > 0.1f && bounds.contains({above, above}));
}

// Before the first substep. `centre` is the soft body's.
template <class Team>
TREADLE_INLINE void choose_stands(Team& team, const DeformableRecord& item, const DeformableFrame& frame,
                                  Vector centre) {
    team.for_each_single(item.work->pushed_count, [&](int index) {
        PushedBody& copy = item.work->pushed[index];
        if (is_stand(frame.proxies[copy.slot], last_load_on(item, frame, copy.slot), centre,
                     last_bounds(item, frame)))
            copy.sharers = kStandShare, copy.drift = copy.spin_drift = {};
    });
}

// Rewrites the copy so that it hands over a limited and smoothed load, and no displacement.
TREADLE_OUTLINE void ease_load(PushedBody& copy, const BodyProxy& body, const BodyLoad& last,
                               float duration) {
    finish_substep(copy, body, duration);
    BodyDelta& delta = copy.delta;
    const float seconds = delta.seconds, rate = 1.0f / (seconds * kStandShare);
    // Nothing holds it against sliding or rolling away, and it would keep its load for a while. So those
    // parts are limited to about its weight, but for the turn that a load far out on a plank gives.
    const float weight = length(body.free_fall),
                flat = 1.0f - ratio_or_zero(body.shape->inner, body.shape->outer);
    const Vector down = unit_or_zero(body.free_fall), asked = delta.velocity * rate,
                 pressing = down * dot(asked, down);
    const Vector linear = no_longer_than(pressing, kMostStandLoad * weight) +
                          no_longer_than(asked - pressing, kMostSliding * weight);
    const float turning = (kMostSliding + kMostStandLoad * (flat * flat) * (flat * flat)) * weight;
    const Vector angular =
        no_longer_than(delta.spin * rate, turning / maximum(body.shape->inner, 0.01f * body.shape->outer));
    const float share = seconds / (seconds + kEasing);
    const Vector velocity = lerp(last.linear, linear, share) * seconds,
                 spin = lerp(last.angular, angular, share) * seconds;
    // The hand-over finishes one more substep, and takes half of that back.
    const auto moved = [&](Vector steady, Vector speed) {
        return (steady * (seconds * seconds) - speed * duration) * 0.5f;
    };
    delta = {{}, velocity, spin, moved(last.linear, velocity), moved(last.angular, spin), seconds - duration};
    copy.sharers = 1.0f, copy.contacts = copy.last_contacts;
}

// After the last substep's barrier.
template <class Team>
TREADLE_INLINE void load_stands(Team& team, const Obstacles& obstacles) {
    const DeformableRecord& item = obstacles.item();
    const DeformableFrame& frame = obstacles.frame();
    team.for_each_single(item.work->pushed_count, [&](int index) {
        PushedBody& copy = item.work->pushed[index];
        if (copy.sharers == kStandShare)
            ease_load(copy, frame.proxies[copy.slot], last_load_on(item, frame, copy.slot),
                      obstacles.duration());
    });
}

}  // namespace treadle::soft
