// The steps of a search, whole or for the particles that have strayed, and what it does when it runs out of
// room.
#pragma once

#include "cloth/surface/knots.h"
#include "cloth/surface/obstacle_search.h"
#include "cloth/surface/search.h"

namespace treadle {

// Each step ends with a barrier.
template <class Team>
class IslandSearch {
    using Lanes = typename Team::LaneSet;

  public:
    TREADLE_INLINE IslandSearch(Team& team, const IslandView& view, Forecast& forecast)
        : team_(team), view_(view), forecast_(forecast) {}

    // Pairs are only dropped once a forecast can be no narrower.
    TREADLE_INLINE void search_all(int substep, bool moves_are_known) const {
        const bool finds_knots = substep == 0 && !moves_are_known;
        Thinning of_cloth{0, substep}, of_obstacles{0, substep};
        for (bool is_narrow = false;; is_narrow = true) {
            if (team_.leads()) {
                int* counts = view_.island->counts;
                counts[kClusterPairs] = counts[kPointPairs] = counts[kEdgePairs] = 0;
                counts[kNearObstacles] = counts[kObstaclePairs] = 0;
                if (finds_knots) counts[kKnots] = 0;
            }
            forecast_ = set_courses(team_, view_, substep, moves_are_known, is_narrow);
            const unsigned short_lists = find_pairs(*this, true, finds_knots, of_cloth, of_obstacles);
            if (!short_lists) break;
            team_.sync();
            if (!is_narrow) continue;
            of_cloth.level += short_lists & kOfCloth ? 2 : 0,
                of_obstacles.level += short_lists & kOfObstacles ? 2 : 0;
            view_.report_overflow();
        }
        if (finds_knots && view_.count(kKnots)) Untangler(view_).decide(team_);
    }

    // False if there is no room, and all must be searched.
    TREADLE_INLINE bool search_strays() const {
        if (forecast_.is_narrow) return false;
        if (team_.leads()) view_.island->counts[kClusterPairs] = view_.island->counts[kNearObstacles] = 0;
        renew_courses(team_, view_, forecast_);
        forget_renewed();
        const bool has_room = !find_pairs(*this, false, false, {}, {});
        if (!has_room) team_.sync();
        return has_room;
    }

  private:
    static constexpr unsigned kOfCloth = 1, kOfObstacles = 2;

    TREADLE_INLINE void forget_renewed() const {
        TREADLE_ROLLED
        for (int are_edges = 0; are_edges < 2; ++are_edges) {
            team_.for_each_single(view_.count(list_of(are_edges)), [&](int index) {
                FeaturePair& pair = view_.pairs(are_edges)[index];
                const auto is_renewed = [&](int which) {
                    return view_.movers[pair.particles[which]].is_renewed;
                };
                if (is_renewed(0) | is_renewed(1) | is_renewed(2) | is_renewed(3)) pair.plane.w = 0.0f;
            });
        }
        team_.for_each_single(view_.count(kObstaclePairs), [&](int index) {
            int& facet = view_.obstacle_pairs[index].facet;
            if (facet >= 0 && has_renewed_corner(view_, facet)) facet = -1;
        });
    }

    // Returns which lists are too short.
    TREADLE_OUTLINE unsigned find_pairs(const IslandSearch& self, bool is_whole, bool finds_knots,
                                        Thinning of_cloth, Thinning of_obstacles) {
        Team& team = self.team_;
        const IslandView& view = self.view_;
        const ClusterSearch<Lanes> clusters(view, self.forecast_, is_whole);
        clusters.bound_all(team);
        for_each_in_groups(team, 2 * view.cluster_count, [&](int item) {
            item % 2 ? ClusterObstacles(view, self.forecast_, of_obstacles, item / 2).list()
                     : clusters.pair(item / 2, of_cloth);
        });
        team.sync();
        if (!view.overflows(kClusterPairs)) {
            FeatureSearch<Lanes> features(view, self.forecast_, is_whole, finds_knots);
            for_each_in_groups(team, view.count(kClusterPairs),
                               [&](int index) { features.visit(view.cluster_pairs[index]); });
            features.finish();
        }
        if (!view.overflows(kNearObstacles)) {
            constexpr int kParts = FacetObstacles::kParts;
            team.for_each_single(view.count(kNearObstacles) * kParts, [&](int item) {
                FacetObstacles(view, self.forecast_, view.near_obstacles[item / kParts]).list(item % kParts);
            });
        }
        team.sync();
        const bool has_cloth = view.overflows(kClusterPairs) || view.overflows(kPointPairs) ||
                               view.overflows(kEdgePairs) || view.overflows(kKnots);
        return kOfCloth * has_cloth +
               kOfObstacles * (view.overflows(kNearObstacles) || view.overflows(kObstaclePairs));
    }

    Team& team_;
    const IslandView& view_;
    Forecast& forecast_;
};

}  // namespace treadle
