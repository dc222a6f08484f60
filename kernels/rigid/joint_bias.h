// The biases of a joint's rows. Its bodies move along tangents for a substep, so the bias includes the
// curvature of the anchors' paths. Then the joint stays closed, and relaxing removes just the energy that
// this has added.
#pragma once

#include "rigid/joint_rows.h"

namespace treadle {

class SubstepBias {
    using Vector = Vec3<float>;

  public:
    TREADLE_INLINE SubstepBias(const RigidStep& step, int edge_index)
        : rows_(step.joint_plan.rows[edge_index]),
          joint_(step.joints[step.joint_plan.edges[edge_index].slot]),
          a_(course_of(step, step.joint_plan.edges[edge_index].node_a, joint_.a)),
          b_(course_of(step, step.joint_plan.edges[edge_index].node_b, joint_.b)),
          uses_(step.scene.next.joints[step.joint_plan.edges[edge_index].slot].uses),
          duration_(step.dt / step.substeps),
          frequency_(step.substeps / step.dt) {}

    // A substep's impulses start from nothing.
    TREADLE_INLINE void start_rows() {
        const Vector parting = a_.velocity_at(rows_.arm_a) - b_.velocity_at(rows_.arm_b);
        const Vector linear = linear_curve(parting) * kCurveShare, angular = angular_curve() * kCurveShare;
        const float top_speed = rows_.top_speed + length(linear),
                    top_spin = rows_.top_speed / rows_.size + length(angular);
        // The three rows of a point slow down together, so that the anchors meet in a straight line.
        const float share = minimum(ratio_or_zero(top_speed, length(rows_.apart) * bias_rate()), 1.0f);
        float least = -kLargestFloat, most = kLargestFloat;
        for (int index = 0, count = rows_.count; index < count; ++index) {
            JointRow& row = rows_.rows[index];
            if (index > 0 && row.axis != rows_.rows[index - 1].axis)
                least = -kLargestFloat, most = kLargestFloat;
            row.impulse = 0.0f;
            if (row.role == kSway) {
                const JointLeg& leg = rows_.legs[row.axis];
                row.bias = leg.ends == kEndB ? dot(parting_of(leg), row.linear_b)
                                             : -dot(parting_of(leg), row.linear);
                if (leg.drag > 0.0f) row.bias *= 1.0f - leg.drag / float(row.stiffness);
            } else if (uses_ & kIsRouted) {
                const float curve = route_curve(row) * kCurveShare;
                row.bias = curve + (row.role == kRubbing
                                        ? -row.error
                                        : error_bias(row, 1.0f, rows_.top_speed + magnitude(curve)));
            } else if (row.role == kMotor) {
                // Clamped, or a strong motor would pass its limits.
                row.bias = -clamp(row.error, least, most);
            } else if (is_bounded(row)) {
                row.bias = -row.error;
            } else if (row.axis < kSwingX) {
                row.bias =
                    dot(row.linear, linear) + error_bias(row, row.role == kPoint ? share : 1.0f, top_speed);
            } else {
                row.bias = dot(row.angular_a, angular) + error_bias(row, 1.0f, top_spin);
            }
            if (row.role == kUpper && uses_ & kIsTether) row.bias += rows_.opening;
            if (row.role == kLower) least = -row.bias;
            if (row.role == kUpper) most = row.bias;
        }
    }

  private:
    // The curvature is known half a substep late, which would speed up a rotation. Leaving a part of it to
    // the error's bias damps by as much.
    static constexpr float kCurveShare = 1.0f - 0.5f * kBiasFactor;

    struct Course {
        Vector velocity, spin, gyroscopic;

        TREADLE_INLINE Vector velocity_at(Vector arm) const { return velocity + cross(spin, arm); }

        // Of a vector that is fixed in the body.
        TREADLE_INLINE Vector acceleration_of(Vector vector) const {
            return cross(spin, cross(spin, vector)) + cross(gyroscopic, vector);
        }
    };

    // The body's motion after the last relaxing. A spin that included the last bias would amplify the next,
    // and one that included the contacts' warm start would lack the joints' response to it.
    static TREADLE_INLINE Course course_of(const RigidStep& step, int node, int slot) {
        const SolverBody<float> body = load_solver_body(rows_of(step, slot));
        if (!(body.inverse_mass > 0.0f)) return {body.velocity, body.spin, {}};
        const NodeState& state = step.joint_plan.states[node];
        return {state.velocity, state.spin, state.gyroscopic};
    }

