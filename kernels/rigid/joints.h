// Solving one joint by itself, in a set that has too many loops to be solved directly. Its arms and axes are
// computed again in each pass, so that they follow fast motion.
#pragma once

#include "rigid/joint_pose.h"

namespace treadle {

class JointSolver : JointPose {
  public:
    TREADLE_INLINE JointSolver(const RigidStep& step, int slot)
        : JointPose(step, slot), status_(step.scene.next.joints[slot]) {}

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
            // The pull is kept for rigid/joint_inertia.h.
            status_.linear = axis_ * (status_.motor + status_.lower - status_.upper);
        } else {
            if (joint_.kind == kHinge) drive_hinge(pass), align_axes(pass.soft);
            if (joint_.kind == kFixed) align_frames(pass.soft);
            join_anchors(pass.soft);
        }
        store();
    }

  private:
    TREADLE_INLINE void pull(Vector impulse) {
        a_.apply_impulse(impulse, cross(arm_a_, impulse));
        b_.apply_impulse(impulse * -1.0f, cross(impulse, arm_b_));
    }

    TREADLE_INLINE void twist(Vector impulse) {
        a_.apply_impulse({}, impulse), b_.apply_impulse({}, impulse * -1.0f);
    }

    // Adds to `total` the soft form of the impulse `rigid`, and returns what it added.
    static TREADLE_INLINE Vector soften(const Softness& soft, Vector rigid, Vector& total) {
        const Vector change = rigid * -soft.mass_scale - total * soft.impulse_scale;
        total = total + change;
        return change;
    }

    // Anchors that are far apart, as after a teleport, meet slowly, since that speed would become a swing as
    // the arms turn.
    TREADLE_INLINE void join_anchors(const Softness& given) {
        const float speed = length(apart_) * given.bias_rate;
        const Softness soft = speed > top_speed_ ? slowed(given, top_speed_ / speed) : given;
        pull(soften(soft,
                    treadle::solve(inverse_mass_at_anchors(), add_scaled(parting(), apart_, soft.bias_rate)),
                    status_.linear));
    }

    TREADLE_INLINE void align_frames(const Softness& soft) {
        const Vector speed = add_scaled(a_.spin - b_.spin, misalignment(), soft.bias_rate);
        twist(soften(soft, treadle::solve(a_.inverse_inertia + b_.inverse_inertia, speed), status_.angular));
    }

    TREADLE_INLINE void align_axes(const Softness& soft) {
        const Vector u = any_perpendicular(axis_), v = cross(axis_, u);
        const Vector speed = add_scaled(a_.spin - b_.spin, cross(axis_, axis_of_a()), soft.bias_rate);
        const Symmetric<float> inverse_effective_mass = a_.inverse_inertia + b_.inverse_inertia;
        float x = dot(speed, u), y = dot(speed, v);
        solve_pair(dot(u, inverse_effective_mass * u), dot(u, inverse_effective_mass * v),
                   dot(v, inverse_effective_mass * v), x, y);
        twist(soften(soft, u * x + v * y, status_.angular));
    }

    // Keeps `value` within the joint's limits. `speed()` is its rate of change, and `apply` applies an
    // impulse along it.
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
        keep_within_limits(pass, angle(), mass, speed, apply);
    }

    TREADLE_INLINE void keep_distance(const Pass& pass) {
        const float mass = ratio_or_zero(1.0f, dot(axis_, inverse_mass_at_anchors() * axis_));
        const auto speed = [&] { return dot(axis_, parting()); };
        const auto apply = [&](float impulse) { pull(axis_ * impulse); };
        if (joint_.low < joint_.high) return keep_within_limits(pass, length(apart_), mass, speed, apply);
        const Softness& soft = pass.soft;
        const float change =
            -mass * soft.mass_scale * (speed() + soft.bias_rate * (length(apart_) - joint_.low)) -
            soft.impulse_scale * status_.motor;
        status_.motor += change;
        apply(change);
    }

    TREADLE_INLINE void store() const { store_solver_body(rows_a_, a_), store_solver_body(rows_b_, b_); }

    JointStatus& status_;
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
