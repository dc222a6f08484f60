// Surface contact in one substep: search if need be, make the contacts, solve them, and guard the result.
#pragma once

#include "cloth/surface/barrier_moves.h"
#include "cloth/surface/guard.h"
#include "cloth/surface/obstacle_contacts.h"
#include "cloth/surface/searching.h"
#include "cloth/surface/solver.h"
#include "cloth/timing.h"

namespace treadle {

// Every thread of the island's team has one, with the same values. Each step ends with a barrier.
template <class Team>
class IslandContact {
  public:
    TREADLE_INLINE IslandContact(Team& team, const IslandView& view)
        : team_(team), view_(view), solver_(view), has_barriers_(has_barriers(view)) {}

    // Turns each particle's wanted move into its move.
    TREADLE_INLINE void run(int substep) {
        constexpr int kMostRounds = 16;
        if (team_.leads()) memset(view_.island->move_sums, 0, sizeof(Island::move_sums));
        forecast_.now = substep - forecast_.first;
        if (forecast_.now >= forecast_.horizon) search(*this, substep, false, true);
        if (is_timed() && team_.leads())
            tally(ClothCount::kSurfacePairs,
                  view_.count(kPointPairs) + view_.count(kEdgePairs) + view_.count(kObstaclePairs));
        solve(*this, substep);
        for (int round = 0;; ++round) {
            const unsigned stray = guard(*this, substep);
            if (!stray || round == kMostRounds) break;
            search(*this, substep, true, stray & kOutOfCone);
            // Only cloth has a guard, so an obstacle that was out of reach needs a contact.
            if (round == 0 && (stray & kFarOff) && view_.count(kObstaclePairs))
                start_over(), solve(*this, substep);
        }
        if (view_.count(kKnots)) sum_moves(team_, view_), team_.sync();
        if (view_.island->pushes_bodies) solver_.push_bodies(team_, substep), team_.sync();
    }

    TREADLE_INLINE Vec3<float> calm_part_of(int particle) const { return solver_.calm_part_of(particle); }

  private:
    enum Stray : unsigned { kOffCourse = 1, kFarOff = 2, kOutOfCone = 4, kTooNear = 8 };

    TREADLE_OUTLINE void search(IslandContact& self, int substep, bool moves_are_known, bool is_whole) {
        Lap lap(ClothStage::kSurfaceSearch);
        if (self.team_.leads()) tally(ClothCount::kSurfaceSearches, 1);
        const IslandSearch<Team> search(self.team_, self.view_, self.forecast_);
        if (is_whole || !search.search_strays()) search.search_all(substep, moves_are_known);
    }

    TREADLE_INLINE void start_over() {
        team_.for_each_single(view_.particles, [&](int index) { clear_contacts_of(view_, index); });
        team_.sync();
    }

    // A CPU's threads would spend longer on atomics than one spends on it all, and so would a GPU's blocks on
    // barriers if there are few contacts.
    template <class Work>
    TREADLE_INLINE void by_solvers(Work work) {
#ifdef __CUDACC__
        SomeBlocks<Team> solvers(solver_.count() > kSurfaceBlock);
        if (solvers.is_shared || team_.member() == 0) work(solvers);
#else
        Team alone(nullptr, 0, 1);
        if (team_.leads()) work(alone);
#endif
    }

    TREADLE_OUTLINE void make_contacts(IslandContact& self, int substep, Thinning thinning) {
        Team& team = self.team_;
        const IslandView& view = self.view_;
        ContactMaker maker(view, thinning);
        team.for_each_single(view.count(kObstaclePairs), [&](int index) {
            const ObstaclePair pair = view.obstacle_pairs[index];
            if (pair.facet >= 0)
                pair.kind >= kOwnTriangle ? add_triangle_contact(maker, pair, substep)
                                          : add_solid_contacts(maker, pair, substep);
        });
        team.for_each(0, view.count(kPointPairs), [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            maker.add_pairs<false>(lanes, view.point_pairs + index);
        });
        team.for_each(0, view.count(kEdgePairs), [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            maker.add_pairs<true>(lanes, view.edge_pairs + index);
        });
        team.for_each_single(view.count(kKnots),
                             [&](int index) { Untangler(view).add_contact(maker, view.knots[index]); });
        if (maker.deepest > view.island->widest_spacing)
            Team::raise_alone(view.island->deepest, maker.deepest);
        team.sync();
    }

