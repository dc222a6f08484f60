// The narrow phase: a manifold for each pair, which is warm-started from the last step's.
#pragma once

#include "rigid/hubs.h"
#include "rigid/pair_lists.h"
#include "rigid/pair_test.h"
#include "rigid/rocking.h"
#include "rigid/tickets.h"

namespace treadle {

// The last step's manifold for the pair at `index`. It is usually at the same place among its owner's.
TREADLE_INLINE const Manifold* find_earlier(const RigidStep& step, int index, const Manifold& pair) {
    const Manifolds& before = step.before;
    int found = before.firsts[pair.a] + index - step.after.firsts[pair.a];
    if (found >= before.firsts[pair.a + 1] || before.all[found].b != pair.b ||
        before.all[found].part_a != pair.part_a || before.all[found].part_b != pair.part_b)
        found = find_pair(before, pair.a, pair.b, pair.part_a, pair.part_b);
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
    manifold.friction = earlier.friction, manifold.twist = earlier.twist, manifold.rolling = earlier.rolling;
}

template <class Search, bool Searches>
TREADLE_INLINE bool collide_pair(const RigidStep& step, int index) {
    Manifold& stored = step.after.all[index];
    const Body a = body_at(step.scene, stored.a).only(stored.part_a),
               b = body_at(step.scene, stored.b).only(stored.part_b);
    Manifold manifold{
        {}, {}, {},  0, {}, 0.0f, stored.a, stored.b, a.record.id, b.record.id, stored.part_a, stored.part_b,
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
        if (earlier && manifold.count && b.shape().kind != kMesh) {
            if (may_rock(step, a, b, scratch))
                add_rocking_points<Search, Searches>(manifold, *earlier, a, b, step.dt);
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
