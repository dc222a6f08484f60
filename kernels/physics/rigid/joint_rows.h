// A joint as rows of a Jacobian, for the direct solver. They are made once for each pose of its bodies.
#pragma once

#include "physics/rigid/joint_inertia.h"

namespace treadle {

// Which of a JointStatus's impulses a row has. Sway is the geometric stiffness across a distance joint.
enum RowRole : int { kPoint, kAlignment, kRod, kLock, kMotor, kLower, kUpper, kSway };

TREADLE_INLINE bool is_limit(const JointRow& row) { return row.role == kLower || row.role == kUpper; }

// The mass to add across a distance joint. `bound` is the substep over the length, and `slop` what is there.
TREADLE_INLINE float sway_stiffness(const JointRow& row, const JointStatus& status) {
    return maximum(length(status.linear * row.bound) - row.slop, 0.0f);
}

class RowMaker : JointPose {
  public:
    TREADLE_INLINE RowMaker(const RigidStep& step, int edge_index)
        : RowMaker(step, step.joint_plan.edges[edge_index], step.joint_plan.rows[edge_index]) {}

    TREADLE_INLINE void make() {
        if (joint_.kind == kDistance) {
            keep_distance();
        } else {
            join_anchors();
            if (joint_.kind == kFixed) align_frames();
            if (joint_.kind == kHinge) align_axes(), drive_hinge();
        }
        out_.count = count_;
    }

  private:
    // Stiffness is a mass: the square of the substep times a spring's. It is in proportion to all that could
    // hang from the joint, and finite so that redundant joints share their load.
    static constexpr double kStiffnessPerMass = 1e4, kMostConditioning = 1e12;
    static constexpr float kMendedShare = 0.25f;  // of an error, in each substep
    static constexpr float kSlop = 1e-6f;         // of a joint's size, or of a radian

    TREADLE_INLINE RowMaker(const RigidStep& step, const JointEdge& edge, JointRows& out)
        : JointPose(step, edge.slot),
          status_(step.scene.next.joints[edge.slot]),
          out_(out),
          duration_(step.dt / step.substeps),
          frequency_(step.substeps / step.dt) {
        float least_inertia = kLargestFloat;
        const auto take_end = [&](int node, int slot, Vector arm) -> Vector {
            if (node < 0) return {};
            const BodyRecord& body = step.scene.bodies[slot];
            const NodeState& state = step.joint_plan.states[node];
            size_ += length(arm) + body.shape->outer;
            least_inertia =
                minimum(least_inertia, maximum(body.mass / body.shape->yields.x, state.least_inertia));
            return state.gyroscopic;
        };
        gyroscopic_a_ = take_end(edge.node_a, joint_.a, arm_a_);
        gyroscopic_b_ = take_end(edge.node_b, joint_.b, arm_b_);
        const double area = double(size_) * size_, most = kMostConditioning * least_inertia,
                     wanted = kStiffnessPerMass * step.joint_plan.set_masses[edge.set] * area;
        angular_stiffness_ = wanted < most ? wanted : most, linear_stiffness_ = angular_stiffness_ / area;
    }

    // How far a vector in a body curves away from its tangent in a substep, divided by the substep.
    TREADLE_INLINE Vector curve(Vector spin, Vector gyroscopic, Vector vector) const {
        return (cross(spin, cross(spin, vector)) + cross(gyroscopic, vector)) * (0.5f * duration_);
    }

    TREADLE_INLINE Vector relative_curve(Vector in_a, Vector in_b) const {
        return curve(a_.spin, gyroscopic_a_, in_a) - curve(b_.spin, gyroscopic_b_, in_b);
    }

    TREADLE_INLINE Vector mending(Vector error, float top_speed) const {
        return no_longer_than(error * (kMendedShare * frequency_), top_speed);
    }

    TREADLE_INLINE JointRow linear_row(RowRole role, Vector along, float error_bias, float impulse) const {
        return {
            along, cross(arm_a_, along), cross(along, arm_b_),       0.0f, impulse, 0.0f, linear_stiffness_,
            0.0,   error_bias,           kSlop * size_ * frequency_, role, 0};
    }

    TREADLE_INLINE JointRow angular_row(RowRole role, Vector about, float error_bias, float impulse) const {
        return {{},  about,      about * -1.0f,      0.0f, impulse, 0.0f, angular_stiffness_,
                0.0, error_bias, kSlop * frequency_, role, 0};
    }

    TREADLE_INLINE void add(const JointRow& row) { out_.rows[count_++] = row; }

    static TREADLE_INLINE Vector world_axis(int axis) {
        return {float(axis == 0), float(axis == 1), float(axis == 2)};
    }

    TREADLE_INLINE void join_anchors() {
        const Vector curved = relative_curve(arm_a_, arm_b_);
        const Vector bias = curved + mending(apart_, top_speed_ + length(curved));
        for (int axis = 0; axis < 3; ++axis)
            add(linear_row(kPoint, world_axis(axis), pick(bias, axis), pick(status_.linear, axis)));
    }

