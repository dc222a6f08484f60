// What other solvers did to a body in the last frame.
#pragma once

#include "rigid/bodies.h"

namespace treadle {

// The last frame was integrated with the cloth's impulses of the frame before. This applies the difference
// from its own.
TREADLE_INLINE void take_coupling_impulse(Body& body, BodyStatus& status, const Impulse& given,
                                          const RigidStep& step) {
    constexpr float kMostTurn = 10.0f;  // much more would overflow `rotation_by`
    const float last_dt = step.last_frame_dt;
    const auto vector = [&](int first) { return rate_in(given.steps + first); };
    // Taut tethers would have made up for a change along their pull, if it is no larger than that pull.
    const auto lacked = [&](Vec3<float> change) {
        const float most = length(status.hanging);
        if (most == 0.0f || status.asleep) return change;
        return add_scaled(change, status.hanging,
                          -clamp(dot(change, status.hanging) / (most * most), -1.0f, 1.0f));
    };
    const Vec3<float> shift = lacked(vector(6) - status.push), change = lacked(vector(0) - status.push);
    if (!status.asleep && length(status.hanging) > 0.0f) status.push = vector(0) - change;
    const Vec3<float> kick = change * last_dt, turn = (vector(3) - status.spin_push) * last_dt;
    const float speed = length(kick) + length(turn) * body.shape().outer;
    const float inertia = 1.0f + maximum(float(given.lent_mass) * (1.0f / kImpulseSteps), 0.0f);
    if (speed == 0.0f || (status.asleep && speed < 0.25f * body.record.sleep_speed * inertia)) return;
    if (status.asleep) status.still_for = 0.0f, status.asleep = 0;
    // A rider's load is only a steady force. Where a support has borne the last load there is nothing to
    // correct either, as there is not when such a load has gone.
    const float moved = length(shift) + length(vector(9) - status.spin_push) * body.shape().outer;
    const bool has_gone = dot(vector(0), vector(0)) == 0.0f && dot(status.push, step.gravity) > 0.0f &&
                          dot(body.velocity, body.velocity) < 0.01f * dot(kick, kick);
    if (given.lent_mass > 0 || (status.supported && (has_gone || moved * last_dt < 0.01f * speed))) {
        status.push = vector(0), status.spin_push = vector(3);
        return;
    }
    body.velocity = body.velocity + kick, body.spin = no_longer_than(body.spin + turn, step.frequency);
    const float reach = 0.5f * last_dt * last_dt;
    const Vec3<float> centre = add_scaled(body.centre(), unlocked(shift, body.record.lock_position), reach);
    const Vec3<float> turned =
        no_longer_than(unlocked(vector(9) - status.spin_push, body.record.lock_rotation) * reach, kMostTurn);
    body.rotation = normalised(compose(rotation_by(turned), body.rotation));
    body.position = centre - rotate(body.rotation, body.shape().centre);
    status.push = vector(0), status.spin_push = vector(3);
}

// A soft body that bears a light body under a heavy one lends it inertia, with no weight: see soft/ballast.h.
// That fades once nothing asks for it.
TREADLE_INLINE void take_ballast(BodyStatus& status, const Impulse& given, const RigidStep& step) {
    constexpr float kFading = 40.0f;  // a second
    constexpr float kLeast = 0.02f;
    if (status.asleep || (status.ballast == 0.0f && !given.ballast)) return;
    const float own = 1.0f - status.ballast;
    const float faded = status.ballast / (1.0f + kFading * step.frame_dt * own);
    status.ballast =
        minimum(maximum(float(given.ballast) * (1.0f / kImpulseSteps), faded > kLeast ? faded : 0.0f),
                kMostBodyBallast);
    const float scale = (1.0f - status.ballast) / own;
    status.push = status.push * scale, status.spin_push = status.spin_push * scale;
}

// A hook that a rope holds up without a tether, as over a bar, is corrected a frame late. Its load must be
// corrected alike, or it would drag the hook back.
TREADLE_INLINE void follow_hook(Body& body, const BodyStatus& status, const RigidStep& step) {
    const Scene& scene = step.scene;
    if (status.hook <= kWorldSlot || status.hook >= scene.slots || status.asleep) return;
    const BodyStatus& hook = scene.last.status[status.hook];
    const Impulse& given = scene.last.impulses[status.hook];
    const Vec3<float> up = unit_or_zero(status.hanging);
    const auto change = [&](int first) { return up * dot(rate_in(given.steps + first) - hook.push, up); };
    if (dot(hook.hanging, hook.hanging) > 0.0f || !(dot(hook.push, step.gravity) < 0.0f)) return;
    const float dt = step.last_frame_dt;
    body.velocity = add_scaled(body.velocity, change(0), dt);
    body.position = add_scaled(body.position, unlocked(change(6), body.record.lock_position), 0.5f * dt * dt);
}

}  // namespace treadle
