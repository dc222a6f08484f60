// The forces that controllers and vehicles put on bodies. They are summed as integers, in any order.
#pragma once

#include "rigid/solver_body.h"

namespace treadle {

constexpr float kLoadSteps = 1 << 24;

// `force` acts at `arm` from the body's centre.
TREADLE_INLINE void add_load(long long* sums, float mass, Vec3<float> force, Vec3<float> arm) {
    const Vec3<float> linear = force * (kLoadSteps / mass), angular = cross(arm, linear);
    TREADLE_ROLLED
    for (int index = 0; index < 6; ++index) {
        const float part = pick(index < 3 ? linear : angular, index % 3);
        if (magnitude(part) < 0x1p56f) add_atomically(sums[index], static_cast<long long>(part));
    }
}

// For a body that only bears the driver. A light one would be shot away, or pressed through the floor.
TREADLE_INLINE Vec3<float> bearable(const RigidStep& step, const BodyRecord& record, Vec3<float> force) {
    constexpr float kMostWeights = 100.0f;
    return no_longer_than(force, kMostWeights * record.mass * length(step.gravity));
}

// The impulse of a substep.
TREADLE_OUTLINE Spatial<float> take_loads(BodyLoads& loads, float mass, float duration) {
    float parts[6];
    TREADLE_UNROLL
    for (int index = 0; index < 6; ++index) {
        parts[index] = float(loads.steady[index] + loads.passing[index]) * (mass * duration / kLoadSteps);
        loads.passing[index] = 0;
    }
    return {{parts[0], parts[1], parts[2]}, {parts[3], parts[4], parts[5]}};
}

// Its island wakes in this step.
TREADLE_INLINE void keep_awake(const Scene& scene, int slot) { scene.next.status[slot].still_for = 0.0f; }

}  // namespace treadle
