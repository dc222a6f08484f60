// The change that one cloth has made to a body's motion so far in this frame.
#pragma once

#include "core/atomics.h"
#include "coupling/layout.h"

namespace treadle {

constexpr float kDeltaSteps = 0x1p36f;

struct BodyDelta {
    // Sums of this substep in fixed point, for a body of unit mass: the linear and the angular impulse, then
    // the ratio of the cloth's mass to the body's effective mass for each.
    long long sums[8];
    Vec3<float> velocity, spin, shift, turn;
    // The speed and the distance that a unit acceleration has given. They integrate the body's own
    // accelerations in the same steps as the impulses, or a body at rest would seem to move.
    float seconds, fall;
};

// Cloth that outweighs the body would overshoot, so its `impulse` is scaled down. The part that only cancels
// the body's `own` gain of speed is not, or a light body would load the cloth like a heavy one.
TREADLE_INLINE Vec3<float> scaled_back(Vec3<float> impulse, Vec3<float> own, float load) {
    const Vec3<float> cancelling = own * -clamp(ratio_or_zero(-dot(impulse, own), dot(own, own)), 0.0f, 1.0f);
    return add_scaled(cancelling, impulse - cancelling, 1.0f / maximum(1.0f, load));
}

// Turns a substep's sums into motion.
TREADLE_INLINE void integrate_delta(BodyDelta& delta, const BodyProxy& body, float duration) {
    const auto sum = [&](int part) { return static_cast<float>(delta.sums[part]) * (1.0f / kDeltaSteps); };
    const float seconds = delta.seconds + duration;
    const Vec3<float> velocity =
        delta.velocity + scaled_back({sum(0), sum(1), sum(2)}, body.drift * duration, sum(6));
    const Vec3<float> spin = add_scaled(
        delta.spin, rotate(body.rotation, body.shape->inverse_inertia) * Vec3<float>{sum(3), sum(4), sum(5)},
        1.0f / maximum(1.0f, sum(7)));
    const Vec3<float> shift = add_scaled(delta.shift, velocity, duration);
    const Vec3<float> turn = add_scaled(delta.turn, spin, duration);
    delta = {{}, velocity, spin, shift, turn, seconds, delta.fall + seconds * duration};
}

// Under a steady acceleration, semi-implicit Euler is half a substep ahead. This removes that, for the body
// and for its pins.
TREADLE_INLINE void finish_delta(BodyDelta& delta, float duration) {
    delta.shift = add_scaled(delta.shift, delta.velocity, -0.5f * duration);
    delta.turn = add_scaled(delta.turn, delta.spin, -0.5f * duration);
    delta.fall = 0.5f * delta.seconds * delta.seconds;
}

TREADLE_INLINE void add_impulse(const BodyDelta& delta, Impulse& impulse) {
    const float seconds = delta.seconds;
    const Vec3<float> rates[4] = {delta.velocity, delta.spin, delta.shift * (2.0f / seconds),
                                  delta.turn * (2.0f / seconds)};
    const auto add = [&](int part, float rate) {
        add_atomically(impulse.steps[part],
                       static_cast<long long>(clamp(rate / seconds, -1e9f, 1e9f) * kImpulseSteps));
    };
    for (int which = 0; which < 4; ++which)
        add(3 * which, rates[which].x), add(3 * which + 1, rates[which].y),
            add(3 * which + 2, rates[which].z);
}

}  // namespace treadle