    TREADLE_INLINE void align_frames() {
        const Vector bias =
            add_scaled(mending(misalignment(), top_spin()), gyroscopic_a_ - gyroscopic_b_, 0.5f * duration_);
        for (int axis = 0; axis < 3; ++axis)
            add(angular_row(kAlignment, world_axis(axis), pick(bias, axis), pick(status_.angular, axis)));
    }

    TREADLE_INLINE void align_axes() {
        const Vector own_axis = axis_of_a(), u = any_perpendicular(axis_), v = cross(axis_, u);
        const Vector bias =
            cross(axis_, relative_curve(own_axis, axis_)) + mending(cross(axis_, own_axis), top_spin());
        add(angular_row(kAlignment, u, dot(bias, u), dot(status_.angular, u)));
        add(angular_row(kAlignment, v, dot(bias, v), dot(status_.angular, v)));
    }

    TREADLE_INLINE float top_spin() const {
        return top_speed_ / size_ + 0.1f * (length(a_.spin) + length(b_.spin));
    }

    // A gap may close in one substep. A limit starts in force if it bore a load, or has no gap.
    TREADLE_INLINE void add_limit(JointRow row, float gap, float top_speed) {
        row.error_bias += maximum(gap * frequency_ * (gap > 0.0f ? 1.0f : kMendedShare), -top_speed);
        row.clamped = row.impulse > 0.0f || gap * frequency_ < row.slop ? 0 : -1;
        add(row);
    }

    TREADLE_INLINE float mending(float error, float top_speed) const {
        return clamp(error * (kMendedShare * frequency_), -top_speed, top_speed);
    }

    TREADLE_INLINE void drive_hinge() {
        const bool is_limited = joint_.high - joint_.low < 7.0f;
        const float now = is_limited ? angle() : 0.0f, below = now - joint_.low, above = joint_.high - now;
        if (joint_.low == joint_.high)
            return add(angular_row(kLock, axis_, mending(below, top_spin()), status_.lower - status_.upper));
        if (joint_.max_motor_torque > 0.0f) add_motor(below, above);
        if (!is_limited) return;
        add_limit(angular_row(kLower, axis_, 0.0f, status_.lower), below, top_spin());
        add_limit(angular_row(kUpper, axis_ * -1.0f, 0.0f, status_.upper), above, top_spin());
    }

    // It never aims past a limit, which a motor of any strength would then fight.
    TREADLE_INLINE void add_motor(float below, float above) {
        const auto room = [&](float gap) { return gap * frequency_ * (gap > 0.0f ? 1.0f : kMendedShare); };
        const float speed = clamp(joint_.motor_speed, -room(below), room(above));
        JointRow row = angular_row(
            kMotor, axis_,
            -clamp(speed, minimum(joint_.motor_speed, -top_spin()), maximum(joint_.motor_speed, top_spin())),
            status_.motor);
        row.bound = joint_.max_motor_torque * duration_;
        // Rescaled for another length of substep, an impulse at its bound may be a rounding short of it.
        if (magnitude(row.impulse) >= 0.9999f * row.bound) row.clamped = row.impulse > 0.0f ? 1 : -1;
        add(row);
    }

    TREADLE_INLINE void keep_distance() {
        const float now = length(apart_);
        const Vector velocity = parting(), across = add_scaled(velocity, axis_, -dot(velocity, axis_));
        // The anchors also part by passing each other.
        const float passing = dot(across, across) * duration_;
        const float curved = dot(axis_, relative_curve(arm_a_, arm_b_)) +
                             ratio_or_zero(passing, now + square_root(now * now + passing * duration_));
        const float top_speed = top_speed_ + magnitude(curved);
        if (joint_.low == joint_.high) {
            add(linear_row(kRod, axis_, curved + mending(now - joint_.low, top_speed), status_.motor));
        } else {
            if (joint_.low > 0.0f)
                add_limit(linear_row(kLower, axis_, curved, status_.lower), now - joint_.low, top_speed);
            add_limit(linear_row(kUpper, axis_ * -1.0f, -curved, status_.upper), joint_.high - now,
                      top_speed);
        }
        const Vector u = any_perpendicular(axis_);
        add_sway(u, across, now), add_sway(cross(axis_, u), across, now);
    }

    // As joint_inertia.h does for turning: mass that keeps the speed at which the anchors pass each other.
    TREADLE_INLINE void add_sway(Vector along, Vector velocity, float distance) {
        JointRow row = linear_row(kSway, along, 0.0f, 0.0f);
        row.bias = (kRingingLoss - 1.0f) * dot(velocity, along);
        row.bound = ratio_or_zero(duration_, distance);
        row.slop = ratio_or_zero(0.25f, dot(along, yield_at_anchors() * along));
        row.stiffness = sway_stiffness(row, status_);
        add(row);
    }

    const JointStatus& status_;
    JointRows& out_;
    const float duration_, frequency_;
    float size_ = 0.0f;
    double linear_stiffness_, angular_stiffness_;
    Vector gyroscopic_a_, gyroscopic_b_;
    int count_ = 0;
};

}  // namespace treadle
