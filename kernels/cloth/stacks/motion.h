// A stack as one rigid body, and the forces between its members.
#pragma once

#include "cloth/stacks/layout.h"
#include "coupling/body_delta.h"

namespace treadle {

// In the world's axes, for a unit mass.
TREADLE_INLINE Symmetric<float> inertia_of(const BodyProxy& body) {
    return rotate(body.rotation, body.shape->inertia);
}

// Of a member that has that motion about its own centre.
TREADLE_INLINE Spatial<float> momenta_of(const BodyProxy& body, const Stack& stack, Spatial<float> own) {
    const Vec3<float> moment = inertia_of(body) * own.angular + cross(body.centre - stack.centre, own.linear);
    return Spatial<float>{own.linear, moment} * (1.0f / body.inverse_mass);
}

TREADLE_INLINE Spatial<float> motion_from(Spatial<float> momenta, float mass,
                                          const Symmetric<float>& inertia) {
    return {momenta.linear * (1.0f / mass), solve(inertia, momenta.angular)};
}

// A member's part in the stack's motion.
TREADLE_INLINE Spatial<float> motion_of(const BodyProxy& body, const Stack& stack, Spatial<float> whole) {
    return {whole.at(body.centre - stack.centre), whole.angular};
}

// All members are held up directly, but must come to press on each other, or there would be no friction. A
// sudden change in that would part them. So each frame only takes this part of the way from the last
// frame's forces between them to the true ones.
TREADLE_INLINE Spatial<float> eased(Spatial<float> own, const Stack& stack, Vec3<float> gravity) {
    const Vec3<float> down = unit_or_zero(gravity);
    return {add_scaled(own.linear * stack.steadying, down,
                       (stack.pressing - stack.steadying) * dot(own.linear, down)),
            own.angular * stack.steadying};
}

// The changes of a body's velocities in so many `seconds`, and of its pose.
TREADLE_INLINE void add_change(Spatial<float> gain, Spatial<float> move, float seconds, Impulse& impulse) {
    add_impulse({{}, gain.linear, gain.angular, move.linear, move.angular, seconds}, impulse);
}

}  // namespace treadle
