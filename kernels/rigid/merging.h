// A body on flat ground gets one manifold, however many triangles or static bodies it covers. Several would
// be solved one after another, which would tip it.
#pragma once

#include "rigid/narrow.h"

namespace treadle {

constexpr float kSameWay = 0.9995f;  // the cosine between two normals

// Whether what two manifolds of one owner touch acts as one body.
TREADLE_INLINE bool is_same_ground(const Scene& scene, const Manifold& one, const Manifold& other) {
    if (one.b_id == other.b_id) return true;
    const BodyRecord &first = scene.bodies[one.b], &second = scene.bodies[other.b];
    return first.kind == kStatic && second.kind == kStatic && first.friction == second.friction &&
           first.restitution == second.restitution && scene.bodies[one.a].kind == kDynamic;
}

TREADLE_INLINE bool can_merge(const Scene& scene, const Manifold& one, const Manifold& other) {
    return other.count && one.a_id == other.a_id && dot(one.normal, other.normal) > kSameWay &&
           is_same_ground(scene, one, other);
}

TREADLE_INLINE float least_gap(const Manifold& manifold) {
    float least = kLargestFloat;
    TREADLE_ROLLED
    for (int point = 0; point < manifold.count; ++point) least = minimum(least, manifold.gaps[point]);
    return least;
}

TREADLE_OUTLINE void absorb(Manifold& manifold, Manifold& other, Vec3<float> local_normal) {
    Vec4<float> points[2 * kManifoldPoints];
    int count = 0;
    TREADLE_ROLLED
    for (int index = 0; index < manifold.count; ++index)
        points[count++] = {unpack(manifold.points[index]).xyz, manifold.gaps[index]};
    TREADLE_ROLLED
    for (int index = 0; index < other.count; ++index)
        points[count++] = {unpack(other.points[index]).xyz, other.gaps[index]};
    const Patch patch = widest_four(points, count, local_normal);
    TREADLE_ROLLED
    for (int index = 0; index < patch.count; ++index)
        manifold.points[index] = to_row(patch.points[index].xyz, 0.0f),
        manifold.gaps[index] = patch.points[index].w;
    manifold.count = patch.count, manifold.friction = {}, manifold.twist = 0.0f, other.count = 0;
}

// The end of the manifolds from `first` on that are of the same two bodies.
TREADLE_INLINE int end_of_run(const RigidStep& step, int first) {
    const Manifold* all = step.after.all;
    int end = first + 1;
    while (end < step.after.firsts[all[first].a + 1] && all[end].b == all[first].b) ++end;
    return end;
}

// Of each set that can merge, the manifold that is met first keeps the points. Those that are as near as it
// store it in `merged_into`, and touch when it does.
TREADLE_OUTLINE void merge_pairs_of(const RigidStep& step, int slot, Quaternion rotation) {
    Manifold* all = step.after.all;
    PairScratch* scratch = step.pair_scratch;
    const int end = step.after.firsts[slot + 1];
    const float skin = kSkin * step.scene.bodies[slot].shape->inner;
    const auto merges = [&](int one, int other) {
        // At speed, even a slight bend matters.
        const float bend = dot(all[one].normal - all[other].normal, scratch[one].velocity) * step.dt;
        return other != one && can_merge(step.scene, all[one], all[other]) && magnitude(bend) < 0.25f * skin;
    };
    const auto remoteness = [&](int pair) {
        return least_gap(all[pair]) + 0.01f * length(scratch[pair].velocity) * scratch[pair].arrival;
    };
    TREADLE_ROLLED
    for (int first = step.after.firsts[slot]; first < end; ++first) {
        if (!all[first].count || scratch[first].has_merged ||
            step.scene.bodies[all[first].b].kind == kDynamic)
            continue;
        int survivor = first;
        TREADLE_ROLLED
        for (int other = first + 1; other < end; ++other) {
            if (merges(first, other) && !scratch[other].has_merged &&
                remoteness(other) < remoteness(survivor))
                survivor = other;
        }
        const float nearest = least_gap(all[survivor]);
        TREADLE_ROLLED
        for (int other = first; other < end; ++other) {
            if (!merges(survivor, other) || scratch[other].has_merged) continue;
            scratch[other].gap = least_gap(all[other]);
            if (scratch[other].gap < nearest + 0.5f * skin) scratch[other].merged_into = survivor + 1;
            absorb(all[survivor], all[other], unrotate(rotation, all[survivor].normal));
            scratch[survivor].has_merged = 1;
        }
    }
}

// Which manifold keeps the points may change as the body slides, so last step's is found by its normal.
TREADLE_OUTLINE void inherit_by_normal(const RigidStep& step, Manifold& manifold) {
    TREADLE_ROLLED
    for (int index = step.before.firsts[manifold.a]; index < step.before.firsts[manifold.a + 1]; ++index) {
        const Manifold& earlier = step.before.all[index];
        if (!can_merge(step.scene, manifold, earlier)) continue;
        inherit(manifold, earlier, 0.2f * step.scene.bodies[manifold.a].shape->outer);
        manifold.touching |= earlier.touching && earlier.b_id == manifold.b_id;
        return;
    }
}

// A thread for each pair, at the start of a step. That of a body's first pair does the work.
TREADLE_INLINE void merge_at_start(const RigidStep& step, int first) {
    constexpr int kSpareColours = 2;  // for static geometry that a tracked body meets later in the step
    Manifold* all = step.after.all;
    const int slot = all[first].a, end = step.after.firsts[slot + 1];
    if (first != step.after.firsts[slot]) return;
    int fresh = 0;
    TREADLE_ROLLED
    for (int pair = first; pair < end; ++pair) fresh += step.pair_scratch[pair].near_static;
    if (!fresh) return;
    if (fresh > 1) merge_pairs_of(step, slot, step.scene.next.rotations[slot]);
    TREADLE_ROLLED
    for (int pair = first, spares = 0; pair < end; ++pair) {
        PairScratch& scratch = step.pair_scratch[pair];
        if (!scratch.near_static) continue;
        if (all[pair].count && (scratch.has_merged || all[pair].triangle >= 0))
            inherit_by_normal(step, all[pair]);
        if (!all[pair].count && scratch.tracked && ++spares > kSpareColours) scratch.tracked = 0;
    }
}

}  // namespace treadle
