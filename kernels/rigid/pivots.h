// A bounce is between two bodies alone. One that a joint holds to something immovable takes part as a body
// that can only turn about that joint.
#pragma once

#include "rigid/joint_axes.h"

namespace treadle {

// Of several joints, the kind that leaves the least freedom counts.
TREADLE_INLINE void note_joint(const RigidStep& step, int slot, int end, int other_end) {
    if (!is_holding(step.scene, step.joints[slot])) return;
    const JointKind kind = step.joints[slot].kind == kCone ? kBall : step.joints[slot].kind;
    step.body_scratch[end].jointed = 1;
    if (kind <= kFixed && is_movable(step, end) && !is_movable(step, other_end))
        raise_atomically(step.body_scratch[end].pivot, Bits(kind) << 32 | slot);
}

// Moves the centre of `body` to its pivot, if it has one, and returns the arm to there.
TREADLE_OUTLINE Vec3<float> centre_on_pivot(const RigidStep& step, int slot, SolverBody<float>& body) {
    constexpr float kGive = 1e-4f;  // the share of its inverse mass that stays, to avoid a division by zero
    if (!step.body_scratch[slot].pivot) return {};
    const Symmetric<float> give = scaled(body.inverse_inertia, kGive);
    const JointRecord& joint = step.joints[static_cast<int>(step.body_scratch[slot].pivot)];
    const BodyRecord& record = step.scene.bodies[slot];
    const Quaternion rotation = unpack(rows_of(step, slot)[kRotation]);
    const Vec3<float> anchor = joint.a == slot ? joint.anchor_a : joint.anchor_b;
    const Vec3<float> arm = joint.kind == kFixed ? Vec3<float>{} : rotate(rotation, anchor);
    body.velocity = body.velocity_at(arm), body.inverse_mass *= kGive;
    if (joint.kind == kBall || joint.kind == kCone) {
        const Vec3<float> along = unit_or_zero(arm), across = any_perpendicular(along);
        const float moment = record.mass * dot(arm, arm);
        body.inverse_inertia =
            with_moment(with_moment(body.inverse_inertia, across, moment), cross(along, across), moment);
    } else {
        const Vec3<float> own =
            rotate(joint.a == slot ? joint.frame_a : joint.frame_b, Vec3<float>{0.0f, 0.0f, 1.0f});
        const Vec3<float> lever = cross(anchor, own), axis = rotate(rotation, own);
        const float moment = record.mass * (dot(own, record.shape->inertia * own) + dot(lever, lever));
        const Vec3<float> turn = axis * (joint.kind == kHinge ? 1.0f / moment : 0.0f);
        body.inverse_inertia = give + outer(turn, axis);
    }
    return arm;
}

}  // namespace treadle
