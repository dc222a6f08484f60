// A group is the lanes that work on one item: a thread on the CPU, and up to a warp on the GPU. They run
// alike, but for what these share out. Besides being a Search, a group provides
//   first(begin, end, test)      the least index that passes, or `end`
//   for_each(begin, end, visit)  which ends with sync()
//   passing<Count>(test)         a bit for each index below Count that passes
//   of_lane_with(best, count, own)  the `own` of the lane that scored the best of `count` items
//   sync()                       publishes the lanes' writes to each other
// No result depends on the number of lanes.
#pragma once

#include "core/search.h"

namespace treadle {

struct LoneGroup : LoneSearch {
    template <class Test>
    static TREADLE_INLINE int first(int begin, int end, Test test) {
        while (begin < end && !test(begin)) ++begin;
        return begin;
    }

    template <class Visit>
    static TREADLE_INLINE void for_each(int begin, int end, Visit visit) {
        TREADLE_ROLLED
        for (int index = begin; index < end; ++index) visit(index);
    }

    template <int Count, class Test>
    static TREADLE_INLINE unsigned passing(Test test) {
        unsigned bits = 0;
        for (int index = 0; index < Count; ++index) bits |= unsigned(test(index)) << index;
        return bits;
    }

    template <class Value>
    static TREADLE_INLINE Value of_lane_with(Best, int, const Value& own) {
        return own;
    }

    static TREADLE_INLINE void sync() {}
};

// One lane calls action(), and then all see what it wrote.
template <class Group, class Action>
TREADLE_INLINE void by_leader(Action action) {
    if (Group::leads()) action();
    Group::sync();
}

}  // namespace treadle
