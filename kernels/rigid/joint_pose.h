// Where a joint's anchors and axes are now.
#pragma once

#include "rigid/joint_axes.h"

namespace treadle {

// From each body's centre of mass, along its own axes.
struct Anchors {
    Vec3<float> a, b;
};

// A fixed joint is the same wherever its anchor is. At the lighter body's centre, its arms are short.
TREADLE_INLINE Anchors anchors_of(const RigidStep& step, const JointRecord& joint) {
    if (is_tether(joint)) {
        const auto centre_of = [&](int slot) {
            const ShapeRecord* shape = step.scene.bodies[slot].shape;
            return shape ? shape->centre : Vec3<float>{};
        };
        const TetherRoute& route = step.pulls[&joint - step.joints].route;
        return {(route.leg_count ? route.anchors[0] : joint.anchor_a) - centre_of(joint.a),
                (route.leg_count ? route.anchors[1] : joint.anchor_b) - centre_of(joint.b)};
    }
    if (joint.kind != kFixed) return {joint.anchor_a, joint.anchor_b};
    const auto mass_of = [&](int slot) {
        const BodyRecord& body = step.scene.bodies[slot];
        return body.shape && body.kind == kDynamic ? body.mass : kLargestFloat;
    };
    const Quaternion b_to_a = compose(joint.frame_a, inverse(joint.frame_b));
    if (mass_of(joint.a) <= mass_of(joint.b)) return {{}, joint.anchor_b - unrotate(b_to_a, joint.anchor_a)};
    return {joint.anchor_a - rotate(b_to_a, joint.anchor_b), {}};
}

// The linear impulse on one of its bodies, from the `linear` and `angular` of its status, or their means.
TREADLE_INLINE Vec3<float> pull_on(bool is_b, unsigned uses, Row linear, Row angular) {
    if (!is_b) return unpack(linear).xyz;
    return uses & kIsRouted ? unpack(angular).xyz - unpack(linear).xyz : unpack(linear).xyz * -1.0f;
}

TREADLE_INLINE Vec3<float> impulse_on(bool is_b, const JointStatus& status) {
    return pull_on(is_b, status.uses, status.linear, status.angular);
}

// The anchors' inverse effective mass: the change of their relative velocity for each unit of impulse.
template <class Real>
TREADLE_INLINE Symmetric<Real> inverse_mass_at(const SolverBody<Real>& a, Vec3<Real> arm_a,
                                               const SolverBody<Real>& b, Vec3<Real> arm_b) {
    const auto of_body = [](const SolverBody<Real>& body, Vec3<Real> arm) TREADLE_INLINE_LAMBDA {
        return body.inverse_mass_matrix() + seen_along<Real>(body.inverse_inertia, {0.0f, arm.z, -arm.y},
                                                             {-arm.z, 0.0f, arm.x}, {arm.y, -arm.x, 0.0f});
    };
    const Symmetric<Real> both = of_body(a, arm_a) + of_body(b, arm_b);
    // At a long arm, rounding would otherwise leave it indefinite.
    const Real margin = 1e-5f * (both.diagonal.x + both.diagonal.y + both.diagonal.z);
    return {both.diagonal + Vec3<Real>{margin, margin, margin}, both.off};
}

// From b's anchor to a's. The terms that may be large cancel first: the world's arm reaches from the origin.
template <class Real>
TREADLE_INLINE Vec3<Real> anchors_apart(Vec3<Real> centres, const SolverBody<Real>& a, Vec3<Real> arm_a,
                                        const SolverBody<Real>& b, Vec3<Real> arm_b) {
    return where_positive(a.inverse_mass, centres - arm_b + arm_a, centres + arm_a - arm_b) +
           (a.shift - b.shift);
}

TREADLE_INLINE float top_speed_of(const RigidStep& step, const JointRecord& joint) {
    return max_bias_speed(step, is_movable(step, joint.a) ? joint.a : joint.b);
}

class JointPose {
  protected:
    using Vector = Vec3<float>;

    // `elapsed` is the time since the frame began.
    TREADLE_INLINE JointPose(const RigidStep& step, int slot, float elapsed = 0.0f)
        : joint_(step.joints[slot]),
          rows_a_(rows_of(step, joint_.a)),
          rows_b_(rows_of(step, joint_.b)),
          a_(load_solver_body(rows_a_)),
          b_(load_solver_body(rows_b_)),
          top_speed_(top_speed_of(step, joint_)),
          uses_(step.scene.next.joints[slot].uses) {
        const Quaternion turned_a = unpack(rows_a_[kRotation]), turned_b = unpack(rows_b_[kRotation]);
        const Anchors anchors = anchors_of(step, joint_);
        arm_a_ = rotate(turned_a, anchors.a), arm_b_ = rotate(turned_b, anchors.b);
        const Vector centres = unpack(rows_a_[kStartCentre]).xyz - unpack(rows_b_[kStartCentre]).xyz;
        apart_ = anchors_apart(centres, a_, arm_a_, b_, arm_b_);
        if (uses_ & kIsTether) apart_ = add_scaled(apart_, joint_.tether.anchor_velocity, -elapsed);
        if (slides()) arm_b_ = arm_b_ + apart_;
        frame_a_ = compose(turned_a, joint_.frame_a), frame_b_ = compose(turned_b, joint_.frame_b);
        axis_ = joint_.kind == kDistance ? unit_or_zero(apart_) : rotate(frame_b_, Vector{0.0f, 0.0f, 1.0f});
    }

    // Then it acts at a's anchor, wherever that has got to.
    TREADLE_INLINE bool slides() const { return joint_.kind != kDistance && !locks_all(uses_, kSlides); }

    TREADLE_INLINE Freedom<float> slide(int axis) const {
        if (joint_.kind == kDistance) return {axis_, length(apart_)};
        const Vector direction = rotate(frame_b_, unit_along(axis));
        return {direction, dot(direction, apart_)};
    }

    TREADLE_INLINE Turning<float> turning() const {
        return {frame_a_, frame_b_, 0.5f * (joint_.axes[kTwist].low + joint_.axes[kTwist].high)};
    }

    const JointRecord& joint_;
    Row *const rows_a_, *const rows_b_;
    SolverBody<float> a_, b_;
    const float top_speed_;
    const unsigned uses_;
    Vector arm_a_, arm_b_, apart_, axis_;
    Quaternion frame_a_, frame_b_;
};

}  // namespace treadle
