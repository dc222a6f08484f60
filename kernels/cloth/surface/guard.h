// Keeps cloth from crossing where the contacts have not. The particles of a pair that would come too near
// join a zone, which moves as one at their mean velocity. Zones grow until no such pair is left.
#pragma once

#include "cloth/surface/proximity.h"
#include "core/union_find.h"

namespace treadle {

constexpr int kNoZone = -1;

TREADLE_INLINE void clear_contacts_of(const IslandView& view, int index) {
    view.movers[index].zone = kNoZone, view.movers[index].touches_obstacle = 0;
    view.pushes[index] = {}, view.parents[index] = index;
}

constexpr float kLeastGap = 0.1f;  // of a pair's own

// Whether a pair stays apart all along its straight paths. It errs towards no.
TREADLE_OUTLINE bool stays_apart(const IslandView& view, const FeaturePair& pair, bool are_edges) {
    constexpr float kTouching = 1e-3f;  // of its gap
    constexpr int kMostSteps = 12;
    const Quartet<float> starts = quartet_of(SingleLane{}, view, &pair, &Mover::start),
                         moves = quartet_of(SingleLane{}, view, &pair, &Mover::move);
    const Quartet<float> ends = starts.moved(moves, 1.0f);
    Proximity<float> near = proximity_of(starts, are_edges);
    if (near.distance < kTouching * pair.plane.w) return true;  // rounding hides which side it is on
    const float wanted = minimum(kLeastGap * pair.plane.w, near.distance);
    float left = 1.0f;
    TREADLE_ROLLED
    for (int step = 0; step < kMostSteps; ++step) {
        const float end = ends.separation(near.normal, are_edges), kept = 0.4f * wanted;
        if (end >= wanted) return true;
        if (left == 0.0f || near.distance < 0.6f * wanted) return false;
        left *= end < kept ? (kept - end) / (near.distance - end) : 0.0f;
        near = proximity_of(starts.moved(moves, 1.0f - left), are_edges);
    }
    return false;
}

class Guard {
  public:
    TREADLE_INLINE Guard(const IslandView& view) : view_(view) {}

    // Returns whether this thread has joined any.
    template <class Team>
    TREADLE_INLINE bool join_close_pairs(Team& team, int round) const {
        bool has_joined = false;
        TREADLE_ROLLED
        for (int are_edges = 0; are_edges < 2; ++are_edges) {
            team.for_each(0, view_.count(list_of(are_edges)),
                          [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
                              const FeaturePair* pairs = view_.pairs(are_edges) + index;
                              for (unsigned left = suspects(lanes, pairs, are_edges); left; left &= left - 1)
                                  has_joined |= check(pairs[lowest_bit(left)], are_edges, round);
                          });
        }
        return has_joined;
    }

    // It ends with a barrier.
    template <class Team>
    TREADLE_INLINE void move_zones(Team& team, int round) const {
        team.for_each_single(view_.particles, [&](int index) { find_zone(index); });
        team.sync();
        team.for_each_single(view_.particles, [&](int index) { add_to_zone(index); });
        team.sync();
        team.for_each_single(view_.particles, [&](int index) { follow_zone(index, round); });
        team.sync();
    }

  private:
    // A bit for each lane whose pair's last plane does not keep it apart.
    template <class Lanes>
    TREADLE_INLINE unsigned suspects(Lanes lanes, const FeaturePair* pairs, bool are_edges) const {
        const auto [normal, gap] = planes_of(lanes, pairs);
        if (!any_positive(gap)) return 0;
        const auto starts = quartet_of(lanes, view_, pairs, &Mover::start),
                   ends = starts.moved(quartet_of(lanes, view_, pairs, &Mover::move), 1.0f);
        return positive_lanes(minimum(gap, kLeastGap * gap - minimum(starts.separation(normal, are_edges),
                                                                     ends.separation(normal, are_edges))));
    }

    TREADLE_INLINE bool check(const FeaturePair& pair, bool are_edges, int round) const {
        const int* particles = pair.particles;
        const auto mover = [&](int which) -> const Mover& { return view_.movers[particles[which]]; };
        const auto has_changed = [&](int which) { return mover(which).move.w == float(round); };
        if (round > 0 && !(has_changed(0) | has_changed(1) | has_changed(2) | has_changed(3))) return false;
        const int zone = mover(0).zone;
        if (zone != kNoZone && (zone == mover(1).zone) & (zone == mover(2).zone) & (zone == mover(3).zone))
            return false;
        if (!(mover(0).start.w + mover(1).start.w + mover(2).start.w + mover(3).start.w > 0.0f)) return false;
        if (is_recovering(view_, pair, are_edges) || stays_apart(view_, pair, are_edges)) return false;
        TREADLE_ROLLED
        for (int which = 0; which < 4; ++which) {
            view_.pushes[particles[which]].is_joined = 1;
            if (which > 0) join(view_.parents, particles[0], particles[which]);
        }
        return true;
    }

    TREADLE_INLINE void find_zone(int index) const {
        Mover& mover = view_.movers[index];
        if (!view_.pushes[index].is_joined) return;
        mover.zone = root_of(view_.parents, index);
        for (long long& sum : view_.courses[index].sums) sum = 0;
    }

    // Pins and colliders cannot be slowed, so the zone goes with them.
    TREADLE_INLINE void add_to_zone(int index) const {
        constexpr float kPinWeight = 1 << 20, kTouchingWeight = 16.0f, kWeightSteps = 64.0f;
        const Mover& mover = view_.movers[index];
        if (mover.zone == kNoZone) return;
        const float mass =
            clamp(ratio_or_zero(1.0f, mover.start.w * view_.member(0).cloth.settings.particle_mass),
                  1.0f / kWeightSteps, 64.0f);
        const float weight = mover.start.w > 0.0f
                                 ? kWeightSteps * mass * (mover.touches_obstacle ? kTouchingWeight : 1.0f)
                                 : kPinWeight;
        const long long whole = static_cast<long long>(weight);
        const float parts[3] = {mover.move.x, mover.move.y, mover.move.z};
        long long* sums = view_.courses[mover.zone].sums;
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis)
            add_atomically(sums[axis],
                           whole * static_cast<long long>(clamp(parts[axis] / unit(), -0x1p30f, 0x1p30f)));
        add_atomically(sums[3], whole);
    }

    // In the w of a move is the next round, which has to test its pairs again.
    TREADLE_INLINE void follow_zone(int index, int round) const {
        Mover& mover = view_.movers[index];
        if (mover.zone == kNoZone) return;
        const long long* sums = view_.courses[mover.zone].sums;
        const Vec3<float> mean =
            Vec3<float>{float(sums[0]), float(sums[1]), float(sums[2])} * (unit() / float(sums[3]));
        if (mover.start.w > 0.0f) mover.move = to_row(mean, float(round + 1));
    }

    TREADLE_INLINE float unit() const { return view_.island->widest_spacing / kMoveSteps; }

    const IslandView& view_;
};

}  // namespace treadle
