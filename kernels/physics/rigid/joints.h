// Solving one joint. Its arms and axes are worked out anew in each pass, so that chains can whip.
#pragma once

#include "physics/rigid/solver_body.h"

namespace treadle {

class JointSolver {
    using Vector = Vec3<float>;

  public:
    TREADLE_INLINE JointSolver(const RigidStep& step, int slot)
        : joint_(step.joints[slot]),
          status_(step.scene.next.joints[slot]),
          rows_a_(step.solver_bodies + kRowsPerSolverBody * joint_.a),
          rows_b_(step.solver_bodies + kRowsPerSolverBody * joint_.b),
          a_(load_mover<SingleLane>(rows_a_, first)),
          b_(load_mover<SingleLane>(rows_b_, first)),
          top_speed_(top_mending_speed(step, a_.inverse_mass > 0.0f ? joint_.a : joint_.b)) {
        const Quaternion turned_a = unpack(rows_a_[kRotation]), turned_b = unpack(rows_b_[kRotation]);
        arm_a_ = rotate(turned_a, joint_.anchor_a), arm_b_ = rotate(turned_b, joint_.anchor_b);
        apart_ = (unpack(rows_a_[kStartCentre]).xyz - unpack(rows_b_[kStartCentre]).xyz) +
                 (a_.shift - b_.shift) + (arm_a_ - arm_b_);
        frame_a_ = compose(turned_a, joint_.frame_a), frame_b_ = compose(turned_b, joint_.frame_b);
        axis_ = joint_.kind == kDistance ? unit_or_zero(apart_) : rotate(frame_b_, Vector{0.0f, 0.0f, 1.0f});
    }

    TREADLE_INLINE void warm_start() {
        const Vector along = axis_ * (status_.motor + status_.lower - status_.upper);
        if (joint_.kind == kHinge)
            status_.angular = add_scaled(status_.angular, axis_, -dot(status_.angular, axis_));
        pull(joint_.kind == kDistance ? along : status_.linear);
        if (joint_.kind == kHinge) twist(along);
        twist(status_.angular);
        store();
    }

    TREADLE_INLINE void solve(const Pass& pass) {
        if (joint_.kind == kDistance) {
            keep_distance(pass);
        } else {
            if (joint_.kind == kHinge) drive_hinge(pass), align_axes(pass.soft);
            if (joint_.kind == kFixed) align_frames(pass.soft);
            join_anchors(pass.soft);
        }
        store();
    }

  private:
    static TREADLE_INLINE int first(int) { return 0; }

    TREADLE_INLINE void pull(Vector impulse) {
        a_.push(impulse, cross(arm_a_, impulse));
        b_.push(impulse * -1.0f, cross(impulse, arm_b_));
    }

    TREADLE_INLINE void twist(Vector impulse) { a_.push({}, impulse), b_.push({}, impulse * -1.0f); }
    TREADLE_INLINE Vector parting() const { return a_.velocity_at(arm_a_) - b_.velocity_at(arm_b_); }

    // How the anchors' relative velocity answers an impulse.
    TREADLE_INLINE Symmetric<float> yield_at_anchors() const {
        const auto by_turning = [](const Mover<float>& body, Vector arm) {
            return seen_along(body.inverse_inertia, {0.0f, arm.z, -arm.y}, {-arm.z, 0.0f, arm.x},
                              {arm.y, -arm.x, 0.0f});
        };
        const float linear = a_.inverse_mass + b_.inverse_mass;
        return Symmetric<float>{{linear, linear, linear}, {}} + by_turning(a_, arm_a_) +
               by_turning(b_, arm_b_);
    }

    // Adds to `total` the soft form of the impulse `rigid`, and returns what it added.
    static TREADLE_INLINE Vector soften(const Softness& soft, Vector rigid, Vector& total) {
        const Vector change = rigid * -soft.firmness - total * soft.leak;
        total = total + change;
        return change;
    }

    // Anchors that are far apart, as after a teleport, meet slowly: as the arms turn, speed becomes a swing.
    TREADLE_INLINE void join_anchors(const Softness& given) {
        const float speed = length(apart_) * given.rate;
        const Softness soft = speed > top_speed_ ? slowed(given, top_speed_ / speed) : given;
        pull(soften(soft, treadle::solve(yield_at_anchors(), add_scaled(parting(), apart_, soft.rate)),
                    status_.linear));
    }

