// What a cloth that pushes bodies has done to one so far in this frame.
#pragma once

#include "physics/atomics.h"
#include "physics/shape.h"

namespace treadle {

constexpr float kNudgeSteps = 0x1p36f;

struct Nudge {
    // Of this substep, for a body of unit mass: impulse, moment, and how far the cloth outweighs it.
    long long sums[7];
    Vec3<float> velocity, spin, shift, turn;
    // The speed and the distance that a unit acceleration has given. They keep the body's own accelerations
    // in step with the cloth's pushes, or a body at rest would seem to move.
    float seconds, fall;
};

// Turns a substep's sums into motion. Cloth that outweighs the body would overshoot, and is scaled back.
TREADLE_INLINE void settle_nudge(Nudge& nudge, const Obstacle& body, float duration) {
    const auto sum = [&](int part) { return static_cast<float>(nudge.sums[part]) * (1.0f / kNudgeSteps); };
    const float scale = 1.0f / maximum(1.0f, sum(6)), seconds = nudge.seconds + duration;
    const Vec3<float> velocity = add_scaled(nudge.velocity, {sum(0), sum(1), sum(2)}, scale);
    const Vec3<float> spin = add_scaled(
        nudge.spin, rotate(body.rotation, body.shape->inverse_inertia) * Vec3<float>{sum(3), sum(4), sum(5)},
        scale);
    nudge = {{},
             velocity,
             spin,
             add_scaled(nudge.shift, velocity, duration),
             add_scaled(nudge.turn, spin, duration),
             seconds,
             nudge.fall + seconds * duration};
}

// Substeps run half of one ahead of a steady acceleration. That is taken back, for the body and for its pins.
TREADLE_INLINE void hand_over_nudge(Nudge& nudge, Push& push, float duration) {
    const float seconds = nudge.seconds;
    nudge.shift = add_scaled(nudge.shift, nudge.velocity, -0.5f * duration);
    nudge.turn = add_scaled(nudge.turn, nudge.spin, -0.5f * duration);
    nudge.fall = 0.5f * seconds * seconds;
    const Vec3<float> rates[4] = {nudge.velocity, nudge.spin, nudge.shift * (2.0f / seconds),
                                  nudge.turn * (2.0f / seconds)};
    const auto add = [&](int part, float rate) {
        add_atomically(push.steps[part],
                       static_cast<long long>(clamp(rate / seconds, -1e9f, 1e9f) * kPushSteps));
    };
    for (int which = 0; which < 4; ++which)
        add(3 * which, rates[which].x), add(3 * which + 1, rates[which].y),
            add(3 * which + 2, rates[which].z);
}

}  // namespace treadle
