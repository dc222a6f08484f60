// The substeps of a step, for one team. core/cpu/team.h says what a team provides.
#pragma once

#include "rigid/bracing.h"
#include "rigid/crushing.h"
#include "rigid/hanging.h"
#include "rigid/joint_stage.h"
#include "rigid/sections.h"
#include "rigid/timing.h"
#include "rigid/tracking.h"
#include "rigid/tyres.h"

namespace treadle {

template <class Team, class Group, class Colours>
class StepSolver {
  public:
    TREADLE_INLINE StepSolver(Team& team, const RigidStep& step, Colours colours)
        : team_(team), step_(step), colours_(colours), joints_(team, step), rounds_{team, step} {}

    // For a step that has room.
    TREADLE_INLINE void run() {
        prepare();
        for (int substep = 0; substep < step_.substeps; ++substep) run_substep(substep);
    }

  private:
    template <class Body>
    TREADLE_INLINE void for_each_body(Body body) {
        team_.for_each_single(step_.scene.slots, body);
    }

    TREADLE_INLINE void prepare() {
        const Counters& counters = *step_.counters;
        colour_count_ = counters.colours, hubs_ = counters.hubs;
        if (step_.joint_slots) {
            Lap lap(RigidStage::kJoints);
            joints_.prepare(pair_count(step_));
            team_.sync();
        }
        is_tracked_ = counters.any_tracked, is_bouncy_ = counters.any_bouncy;
        if (counters.any_crush) {
            find_trapped<Crush>(team_, rounds_, step_);
            for_each_engaged(team_, step_, [&](int pair) { limit_crush(step_, pair); });
            team_.sync();
            for_each_body([&](int slot) { step_.body_scratch[slot].reach = 0; });
            team_.sync();
        }
        if (counters.any_weight) {
            find_trapped<Weight>(team_, rounds_, step_);
            for_each_body([&](int slot) {
                if (is_trapped(step_.body_scratch[slot])) brace(step_, slot);
            });
            team_.sync();
        }
        if (step_.joint_plan.direct_nodes) {
            team_.for_each_single(step_.joint_plan.direct_nodes,
                                  [&](int node) { brace_if_bearing(step_, node); });
            team_.sync();
        }
        if (counters.any_weight && step_.joint_plan.tether_count) {
            team_.for_each_single(step_.joint_plan.node_count,
                                  [&](int node) { brace_if_hanging(step_, node); });
            team_.sync();
        }
    }

    TREADLE_INLINE void run_substep(int substep) {
        const float duration = step_.dt / step_.substeps, frequency = step_.substeps / step_.dt;
        const float start = substep * duration, end = (substep + 1) * duration;
        // Stiffer contacts would oscillate between substeps, and make a tall pyramid sway.
        const Pass biased{softness(0.18f * step_.frequency, 30.0f, duration), frequency},
            relaxing{kRigid, frequency};

        bool has_changed = false;
        if (is_tracked_ && substep > 0) {
            Lap lap(RigidStage::kFastPairs);
            has_changed = track_pairs<Group>(team_, step_, listed_, start, duration);
        }
        if (is_bouncy_) has_changed |= bounce(start, duration);
        if (substep == 0 || has_changed) sum_warm_start(substep == 0);
        for_each_body([&](int slot) { accelerate(step_, slot, duration); });
        team_.sync();
        joints_.after_colours(kWarmStart);
        solve_phase(kSolve, [&](auto& contacts) TREADLE_INLINE_LAMBDA { contacts.solve(biased); });
        team_.for_each(0, step_.scene.slots,
                       [&](auto lanes, int slot) { advance<decltype(lanes)>(step_, slot, duration); });
        team_.sync();
        solve_phase(kRelax, [&](auto& contacts) TREADLE_INLINE_LAMBDA { contacts.relax(relaxing, end); });
        if (!step_.vehicle_slots) return;
        Lap lap(RigidStage::kVehicles);
        team_.for_each_single(step_.vehicle_slots, [&](int slot) { solve_vehicle(step_, slot, substep); });
        team_.sync();
    }