    TREADLE_INLINE void forget_contacts() {
        if (!team_.leads()) return;
        Island& island = *view_.island;
        island.counts[kContacts] = 0, island.deepest = 0.0f;
        for (int& unsolved : island.unsolved) unsolved = 0;
    }

    TREADLE_OUTLINE void solve(IslandContact& self, int substep) {
        Lap lap(ClothStage::kSurfaceSolve);
        Team& team = self.team_;
        const IslandView& view = self.view_;
        for (Thinning thinning{0, substep}; make_contacts(self, substep, thinning), view.overflows(kContacts);
             ++thinning.level) {
            view.report_overflow();
            team.sync();
            self.forget_contacts(), self.start_over();
        }
        self.solver_.start();
        if (is_timed() && team.leads()) tally(ClothCount::kSurfaceContacts, self.solver_.count());
        self.by_solvers([&](auto& solvers) {
            self.solver_.iterate(solvers), self.solver_.set_calm_parts_aside(solvers);
        });
        if (!TREADLE_ON_GPU || self.solver_.count() <= kSurfaceBlock) team.sync();
        team.for_each(0, view.particles, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            const auto wanted =
                rows_of(lanes, view.movers + index, &Mover::wanted, [](int lane) { return lane; });
            lanes.scatter(&view.movers[index].move,
                          [](int lane) { return lane * int(sizeof(Mover) / sizeof(Row)); },
                          {wanted.xyz + self.solver_.push_on(lanes, index), 0.0f});
        });
        team.sync();
        self.forget_contacts();
        if (self.has_barriers_) stop_moves(self, substep);
    }

    TREADLE_OUTLINE void stop_moves(IslandContact& self, int substep) {
        self.team_.for_each_single(self.view_.particles, [&](int index) {
            self.solver_.add_to_calm_part(
                index, stop_move(self.view_, index, substep, self.calm_part_of(index), 1.0f));
        });
        self.team_.sync();
    }

    // This thread's part of the answer.
    TREADLE_OUTLINE unsigned stray_of(IslandContact& self) {
        const IslandView& view = self.view_;
        const float leeway = 0.75f * view.island->least_gap;
        unsigned stray = 0;
        self.team_.for_each(0, view.particles, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            const auto miss = miss_of(lanes, view, self.forecast_, index),
                       slack = lanes.by_lane([&](int lane) { return view.courses[index + lane].origin.w; });
            stray |= kOffCourse * any_positive(miss - slack * slack) |
                     kFarOff * any_positive(miss - (slack + leeway) * (slack + leeway));
        });
        self.team_.for_each(0, view.cluster_count * kClusterSize,
                            [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
                                stray |= kOutOfCone * any_positive(leaves_cone(lanes, view, index));
                            });
        return stray;
    }

    // Returns how the moves that it leaves stray from the searches, as bits of Stray.
    TREADLE_OUTLINE unsigned guard(IslandContact& self, int substep) {
        constexpr int kMostRounds = 64;
        Lap lap(ClothStage::kSurfaceGuard);
        Team& team = self.team_;
        const Guard guard(self.view_);
        TREADLE_ROLLED
        for (int round = 0; round < kMostRounds; ++round) {
            const unsigned votes = self.votes_.any(
                team, self.view_,
                kTooNear * guard.join_close_pairs(team, round) | (round == 0 ? stray_of(self) : 0));
            if (!(votes & kTooNear) && round == 0) return votes;
            if (!(votes & kTooNear)) break;
            guard.move_zones(team, round);
            if (self.has_barriers_) stop_zones(team, self.view_, substep);
        }
        return self.votes_.any(team, self.view_, stray_of(self));
    }

    Team& team_;
    const IslandView& view_;
    Votes votes_;
    Forecast forecast_{};
    ContactSolver solver_;
    const bool has_barriers_;
};

}  // namespace treadle
