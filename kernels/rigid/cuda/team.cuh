// What the rigid kernels share. Those of a step's graph read the step from where `bound_bodies` has put it.
#pragma once

#include "core/cuda/teams.cuh"
#include "geometry/box_tree.h"

namespace treadle {

constexpr int kRigidBlock = 128;

// The lanes that each of `count` items can have, if all are to be taken at once.
TREADLE_INLINE int lanes_for_each(const Threads& team, int count) {
    return 1 << (31 - __clz(min(max(team.count / max(count, 1), 1), kWarpSize)));
}

// Neighbouring lanes of a warp: see geometry/groups.h. With a `Width` of 0, `share_out` chooses it.
template <int Width>
class LaneGroup {
  public:
    template <class Score>
    static TREADLE_INLINE Best best(int count, Score score) {
        const int lanes = lanes_for(count);
        Best own = LoneSearch::best(count, score, threadIdx.x & (lanes - 1), lanes);
        TREADLE_ROLLED
        for (int distance = lanes / 2; distance > 0; distance /= 2) {
            const Best other{__shfl_xor_sync(mask(), own.index, distance),
                             __shfl_xor_sync(mask(), own.score, distance)};
            if (other.score > own.score || (other.score == own.score && other.index < own.index)) own = other;
        }
        return own;
    }

    template <class Test>
    static TREADLE_INLINE int first(int begin, int end, Test test) {
        TREADLE_ROLLED
        for (; begin < end; begin += width()) {
            if (const unsigned bits = vote(begin + lane() < end && test(begin + lane())))
                return begin + lowest_bit(bits);
        }
        return end;
    }

    template <class Visit>
    static TREADLE_INLINE void for_each(int begin, int end, Visit visit) {
        sync();
        TREADLE_ROLLED
        for (int index = begin + lane(); index < end; index += width()) visit(index);
        sync();
    }

    template <int Count, class Test>
    static TREADLE_INLINE unsigned passing(Test test) {
        static_assert(Count == Width);
        return vote(test(lane()));
    }

    template <class Value>
    static TREADLE_INLINE Value of_lane_with(Best best, int count, Value own) {
        if (lanes_for(count) == 1) return own;
        int* words = reinterpret_cast<int*>(&own);
        TREADLE_UNROLL
        for (int word = 0; word < int(sizeof own / sizeof(int)); ++word)
            words[word] = __shfl_sync(mask(), words[word], first_lane() + (best.index & (width() - 1)));
        return own;
    }

    static TREADLE_INLINE void sync() { __syncwarp(mask()); }

    // No lane is still reading what the leader then writes.
    static TREADLE_INLINE bool leads() {
        sync();
        return lane() == 0;
    }

    // All lanes of a group call visit(index) together. The whole warp calls this.
    template <class Visit>
    static TREADLE_INLINE void share_out(const Threads& team, int count, Visit visit, int least_lanes = 1) {
        if constexpr (Width == 0) {
            __syncwarp();
            if (lane_index() == 0) chosen_width() = max(lanes_for_each(team, count), least_lanes);
            __syncwarp();
        }
        const int lanes = width();
        TREADLE_ROLLED
        for (int index = team.rank / lanes; index < count; index += team.count / lanes) visit(index);
    }

  private:
    static TREADLE_INLINE int& chosen_width() {
        __shared__ int by_warp[kWarpSize];
        return by_warp[warp_index()];
    }

    static TREADLE_INLINE int lanes_for(int count) {
        constexpr int kFewItems = 3;  // not worth the shuffles
        return count <= kFewItems ? 1 : width();
    }

    static TREADLE_INLINE int width() { return Width ? Width : chosen_width(); }
    static TREADLE_INLINE int lane() { return threadIdx.x & (width() - 1); }
    static TREADLE_INLINE int first_lane() { return lane_index() & -width(); }
    static TREADLE_INLINE unsigned mask() { return kWholeWarp >> (kWarpSize - width()) << first_lane(); }
    static TREADLE_INLINE unsigned vote(bool yes) {
        return (__ballot_sync(mask(), yes) & mask()) >> first_lane();
    }
};

using WarpSearch = LaneGroup<kWarpSize>;
using FittedGroup = LaneGroup<0>;

using Walkers = LaneGroup<kBranches>;

// Where the card has room, each group has a warp to itself.
template <class Visit>
TREADLE_INLINE void walk_for_each(int count, Visit visit) {
    const WholeGrid grid;
    const int lanes = max(lanes_for_each(grid, count), kBranches);
    if (grid.rank % lanes < kBranches)
        Threads{grid.rank / lanes, grid.count / lanes}.for_each_single(count, visit);
}

// For long, branching work. A warp takes its lanes' branches one after another, so the items are spread over
// as many warps as there are.
struct SpreadGrid : Threads {
    TREADLE_INLINE explicit SpreadGrid(const Threads& threads = WholeGrid()) : Threads(threads) {}

    template <class Visit>
    TREADLE_INLINE void for_each_single(int end, Visit visit) const {
        const int lanes = lanes_for_each(*this, end);
        if (rank % lanes == 0) Threads{rank / lanes, count / lanes}.for_each_single(end, visit);
    }
};

}  // namespace treadle