    // How far the anchors curve apart in a substep, as a speed. A distance joint's also pass each other, and
    // a slider's run along axes that turn.
    TREADLE_INLINE Vector linear_curve(Vector parting) const {
        const Vector curve =
            (a_.acceleration_of(rows_.arm_a) - b_.acceleration_of(rows_.arm_b)) * (0.5f * duration_);
        if (locks_all(uses_, kSlides)) return curve;
        if (joint_.kind != kDistance) return add_scaled(curve, cross(b_.spin, parting), -duration_);
        return add_scaled(curve, rows_.axis, passing_curve(rows_.legs[0], parting));
    }

    TREADLE_INLINE float passing_curve(const JointLeg& leg, Vector parting) const {
        const Vector across = cross(leg.axis, parting);
        const float passing = dot(across, across) * duration_, now = leg.length;
        return ratio_or_zero(passing, now + square_root(now * now + passing * duration_));
    }

    // Without its guide's velocity.
    TREADLE_INLINE Vector parting_of(const JointLeg& leg) const {
        return (leg.ends & kEndA ? a_.velocity_at(rows_.arm_a) : Vector{}) -
               (leg.ends & kEndB ? b_.velocity_at(rows_.arm_b) : Vector{});
    }

    // As `linear_curve`, along a row that pulls on a route's legs.
    TREADLE_INLINE float route_curve(const JointRow& row) const {
        float curve = (dot(row.linear, a_.acceleration_of(rows_.arm_a)) +
                       dot(row.linear_b, b_.acceleration_of(rows_.arm_b))) *
                      (0.5f * duration_);
        const int legs = uses_ & kRubs << kSlideZ ? 2 : 1;
        TREADLE_ROLLED
        for (int index = 0; index < legs; ++index) {
            const JointLeg& leg = rows_.legs[index];
            const bool is_b = leg.ends == kEndB;
            curve += (is_b ? -dot(row.linear_b, leg.axis) : dot(row.linear, leg.axis)) *
                     passing_curve(leg, add_scaled(parting_of(leg), leg.guide_velocity, is_b ? 1.0f : -1.0f));
        }
        return curve;
    }

    TREADLE_INLINE Vector angular_curve() const {
        if (locks_all(uses_, kTurns)) return (a_.gyroscopic - b_.gyroscopic) * (0.5f * duration_);
        if (!locks_all(uses_, kSwings)) return {};
        const Vector axis = rows_.axis;
        return cross(axis, a_.acceleration_of(axis) - b_.acceleration_of(axis)) * (0.5f * duration_);
    }

    TREADLE_INLINE float bias_rate() const { return kBiasFactor * frequency_; }

    // A limit's gap may close in one substep.
    TREADLE_INLINE float error_bias(const JointRow& row, float share, float top_speed) const {
        if (is_limit(row) && (row.error > 0.0f || rows_.is_elastic)) return row.error * frequency_;
        return clamp(row.error * bias_rate() * share, -top_speed, top_speed);
    }

    JointRows& rows_;
    const JointRecord& joint_;
    const Course a_, b_;
    const unsigned uses_;
    const float duration_, frequency_;
};

// Relaxing adds to the substep's impulses, and corrects no error. A motor stops at a limit that it reached,
// and a spring keeps its impulse. `speed_of(row)` is as it is now.
template <class SpeedOf>
TREADLE_INLINE void start_relaxing(JointRows& joint, SpeedOf speed_of) {
    float least = -kLargestFloat, most = kLargestFloat;
    for (int index = 0, count = joint.count; index < count; ++index) {
        JointRow& row = joint.rows[index];
        if (row.role == kSway) continue;
        if (index > 0 && row.axis != joint.rows[index - 1].axis) least = -kLargestFloat, most = kLargestFloat;
        if (row.role == kLower && !row.clamped) least = 0.0f;
        if (row.role == kUpper && !row.clamped) most = 0.0f;
        const float speed = row.role == kMotor                        ? clamp(row.error, least, most)
                            : row.role == kRubbing                    ? row.error
                            : row.role == kSpring || joint.is_elastic ? speed_of(row)
                                                                      : -joint.opening;
        row.bias = -float(row.impulse / row.stiffness) - speed;
    }
}

}  // namespace treadle
