// The joints that are ropes' tethers, apart from solving them. A tether is a distance joint with no limits of
// its own, whose anchors are from its bodies' origins.
#pragma once

#include "rigid/joint_inertia.h"

namespace treadle {

// A substep's.
TREADLE_INLINE float tether_impulse(const JointStatus& status) { return -status.axes[kSlideZ].limit; }

// For the ropes, which run beside this frame. One that is run again keeps what they have made of it.
TREADLE_INLINE void expect_pull(const RigidStep& step, int slot, bool holds) {
    const float rate = step.warm_scale * step.substeps / step.dt;
    const JointStatus& status = step.scene.next.joints[slot];
    TetherPull& pull = step.pulls[slot];
    pull.mean[0] = pull.mean[1] = 0.0f;
    if (step.is_rerun) return;
    for (int end = 0; end < 2; ++end) {
        const float rubbing = status.axes[kSlideZ].friction * (end ? -1.0f : 1.0f);
        pull.expected[end] = holds ? maximum(tether_impulse(status) + rubbing, 0.0f) * rate : -1.0f;
    }
    pull.may_bend = step.joint_plan.is_direct[slot];
    pull.route = {};
}

// What its route adds to a joint's AxisUse.
TREADLE_INLINE unsigned route_uses(const RigidStep& step, int slot) {
    const int legs = is_tether(step.joints[slot]) ? step.pulls[slot].route.leg_count : 0;
    return (legs > 0) * kIsRouted | (legs > 1) * (kRubs << kSlideZ);
}

TREADLE_INLINE void add_to_pull(const RigidStep& step, int slot) {
    const JointStatus& status = step.scene.next.joints[slot];
    for (int end = 0; end < 2; ++end)
        step.pulls[slot].mean[end] +=
            length(pull_on(end, status.uses, status.force, status.torque)) * step.dt / step.frame_dt;
}

// After the last substep, for a body that moves. It counts as supported while it has a colour, which a slack
// tether must not give it.
TREADLE_INLINE void note_tethers(const RigidStep& step, int node) {
    const int slot = step.joint_plan.nodes[node].body;
    Vec3<float> force{};
    float most = 0.0f;
    for_each_end(step.joint_plan, node, [&](int edge, bool is_b) {
        const int joint = step.joint_plan.edges[edge].slot;
        const JointStatus& status = step.scene.next.joints[joint];
        if (!is_tether(step.joints[joint]) || status.colour < 0) return;
        const Vec3<float> pull = pull_on(is_b, status.uses, status.force, status.torque);
        const int other = is_b ? step.joints[joint].a : step.joints[joint].b;
        force = force + pull;
        if (const float lift = -dot(pull, step.gravity);
            lift > most && is_movable(step, other) && !(status.uses & kRubs << kSlideZ))
            most = lift, step.scene.next.status[slot].hook = other;
        if (!(tether_impulse(status) > 0.0f) && status.colour < kMaskColours)
            step.taken_colours[slot] &= ~(Bits{1} << status.colour);
    });
    // Tethers that pull it down are a load, which would give way to a change in what bears it.
    constexpr float kLeastCosine = 0.7f;
    if (dot(force, step.gravity) > kLeastCosine * length(force) * length(step.gravity)) return;
    Vec3<float>& hanging = step.scene.next.status[slot].hanging;
    hanging = add_scaled(hanging, force, step.dt / (step.frame_dt * step.scene.bodies[slot].mass));
}

}  // namespace treadle
