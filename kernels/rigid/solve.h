// All of a step that follows the narrow phase, for one team. core/cpu/team.h says what a team provides.
#pragma once

#include "rigid/bracing.h"
#include "rigid/colouring.h"
#include "rigid/crushing.h"
#include "rigid/events.h"
#include "rigid/joint_stage.h"
#include "rigid/tracking.h"

namespace treadle {

// Fills a pair's columns, and notes which of the rarer stages the step needs.
TREADLE_INLINE void prepare_pair(const RigidStep& step, int pair) {
    const Manifold& manifold = step.after.all[pair];
    if (manifold.colour < 0) return;
    const Body a = body_at(step.scene, manifold.a), b = body_at(step.scene, manifold.b);
    if (load_manifold(step, pair, a, b, 0.0f)) follow_one(step, place_of(step, pair), 0.0f);
    note_engagement(step, pair, a, b);
    Counters& counters = *step.counters;
    const PairScratch& scratch = step.pair_scratch[pair];
    if (scratch.tracked) counters.any_tracked = step.body_scratch[manifold.a].tracked = 1;
    if (scratch.tracked && is_movable(step, manifold.b)) step.body_scratch[manifold.b].tracked = 1;
    if (a.record.restitution + b.record.restitution > 0.0f) counters.any_bouncy = 1;
    if (!scratch.engaged) return;
    const Thrust on_a = thrust_at(step, 2 * pair), on_b = thrust_at(step, 2 * pair + 1);
    if (b.record.kind == kDynamic && Weight::source(step, on_a) + Weight::source(step, on_b) > 0.0f)
        counters.any_weight = 1;
    if (Crush::source(step, on_a)) counters.any_crush = 1;
}

template <class Team, class Search>
class StepSolver {
  public:
    TREADLE_INLINE StepSolver(Team& team, const RigidStep& step)
        : team_(team), step_(step), joints_(team, step), rounds_{team, step} {}

    TREADLE_INLINE void run() {
        const int wanted = pairs_wanted(step_);
        if (wanted <= step_.pair_room) {
            pairs_ = pair_count(step_);
            prepare();
            for (int substep = 0; substep < step_.substeps; ++substep) run_substep(substep);
            finish();
        }
        team_.sync();
        if (team_.leads()) {
            Counters& counters = *step_.counters;
            counters.outcome.pairs = wanted, counters.crowding = 0;
            *step_.outcome = counters.outcome;
        }
    }

  private:
    template <class Body>
    TREADLE_INLINE void for_each_body(Body body) {
        team_.for_each_single(step_.scene.slots, body);
    }

