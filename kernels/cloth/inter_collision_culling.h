// Picks the vertices whose straight paths through the frame come near the box of another cloth.
#pragma once

#include "cloth/inter_collision_entry.h"

#ifdef __CUDACC__
#include "core/cuda/teams.cuh"
#endif

namespace treadle {

// How far some points reach along x, y, z, -x, -y and -z, at the start of the frame and at its end. In
// between, they are in the interpolated box. So cloths that travel together do not sweep over each other.
template <class Real>
using Sweep = Real[2][kSweepSides];

template <class Body>
TREADLE_INLINE void for_each_side(Body body) {
    TREADLE_UNROLL
    for (int side = 0; side < kSweepSides; ++side) body(0, side), body(1, side);
}

template <class Real>
TREADLE_INLINE void clear(Sweep<Real>& sweep) {
    for_each_side([&](int end, int side) TREADLE_INLINE_LAMBDA { sweep[end][side] = -kLargestFloat; });
}

template <class Real, class Given>
TREADLE_INLINE void extend(Sweep<Real>& sweep, const Sweep<Given>& other) {
    for_each_side([&](int end, int side) TREADLE_INLINE_LAMBDA {
        sweep[end][side] = maximum<Real>(sweep[end][side], other[end][side]);
    });
}

// They are at least so far apart all through the frame.
template <class Real>
TREADLE_INLINE Real gap_between(const Sweep<Real>& a, const Sweep<float>& b) {
    Real overlap = kLargestFloat;
    TREADLE_UNROLL
    for (int side = 0; side < kSweepSides; ++side) {
        const int opposite = (side + kSweepSides / 2) % kSweepSides;
        overlap = minimum(overlap, maximum(a[0][side] + b[0][opposite], a[1][side] + b[1][opposite]));
    }
    return -overlap;
}

template <class Team>
class Culler {
  public:
    TREADLE_INLINE Culler(Team& team, const InterCollisionScratch& scratch)
        : team_(team), scratch_(scratch) {}

    // Notes each cloth and its sweep. With `skips_jumps`, one that was teleported has always been at its end.
    TREADLE_INLINE void bound(bool skips_jumps) {
        team_.for_each_single(scratch_.entries.cloth_count, [&](int owner) { note(owner, skips_jumps); });
        team_.sync();
        Sweep<Real> sweep;
        clear(sweep);
        Participant* current = nullptr;
        team_.for_each(0, scratch_.entries.count, [&](auto lanes, int entry) TREADLE_INLINE_LAMBDA {
            if (Participant* own = &scratch_.participant_of(entry); own != current) {
                if (current) merge(current->own, sweep);
                current = own, clear(sweep);
            }
            Sweep<typename decltype(lanes)::Real> path;
            find_path(lanes, *current, entry, path);
            extend(sweep, path);
        });
        if (current) merge(current->own, sweep);
        team_.sync();
    }

    // Lists at least the entries that come within `distance` of another cloth whose vertices stray from their
    // paths by no more than `slack`. Returns how many, after a barrier; or 0 if all are of one cloth.
    TREADLE_INLINE int choose(float distance, float slack) {
        constexpr float kForRounding = 1.25f;
        const float reach = kForRounding * distance + slack;
        if (team_.leads()) scratch_.header->candidates = scratch_.header->cloths_with_candidates = 0;
        team_.for_each_single(scratch_.entries.cloth_count,
                              [&](int owner) { find_partners(owner, reach + slack); });
        team_.sync();
        team_.for_each(0, scratch_.entries.count, [&](auto lanes, int entry) TREADLE_INLINE_LAMBDA {
            choose_from(lanes, entry, reach);
        });
        team_.sync();
        return scratch_.header->cloths_with_candidates > 1 ? scratch_.header->candidates : 0;
    }

  private:
    using Real = typename Team::Real;

    TREADLE_INLINE Placement placement_of(const ClothOutput& output) const {
        const Quaternion rotation = output.status->to.pose.rotation;
        return {output.positions, scratch_.seen(output, {}), rotate(rotation, Vec3<float>{1.0f, 0.0f, 0.0f}),
                rotate(rotation, Vec3<float>{0.0f, 1.0f, 0.0f}),
                rotate(rotation, Vec3<float>{0.0f, 0.0f, 1.0f})};
    }

    TREADLE_INLINE void note(int owner, bool skips_jumps) const {
        const ClothRecord& cloth = *scratch_.entries.cloths[owner];
        const ClothOutput last = last_output(cloth, scratch_.frame),
                          next = next_output(cloth, scratch_.frame);
        const bool stays = skips_jumps ? has_jumped(cloth, scratch_.frame) : !last.status->started;
        Participant own{placement_of(stays ? next : last), placement_of(next)};
        clear(own.own);
        own.first = scratch_.entries.firsts[owner], own.vertices = cloth.fabric.vertex_count;
        own.group = next.status->failed || next.status->fade == 1.0f ? 0 : cloth.settings.collision_group;
        own.mask = cloth.settings.collision_mask, own.is_surface = cloth.clusters.count > 0;
        scratch_.participants[owner] = own;
    }

