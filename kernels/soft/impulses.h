// Impulses on the points that ride in cells. All are solved at once, so each meets only its share of a node's
// mass: first they all claim their nodes, and after a barrier they push them.
#pragma once

#include "soft/body.h"

namespace treadle::soft {

constexpr float kLoadSteps = 0x1p24f, kSpeedSteps = 0x1p32f;

TREADLE_INLINE long long in_steps(float value) {
    return static_cast<long long>(clamp(value, -0x1p54f, 0x1p54f));
}

struct Impulses {
    const Body& body;
    bool is_shared;  // a thread that is alone needs no atomics
    // The share of a gap that a substep closes. What one pass leaves of it makes a spring, which must be as
    // stiff in a short substep as in a whole one, or uneven frames would shake the body.
    float firmness;

    TREADLE_INLINE void add(long long& sum, float value) const {
        const long long whole = in_steps(value);
        if (TREADLE_ON_GPU || is_shared) {
            add_atomically(sum, whole);
        } else {
            sum += whole;
        }
    }

    TREADLE_INLINE void claim(int point, float share) const {
        for_each_corner(body, point, [&](int node, float weight) {
            if (weight != 0.0f) add(body.sums[node].load, magnitude(weight) * share * kLoadSteps);
        });
    }

    TREADLE_INLINE float inverse_mass(int point) const {
        float sum = 0.0f;
        for_each_corner(body, point, [&](int node, float weight) {
            sum += magnitude(weight) * static_cast<float>(body.sums[node].load) * body.positions[node].w;
        });
        return sum * (1.0f / kLoadSteps);
    }

    TREADLE_INLINE void push(int point, Vector impulse) const {
        for_each_corner(body, point, [&](int node, float weight) {
            if (weight == 0.0f) return;
            const Vector change = impulse * (weight * body.positions[node].w * kSpeedSteps);
            long long* sums = body.sums[node].velocity;
            add(sums[0], change.x), add(sums[1], change.y), add(sums[2], change.z);
        });
    }
};

// The node's change of velocity. Its sums are cleared.
TREADLE_INLINE Vector take_impulses(const Body& body, int node) {
    const NodeSums sums = body.sums[node];
    if (!sums.load) return {};
    body.sums[node] = {};
    return Vector{float(sums.velocity[0]), float(sums.velocity[1]), float(sums.velocity[2])} *
           (1.0f / kSpeedSteps);
}

}  // namespace treadle::soft
