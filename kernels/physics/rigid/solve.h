// All of a step that follows the narrow phase, for one team. physics/cloth_frame.h says what a team provides.
#pragma once

#include "physics/rigid/colouring.h"
#include "physics/rigid/contacts.h"
#include "physics/rigid/events.h"
#include "physics/rigid/integration.h"
#include "physics/rigid/joint_stage.h"

namespace treadle {

template <class Team>
class StepSolver {
  public:
    TREADLE_INLINE StepSolver(Team& team, const RigidStep& step)
        : team_(team), step_(step), joints_(team, step) {}

    TREADLE_INLINE void run() {
        const int wanted = pairs_wanted(step_);
        if (wanted <= step_.pair_room) {
            pairs_ = pair_count(step_);
            prepare();
            for (int substep = 0; substep < step_.substeps; ++substep) run_substep();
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
        if (step_.may_sleep) find_islands(team_, step_, pairs_);
        Colouring<Team> colouring(team_, step_, pairs_);
        colouring.prepare();
        for_each_body([&](int slot) { enter_solver(step_, slot); });
        team_.sync();
        colours_ = colouring.run();
        team_.for_each_single(pairs_, [&](int index) {
            if (const int place = place_of(index); place >= 0)
                prepare_manifold(step_, step_.after.all[index], place);
        });
        joints_.prepare(pairs_);
    }

    TREADLE_INLINE int place_of(int pair) const {
        const int colour = step_.after.all[pair].colour;
        return colour < 0 ? -1 : step_.colour_starts[colour].manifolds + step_.places[pair];
    }

    TREADLE_INLINE void run_substep() {
        const float duration = step_.dt / step_.substeps, frequency = step_.substeps / step_.dt;
        // Stiffer springs would ring between substeps, and set a tall pyramid swaying.
        const Pass of_contacts{softness(0.18f * step_.frequency, 30.0f, duration), frequency};
        const Pass relaxing{kRigid, frequency};
        const float least_bounce = 0.05f * length(step_.gravity);  // half a metre a second on Earth

        for_each_body([&](int slot) { accelerate(step_, slot, duration); });
        team_.sync();
        by_colour(kWarmStart, [&](auto& contacts) TREADLE_INLINE_LAMBDA { contacts.warm_start(); });
        by_colour(kSolve, [&](auto& contacts) TREADLE_INLINE_LAMBDA { contacts.solve(of_contacts); });
        team_.for_each(0, step_.scene.slots,
                       [&](auto lanes, int slot) { advance<decltype(lanes)>(step_, slot, duration); });
        team_.sync();
        by_colour(kRelax,
                  [&](auto& contacts) TREADLE_INLINE_LAMBDA { contacts.relax(relaxing, least_bounce); });
    }

    template <class OnContacts>
    TREADLE_INLINE void by_colour(Phase phase, OnContacts on_contacts) {
        joints_.before_colours(phase);
        ColourStart start{};
        for (int colour = 0; colour < colours_; ++colour) {
            const ColourStart end = step_.colour_starts[colour + 1];
            if (end.manifolds == start.manifolds && end.joints == start.joints) continue;
            team_.for_each(start.manifolds, end.manifolds, [&](auto lanes, int place) {
                ContactSolver<decltype(lanes)> contacts(step_, place);
                on_contacts(contacts);
            });
            team_.for_each_single(end.joints - start.joints, [&](int entry) {
                joints_.solve(phase, step_.joint_order[start.joints + entry]);
            });
            start = end;
            team_.sync();
        }
        joints_.after_colours(phase);
    }

    TREADLE_INLINE void finish() {
        team_.for_each_single(pairs_, [&](int index) {
            if (const int place = place_of(index); place >= 0)
                finish_manifold(step_, step_.after.all[index], place);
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
    int pairs_ = 0, colours_ = 0;
};

}  // namespace treadle
