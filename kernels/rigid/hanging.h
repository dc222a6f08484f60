// A light body that hangs from ropes under a heavy one, as a swing's seat or a bridge's plank does. Contacts
// are solved apart from its tethers, and would let the load sink through it. So it is braced, but since it
// can still move, with only a share of the load's inertia.
#pragma once

#include "rigid/bracing.h"
#include "rigid/joint_inertia.h"

namespace treadle {

// Whether one of its tethers pulls straight against the load. A bridge's only do so together, and let it give
// way, which a brace would hinder. They count against a hard landing alone.
TREADLE_INLINE bool hangs_against(const RigidStep& step, int node, const Thrust& load) {
    constexpr float kLeastCosine = 0.7f, kHardLanding = 4.0f;  // the last in speeds that just bounce
    const auto opposes = [&](Vec3<float> pull) {
        return -dot(pull, load.direction) > kLeastCosine * length(pull);
    };
    Vec3<float> together{};
    bool is_in_line = false;
    for_each_end(step.joint_plan, node, [&](int edge, bool is_b) {
        const int joint = step.joint_plan.edges[edge].slot;
        if (!is_tether(step.joints[joint])) return;
        const Vec3<float> pull = impulse_on(is_b, step.scene.next.joints[joint]);
        together = together + pull, is_in_line |= opposes(pull);
    });
    return is_in_line ||
           (opposes(together) && step.pair_scratch[load.pair].approach > kHardLanding * least_bounce(step));
}

// Once the loads are known.
TREADLE_OUTLINE void brace_if_hanging(const RigidStep& step, int node) {
    constexpr float kShare = 0.25f;
    const int slot = step.joint_plan.nodes[node].body;
    const BodyScratch& scratch = step.body_scratch[slot];
    Row* rows = rows_of(step, slot);
    if (!is_movable(step, slot) || !scratch.loads[0] || is_trapped(scratch)) return;
    if (has_locks(rows) || is_ridden(step, slot)) return;  // those have taken its brace
    const BodyRecord& record = step.scene.bodies[slot];
    const Thrust load = thrust_of(step, scratch.loads[0]);
    const float mass = minimum(kShare * value_of(scratch.loads[0]), kMostBracing * record.mass);
    if (!(mass > record.mass) || !hangs_against(step, node, load)) return;
    store_brace(rows, load.direction * square_root(1.0f - record.mass / mass));
    rows[kShift].w = kSpinsSteadily;
    JointedBody(step, node).brace(mass / record.shape->inverse_moments.z);
}

}  // namespace treadle