    // Entries past the last vertex repeat it.
    template <class Lanes>
    static TREADLE_INLINE void find_path(Lanes, const Participant& own, int entry,
                                         Sweep<typename Lanes::Real>& path) {
        using Number = typename Lanes::Real;
        const int vertex = entry - own.first, last = own.vertices - 1;
        const auto place = [&](const Placement& at, Number* sides) TREADLE_INLINE_LAMBDA {
            Vec3<Number> local;
            if (Lanes::kWidth > 1 && vertex + Lanes::kWidth <= own.vertices) {
                local = Lanes::load_vectors(at.positions + vertex);
            } else {
                Vec3<float> padded[Lanes::kWidth];
                for (int lane = 0; lane < Lanes::kWidth; ++lane)
                    padded[lane] = at.positions[vertex + lane < last ? vertex + lane : last];
                local = Lanes::load_vectors(padded);
            }
            Vec3<Number> point =
                add_scaled(broadcast<Number>(at.offset), broadcast<Number>(at.x_axis), local.x);
            point = add_scaled(point, broadcast<Number>(at.y_axis), local.y);
            point = add_scaled(point, broadcast<Number>(at.z_axis), local.z);
            sides[0] = point.x, sides[1] = point.y, sides[2] = point.z;
            sides[3] = -point.x, sides[4] = -point.y, sides[5] = -point.z;
        };
        place(own.start, path[0]), place(own.end, path[1]);
    }

    // On the GPU a whole warp calls it, and makes one atomic of all the sides.
    static TREADLE_INLINE void merge(Sweep<float>& all, const Sweep<Real>& sweep) {
#ifdef __CUDACC__
        float own = 0.0f;
        for_each_side([&](int end, int side) {
            const float most = warp_maximum(sweep[end][side]);
            if (lane_index() == end * kSweepSides + side) own = most;
        });
        if (lane_index() < 2 * kSweepSides) Team::raise_alone((&all[0][0])[lane_index()], own);
#else
        for_each_side([&](int end, int side) {
            float lanes[Team::kWidth];
            memcpy(lanes, &sweep[end][side], sizeof lanes);
            Team::raise_alone(all[end][side], *std::max_element(lanes, lanes + Team::kWidth));
        });
#endif
    }

    // Among very many small cloths, testing each against each would cost more than it saves.
    TREADLE_INLINE void find_partners(int owner, float reach) const {
        constexpr long long kTestsPerEntry = 8;
        const int cloths = scratch_.entries.cloth_count;
        Participant& own = scratch_.participants[owner];
        Sweep<float> sweep, partners;
        clear(sweep), extend(sweep, own.own), clear(partners);
        bool any = false;
        if (1ll * cloths * cloths > kTestsPerEntry * scratch_.entries.count) {
            extend(partners, sweep), any = own.group != 0;
        } else {
            for (int index = 0; index < cloths; ++index) {
                const Participant& other = scratch_.participants[index];
                if (gap_between(sweep, other.own) < reach && index != owner && may_collide(own, other))
                    extend(partners, other.own), any = true;
            }
        }
        clear(own.partners), extend(own.partners, partners), own.has_partners = any, own.has_candidates = 0;
    }

    template <class Lanes>
    TREADLE_INLINE void choose_from(Lanes lanes, int first, float reach) const {
        Participant& own = scratch_.participant_of(first);
        if (!own.has_partners) return;
        Sweep<typename Lanes::Real> path;
        find_path(lanes, own, first, path);
        const auto overlap = reach - gap_between(path, own.partners);
        const int end = own.first + own.vertices;
#ifdef __CUDACC__
        const bool is_chosen = overlap > 0.0f && first < end;
        const unsigned chosen = __ballot_sync(kWholeWarp, is_chosen);
        int place = chosen && lane_index() == 0 ? reserve(own, __popc(chosen)) : 0;
        place = __shfl_sync(kWholeWarp, place, 0) + __popc(chosen & lanes_below());
        if (is_chosen) scratch_.candidates[place] = first;
#else
        if (!any_positive(overlap)) return;
        float overlaps[Lanes::kWidth];
        Lanes::store(overlaps, overlap);
        int chosen[Lanes::kWidth], count = 0;
        for (int lane = 0; lane < Lanes::kWidth; ++lane)
            chosen[count] = first + lane, count += (overlaps[lane] > 0.0f) & (first + lane < end);
        if (count > 0) std::copy_n(chosen, count, scratch_.candidates + reserve(own, count));
#endif
    }

    // Returns where in the list some more of a cloth's candidates go.
    TREADLE_INLINE int reserve(Participant& own, int count) const {
        InterCollisionHeader& header = *scratch_.header;
        const int place = add_atomically(header.candidates, count);
        if (!team_.exchange(&own.has_candidates, 1)) add_atomically(header.cloths_with_candidates, 1);
        return place;
    }

    Team& team_;
    const InterCollisionScratch& scratch_;
};

}  // namespace treadle
