// From the manifolds to the solver's rows and columns.
#pragma once

#include "rigid/bracing.h"
#include "rigid/colouring.h"
#include "rigid/crushing.h"

namespace treadle {

// Puts islands to sleep, and gives the constraints their colours and places. `lanes` is the solver's width.
// rigid/sections.h explains `sections`, of which there may be one. It ends with a barrier.
template <class Team>
TREADLE_INLINE void order_constraints(Team& team, const RigidStep& step, int lanes, int sections) {
    const int pairs = pair_count(step);
    if (step.may_sleep || sections > 1) find_islands(team, step, pairs);
    Colouring<Team> colouring(team, step, pairs, lanes, sections);
    colouring.prepare();
    if (team.leads()) {
        Counters& counters = *step.counters;
        counters.any_tracked = counters.any_bouncy = counters.any_weight = counters.any_crush = 0;
        counters.engaged_pairs = counters.stale_pairs = counters.last_change = 0;
    }
    team.for_each_single(step.scene.slots, [&](int slot) {
        enter_solver(step, slot);
        note_if_hub(step, slot);
        if (sections > 1) deal_island(step, slot, sections);
    });
    team.sync();
    team.for_each_single(step.joint_slots, [&](int slot) {
        const JointRecord& joint = step.joints[slot];
        note_joint(step, slot, joint.a, joint.b), note_joint(step, slot, joint.b, joint.a);
    });
    colouring.run();
}

// Fills a pair's columns, and notes which of the rarer stages the step needs.
TREADLE_INLINE void prepare_pair(const RigidStep& step, int pair) {
    Manifold& manifold = step.after.all[pair];
    if (manifold.colour < 0) return;
    manifold.impulse = maximum(manifold.impulse, 0.0f);  // see `keep_resting_force`
    const Body a = body_at(step.scene, manifold.a), b = body_at(step.scene, manifold.b);
    if (load_manifold(step, pair, a, b, 0.0f)) follow_one(step, place_of(step, pair), 0.0f);
    note_engagement(step, pair, a, b);
    Counters& counters = *step.counters;
    const PairScratch& scratch = step.pair_scratch[pair];
    if (scratch.tracked) counters.any_tracked = step.body_scratch[manifold.a].tracked = 1;
    if (scratch.tracked && is_movable(step, manifold.b)) step.body_scratch[manifold.b].tracked = 1;
    if (a.record.restitution + b.record.restitution > 0.0f) counters.any_bouncy = 1;
    if (!scratch.engaged) return;
    step.worklist[take_ticket(counters.engaged_pairs)] = pair;
    const Thrust on_a = thrust_at(step, 2 * pair), on_b = thrust_at(step, 2 * pair + 1);
    if (b.record.kind == kDynamic && Weight::source(step, on_a) + Weight::source(step, on_b) > 0.0f)
        counters.any_weight = 1;
    if (Crush::source(step, on_a)) counters.any_crush = 1;
}

}  // namespace treadle