    TREADLE_INLINE void prepare() {
        Counters& counters = *step_.counters;
        if (step_.may_sleep) find_islands(team_, step_, pairs_);
        Colouring<Team> colouring(team_, step_, pairs_);
        colouring.prepare();
        if (team_.leads()) {
            counters.any_tracked = counters.any_bouncy = counters.any_weight = counters.any_crush = 0;
            counters.stale_pairs = counters.last_change = 0;
        }
        for_each_body([&](int slot) { enter_solver(step_, slot); });
        team_.sync();
        team_.for_each_single(step_.joint_slots, [&](int slot) {
            const JointRecord& joint = step_.joints[slot];
            note_joint(step_, slot, joint.a, joint.b), note_joint(step_, slot, joint.b, joint.a);
        });
        colours_ = colouring.run();
        team_.for_each_single(pairs_, [&](int pair) { prepare_pair(step_, pair); });
        joints_.prepare(pairs_);
        team_.sync();
        is_tracked_ = counters.any_tracked, is_bouncy_ = counters.any_bouncy;
        if (counters.any_crush) {
            find_trapped<Crush>(team_, rounds_, step_, pairs_);
            team_.for_each_single(pairs_, [&](int pair) {
                if (step_.pair_scratch[pair].engaged) limit_crush(step_, pair);
            });
            team_.sync();
            for_each_body([&](int slot) { step_.body_scratch[slot].reach = 0; });
            team_.sync();
        }
        if (counters.any_weight) {
            find_trapped<Weight>(team_, rounds_, step_, pairs_);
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
    }

    TREADLE_INLINE void run_substep(int substep) {
        const float duration = step_.dt / step_.substeps, frequency = step_.substeps / step_.dt;
        const float start = substep * duration, end = (substep + 1) * duration;
        // Stiffer contacts would oscillate between substeps, and make a tall pyramid sway.
        const Pass biased{softness(0.18f * step_.frequency, 30.0f, duration), frequency},
            relaxing{kRigid, frequency};

        if (is_tracked_ && substep > 0) track_pairs<Search>(team_, step_, listed_, start, duration);
        if (is_bouncy_) bounce(start, duration);
        for_each_body([&](int slot) { accelerate(step_, slot, duration); });
        team_.sync();
        solve_phase(kWarmStart, [&](auto& contacts) TREADLE_INLINE_LAMBDA { contacts.warm_start(); });
        solve_phase(kSolve, [&](auto& contacts) TREADLE_INLINE_LAMBDA { contacts.solve(biased); });
        team_.for_each(0, step_.scene.slots,
                       [&](auto lanes, int slot) { advance<decltype(lanes)>(step_, slot, duration); });
        team_.sync();
        solve_phase(kRelax, [&](auto& contacts) TREADLE_INLINE_LAMBDA { contacts.relax(relaxing, end); });
    }

    // The impacts of this substep happen a pair at a time, so that one passes down a row of balls. What is
    // left after the last round does not bounce.
    TREADLE_INLINE void bounce(float elapsed, float duration) {
        constexpr int kMostRounds = 32;
        const float least_speed = least_bounce(step_);
        const auto will_bounce = [&](auto lanes, int place, bool has_moved) TREADLE_INLINE_LAMBDA {
            using Lanes = decltype(lanes);
            if (!has_moved && !any_positive(columns_at<Lanes>(step_, place).get(kRestitution))) return false;
            ContactSolver<Lanes> contacts(step_, place);
            if (has_moved) contacts.follow_bodies(elapsed);
            return any_positive(contacts.time_to_bounce(least_speed, duration) + 0.5f);
        };
        for (int round = 0;; ++round) {
            team_.for_each(0, step_.colour_starts[colours_].manifolds, [&](auto lanes, int place) {
                if (will_bounce(lanes, place, round > 0)) rounds_.note_change();
            });
            if (!rounds_.has_changed() || round == kMostRounds) return;
            by_colour([&](ColourStart start, ColourStart end) {
                team_.for_each(start.manifolds, end.manifolds, [&](auto lanes, int place) {
                    if (!will_bounce(lanes, place, true)) return;
                    for (int lane = 0; lane < lanes.kWidth; ++lane) bounce_one(step_, place + lane, duration);
                });
            });
        }
    }

    // Calls visit(start, end) for each colour, with a barrier after it.
    template <class Visit>
    TREADLE_INLINE void by_colour(Visit visit) {
        ColourStart start{};
        for (int colour = 0; colour < colours_; ++colour) {
            const ColourStart end = step_.colour_starts[colour + 1];
            if (end.manifolds == start.manifolds && end.joints == start.joints) continue;
            visit(start, end);
            start = end;
            team_.sync();
        }
    }

    template <class OnContacts>
    TREADLE_INLINE void solve_phase(Phase phase, OnContacts on_contacts) {
        joints_.before_colours(phase);
        by_colour([&](ColourStart start, ColourStart end) TREADLE_INLINE_LAMBDA {
            team_.for_each(start.manifolds, end.manifolds, [&](auto lanes, int place) {
                ContactSolver<decltype(lanes)> contacts(step_, place);
                on_contacts(contacts);
            });
            team_.for_each_single(end.joints - start.joints, [&](int entry) {
                joints_.solve(phase, step_.joint_order[start.joints + entry]);
            });
        });
        joints_.after_colours(phase);
    }

    TREADLE_INLINE void finish() {
        team_.for_each_single(pairs_, [&](int pair) {
            const Manifold& manifold = step_.after.all[pair];
            unload_pair(step_, pair);
            if (manifold.colour >= 0 || step_.body_scratch[manifold.a].tracked ||
                step_.pair_scratch[pair].near_static)
                update_touching(step_, pair);
        });
        for_each_body([&](int slot) { leave_solver(step_, slot); });
        team_.sync();
        team_.for_each_single(pairs_, [&](int index) { report_if_begun(step_, index); });
        team_.for_each_single(step_.before.firsts[step_.scene.slots],
                              [&](int index) { report_if_ended(step_, index); });
    }

    Team& team_;
    const RigidStep& step_;
    JointStage<Team> joints_;
    Rounds<Team> rounds_;
    int pairs_ = 0, colours_ = 0, listed_ = 0;
    bool is_tracked_ = false, is_bouncy_ = false;
};

}  // namespace treadle
