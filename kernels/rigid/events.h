// Which pairs of bodies began or ceased to touch in a step. A pair may have a manifold for each of its parts.
#pragma once

#include "rigid/merging.h"
#include "rigid/solver_body.h"

namespace treadle {

// The first manifold in `list` at which this one's two bodies touch, or -1. Either may have been the owner.
TREADLE_INLINE int first_touch(const Manifolds& list, const Manifold& pair) {
    for (int owner = 0; owner < 2; ++owner) {
        const int slot = owner ? pair.b : pair.a, own = owner ? pair.b_id : pair.a_id,
                  other = owner ? pair.a_id : pair.b_id;
        TREADLE_ROLLED
        for (int index = list.firsts[slot]; index < list.firsts[slot + 1]; ++index) {
            const Manifold& manifold = list.all[index];
            if (manifold.touching && manifold.b_id == other && manifold.a_id == own) return index;
        }
    }
    return -1;
}

// It saves most of a body's many triangles from a search.
TREADLE_INLINE bool follows_touch(const Manifolds& list, int index) {
    const Manifold &own = list.all[index], &previous = list.all[maximum(index - 1, 0)];
    return index > 0 && !is_whole(own) && previous.touching && previous.a == own.a && previous.b == own.b;
}

// After a step. A pair that no impulse moves touches if it overlaps at either end of the step.
TREADLE_INLINE void update_touching(const RigidStep& step, int index) {
    Manifold& manifold = step.after.all[index];
    const BodyRecord& owner = step.scene.bodies[manifold.a];
    const bool is_solid = owner.kind == kDynamic;
    const PairScratch& scratch = step.pair_scratch[index];
    float gap = scratch.merged_into ? scratch.gap : least_gap(manifold);
    if (!is_solid) gap += minimum(dot(manifold.normal, scratch.velocity) * step.dt, 0.0f);
    // Hysteresis, so that contacts do not flicker.
    const float skins = manifold.touching ? 0.5f : is_solid ? 0.0f : 0.1f;
    manifold.touching =
        manifold.impulse > 0.0f || scratch.was_hit || gap < skins * kSkin * owner.shape->inner;
}

// For a pair that touches with no impulse: its nearest point.
TREADLE_INLINE Vec3<float> resting_point(const RigidStep& step, int index) {
    const Manifold& manifold = step.after.all[index];
    const Row* rows = rows_of(step, manifold.a);
    const Vec3<float> centre = unpack(rows[kStartCentre]).xyz;
    if (step.pair_scratch[index].near_static) return centre + step.pair_scratch[index].witness;
    const Body owner = body_at(step.scene, manifold.a);
    // A ball may have rolled on since the step began.
    if (owner.shape().symmetry == kSpherical)
        return add_scaled(owner.position, manifold.normal, -owner.shape().outer);
    const int nearest =
        LoneSearch::best(manifold.count, [&](int point) { return -manifold.gaps[point]; }).index;
    return owner.position + rotate(owner.rotation, unpack(manifold.points[nearest]).xyz);
}

TREADLE_INLINE void report_if_begun(const RigidStep& step, int index) {
    const Manifold* all = step.after.all;
    const Manifold& manifold = all[index];
    if (step.pair_scratch[index].was_touching || !manifold.touching || follows_touch(step.after, index))
        return;
    if (first_touch(step.before, manifold) >= 0 || first_touch(step.after, manifold) != index) return;
    float impulse = 0.0f;
    int hardest = index;
    const int end = end_of_run(step.after, index, step.after.firsts[manifold.a + 1]);
    TREADLE_ROLLED
    for (int part = index; part < end; ++part) {
        impulse += all[part].impulse;
        if (all[part].impulse > all[hardest].impulse) hardest = part;
    }
    const PairScratch& hit = step.pair_scratch[hardest];
    report(step, {manifold.a_id, manifold.b_id, impulse > 0.0f ? hit.hit_point : resting_point(step, index),
                  impulse > 0.0f ? hit.hit_normal : manifold.normal, impulse, kBegan, step.index});
}

TREADLE_INLINE void report_if_ended(const RigidStep& step, int index) {
    const Manifold& manifold = step.before.all[index];
    if (!manifold.touching || follows_touch(step.before, index)) return;
    if (first_touch(step.after, manifold) >= 0 || first_touch(step.before, manifold) != index) return;
    const float impulse = maximum(manifold.impulse, 0.0f);  // see `keep_resting_force`
    report(step, {manifold.a_id, manifold.b_id, {}, manifold.normal, impulse, kEnded, step.index});
}

}  // namespace treadle
