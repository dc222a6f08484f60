// The narrow phase: a manifold for each pair, which is warm-started from the last step's.
#pragma once

#include "rigid/hubs.h"
#include "rigid/pair_lists.h"
#include "rigid/pair_test.h"
#include "rigid/tickets.h"

namespace treadle {

// The last step's manifold for the pair at `index`. It is usually at the same place among its owner's.
TREADLE_INLINE const Manifold* find_earlier(const RigidStep& step, int index, const Manifold& pair) {
    const Manifolds& before = step.before;
    int found = before.firsts[pair.a] + index - step.after.firsts[pair.a];
    if (found >= before.firsts[pair.a + 1] || before.all[found].b != pair.b ||
        before.all[found].triangle != pair.triangle)
        found = find_pair(before, pair.a, pair.b, pair.triangle);
    const bool is_same =
        found >= 0 && before.all[found].a_id == pair.a_id && before.all[found].b_id == pair.b_id;
    return is_same ? before.all + found : nullptr;
}

// Each point takes the impulse of an earlier one nearby. Those that find none share what is left.
TREADLE_INLINE void inherit(Manifold& manifold, const Manifold& earlier, const ShapeRecord& owner) {
    constexpr float kNearby = 0.2f;  // of the outer radius
    const float nearby = kNearby * owner.outer;
    float left = 0.0f;
    for (int index = 0; index < earlier.count; ++index) left += earlier.points[index].w;
    unsigned taken = 0, unmatched = 0;
    int unmatched_count = 0;
    for (int index = 0; index < manifold.count; ++index) {
        const Best nearest = LoneSearch::best(earlier.count, [&](int other) {
            const Vec3<float> apart = unpack(earlier.points[other]).xyz - unpack(manifold.points[index]).xyz;
            return taken >> other & 1 ? -kLargestFloat : -dot(apart, apart);
        });
        if (nearest.score > -nearby * nearby) {
            left -= manifold.points[index].w = earlier.points[nearest.index].w;
            taken |= 1u << nearest.index;
        } else if (manifold.gaps[index] < kSkin * nearby) {
            unmatched |= 1u << index, ++unmatched_count;
        }
    }
    for (int index = 0; index < manifold.count; ++index) {
        if (unmatched >> index & 1) manifold.points[index].w = maximum(left, 0.0f) / unmatched_count;
    }
    manifold.friction = earlier.friction, manifold.twist = earlier.twist;
}

// Whether a hull lies against another solid with faces, and hardly moves on it.
TREADLE_INLINE bool are_rocks_at_rest(const RigidStep& step, const Body& a, const Body& b,
                                      const PairScratch& scratch) {
    const auto has_faces = [](const ShapeRecord& shape) { return shape.kind == kBox || shape.kind == kHull; };
    return (a.shape().kind == kHull || b.shape().kind == kHull) && has_faces(a.shape()) &&
           has_faces(b.shape()) && length(scratch.velocity) * step.dt <= kSkin * a.shape().inner;
}

// A patch is cut from one face of each shape. Where a hull lies on two, the other's points would come and go
// as it rocks, and each return from under the surface would lift it. So one of them stays while it is near.
TREADLE_OUTLINE void keep_lost_point(Manifold& manifold, const Manifold& earlier, const Body& a,
                                     const Body& b) {
    constexpr float kSamePoint = 0.03f;  // of the outer radius
    const auto is_lost = [&](Vec3<float> point) {
        const auto nearness = [&](int index) { return -length(unpack(manifold.points[index]).xyz - point); };
        return -LoneSearch::best(manifold.count, nearness).score > kSamePoint * a.shape().outer;
    };
    const float skin = kSkin * a.shape().inner;
    const Best lost = LoneSearch::best(earlier.count, [&](int index) {
        const bool is_near = earlier.gaps[index] < skin;
        return is_near && is_lost(unpack(earlier.points[index]).xyz) ? -earlier.gaps[index] : -kLargestFloat;
    });
    if (lost.score == -kLargestFloat) return;
    const Vec3<float> point = unpack(earlier.points[lost.index]).xyz;
    const Vec3<float> on_b = unrotate(b.rotation, a.position - b.position + rotate(a.rotation, point)),
                      normal = unrotate(b.rotation, manifold.normal);
    // Each is no more than the true gap.
    const float gap = maximum(surface_of(b.shape(), on_b, skin).w,
                              dot(on_b, normal) - farthest<LoneSearch>(b.shape().core, normal).score);
    const Best widest = LoneSearch::best(manifold.count, [&](int index) { return manifold.gaps[index]; });
    const bool is_full = manifold.count == kManifoldPoints;
    if (gap >= (is_full ? minimum(widest.score, skin) : skin)) return;
    const int place = is_full ? widest.index : manifold.count++;
    manifold.points[place] = to_row(point, 0.0f);
    manifold.gaps[place] = gap;
}

template <class Search, bool Searches>
TREADLE_INLINE bool collide_pair(const RigidStep& step, int index) {
    Manifold& stored = step.after.all[index];
    const Body a = body_at(step.scene, stored.a), b = body_at(step.scene, stored.b);
    Manifold manifold{{}, {}, {},  0, {}, 0.0f, stored.a, stored.b, a.record.id, b.record.id, stored.triangle,
                      -1, 0,  0.0f};
    PairScratch scratch{};
    const Manifold* earlier = find_earlier(step, index, manifold);
    const BodyStatus* status = step.scene.next.status;
    if (earlier && status[manifold.a].asleep && status[manifold.b].asleep) {
        manifold = *earlier;
    } else {
        if (earlier) manifold.normal = earlier->normal;
        if (!PairTest<Search, Searches>{step, a, b, 0.0f, manifold, scratch}.run(earlier && !earlier->count))
            return false;
        if (earlier && manifold.count)
            manifold.colour = earlier->colour, manifold.touching = earlier->touching;
        if (earlier && manifold.count && manifold.triangle < 0) {
            if (Searches && are_rocks_at_rest(step, a, b, scratch)) keep_lost_point(manifold, *earlier, a, b);
            inherit(manifold, *earlier, a.shape());
        }
    }
    scratch.was_touching = earlier && earlier->touching;
    if (!Search::leads()) return true;
    stored = manifold, step.pair_scratch[index] = scratch;
    if ((manifold.count || scratch.tracked) && is_burden(step, manifold))
        add_atomically(step.burdens[manifold.b], 1);
    return true;
}

// Lists the pair if it needs a search.
TREADLE_INLINE void collide_simple_pair(const RigidStep& step, int index) {
    if (!collide_pair<LoneSearch, false>(step, index))
        step.worklist[take_ticket(step.counters->hard_pairs)] = index;
}

}  // namespace treadle