    // Relaxing a constraint adds it to its bodies' sums, so this pass is only for manifolds that are new
    // since.
    TREADLE_INLINE void sum_warm_start(bool is_clear) {
        if (!is_clear) {
            for_each_body([&](int slot) { clear_warm_start(step_, slot); });
            team_.sync();
        }
        by_colour(
            [&](auto& crew, ColourSpan span) TREADLE_INLINE_LAMBDA {
                crew.for_each(span.start.manifolds, span.end.manifolds, [&](auto lanes, int place) {
                    ContactSolver<decltype(lanes)>(step_, place).sum_warm_start();
                });
            },
            kWarmStart);
    }

    // The impacts of this substep happen a pair at a time, so that one passes down a row of balls. What is
    // left after the last round does not bounce. Returns whether there were any.
    TREADLE_INLINE bool bounce(float elapsed, float duration) {
        constexpr int kMostRounds = 32;
        Lap lap(RigidStage::kBounces);
        const float least_speed = least_bounce(step_);
        const auto will_bounce = [&](auto lanes, int place, bool has_moved) TREADLE_INLINE_LAMBDA {
            using Lanes = decltype(lanes);
            if (!has_moved && !any_positive(columns_at<Lanes>(step_, place).get(kRestitution))) return false;
            ContactSolver<Lanes> contacts(step_, place);
            if (has_moved) contacts.follow_bodies(elapsed);
            return any_positive(contacts.time_to_bounce(least_speed, duration) + 0.5f);
        };
        for (int round = 0;; ++round) {
            team_.for_each(0, step_.colour_starts[colour_count_].manifolds, [&](auto lanes, int place) {
                if (will_bounce(lanes, place, round > 0)) rounds_.note_change();
            });
            if (!rounds_.has_changed() || round == kMostRounds) return round > 0;
            by_colour([&](auto& crew, ColourSpan span) {
                crew.for_each(span.start.manifolds, span.end.manifolds, [&](auto lanes, int place) {
                    if (!will_bounce(lanes, place, true)) return;
                    for (int lane = 0; lane < lanes.kWidth; ++lane) bounce_one(step_, place + lane, duration);
                });
            });
        }
    }

    // Calls visit(crew, span) for each colour, with the crew's barrier after it. It ends with the team's.
    // With a phase, it also solves the colour's joints.
    template <class Visit, class... Phases>
    TREADLE_INLINE void by_colour(Visit visit, Phases... phase) {
        for (int colour = 0; colour < colour_count_; ++colour) {
            auto&& crew = colours_.crew();
            const ColourSpan span = colours_.span(colour);
            if (span.end.manifolds != span.start.manifolds || span.end.joints != span.start.joints) {
                visit(crew, span);
                end_colour(crew, span, phase...);
            }
            if (hubs_ && colour + 1 == minimum(colour_count_, kSplitColours)) {
                crew.for_each_single(hubs_, [&](int hub) {
                    if (colours_.has_body(step_.hubs[hub].slot)) settle_hub(step_, hub);
                });
                crew.sync();
            }
        }
        if (colour_count_) colours_.rejoin();
    }

    template <class Crew>
    TREADLE_INLINE void end_colour(Crew& crew, ColourSpan) {
        crew.sync();
    }

    // The barrier is in the lap, since a GPU gives the joints to other threads than the first.
    template <class Crew>
    TREADLE_INLINE void end_colour(Crew& crew, ColourSpan span, Phase phase) {
        Lap lap(span.end.joints != span.start.joints ? RigidStage::kJoints : RigidStage::kSolve);
        joints_.solve(crew, phase, span);
        crew.sync();
    }

    template <class OnContacts>
    TREADLE_INLINE void solve_phase(Phase phase, OnContacts on_contacts) {
        joints_.before_colours(phase);
        by_colour(
            [&](auto& crew, ColourSpan span) TREADLE_INLINE_LAMBDA {
                crew.for_each(span.start.manifolds, span.end.manifolds, [&](auto lanes, int place) {
                    ContactSolver<decltype(lanes)> contacts(step_, place);
                    on_contacts(contacts);
                });
            },
            phase);
        joints_.after_colours(phase);
    }

    Team& team_;
    const RigidStep& step_;
    const Colours colours_;
    JointStage<Team> joints_;
    Rounds<Team> rounds_;
    int colour_count_ = 0, hubs_ = 0, listed_ = 0;
    bool is_tracked_ = false, is_bouncy_ = false;
};

}  // namespace treadle