    TREADLE_INLINE void align_frames(const Softness& soft) {
        const Vector speed = add_scaled(a_.spin - b_.spin, turn_between(frame_b_, frame_a_), soft.rate);
        twist(soften(soft, treadle::solve(a_.inverse_inertia + b_.inverse_inertia, speed), status_.angular));
    }

    TREADLE_INLINE void align_axes(const Softness& soft) {
        const Vector u = any_perpendicular(axis_), v = cross(axis_, u);
        const Vector speed = add_scaled(a_.spin - b_.spin,
                                        cross(axis_, rotate(frame_a_, Vector{0.0f, 0.0f, 1.0f})), soft.rate);
        const Symmetric<float> yield = a_.inverse_inertia + b_.inverse_inertia;
        float x = dot(speed, u), y = dot(speed, v);
        solve_pair(dot(u, yield * u), dot(u, yield * v), dot(v, yield * v), x, y);
        twist(soften(soft, u * x + v * y, status_.angular));
    }

    // Keeps `value` within the joint's limits. `speed()` is its rate of change, and `apply` an impulse along
    // it.
    template <class Speed, class Apply>
    TREADLE_INLINE void keep_within_limits(const Pass& pass, float value, float mass, Speed speed,
                                           Apply apply) {
        const float lower =
            one_sided(pass, mass, value - joint_.low, kLargestFloat).total(status_.lower, speed());
        apply(lower - status_.lower);
        const float upper =
            one_sided(pass, mass, joint_.high - value, kLargestFloat).total(status_.upper, -speed());
        apply(status_.upper - upper);
        status_.lower = lower, status_.upper = upper;
    }

    TREADLE_INLINE void drive_hinge(const Pass& pass) {
        const float mass = ratio_or_zero(1.0f, dot(axis_, (a_.inverse_inertia + b_.inverse_inertia) * axis_));
        const auto speed = [&] { return dot(axis_, a_.spin - b_.spin); };
        const auto apply = [&](float impulse) { twist(axis_ * impulse); };
        const float most = joint_.max_motor_torque / pass.frequency;
        const float motor = clamp(status_.motor + mass * (joint_.motor_speed - speed()), -most, most);
        apply(motor - status_.motor);
        status_.motor = motor;
        // Measured from the middle of the range, so that the angle wraps far from both limits.
        const float middle = 0.5f * (joint_.low + joint_.high);
        const Quaternion turn = compose(inverse(frame_b_), frame_a_);
        const float offset = 2.0f * arc_tangent(turn.xyz.z, turn.w) - middle;
        keep_within_limits(pass, middle + offset - 6.2831853f * round_down(offset / 6.2831853f + 0.5f), mass,
                           speed, apply);
    }

    TREADLE_INLINE void keep_distance(const Pass& pass) {
        const float mass = ratio_or_zero(1.0f, dot(axis_, yield_at_anchors() * axis_));
        const auto speed = [&] { return dot(axis_, parting()); };
        const auto apply = [&](float impulse) { pull(axis_ * impulse); };
        if (joint_.low < joint_.high) return keep_within_limits(pass, length(apart_), mass, speed, apply);
        const Softness& soft = pass.soft;
        const float change = -mass * soft.firmness * (speed() + soft.rate * (length(apart_) - joint_.low)) -
                             soft.leak * status_.motor;
        status_.motor += change;
        apply(change);
    }

    TREADLE_INLINE void store() const {
        store_mover<SingleLane>(rows_a_, first, a_), store_mover<SingleLane>(rows_b_, first, b_);
    }

    const JointRecord& joint_;
    JointStatus& status_;
    Row *const rows_a_, *const rows_b_;
    Mover<float> a_, b_;
    const float top_speed_;
    Vector arm_a_, arm_b_, apart_, axis_;
    Quaternion frame_a_, frame_b_;
};

// Impulses of a kind that the joint no longer has are dropped.
TREADLE_INLINE void prepare_joint(const RigidStep& step, int slot) {
    const JointRecord& joint = step.joints[slot];
    JointStatus& status = step.scene.next.joints[slot];
    const bool is_rod = joint.kind == kDistance && joint.low == joint.high;
    const float scale = step.warm_scale, of_limits = is_rod ? 0.0f : scale;
    status = {status.linear * scale,
              status.angular * scale,
              status.motor * (is_rod || joint.kind == kHinge ? scale : 0.0f),
              status.lower * of_limits,
              status.upper * of_limits,
              status.colour};
}

}  // namespace treadle
