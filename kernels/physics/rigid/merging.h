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

// Which triangle's manifold is kept may change as the body slides, so its forerunner is found by its normal.
TREADLE_OUTLINE void merge_triangles(const RigidStep& step, int first, int end) {
    Manifold* all = step.after.all;
    const int slot = all[first].a;
    const Body body = body_at(step.scene, slot);
    for (int index = first; index < end; ++index) {
        Manifold& manifold = all[index];
        if (!manifold.count) continue;
        for (int other = index + 1; other < end; ++other) {
            if (can_merge(manifold, all[other]))
                absorb(manifold, all[other], unrotate(body.rotation, manifold.normal));
        }
        for (int earlier = step.before.firsts[slot]; earlier < step.before.firsts[slot + 1]; ++earlier) {
            if (!can_merge(manifold, step.before.all[earlier])) continue;
            inherit(manifold, step.before.all[earlier], 0.2f * body.shape().outer);
            manifold.colour = -1;  // two may have the same forerunner
            break;
        }
    }
}

// A thread for each pair; that of a body's first triangle of a level does the work.
TREADLE_INLINE void merge_pair(const RigidStep& step, int index) {
    const Manifold* all = step.after.all;
    const int a = all[index].a, b = all[index].b;
    if (all[index].triangle < 0 || (index > step.after.firsts[a] && all[index - 1].b == b)) return;
    if (step.scene.next.status[a].asleep && step.scene.next.status[b].asleep) return;
    int end = index + 1;
    while (end < step.after.firsts[a + 1] && all[end].b == b) ++end;
    merge_triangles(step, index, end);
}

}  // namespace treadle
