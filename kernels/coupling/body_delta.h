// What a cloth that pushes bodies has done to one so far in this frame.
#pragma once

#include "core/atomics.h"
#include "geometry/shape.h"

namespace treadle {

constexpr float kNudgeSteps = 0x1p36f;

struct BodyDelta {
    // Of this substep, for a body of unit mass: impulse, moment, and how far the cloth outweighs it in each.
    long long sums[8];
    Vec3<float> velocity, spin, shift, turn;
    // The speed and the distance that a unit acceleration has given. They keep the body's own accelerations
    // in step with the cloth's pushes, or a body at rest would seem to move.
    float seconds, fall;
};

// Cloth that outweighs the body would overshoot, so its `push` is scaled back. Not so the part that only
// cancels the body's `own` gain of speed, or a light body would weigh on the cloth like a heavy one.
TREADLE_INLINE Vec3<float> scaled_back(Vec3<float> push, Vec3<float> own, float load) {
    const Vec3<float> cancelling = own * -clamp(ratio_or_zero(-dot(push, own), dot(own, own)), 0.0f, 1.0f);
    return add_scaled(cancelling, push - cancelling, 1.0f / maximum(1.0f, load));
}

// Turns a substep's sums into motion.
TREADLE_INLINE void settle_nudge(BodyDelta& nudge, const BodyProxy& body, float duration) {
    const auto sum = [&](int part) { return static_cast<float>(nudge.sums[part]) * (1.0f / kNudgeSteps); };
    const float seconds = nudge.seconds + duration;
    const Vec3<float> velocity =
        nudge.velocity + scaled_back({sum(0), sum(1), sum(2)}, body.drift * duration, sum(6));
    const Vec3<float> spin = add_scaled(
        nudge.spin, rotate(body.rotation, body.shape->inverse_inertia) * Vec3<float>{sum(3), sum(4), sum(5)},
        1.0f / maximum(1.0f, sum(7)));
    nudge = {{},
             velocity,
             spin,
             add_scaled(nudge.shift, velocity, duration),
             add_scaled(nudge.turn, spin, duration),
             seconds,
             nudge.fall + seconds * duration};
}

// Substeps run half of one ahead of a steady acceleration. That is taken back, for the body and for its pins.
TREADLE_INLINE void finish_nudge(BodyDelta& nudge, float duration) {
    nudge.shift = add_scaled(nudge.shift, nudge.velocity, -0.5f * duration);
    nudge.turn = add_scaled(nudge.turn, nudge.spin, -0.5f * duration);
    nudge.fall = 0.5f * nudge.seconds * nudge.seconds;
}

TREADLE_INLINE void hand_over_nudge(const BodyDelta& nudge, Impulse& push) {
    const float seconds = nudge.seconds;
    const Vec3<float> rates[4] = {nudge.velocity, nudge.spin, nudge.shift * (2.0f / seconds),
                                  nudge.turn * (2.0f / seconds)};
    const auto add = [&](int part, float rate) {
        add_atomically(push.steps[part],
                       static_cast<long long>(clamp(rate / seconds, -1e9f, 1e9f) * kImpulseSteps));
    };
    for (int which = 0; which < 4; ++which)
        add(3 * which, rates[which].x), add(3 * which + 1, rates[which].y),
            add(3 * which + 2, rates[which].z);
}

}  // namespace treadle
