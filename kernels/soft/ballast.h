// A light body that a soft one bears may have a heavy one on it, or be jointed to one. Its copy would give
// way where the real one does not, and the two would shake each other. So both get ballast, with no weight,
// of more than the soft body can move in a frame. The rigid solver takes that in `take_ballast`.
#pragma once

#include "soft/mounts.h"

namespace treadle::soft {

// Adds a share of what would bring the copy from that `motion` to the soft body's.
TREADLE_INLINE void draw_along(PushedBody& copy, const BodyMotion& motion, const Bulk& bulk, float share) {
    copy.delta.velocity =
        add_scaled(copy.delta.velocity, bulk.motion.at(motion.centre) - motion.velocity, share);
    copy.delta.spin = add_scaled(copy.delta.spin, bulk.motion.spin - motion.spin, share);
}

// As the frame starts. This makes up for the lag, which would feed a bounce.
TREADLE_INLINE void damp_ballast(PushedBody& copy, const BodyProxy& body, const Bulk& bulk) {
    constexpr float kShare = 0.3f;
    if (body.ballast > 0.0f) draw_along(copy, coasting(body, 0.0f), bulk, kShare * body.ballast);
}

// With its own. It goes by the stiffness under the body.
TREADLE_INLINE float wanted_mass(const PushedBody& copy, const BodyProxy& body, const Bulk& bulk, float dt) {
    constexpr float kMargin = 12.0f, kShortestLag = 1.0f / 60;
    const float size = minimum(body.shape->outer, square_root(3.0f * bulk.motion.mean_moment()));
    const float mass = kMargin * bulk.modulus * size * dt * maximum(dt, kShortestLag);
    return copy.holds ? maximum(mass, 1.0f / (body.inverse_mass * freedom_of_mount(body, bulk, dt))) : mass;
}

// One that hangs beneath the soft body is lifted too, as that bounces. Ballast would keep the two afloat.
TREADLE_INLINE bool is_borne(const PushedBody& copy, const BodyProxy& body, const Bulk& bulk, Vector down) {
    constexpr float kLeastCosine = 0.3f;
    const bool is_touched = copy.holds ? dot(body.centre - bulk.motion.centre, down) < body.shape->inner
                                       : copy.contacts + copy.last_contacts > 0;
    return is_touched && -dot(copy.delta.velocity, down) > kLeastCosine * length(copy.delta.velocity);
}

// After the last substep.
TREADLE_OUTLINE void ask_for_ballast(const DeformableFrame& frame, PushedBody& copy, const Bulk& bulk) {
    const BodyProxy& body = frame.proxies[copy.slot];
    if (!body.is_supported || !is_borne(copy, body, bulk, unit_or_zero(frame.gravity))) return;
    const float own = (1.0f - body.ballast) / body.inverse_mass,
                share = minimum(1.0f - own / wanted_mass(copy, body, bulk, frame.dt), kMostBodyBallast);
    if (!(share > 0.0f)) return;
    // What is new comes at the soft body's speed, or it would bring energy.
    draw_along(copy, copy.after, bulk, maximum(share - body.ballast, 0.0f) / (1.0f - body.ballast));
    raise_atomically(frame.impulses[copy.slot].ballast, static_cast<Bits>(share * kImpulseSteps));
}

}  // namespace treadle::soft
