// A joint as rows of a Jacobian, for the direct solver. They are made once for each pose of its bodies.
#pragma once

#include "rigid/joint_inertia.h"

namespace treadle {

// Which of a JointStatus's impulses a row has. Sway is the geometric stiffness across a distance joint.
enum RowRole : int { kPoint, kAlignment, kRod, kLock, kMotor, kLower, kUpper, kSway };

TREADLE_INLINE bool is_limit(const JointRow& row) { return row.role == kLower || row.role == kUpper; }

// The mass to add across a distance joint, beyond what its ends have.
TREADLE_INLINE float wanted_sway_mass(const RigidStep& step, const JointRows& joint,
                                      const JointStatus& status) {
    const float per_impulse = ratio_or_zero(kInertiaMargin * step.dt / step.substeps, length(joint.apart));
    return maximum(length(status.linear * per_impulse) - joint.own_sway_mass, 0.0f);
}

class RowMaker : JointPose {
  public:
    TREADLE_INLINE RowMaker(const RigidStep& step, int edge)
        : RowMaker(step, step.joint_plan.edges[edge], step.joint_plan.rows[edge]) {}

    // `follows` says that the joint has rows from the substep before.
    TREADLE_INLINE void make(bool follows) {
        out_.arm_a = arm_a_, out_.arm_b = arm_b_, out_.apart = apart_, out_.axis = axis_;
        out_.size = size_, out_.top_speed = top_speed_;
        if (joint_.kind == kDistance) {
            keep_distance(), resist_sway(follows);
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
    static constexpr double kStiffnessPerMass = 1e3, kMostConditioning = 1e12;
    static constexpr float kFloatPrecision = 1.0f / (1 << 23);
    static constexpr float kSlop = 1e-6f;  // of a joint's size, or of a radian

    TREADLE_INLINE RowMaker(const RigidStep& step, const JointEdge& edge, JointRows& out)
        : JointPose(step, edge.slot),
          step_(step),
          status_(step.scene.next.joints[edge.slot]),
          out_(out),
          frequency_(step.substeps / step.dt) {
        float least_inertia = kLargestFloat;
        const auto take_end = [&](int node, int slot, Vector arm) {
            if (!is_movable(step, slot)) return;
            const BodyRecord& body = step.scene.bodies[slot];
            const float inertia = maximum(body.mass / body.shape->inverse_moments.x,
                                          step.joint_plan.states[node].least_inertia);
            size_ += length(arm) + body.shape->outer, least_inertia = minimum(least_inertia, inertia);
        };
        take_end(edge.node_a, joint_.a, arm_a_), take_end(edge.node_b, joint_.b, arm_b_);
        const double area = double(size_) * size_, most = kMostConditioning * least_inertia,
                     wanted = kStiffnessPerMass * step.joint_plan.set_masses[edge.set] * area;
        angular_stiffness_ = wanted < most ? wanted : most, linear_stiffness_ = angular_stiffness_ / area;
        out.least_give = float(least_inertia / angular_stiffness_);
    }

    TREADLE_INLINE JointRow& add(RowRole role, float error, float impulse) {
        JointRow& row = out_.rows[count_++];
        row.role = role, row.error = error, row.impulse = impulse, row.bound = 0.0f, row.clamped = 0;
        return row;
    }

    TREADLE_INLINE JointRow& add_linear(RowRole role, Vector along, float error, float impulse) {
        JointRow& row = add(role, error, impulse);
        row.linear = along, row.angular_a = cross(arm_a_, along), row.angular_b = cross(along, arm_b_);
        row.stiffness = linear_stiffness_, row.slop = kSlop * size_ * frequency_;
        return row;
    }

    TREADLE_INLINE JointRow& add_angular(RowRole role, Vector about, float error, float impulse) {
        JointRow& row = add(role, error, impulse);
        row.linear = {}, row.angular_a = about, row.angular_b = about * -1.0f;
        row.stiffness = angular_stiffness_, row.slop = kSlop * frequency_;
        return row;
    }

    static TREADLE_INLINE Vector world_axis(int axis) {
        return {float(axis == 0), float(axis == 1), float(axis == 2)};
    }

    // The error less what the rounding of positions explains. Far from the origin, correcting that would
    // shake a chain, and make a door's two hinges fight.
    TREADLE_INLINE float beyond_rounding(float error) const {
        const Row* rows = a_.inverse_mass > 0.0f ? rows_a_ : rows_b_;
        const float rounding = kFloatPrecision * length(unpack(rows[kStartCentre]).xyz);
        return error - clamp(error, -rounding, rounding);
    }

    TREADLE_INLINE void join_anchors() {
        const Vector error = unit_or_zero(apart_) * beyond_rounding(length(apart_));
        for (int axis = 0; axis < 3; ++axis)
            add_linear(kPoint, world_axis(axis), pick(error, axis), pick(status_.linear, axis));
    }

    TREADLE_INLINE void align_frames() {
        const Vector error = misalignment();
        for (int axis = 0; axis < 3; ++axis)
            add_angular(kAlignment, world_axis(axis), pick(error, axis), pick(status_.angular, axis));
    }

    TREADLE_INLINE void align_axes() {
        const Vector error = cross(axis_, axis_of_a()), u = any_perpendicular(axis_), v = cross(axis_, u);
        add_angular(kAlignment, u, dot(error, u), dot(status_.angular, u));
        add_angular(kAlignment, v, dot(error, v), dot(status_.angular, v));
    }

    // A limit's error is its gap. It starts in force if it bore a load, or has no gap.
    TREADLE_INLINE void guess_clamp(JointRow& limit) const {
        limit.clamped = limit.impulse > 0.0f || limit.error * frequency_ < limit.slop ? 0 : -1;
    }

    // The motor comes last, since its bias depends on the limits'.
    TREADLE_INLINE void drive_hinge() {
        if (joint_.low == joint_.high) {
            add_angular(kLock, axis_, angle() - joint_.low, status_.lower - status_.upper);
            return;
        }
        if (joint_.high - joint_.low < 7.0f) {  // more than a turn is no limits
            const float now = angle();
            guess_clamp(add_angular(kLower, axis_, now - joint_.low, status_.lower));
            guess_clamp(add_angular(kUpper, axis_ * -1.0f, joint_.high - now, status_.upper));
        }
        if (joint_.max_motor_torque == 0.0f) return;
        JointRow& motor = add_angular(kMotor, axis_, 0.0f, status_.motor);
        motor.bound = joint_.max_motor_torque / frequency_;
        // Rescaled for another length of substep, an impulse at its bound may be a rounding short of it.
        if (magnitude(motor.impulse) >= 0.9999f * motor.bound) motor.clamped = motor.impulse > 0.0f ? 1 : -1;
    }

    TREADLE_INLINE void keep_distance() {
        const float now = length(apart_), below = beyond_rounding(now - joint_.low);
        if (joint_.low == joint_.high) {
            add_linear(kRod, axis_, below, status_.motor);
            return;
        }
        if (joint_.low > 0.0f) guess_clamp(add_linear(kLower, axis_, below, status_.lower));
        guess_clamp(add_linear(kUpper, axis_ * -1.0f, beyond_rounding(joint_.high - now), status_.upper));
    }

    // As rigid/joint_inertia.h does for turning: a mass that keeps the speed at which the anchors pass each
    // other. A bead has two joints, each of which may swing against both its neighbours.
    TREADLE_INLINE void resist_sway(bool follows) {
        const Vector u = any_perpendicular(axis_), v = cross(axis_, u), velocity = parting();
        const Symmetric<float> inverse_effective_mass = inverse_mass_at_anchors();
        out_.own_sway_mass =
            ratio_or_zero(1.0f, dot(u, inverse_effective_mass * u) + dot(v, inverse_effective_mass * v));
        float mass = wanted_sway_mass(step_, out_, status_), kept = 1.0f;
        if (follows) {
            const float earlier = float(out_.rows[count_].stiffness);
            mass = maximum(mass, earlier);
            kept = ratio_or_zero(earlier, mass) * (1.0f - ringing_loss(velocity, out_.parting));
        }
        out_.parting = velocity;
        for (int turn = 0; turn < 2; ++turn) {
            JointRow& row = add_linear(kSway, turn ? v : u, 0.0f, 0.0f);
            row.stiffness = mass, row.bias = -kept * dot(velocity, row.linear);
        }
    }

    const RigidStep& step_;
    const JointStatus& status_;
    JointRows& out_;
    const float frequency_;
    float size_ = 0.0f;
    double linear_stiffness_, angular_stiffness_;
    int count_ = 0;
};

TREADLE_OUTLINE_ON_GPU void make_joint_rows(const RigidStep& step, int edge, bool follows) {
    if (step.scene.next.joints[step.joint_plan.edges[edge].slot].colour >= 0)
        return RowMaker(step, edge).make(follows);
    step.joint_plan.rows[edge].count = 0;
}

}  // namespace treadle
