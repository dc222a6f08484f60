// The contacts of one triangle's corners, edges and face with one solid obstacle.
#pragma once

#include "cloth/surface/lowest.h"
#include "cloth/surface/moving_facet.h"

namespace treadle {

// It works in the cloth's frame, with the obstacle where it is at the end of the substep.
class ObstacleContacts {
  public:
    TREADLE_INLINE ObstacleContacts(ContactMaker& maker, ObstaclePair pair, int substep)
        : maker_(maker),
          pair_(pair),
          facet_(maker.view.facet(pair.facet)),
          member_(maker.view.member_of(facet_.corners[0])),
          gap_(obstacle_gap(member_.cloth)) {
        const ObstacleScene scene(maker.view, member_, substep);
        find_obstacle(obstacle_, scene, pair);
        body_ = scene.pushed_body(pair);
        const MovingTriangle own = wanted_motion(maker.view, member_, facet_);
        TREADLE_UNROLL
        for (int corner = 0; corner < 3; ++corner)
            points_[corner] = own.starts[corner] + own.moves[corner], moves_[corner] = own.moves[corner];
    }

    TREADLE_INLINE void add_all() {
        const TriangleProbes probes(obstacle_, points_, kInnerGap * gap_, kTolerance * gap_);
        if (obstacle_.inner == kLargestFloat) {
            TREADLE_ROLLED
            for (unsigned owned = facet_.flags & 7; owned; owned &= owned - 1)
                add(probes.at_corner(lowest_bit(owned)), gap_);
            return;
        }
        Probe corners[3] = {probes.at_corner(0)};
        if (is_clear_of(corners[0], probes)) return;
        corners[1] = probes.at_corner(1), corners[2] = probes.at_corner(2);
        go_back_if_fast(corners);
        is_pierced_ = minimum(corners[0].distance, minimum(corners[1].distance, corners[2].distance)) > 0.0f;
        add_features(corners);
    }

  private:
    static constexpr float kTolerance = 0.1f;  // of the gap

    TREADLE_INLINE bool is_clear_of(const Probe& probe, const TriangleProbes& probes) const {
        if (obstacle_.kind == kField) return false;
        float lowest = kLargestFloat;
        TREADLE_UNROLL
        for (int corner = 0; corner < 3; ++corner) {
            const float end = probes.height_of(probe, points_[corner]);
            lowest = minimum(lowest, minimum(end, end - dot(probe.slope, moves_[corner] - probe.travel)));
        }
        return lowest > kContactReach * gap_;
    }

    // A triangle that may have jumped past something goes back to its start, and then on for as long as it
    // cannot touch.
    TREADLE_INLINE void go_back_if_fast(Probe* corners) {
        constexpr int kMostSteps = 4;
        const float safe = 0.5f * obstacle_.inner + 0.25f * gap_;
        Vec3<float> ends[3], travels[3];
        bool is_fast = false;
        TREADLE_UNROLL
        for (int corner = 0; corner < 3; ++corner) {
            ends[corner] = points_[corner], travels[corner] = moves_[corner] - corners[corner].travel;
            is_fast |= dot(travels[corner], travels[corner]) > safe * safe;
        }
        if (!is_fast) return;
        const TriangleProbes probes(obstacle_, points_, kLargestFloat, 0.5f * gap_);
        left_ = 1.0f;
        TREADLE_ROLLED
        for (int step = 0; step <= kMostSteps; ++step) {
            TREADLE_UNROLL
            for (int corner = 0; corner < 3; ++corner)
                points_[corner] = add_scaled(ends[corner], travels[corner], -left_);
            TREADLE_ROLLED
            for (int corner = 0; corner < 3; ++corner) corners[corner] = probes.at_corner(corner);
            if (left_ == 0.0f || step == kMostSteps) return;
            const Probe nearest =
                probes.lowest_inside(corners[0], probes.lowest_between(corners[1], corners[2]));
            const float floor = probes.floor_by(nearest), kept = 0.5f * minimum(floor, gap_);
            if (!(floor > 0.0f)) return;
            float still_left = 0.0f;
            TREADLE_UNROLL
            for (int corner = 0; corner < 3; ++corner) {
                const float end = probes.height_of(nearest, ends[corner]);
                if (end < kept)
                    still_left = maximum(still_left, (kept - end) / -dot(nearest.slope, travels[corner]));
            }
            if (still_left > 0.0f && floor < gap_) return;
            left_ = minimum(left_, still_left);
        }
    }

    TREADLE_INLINE void add_features(const Probe* corners) {
        float closing = 0.0f;  // in the rest of the substep
        TREADLE_UNROLL
        for (int corner = 0; corner < 3; ++corner)
            closing = maximum(closing, left_ * length(moves_[corner] - corners[corner].travel));
        const float inner_gap = kInnerGap * gap_, enough = inner_gap + closing;
        const TriangleProbes probes(obstacle_, points_, enough, kTolerance * gap_);
        float floor = -kLargestFloat, on_border = kLargestFloat;
        Probe far_side;
        TREADLE_ROLLED
        for (int side = 0; side < 3; ++side) {
            if (facet_.flags & kOwnsCorner << side) add(corners[side], gap_);
            const Probe lowest = probes.lowest_between(corners[side], corners[(side + 1) % 3]);
            const bool is_between = largest(lowest.weights) < 1.0f;
            if (is_between && (facet_.flags & kOwnsSide << side) && lowest.distance < enough)
                add(lowest, inner_gap);
            floor = maximum(floor, probes.floor_by(lowest)), on_border = minimum(on_border, lowest.distance);
            if (side == 1) far_side = lowest;
        }
        if (floor > minimum(enough, on_border - kTolerance * gap_)) return;
        const Probe lowest = probes.lowest_inside(corners[0], far_side);
        if (smallest(lowest.weights) > 0.0f && lowest.distance < enough) add(lowest, inner_gap);
    }

    TREADLE_INLINE void add(const Probe& probe, float gap) {
        // The blend of two sides of something that the edge passes through points nowhere.
        const float size = length(probe.slope);
        if (!(size > 0.2f)) return;
        const Vec3<float> normal = probe.slope * (1.0f / size), by = probe.weights;
        const Vec3<float> move = moves_[0] * by.x + moves_[1] * by.y + moves_[2] * by.z - probe.travel -
                                 rolling_travel(obstacle_, normal);
        const float distance = probe.distance / (probe.distance > 0.0f ? size : 1.0f),
                    rise = dot(normal, move);
        const float end = distance + left_ * rise;
        if (end < kContactReach * gap)
            add_obstacle_contact(maker_, member_, pair_, by, {normal, move, end - rise, end}, gap, body_,
                                 is_pierced_, true);
    }

    ContactMaker& maker_;
    const ObstaclePair pair_;
    const Facet facet_;
    const SurfaceMember& member_;
    const float gap_;
    Obstacle obstacle_;
    int body_;
    bool is_pierced_ = false;  // if any of it is inside
    Vec3<float> points_[3], moves_[3];
    float left_ = 0.0f;  // the share of the substep that is still to come at `points_`
};

TREADLE_OUTLINE void add_solid_contacts(ContactMaker& maker, ObstaclePair pair, int substep) {
    ObstacleContacts(maker, pair, substep).add_all();
}

}  // namespace treadle
