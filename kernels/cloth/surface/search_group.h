// The lanes that search for one cluster, or within one pair of them: a thread on the CPU, and a warp on the
// GPU. All of them make each call.
//   for_each(begin, end, visit)
//   for_each_child<N>(parents, test, visit)  visit(child) for the N children of each parent that passes
//   for_each_bit(rows, bits_of, visit)       visit(row, bit) for each bit of bits_of(row), for those rows
//   enclose(count, box_of)                   the box around those boxes
#pragma once

#include "core/box.h"

#ifdef __CUDACC__
#include "core/cuda/teams.cuh"
#endif

namespace treadle {

#ifdef __CUDACC__
struct SearchGroup {
    static constexpr int kLanes = kWarpSize;

    static TREADLE_INLINE bool leads() { return lane_index() == 0; }

    template <class Visit>
    static TREADLE_INLINE void for_each(int begin, int end, Visit visit) {
        TREADLE_ROLLED
        for (int index = begin + lane_index(); index < end; index += kLanes) visit(index);
    }

    template <int Children, class Test, class Visit>
    static TREADLE_INLINE void for_each_child(int parents, Test test, Visit visit) {
        TREADLE_ROLLED
        for (int first = 0; first < parents; first += kLanes) {
            const unsigned passing =
                __ballot_sync(kWholeWarp, first + lane_index() < parents && test(first + lane_index()));
            for_each(0, __popc(passing) * Children, [&](int item) {
                visit((first + nth_bit(passing, item / Children)) * Children + item % Children);
            });
        }
    }

    // A lane works out each row, and then the bits of all are dealt out evenly.
    template <class BitsOf, class Visit>
    static TREADLE_INLINE void for_each_bit(unsigned rows, BitsOf bits_of, Visit visit) {
        const unsigned own = rows >> lane_index() & 1 ? bits_of(lane_index()) : 0;
        const int end = warp_inclusive_sum(__popc(own)), total = __shfl_sync(kWholeWarp, end, kLanes - 1);
        TREADLE_ROLLED
        for (int item = lane_index(); item - lane_index() < total; item += kLanes) {
            int row = 0;
            TREADLE_UNROLL
            for (int step = kLanes / 2; step > 0; step /= 2)
                row += step * (__shfl_sync(kWholeWarp, end, row + step - 1) <= item);
            const unsigned bits = __shfl_sync(kWholeWarp, own, row);
            const int start = __shfl_sync(kWholeWarp, end, row) - __popc(bits);
            if (item < total) visit(row, nth_bit(bits, item - start));
        }
    }

    template <class BoxOf>
    static TREADLE_INLINE Box enclose(int count, BoxOf box_of) {
        Box box;
        for_each(0, count, [&](int index) { box.add(box_of(index)); });
        const auto most = [](Vec3<float> a) {
            return Vec3<float>{warp_maximum(a.x), warp_maximum(a.y), warp_maximum(a.z)};
        };
        return {most(box.low * -1.0f) * -1.0f, most(box.high)};
    }

  private:
    static TREADLE_INLINE int nth_bit(unsigned bits, int place) {
        while (place-- > 0) bits &= bits - 1;
        return __ffs(bits) - 1;
    }
};
#else
struct SearchGroup {
    static constexpr int kLanes = 1;

    static TREADLE_INLINE bool leads() { return true; }

    template <class Visit>
    static TREADLE_INLINE void for_each(int begin, int end, Visit visit) {
        for (int index = begin; index < end; ++index) visit(index);
    }

    template <int Children, class Test, class Visit>
    static TREADLE_INLINE void for_each_child(int parents, Test test, Visit visit) {
        for (int parent = 0; parent < parents; ++parent) {
            if (test(parent)) for_each(parent * Children, (parent + 1) * Children, visit);
        }
    }

    template <class BitsOf, class Visit>
    static TREADLE_INLINE void for_each_bit(unsigned rows, BitsOf bits_of, Visit visit) {
        for (; rows; rows &= rows - 1) {
            for (unsigned bits = bits_of(lowest_bit(rows)); bits; bits &= bits - 1)
                visit(lowest_bit(rows), lowest_bit(bits));
        }
    }

    template <class BoxOf>
    static TREADLE_INLINE Box enclose(int count, BoxOf box_of) {
        Box box;
        for (int index = 0; index < count; ++index) box.add(box_of(index));
        return box;
    }
};
#endif

// Shares out visit(index) among a team's groups.
template <class Team, class Visit>
TREADLE_INLINE void for_each_in_groups(Team& team, int count, Visit visit) {
    team.for_each_single(count * SearchGroup::kLanes, [&](int item) { visit(item / SearchGroup::kLanes); });
}

}  // namespace treadle
