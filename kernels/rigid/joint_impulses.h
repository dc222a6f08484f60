// The impulses of a joint's rows, before and after the direct solver finds the change of the velocities.
#pragma once

#include "rigid/joint_bias.h"
#include "rigid/joint_blocks.h"

namespace treadle {

TREADLE_INLINE Six jacobian_of(const JointRow& row, bool is_b) {
    return is_b ? six(row.linear_b, row.angular_b) : six(row.linear, row.angular_a);
}

TREADLE_INLINE double speed_of(const JointRow& row, const Six& a, const Six& b) {
    return dot_six(jacobian_of(row, false).at, a.at) + dot_six(jacobian_of(row, true).at, b.at);
}

TREADLE_INLINE float impulse_at_bound(const JointRow& row) { return row.clamped * row.bound; }

TREADLE_OUTLINE_ON_GPU void find_residuals(const RigidStep& step, int edge, Phase phase, bool starts_phase) {
    const JointRecord& joint = step.joints[step.joint_plan.edges[edge].slot];
    const auto motion_of = [&](int slot) {
        const SolverBody<float> body = load_solver_body(rows_of(step, slot));
        return six(body.velocity, body.spin);
    };
    const Six a = motion_of(joint.a), b = motion_of(joint.b);
    JointRows& own = step.joint_plan.rows[edge];
    if (starts_phase && phase == kWarmStart) SubstepBias(step, edge).start_rows();
    if (starts_phase && phase == kRelax)
        start_relaxing(own, [&](const JointRow& row) { return float(speed_of(row, a, b)); });
    Six on_a{}, on_b{};
    for (int index = 0, count = own.count; index < count; ++index) {
        JointRow& row = own.rows[index];
        row.residual = speed_of(row, a, b) + row.bias;
        const double lacking =
            (row.clamped ? impulse_at_bound(row) : -row.stiffness * row.residual) - row.impulse;
        add_six(on_a.at, jacobian_of(row, false).at, lacking);
        add_six(on_b.at, jacobian_of(row, true).at, lacking);
    }
    copy_six(own.lacking[0], on_a.at), copy_six(own.lacking[1], on_b.at);
}

// What a round may change for the next. The last rounds only clamp, so that they cannot cycle.
struct Revisions {
    bool may_clamp;
    bool may_add;  // a row to the active set, or inertia
};

// Moves a row into or out of the active set, and returns whether it did.
TREADLE_INLINE bool revise_clamp(JointRow& row, double residual, float give, Revisions allowed) {
    if (row.clamped) {
        const double excess = row.clamped * (residual + impulse_at_bound(row) / row.stiffness);
        if (!allowed.may_add || excess <= row.slop) return false;
        row.clamped = 0;
        return true;
    }
    if (!allowed.may_clamp) return false;
    // With slop, so that an idle limit does not flicker.
    const double most = row.bound + row.slop * (give * row.stiffness);
    if (row.impulse < -most) row.clamped = -1;
    if (row.impulse > most && is_bounded(row)) row.clamped = 1;
    return row.clamped != 0;
}

// Mass is gained at the same momentum.
TREADLE_INLINE bool revise_sway(JointRow& row, float wanted, float own) {
    const float earlier = float(row.stiffness);
    if (!(wanted + own > kMostGrowth * (earlier + own))) return false;
    row.stiffness = wanted, row.bias *= earlier / wanted;
    return true;
}

// The friction between a route's legs is bounded by a share of its pull. Returns whether that has changed.
TREADLE_INLINE bool revise_grip(JointRow& row, float wanted) {
    constexpr float kSlack = 0.01f;
    const bool is_wrong = row.clamped && magnitude(wanted - row.bound) > kSlack * wanted;
    // A row that would stop a slide inflates the pull, which says nothing of the bound unless it can.
    if (is_wrong || (!row.clamped && (magnitude(row.impulse) <= wanted || wanted < row.bound)))
        row.bound = wanted;
    return is_wrong;
}

TREADLE_INLINE void add_to_status(JointStatus& status, const JointRow& row) {
    if (row.role == kSway) return;
    AxisImpulses& axis = status.axes[row.axis];
    Row& total = row.axis < kSwingX ? status.linear : status.angular;
    if (row.axis < kSwingX || row.role == kLock)
        total = to_row(
            add_scaled(unpack(total).xyz, row.axis < kSwingX ? row.linear : row.angular_a, row.impulse),
            0.0f);
    if (status.uses & kIsRouted)
        status.angular =
            to_row(add_scaled(unpack(status.angular).xyz, row.linear + row.linear_b, row.impulse), 0.0f);
    if (is_bounded(row))
        (row.role == kRubbing ? axis.friction : axis.drive) = clamp(row.impulse, -row.bound, row.bound);
    else
        axis.limit +=
            !is_limit(row) ? row.impulse : maximum(row.impulse, 0.0f) * (row.role == kLower ? 1.0f : -1.0f);
}

// Returns whether the joint's rows have changed, so that its set must be solved again.
TREADLE_OUTLINE_ON_GPU bool take_impulses(const RigidStep& step, int index, Revisions allowed) {
    const JointPlan& plan = step.joint_plan;
    const JointEdge edge = plan.edges[index];
    const auto change_of = [&](int node) { return node < 0 ? Six{} : six(plan.states[node].change); };
    const Six a = change_of(edge.node_a), b = change_of(edge.node_b);
    JointRows& own = plan.rows[index];
    if (!own.count) return false;
    JointStatus& status = step.scene.next.joints[edge.slot];
    status.linear = status.angular = {};
    for (AxisImpulses& axis : status.axes) axis.limit = 0.0f;
    bool is_revised = false;
    for (int entry = 0, count = own.count; entry < count; ++entry) {
        JointRow& row = own.rows[entry];
        const double residual = row.residual + speed_of(row, a, b);
        row.impulse = row.clamped ? impulse_at_bound(row) : float(-row.stiffness * residual);
        if (row.role == kRubbing && status.uses & kIsRouted && allowed.may_clamp)
            is_revised |= revise_grip(row, own.grip * maximum(own.rows[0].impulse, 0.0f));
        add_to_status(status, row);
        if (is_limit(row) || is_bounded(row))
            is_revised |= revise_clamp(row, residual, own.least_give, allowed);
        if (row.role == kSway && allowed.may_add)
            is_revised |= revise_sway(row, wanted_sway_mass(step, own.legs[row.axis], status),
                                      own.legs[row.axis].own_sway_mass);
    }
    return is_revised;
}

}  // namespace treadle
