// A joint breaks in the substep in which the step's impulse so far passes what its limit gives in a whole
// one. So a steady load breaks it at just that limit, and a blow loses only what that substep has taken.
#pragma once

#include "rigid/joint_pose.h"

namespace treadle {

// Its torque so far is about the anchor at which it was solved. This is about the one that the user gave.
TREADLE_INLINE Vec3<float> torque_at_anchor(const RigidStep& step, int slot) {
    const JointRecord& joint = step.joints[slot];
    const JointStatus& status = step.scene.next.joints[slot];
    const Vec3<float> lever =
        rotate(unpack(rows_of(step, joint.a)[kRotation]), anchors_of(step, joint).a - joint.anchor_a);
    return unpack(status.torque).xyz + cross(lever, unpack(status.force).xyz);
}

// Returns whether it has broken it.
TREADLE_OUTLINE bool break_if_overloaded(const RigidStep& step, int slot) {
    const JointRecord& joint = step.joints[slot];
    JointStatus& status = step.scene.next.joints[slot];
    const Vec3<float> force = unpack(status.force).xyz, torque = torque_at_anchor(step, slot);
    if (!(length(force) > joint.break_force || length(torque) > joint.break_torque)) return false;
    report(step, {slot, 0, force, torque, 0.0f, kBroke, step.index});
    step.counters->outcome.breaks = 1;
    status = {{}, {}, {}, {}, {}, status.colour, 1};
    return true;
}

}  // namespace treadle
