// Which pairs of bodies began or ceased to touch in a step. A pair may have a manifold for each of many
// triangles.
#pragma once

#include "physics/rigid/broad.h"

namespace treadle {

// The first manifold in `list` at which this one's two bodies touch, or -1. Either may have been the owner.
TREADLE_INLINE int first_touch(const Manifolds& list, const Manifold& pair) {
    for (int owner = 0; owner < 2; ++owner) {
        const int slot = owner ? pair.b : pair.a, own = owner ? pair.b_id : pair.a_id,
                  other = owner ? pair.a_id : pair.b_id;
        for (int index = list.firsts[slot]; index < list.firsts[slot + 1]; ++index) {
            const Manifold& manifold = list.all[index];
            if (manifold.touching && manifold.b_id == other && manifold.a_id == own) return index;
        }
    }
    return -1;
}

TREADLE_INLINE void report(const RigidStep& step, const ContactEvent& event) {
    const int place = add_atomically(step.counters->outcome.events, 1);
    if (place < step.event_room) step.events[place] = event;
}

// Where the impulses act together, or the middle of the points if there are none.
TREADLE_INLINE Vec3<float> point_of(const Manifold& manifold) {
    Vec4<float> weighted{}, plain{};
    for (int index = 0; index < manifold.count; ++index) {
        const Vec4<float> point = unpack(manifold.points[index]);
        weighted = add_scaled(weighted, {point.xyz, 1.0f}, point.w),
        plain = add_scaled(plain, {point.xyz, 1.0f}, 1.0f);
    }
    return weighted.w > 0.0f ? weighted.xyz * (1.0f / weighted.w) : plain.xyz * (1.0f / plain.w);
}

TREADLE_INLINE void report_if_begun(const RigidStep& step, int index) {
    const Manifold& manifold = step.after.all[index];
    if (!manifold.touching || first_touch(step.before, manifold) >= 0 ||
        first_touch(step.after, manifold) != index)
        return;
    float impulse = 0.0f;
    for (int part = index; part < step.after.firsts[manifold.a + 1] && step.after.all[part].b == manifold.b;
         ++part)
        impulse += step.after.all[part].impulse;
    const Body owner = body_at(step.scene, manifold.a);
    // A ball may have rolled on since the step began.
    const Vec3<float> arm = owner.shape().kind == kSphere ? manifold.normal * -owner.shape().outer
                                                          : rotate(owner.rotation, point_of(manifold));
    report(step,
           {manifold.a_id, manifold.b_id, owner.position + arm, manifold.normal, impulse, 1, step.index});
}

TREADLE_INLINE void report_if_ended(const RigidStep& step, int index) {
    const Manifold& manifold = step.before.all[index];
    if (!manifold.touching || first_touch(step.after, manifold) >= 0 ||
        first_touch(step.before, manifold) != index)
        return;
    report(step, {manifold.a_id, manifold.b_id, {}, manifold.normal, manifold.impulse, 0, step.index});
}

}  // namespace treadle
