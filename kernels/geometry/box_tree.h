// Boxes along the axes, and a tree over a list of them in which neighbours are near each other.
#pragma once

#if defined(__SSE2__) && !defined(__CUDACC__)
#include <xmmintrin.h>
#endif

#include "core/box.h"
#include "geometry/groups.h"

namespace treadle {

constexpr int kBranchBits = 3;
constexpr int kBranches = 1 << kBranchBits;

// The items' own boxes come first, then a box for each eight of them, and so on up to a level of eight.
// Each level is filled up to a multiple of eight with empty boxes. The w of a box's upper corner is the
// highest rank within it, for walks that skip the low ranks.
struct BoxTree {
    Row* boxes;
    int count;

    TREADLE_INLINE int size_of(int level) const {
        return (((count - 1) >> kBranchBits * (level + 1)) + 1) * kBranches;
    }

    // Calls visit(item), in order, for those whose box passes `test`.
    template <class Test, class Visit>
    TREADLE_INLINE void walk(Test test, Visit visit) const {
        walk_rows([&](const Row* box) { return test(load_box(box, 0)); }, visit);
    }

    template <class Group = LoneGroup, class Visit>
    TREADLE_INLINE void walk_meeting(const Box& box, Visit visit, float least_rank = 0.0f) const {
#if defined(__SSE2__) && !defined(__CUDACC__)
        const __m128 low = _mm_setr_ps(box.low.x, box.low.y, box.low.z, least_rank),
                     high = _mm_setr_ps(box.high.x, box.high.y, box.high.z, 0);
        walk_rows(
            [&](const Row* other) {
                return _mm_movemask_ps(_mm_and_ps(_mm_cmple_ps(low, _mm_load_ps(&other[1].x)),
                                                  _mm_cmple_ps(_mm_load_ps(&other[0].x), high))) == 0xf;
            },
            visit);
#else
        walk_rows<Group>(
            [&](const Row* other) { return box.meets(load_box(other, 0)) & (other[1].w >= least_rank); },
            visit);
#endif
    }

    template <class Group = LoneGroup, class Test, class Visit>
    TREADLE_INLINE void walk_rows(Test test, Visit visit) const {
        int top = 0, first = 0;
        while (size_of(top) > kBranches) first += size_of(top++);
        const auto passing = [&](int group) {
            const Row* children = boxes + 2 * (first + group * kBranches);
            return Group::template passing<kBranches>([&](int child) { return test(children + 2 * child); });
        };
        unsigned long long waiting = passing(0);  // a byte for each level on the way down
        for (int level = top, group = 0; waiting;) {
            if (level == 0) {
                TREADLE_ROLLED
                for (unsigned items = waiting & 0xff; items; items &= items - 1)
                    visit(group * kBranches + lowest_bit(items));
            }
            if (level == 0 || (waiting & 0xff) == 0) {
                waiting >>= kBranches, group >>= kBranchBits;
                first += size_of(level++);
                continue;
            }
            group = group * kBranches + lowest_bit(waiting);
            first -= size_of(--level);
            waiting = (waiting & (waiting - 1)) << kBranches | passing(group);
        }
    }

    TREADLE_INLINE void store(int index, const Box& box, float rank) const {
        boxes[2 * index] = to_row(box.low, 0.0f);
        boxes[2 * index + 1] = to_row(box.high, rank);
    }

    // The box around the children of `node`, whose level starts at `below` and has `children` boxes.
    TREADLE_INLINE void fit_node(int below, int children, int node) const {
        Box box;
        float rank = 0.0f;
        if (node * kBranches < children) {
            for (int child = 0; child < kBranches; ++child) {
                const int index = below + node * kBranches + child;
                box.add(load_box(boxes, index));
                rank = maximum(rank, boxes[2 * index + 1].w);
            }
        }
        store(below + children + node, box, rank);
    }

    // Fits the levels above the items, but for the `fitted` lowest.
    template <class Team>
    TREADLE_INLINE void fit(Team& team, int fitted = 0) const {
        for (int level = 1, below = 0; size_of(level - 1) > kBranches; below += size_of(level++ - 1)) {
            if (level <= fitted) continue;
            team.for_each_single(size_of(level),
                                 [&](int node) { fit_node(below, size_of(level - 1), node); });
            team.sync();
        }
    }
};

}  // namespace treadle
