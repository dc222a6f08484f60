// Sleep. Dynamic bodies that touch or are joined form an island, which sleeps once all of it has been still.
#pragma once

#include "core/union_find.h"
#include "rigid/broad.h"
#include "rigid/joint_axes.h"

namespace treadle {

constexpr float kSecondsToSleep = 0.5f;

// Manifolds and joints in one list.
struct Constraint {
    int a, b;
    int* colour;
    bool holds;
};

TREADLE_INLINE Constraint constraint_at(const RigidStep& step, int pairs, int index) {
    if (index < pairs) {
        Manifold& manifold = step.after.all[index];
        return {manifold.a, manifold.b, &manifold.colour,
                manifold.count > 0 || step.pair_scratch[index].tracked};
    }
    const JointRecord& joint = step.joints[index - pairs];
    JointStatus& status = step.scene.next.joints[index - pairs];
    return {joint.a, joint.b, &status.colour, is_holding(step.scene, joint) && !status.broken};
}

// Whether a body wakes what it touches without being in its island: it was removed or changed, or is
// kinematic and moving, or is a belt.
TREADLE_INLINE bool wakes_others(const Scene& scene, int slot, int id) {
    if (slot == kWorldSlot) return false;
    const BodyRecord& record = scene.bodies[slot];
    if (!record.shape || record.id != id || record.disturbed_at >= scene.frame) return true;
    return (record.kind != kDynamic && !scene.next.status[slot].asleep) || is_belt(record);
}

TREADLE_INLINE void wake_each_other(const Scene& scene, int a, int a_id, int b, int b_id) {
    if (wakes_others(scene, a, a_id)) scene.next.status[b].still_for = 0.0f;
    if (wakes_others(scene, b, b_id)) scene.next.status[a].still_for = 0.0f;
}

// A motor that has stalled lets its bodies sleep. One that moves them does not, however slowly.
TREADLE_INLINE bool is_driving(const RigidStep& step, int slot) {
    const Scene& scene = step.scene;
    const JointRecord& joint = step.joints[slot];
    if (is_tether(joint)) return step.pulls[slot].route.wakes;
    TREADLE_ROLLED
    for (int index = 0; index < kJointAxes; ++index) {
        const float least = 0.1f * magnitude(joint.axes[index].speed);
        const Vec3<float>* rates = index < kSwingX ? scene.next.velocities : scene.next.angular_velocities;
        if (joint.axes[index].most * least > 0.0f && length(rates[joint.a] - rates[joint.b]) > least)
            return true;
    }
    return false;
}

TREADLE_INLINE void wake_through(const RigidStep& step, int pairs, int index, const Constraint& link) {
    const Scene& scene = step.scene;
    // A joint that lets go of a disabled body must still wake its other one.
    const bool is_joint = index >= pairs && is_intact(step.joints[index - pairs]);
    if (link.holds || is_joint)
        wake_each_other(scene, link.a, scene.bodies[link.a].id, link.b, scene.bodies[link.b].id);
    if (link.holds && index >= pairs && is_driving(step, index - pairs))
        scene.next.status[link.a].still_for = scene.next.status[link.b].still_for = 0.0f;
}

// If any body may sleep, `awake` is then set for the root of each island that is.
template <class Team>
TREADLE_INLINE void find_islands(Team& team, const RigidStep& step, int pairs) {
    const Scene& scene = step.scene;
    team.for_each_single(scene.slots, [&](int slot) { step.parents[slot] = slot, step.awake[slot] = 0; });
    team.for_each_single(step.may_sleep ? step.before.firsts[scene.slots] : 0, [&](int index) {
        const Manifold& earlier = step.before.all[index];
        if (earlier.count || earlier.touching)
            wake_each_other(scene, earlier.a, earlier.a_id, earlier.b, earlier.b_id);
    });
    if (team.leads()) step.counters->islands = 0;
    team.sync();
    team.for_each_single(pairs + step.joint_slots, [&](int index) {
        const Constraint link = constraint_at(step, pairs, index);
        if (step.may_sleep) wake_through(step, pairs, index, link);
        if (link.holds && is_dynamic(scene, link.a) && is_dynamic(scene, link.b))
            join(step.parents, link.a, link.b);
    });
    team.sync();
    if (!step.may_sleep) return;
    team.for_each_single(scene.slots, [&](int slot) {
        if (scene.next.status[slot].still_for < kSecondsToSleep) step.awake[root_of(step.parents, slot)] = 1;
    });
    team.sync();
}

}  // namespace treadle
