// A kinematic body has infinite mass, so one that traps others against a wall would give them unbounded
// impulses. There its force is limited, and it overlaps them instead.
#pragma once

#include "rigid/loads.h"

namespace treadle {

// Of the kinematic body's surface, into the other.
TREADLE_INLINE float crushing_speed(const RigidStep& step, const Thrust& thrust) {
    const Body pusher = body_at(step.scene, thrust.from);
    const Vec3<float> arm = body_at(step.scene, thrust.to).centre() - pusher.centre();
    return dot(pusher.velocity + cross(pusher.turning(), arm), thrust.direction);
}

struct Crush {
    static constexpr float kLeastCosine = 0.5f;

    static TREADLE_INLINE float source(const RigidStep& step, const Thrust& thrust) {
        if (step.scene.bodies[thrust.from].kind != kKinematic) return 0.0f;
        const float skin = kSkin * step.scene.bodies[thrust.to].shape->inner;
        return crushing_speed(step, thrust) > 0.0f || step.pair_scratch[thrust.pair].gap < -skin;
    }

    static TREADLE_INLINE bool is_felt(const RigidStep&, float load, int) { return load > 0.0f; }
    static TREADLE_INLINE bool is_ground(const RigidStep&, const Thrust&) { return false; }
    static TREADLE_INLINE Bits reach(const RigidStep&, const Thrust&, const Thrust&) { return kSurrounded; }
};

// The limit is enough to give the body twice the kinematic body's speed in a step, in case it can escape.
TREADLE_OUTLINE void limit_crush(const RigidStep& step, int pair) {
    const Thrust thrust = thrust_at(step, 2 * pair);
    if (!is_trapped(step.body_scratch[thrust.to]) || !Crush::source(step, thrust)) return;
    const float speed =
        2.0f * maximum(crushing_speed(step, thrust), 0.0f) + 0.25f * max_bias_speed(step, thrust.to);
    const float most = step.scene.bodies[thrust.to].mass * speed / step.substeps;
    step.pair_scratch[pair].most_impulse = most;
    columns_at<SingleLane>(step, place_of(step, pair)).set(kMostImpulse, most);
}

}  // namespace treadle
