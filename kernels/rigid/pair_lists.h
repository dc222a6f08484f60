// Finding a pair among those of its owner. The pairs of two bodies make one run, in the order of their
// parts, which may be thousands long.
#pragma once

#include "core/search.h"
#include "geometry/parts.h"
#include "rigid/layout.h"

namespace treadle {

TREADLE_INLINE bool is_whole(const Manifold& pair) { return pair.part_a == kWhole && pair.part_b == kWhole; }

// `end` is that of the owner's pairs.
TREADLE_INLINE int end_of_run(const Manifolds& list, int first, int end) {
    const int b = list.all[first].b;
    if (is_whole(list.all[first])) return first + 1;
    if (list.all[end - 1].b == b) return end;
    return first_to_fail(first + 1, end, [&](int pair) { return list.all[pair].b == b; });
}

struct Run {
    int first, end;
};

// Of the pairs that slot `a` owns with slot `b`.
TREADLE_INLINE Run find_run(const Manifolds& list, int a, int b) {
    const int end = list.firsts[a + 1];
    int first = list.firsts[a];
    while (first < end && list.all[first].b != b) first = end_of_run(list, first, end);
    return {first, first < end ? end_of_run(list, first, end) : end};
}

// Whether test(other) passes for one of an owner's other `pairs`, which are tried in order. Of a long run it
// only tries some: those beside `index`, whose triangles are near its own, or else an even sample.
template <class Test>
TREADLE_INLINE bool any_other(const Manifolds& list, Run pairs, int index, Test test) {
    constexpr int kMostOfARun = 64;
    TREADLE_ROLLED
    for (int first = pairs.first, end; first < pairs.end; first = end) {
        end = end_of_run(list, first, pairs.end);
        const bool is_own = first <= index && index < end;
        const int stride = is_own ? 1 : (end - first + kMostOfARun - 1) / kMostOfARun;
        int other = is_own ? maximum(first, minimum(index - kMostOfARun / 2, end - kMostOfARun)) : first;
        TREADLE_ROLLED
        for (const int stop = minimum(end, other + stride * kMostOfARun); other < stop; other += stride) {
            if (other != index && test(other)) return true;
        }
    }
    return false;
}

// Or -1.
TREADLE_INLINE int find_pair(const Manifolds& list, int a, int b, int part_a, int part_b) {
    const Run run = find_run(list, a, b);
    const int pair = first_to_fail(run.first, run.end, [&](int index) {
        const Manifold& other = list.all[index];
        return other.part_a < part_a || (other.part_a == part_a && other.part_b < part_b);
    });
    return pair < run.end && list.all[pair].part_a == part_a && list.all[pair].part_b == part_b ? pair : -1;
}

// Whether any part of `a` has a pair with that part of `b`.
TREADLE_INLINE bool has_pair(const Manifolds& list, int a, int b, int part_b) {
    const int first = list.firsts[a];
    if (first < list.firsts[a + 1] && list.all[first].part_a == kWhole)
        return find_pair(list, a, b, kWhole, part_b) >= 0;
    const Run run = find_run(list, a, b);
    return LoneGroup::first(run.first, run.end, [&](int pair) { return list.all[pair].part_b == part_b; }) <
           run.end;
}

TREADLE_INLINE bool is_on_mesh(const Scene& scene, const Manifold& pair) {
    return pair.part_b != kWhole && scene.bodies[pair.b].shape->kind == kMesh;
}

}  // namespace treadle
