// Boxes along the axes, and a tree over a list of them in which neighbours are near each other.
#pragma once

#if defined(__SSE2__) && !defined(__CUDACC__)
#include <xmmintrin.h>
#endif

#include "core/box.h"

namespace treadle {

constexpr int kBranchBits = 3;
constexpr int kBranches = 1 << kBranchBits;

// The items' own boxes come first, then a box for each eight of them, and so on up to a level of eight.
// Each level is filled up to a multiple of eight with empty boxes.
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

    template <class Visit>
    TREADLE_INLINE void walk_meeting(const Box& box, Visit visit) const {
#if defined(__SSE2__) && !defined(__CUDACC__)
        const __m128 low = _mm_setr_ps(box.low.x, box.low.y, box.low.z, 0),
                     high = _mm_setr_ps(box.high.x, box.high.y, box.high.z, 0);
        walk_rows(
            [&](const Row* other) {
                return _mm_movemask_ps(_mm_and_ps(_mm_cmple_ps(low, _mm_load_ps(&other[1].x)),
                                                  _mm_cmple_ps(_mm_load_ps(&other[0].x), high))) == 0xf;
            },
            visit);
#else
        walk([&](const Box& other) { return box.meets(other); }, visit);
#endif
    }

    template <class Test, class Visit>
    TREADLE_INLINE void walk_rows(Test test, Visit visit) const {
        int top = 0, first = 0;
        while (size_of(top) > kBranches) first += size_of(top++);
        const auto passing = [&](int group) {
            unsigned bits = 0;
            for (int child = 0; child < kBranches; ++child)
                bits |= unsigned(test(boxes + 2 * (first + group * kBranches + child))) << child;
            return bits;
        };
        unsigned long long waiting = passing(0);  // a byte for each level on the way down
        for (int level = top, group = 0; waiting;) {
            if ((waiting & 0xff) == 0) {
                waiting >>= kBranches, group >>= kBranchBits;
                first += size_of(level++);
                continue;
            }
            const int node = group * kBranches + lowest_bit(waiting);
            waiting &= waiting - 1;
            if (level == 0) {
                visit(node);
            } else {
                first -= size_of(--level);
                waiting = waiting << kBranches | passing(group = node);
            }
        }
    }

    // Fits the levels above the items.
    template <class Team>
    TREADLE_INLINE void fit(Team& team) const {
        for (int level = 1, below = 0; size_of(level - 1) > kBranches; below += size_of(level++ - 1)) {
            const int children = size_of(level - 1);
            team.for_each_single(size_of(level), [&](int node) {
                Box box;
                if (node * kBranches < children) {
                    for (int child = 0; child < kBranches; ++child)
                        box.add(load_box(boxes, below + node * kBranches + child));
                }
                store_box(boxes, below + children + node, box);
            });
            team.sync();
        }
    }
};

}  // namespace treadle
