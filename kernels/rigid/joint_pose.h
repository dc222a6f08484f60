// Where a joint's anchors and axes are now.
#pragma once

#include "rigid/solver_body.h"

namespace treadle {

// From each body's centre of mass, along its own axes.
struct Anchors {
    Vec3<float> a, b;
};

// A fixed joint is the same wherever its anchor is. At the lighter body's centre, its arms are short.
TREADLE_INLINE Anchors anchors_of(const RigidStep& step, const JointRecord& joint) {
    if (joint.kind != kFixed) return {joint.anchor_a, joint.anchor_b};
    const auto mass_of = [&](int slot) {
        const BodyRecord& body = step.scene.bodies[slot];
        return body.shape && body.kind == kDynamic ? body.mass : kLargestFloat;
    };
    const Quaternion b_to_a = compose(joint.frame_a, inverse(joint.frame_b));
    if (mass_of(joint.a) <= mass_of(joint.b)) return {{}, joint.anchor_b - unrotate(b_to_a, joint.anchor_a)};
    return {joint.anchor_a - rotate(b_to_a, joint.anchor_b), {}};
}

class JointPose {
  protected:
    using Vector = Vec3<float>;

    TREADLE_INLINE JointPose(const RigidStep& step, int slot)
        : joint_(step.joints[slot]),
          rows_a_(rows_of(step, joint_.a)),
          rows_b_(rows_of(step, joint_.b)),
          a_(load_solver_body(rows_a_)),
          b_(load_solver_body(rows_b_)),
          top_speed_(max_bias_speed(step, a_.inverse_mass > 0.0f ? joint_.a : joint_.b)) {
        const Quaternion turned_a = unpack(rows_a_[kRotation]), turned_b = unpack(rows_b_[kRotation]);
        const Anchors anchors = anchors_of(step, joint_);
        arm_a_ = rotate(turned_a, anchors.a), arm_b_ = rotate(turned_b, anchors.b);
        // The terms that may be large cancel first: the world's arm reaches from the origin.
        const Vector centres = unpack(rows_a_[kStartCentre]).xyz - unpack(rows_b_[kStartCentre]).xyz;
        apart_ = (a_.inverse_mass > 0.0f ? centres - arm_b_ + arm_a_ : centres + arm_a_ - arm_b_) +
                 (a_.shift - b_.shift);
        frame_a_ = compose(turned_a, joint_.frame_a), frame_b_ = compose(turned_b, joint_.frame_b);
        axis_ = joint_.kind == kDistance ? unit_or_zero(apart_) : rotate(frame_b_, Vector{0.0f, 0.0f, 1.0f});
    }

    TREADLE_INLINE Vector parting() const { return a_.velocity_at(arm_a_) - b_.velocity_at(arm_b_); }
    TREADLE_INLINE Vector misalignment() const { return turn_between(frame_b_, frame_a_); }
    TREADLE_INLINE Vector axis_of_a() const { return rotate(frame_a_, Vector{0.0f, 0.0f, 1.0f}); }

    // A hinge's. It wraps opposite the middle of its range, which is far from both limits.
    TREADLE_INLINE float angle() const {
        const float middle = 0.5f * (joint_.low + joint_.high);
        const Quaternion turn = compose(inverse(frame_b_), frame_a_);
        const float offset = 2.0f * arc_tangent(turn.xyz.z, turn.w) - middle;
        return middle + offset - 6.2831853f * round_down(offset / 6.2831853f + 0.5f);
    }

    // The inverse effective mass: the change of the anchors' relative velocity for each unit of impulse.
    TREADLE_INLINE Symmetric<float> inverse_mass_at_anchors() const {
        const auto of_body = [](const SolverBody<float>& body, Vector arm) {
            return body.inverse_mass_matrix() + seen_along(body.inverse_inertia, {0.0f, arm.z, -arm.y},
                                                           {-arm.z, 0.0f, arm.x}, {arm.y, -arm.x, 0.0f});
        };
        const Symmetric<float> inverse_effective_mass = of_body(a_, arm_a_) + of_body(b_, arm_b_);
        // At a long arm, rounding would otherwise leave it indefinite.
        const float margin = 1e-5f * (inverse_effective_mass.diagonal.x + inverse_effective_mass.diagonal.y +
                                      inverse_effective_mass.diagonal.z);
        return inverse_effective_mass + Symmetric<float>{{margin, margin, margin}, {}};
    }

    const JointRecord& joint_;
    Row *const rows_a_, *const rows_b_;
    SolverBody<float> a_, b_;
    const float top_speed_;
    Vector arm_a_, arm_b_, apart_, axis_;
    Quaternion frame_a_, frame_b_;
};

}  // namespace treadle
