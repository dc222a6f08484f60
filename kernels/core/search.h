// Finding an index: by bisection, or as the one with the greatest score. A Search provides best(count,
// score). One thread does that alone, and a GPU warp shares it out and runs everything else alike in every
// lane.
#pragma once

#include "core/real.h"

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

struct Best {
    int index;
    float score;
};

struct LoneSearch {
    template <class Score>
    static TREADLE_INLINE Best best(int count, Score score, int first = 0, int stride = 1) {
        Best found{0, -kLargestFloat};
        TREADLE_ROLLED
        for (int index = first; index < count; index += stride) {
            const float value = score(index);
            if (value > found.score) found = {index, value};
        }
        return found;
    }

    static TREADLE_INLINE bool leads() { return true; }

    // Calls visit(index) in one search of the team each.
    template <class Team, class Visit>
    static TREADLE_INLINE void share_out(Team& team, int count, Visit visit) {
        team.for_each_single(count, visit);
    }
};

}  // namespace treadle
