// What the solvers exchange once a frame: body proxies one way, and impulses the other.
#pragma once

#include "geometry/shape.h"

namespace treadle {

// How a controller treads on soft bodies. Any other body has no weight here.
struct Gait {
    float weight, push_force, step_height;

    TREADLE_INLINE bool is_given() const { return weight > 0.0f; }
};

// A body at the start of a frame.
struct alignas(16) BodyProxy {
    Row box[2];  // around all that it sweeps in the frame; empty if there is no body
    Quaternion rotation;
    const ShapeRecord* shape;
    Vec3<float> centre, velocity, spin;
    Vec3<float> drift, spin_drift;  // its accelerations, were it not for cloth
    Vec3<float> free_fall;          // the first of those, were it not for other bodies either
    float inverse_mass;
    unsigned group, mask;
    short moving, is_supported;
    Gait gait;
    float ballast;  // the share of its mass that is not its own
};

// Where the bodies have ended the frame, by slot. They have not, if the `wanted` pairs exceed their `room`.
struct Arrivals {
    const Vec3<float>* positions;
    const Quaternion* rotations;
    const int* wanted;
    int room;
};

// What cloth did to a body in one frame, in fixed point: the steady accelerations, linear then angular, that
// would change its velocity as much, and then those that would move it as far.
constexpr float kImpulseSteps = 1 << 24;
constexpr float kMostBodyBallast = 0.998f;

struct Impulse {
    long long steps[12];
    long long lent_mass,
        lent_moment;             // see rigid/riders.h. In its mass, and that times its outer radius squared
    unsigned long long ballast;  // the most that any asks for, as a share: see soft/ballast.h
};

TREADLE_INLINE Vec3<float> rate_in(const long long* steps) {
    return Vec3<float>{float(steps[0]), float(steps[1]), float(steps[2])} * (1.0f / kImpulseSteps);
}

}  // namespace treadle
