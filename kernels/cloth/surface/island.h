// One island's part of the memory, and what its team does with lists and votes.
#pragma once

#include "cloth/nearby_bodies.h"
#include "cloth/surface/layout.h"
#include "core/atomics.h"

namespace treadle {

// A pair may become a contact within this many of its gaps, since others may push it shut.
constexpr float kContactReach = 1.25f;

constexpr float kMoveSteps = 0x1p20f;  // to the island's widest spacing, where moves are summed

TREADLE_INLINE ListKind list_of(bool are_edges) { return are_edges ? kEdgePairs : kPointPairs; }

// One row of each lane's item.
template <class Lanes, class Item, class IndexOf>
TREADLE_INLINE auto rows_of(Lanes lanes, const Item* items, Row Item::* row, IndexOf index_of) {
    return lanes.gather(&(items->*row),
                        [&](int lane) { return index_of(lane) * ptrdiff_t(sizeof(Item) / sizeof(Row)); });
}

// Particles and clusters are numbered from the island's first.
struct IslandView : SurfaceArrays {
    Island* island;
    SurfaceMember* all_members;
    const int* order;
    const ClothJob* jobs;
    const FrameInput* frame;
    Clock clock;
    int particles, cluster_count, member_count;
    bool is_shared;  // by several threads

    TREADLE_INLINE SurfaceMember& member(int number) const { return all_members[order[number]]; }
    TREADLE_INLINE SurfaceMember& member_of(int particle) const { return member(movers[particle].member); }
    TREADLE_INLINE const Facet& facet(unsigned index) const {
        return clusters[index / kClusterSize].shape.facets[index % kClusterSize];
    }
    TREADLE_INLINE Vec3<float> start(int particle) const { return unpack(movers[particle].start).xyz; }

    TREADLE_INLINE int capacity(ListKind list) const { return room[list] * particles; }
    TREADLE_INLINE int count(ListKind list) const { return island->counts[list]; }

    // Others may be adding to the list meanwhile.
    TREADLE_INLINE bool overflows(ListKind list) const {
        return *static_cast<volatile int*>(island->counts + list) > capacity(list);
    }

    TREADLE_INLINE int add(int& sum, int value) const {
        return TREADLE_ON_GPU || is_shared ? add_atomically(sum, value) : (sum += value) - value;
    }

    // An item that does not fit is counted all the same, so that the list is known to be short.
    template <class Item>
    TREADLE_INLINE void append(ListKind list, Item* items, const Item& item) const {
        const int place = add(island->counts[list], 1);
        if (place < capacity(list)) items[place] = item;
    }

    // Calls visit(lane, place) for each of the `lanes`, a bit each, that the list has room for.
    template <class Visit>
    TREADLE_INLINE void append_lanes(ListKind list, unsigned lanes, Visit visit) const {
        if (!lanes) return;
        TREADLE_ROLLED
        for (int place = add(island->counts[list], count_bits(lanes)); lanes; lanes &= lanes - 1, ++place) {
            if (place < capacity(list)) visit(lowest_bit(lanes), place);
        }
    }

    TREADLE_INLINE FeaturePair* pairs(bool are_edges) const { return are_edges ? edge_pairs : point_pairs; }
    TREADLE_INLINE void report_overflow() const { frame->alarms[kOverflow] = 1; }
};

TREADLE_INLINE IslandView view_of(const SurfaceLaunch& launch, Island& island, const FrameInput& frame,
                                  bool is_shared) {
    IslandView view{launch.arrays,
                    &island,
                    launch.members,
                    launch.order + island.first_member,
                    launch.jobs,
                    &frame,
                    tick(island.frequency, island.carry, frame.dt, island.is_awake),
                    island.particles,
                    island.clusters,
                    island.members,
                    is_shared};
    const long long first = island.first_particle;
    view.movers += first, view.pushes += first, view.courses += first, view.parents += first;
    view.clusters += island.first_cluster;
    view.tree += 2 * (2 * island.first_cluster + kSpareBoxesPerCloth * island.first_member);
    view.cluster_pairs += first * view.room[kClusterPairs];
    view.point_pairs += first * view.room[kPointPairs];
    view.edge_pairs += first * view.room[kEdgePairs];
    view.knots += first * view.room[kKnots];
    view.near_obstacles += first * view.room[kNearObstacles];
    view.obstacle_pairs += first * view.room[kObstaclePairs];
    view.contacts += first * view.room[kContacts];
    return view;
}

// A barrier that also says which bits any thread has set. All must take the same turns.
class Votes {
  public:
    // Turns alternate between two slots, each of which holds the latest turn that has set each bit.
    template <class Team>
    TREADLE_INLINE unsigned any(Team& team, const IslandView& view, unsigned bits) {
        int* slots = view.island->votes[++turn_ & 1];
        TREADLE_UNROLL
        for (int bit = 0; bit < kVoteBits; ++bit) {
            if (bits >> bit & 1) *static_cast<volatile int*>(slots + bit) = turn_;
        }
        team.sync();
        unsigned all = 0;
        TREADLE_UNROLL
        for (int bit = 0; bit < kVoteBits; ++bit) all |= unsigned(slots[bit] == turn_) << bit;
        return all;
    }

  private:
    int turn_ = 0;
};

// For a list that would overflow: keeps one item in 2^level, and others in each substep. The choice ignores
// the threads' order.
struct Thinning {
    int level = 0, salt = 0;

    TREADLE_INLINE bool keeps(unsigned a, unsigned b) const {
        if (level == 0) return true;
        unsigned mixed = (a * 0x9e3779b1u ^ b) * 0x85ebca6bu + salt * 0xc2b2ae35u;
        mixed = (mixed ^ mixed >> 15) * 0x2c1b3c6du;
        return level < 32 && mixed >> (32 - level) == 0;
    }
};

TREADLE_INLINE bool may_collide(const ClothRecord& a, const ClothRecord& b) {
    return &a == &b || ((a.settings.collision_group & b.settings.collision_mask) &&
                        (b.settings.collision_group & a.settings.collision_mask));
}

// Below a hundredth of the spacing, a gap would drown in rounding.
TREADLE_INLINE float obstacle_gap(const ClothRecord& cloth) {
    return maximum(cloth.settings.thickness, 0.01f * cloth.fabric.spacing);
}

// Much wider, and each particle would be in contact with dozens of triangles.
TREADLE_INLINE float cloth_gap(const ClothRecord& cloth) {
    return minimum(obstacle_gap(cloth), 0.6f * cloth.fabric.spacing * cloth.settings.rest_scale);
}

}  // namespace treadle
