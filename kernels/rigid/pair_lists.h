// Finding a pair among those of its owner. The pairs of two bodies make one run, in the order of their
// triangles, which may be thousands long.
#pragma once

#include "rigid/layout.h"

namespace treadle {

// The first index that fails `test`, given that none after it passes.
template <class Test>
TREADLE_INLINE int first_to_fail(int begin, int end, Test test) {
    while (begin < end) {
        const int middle = (begin + end) / 2;
        if (test(middle))
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

// `end` is that of the owner's pairs.
TREADLE_INLINE int end_of_run(const Manifolds& list, int first, int end) {
    const int b = list.all[first].b;
    if (list.all[first].triangle < 0) return first + 1;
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

// Or -1.
TREADLE_INLINE int find_pair(const Manifolds& list, int a, int b, int triangle) {
    const Run run = find_run(list, a, b);
    const int pair =
        first_to_fail(run.first, run.end, [&](int index) { return list.all[index].triangle < triangle; });
    return pair < run.end && list.all[pair].triangle == triangle ? pair : -1;
}

}  // namespace treadle
