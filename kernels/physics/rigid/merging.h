// A body on flat ground gets one manifold, however many of a level's triangles it covers. Several would take
// turns in the solver, and tip it.
#pragma once

#include "physics/rigid/narrow.h"

namespace treadle {

constexpr float kSameWay = 0.9995f;  // the cosine between two normals

TREADLE_INLINE bool can_merge(const Manifold& one, const Manifold& other) {
    return other.count && one.a_id == other.a_id && one.b_id == other.b_id &&
           dot(one.normal, other.normal) > kSameWay;
}

TREADLE_INLINE void absorb(Manifold& manifold, Manifold& other, Vec3<float> local_normal) {
    Vec4<float> points[2 * kManifoldPoints];
    int count = 0;
    for (int index = 0; index < manifold.count; ++index)
        points[count++] = {unpack(manifold.points[index]).xyz, manifold.gaps[index]};
    for (int index = 0; index < other.count; ++index)
        points[count++] = {unpack(other.points[index]).xyz, other.gaps[index]};
    const Patch patch = widest_four(points, count, local_normal);
    for (int index = 0; index < patch.count; ++index)
        manifold.points[index] = to_row(patch.points[index].xyz, 0.0f),
        manifold.gaps[index] = patch.points[index].w;
    manifold.count = patch.count, other.count = 0;
}

// The end of the manifolds from `first` on that are of the same two bodies.
TREADLE_INLINE int end_of_run(const RigidStep& step, int first) {
    const Manifold* all = step.after.all;
    int end = first + 1;
    while (end < step.after.firsts[all[first].a + 1] && all[end].b == all[first].b) ++end;
    return end;
}

TREADLE_OUTLINE void merge_run(Manifold* all, int first, int end, Quaternion rotation) {
    for (int index = first; index < end; ++index) {
        Manifold& manifold = all[index];
        for (int other = index + 1; manifold.count && other < end; ++other) {
            if (can_merge(manifold, all[other]))
                absorb(manifold, all[other], unrotate(rotation, manifold.normal));
        }
    }
}

// Which triangle's manifold is kept may change as the body slides, so its forerunner is found by its normal.
TREADLE_OUTLINE void inherit_by_normal(const RigidStep& step, Manifold& manifold) {
    for (int index = step.before.firsts[manifold.a]; index < step.before.firsts[manifold.a + 1]; ++index) {
        if (!can_merge(manifold, step.before.all[index])) continue;
        inherit(manifold, step.before.all[index], 0.2f * step.scene.bodies[manifold.a].shape->outer);
        manifold.colour = -1;  // two may have the same forerunner
        return;
    }
}

// A thread for each pair; that of a body's first triangle of a level does the work.
TREADLE_INLINE void merge_pair(const RigidStep& step, int first) {
    constexpr int kSpareColours = 2;  // for the triangles that a tracked body meets later in the step
    Manifold* all = step.after.all;
    const int a = all[first].a, b = all[first].b;
    if (all[first].triangle < 0 || (first > step.after.firsts[a] && all[first - 1].b == b)) return;
    if (step.scene.next.status[a].asleep && step.scene.next.status[b].asleep) return;
    const int end = end_of_run(step, first);
    merge_run(all, first, end, step.scene.next.rotations[a]);
    for (int index = first, spares = 0; index < end; ++index) {
        int& tracked = step.pair_scratch[index].tracked;
        if (all[index].count)
            inherit_by_normal(step, all[index]);
        else if (tracked && ++spares > kSpareColours)
            tracked = 0;
    }
}

}  // namespace treadle
