// The narrow phase: a manifold for each pair, which is warm-started from the last step's.
#pragma once

#include "rigid/pair_test.h"

namespace treadle {

TREADLE_INLINE const Manifold* find_earlier(const RigidStep& step, int a, int a_id, int b_id, int triangle) {
    for (int index = step.before.firsts[a]; index < step.before.firsts[a + 1]; ++index) {
        const Manifold& earlier = step.before.all[index];
        if (earlier.b_id == b_id && earlier.a_id == a_id && earlier.triangle == triangle) return &earlier;
    }
    return nullptr;
}

// Each point takes the impulse of an earlier one nearby. Those that find none share what is left.
TREADLE_INLINE void inherit(Manifold& manifold, const Manifold& earlier, float nearby) {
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

template <class Search, bool Searches>
TREADLE_INLINE bool collide_pair(const RigidStep& step, int index) {
    Manifold& stored = step.after.all[index];
    const Body a = body_at(step.scene, stored.a), b = body_at(step.scene, stored.b);
    Manifold manifold{{}, {}, {},  0, {}, 0.0f, stored.a, stored.b, a.record.id, b.record.id, stored.triangle,
                      -1, 0,  0.0f};
    PairScratch scratch{};
    const Manifold* earlier = find_earlier(step, manifold.a, manifold.a_id, manifold.b_id, manifold.triangle);
    const BodyStatus* status = step.scene.next.status;
    if (earlier && status[manifold.a].asleep && status[manifold.b].asleep) {
        manifold = *earlier;
    } else {
        if (!PairTest<Search, Searches>{step, a, b, 0.0f, manifold, scratch}.run()) return false;
        if (earlier && manifold.count)
            manifold.colour = earlier->colour, manifold.touching = earlier->touching;
        if (earlier && manifold.count && manifold.triangle < 0)
            inherit(manifold, *earlier, 0.2f * a.shape().outer);
    }
    if (Search::leads()) stored = manifold, step.pair_scratch[index] = scratch;
    return true;
}

// A thread to a pair. The pairs that it leaves go to collide_hard_pair.
TREADLE_INLINE void collide_simple_pair(const RigidStep& step, int index) {
    if (!collide_pair<LoneSearch, false>(step, index))
        step.worklist[add_atomically(step.counters->hard_pairs, 1)] = index;
}

template <class Search>
TREADLE_INLINE void collide_hard_pair(const RigidStep& step, int entry) {
    collide_pair<Search, true>(step, step.worklist[entry]);
}

}  // namespace treadle
