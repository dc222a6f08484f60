// From the solver's rows and columns back to the bodies and the manifolds, and then the step's reports.
#pragma once

#include "rigid/colouring.h"
#include "rigid/events.h"
#include "rigid/integration.h"
#include "rigid/joint_breaking.h"
#include "rigid/tethers.h"
#include "rigid/timing.h"

namespace treadle {

// A pair that falls asleep keeps minus its force as its `impulse`, since later steps may have other lengths.
TREADLE_INLINE void keep_resting_force(const RigidStep& step, Manifold& manifold) {
    if (manifold.colour >= 0 || manifold.impulse != 0.0f) return;
    TREADLE_ROLLED
    for (int index = 0; index < manifold.count; ++index)
        manifold.impulse -= manifold.points[index].w * step.warm_scale * step.substeps / step.dt;
}

TREADLE_INLINE void finish_pair(const RigidStep& step, int pair) {
    Manifold& manifold = step.after.all[pair];
    unload_pair(step, pair), keep_resting_force(step, manifold);
    if (manifold.colour >= 0 || step.body_scratch[manifold.a].tracked || step.pair_scratch[pair].near_static)
        update_touching(step, pair);
    // Its colour would clash with those of the hub's other contacts, once that is a hub no longer.
    if (is_split(step, manifold)) manifold.colour = kKeptColours;
}

template <class Team>
TREADLE_INLINE void finish_step(Team& team, const RigidStep& step) {
    if (!has_room(step)) return;
    team.for_each_single(step.scene.slots, [&](int slot) { leave_solver(step, slot); });
    team.for_each_single(step.joint_slots, [&](int slot) {
        JointStatus& status = step.scene.next.joints[slot];
        if (step.joint_plan.tether_count && is_tether(step.joints[slot]))
            add_to_pull(step, slot);
        else if (status.colour >= 0)
            status.torque = to_row(torque_at_anchor(step, slot), 0.0f);
    });
    team.for_each_single(pair_count(step), [&](int pair) { finish_pair(step, pair); });
}

template <class Team>
TREADLE_INLINE void tally_step(Team& team, const RigidStep& step) {
    int bodies = 0, pairs = 0, contacts = 0, joints = 0;
    team.for_each_single(step.scene.slots, [&](int slot) {
        const BodyRecord& record = step.scene.bodies[slot];
        bodies += is_present(record) && record.kind == kDynamic && !step.scene.next.status[slot].asleep;
    });
    team.for_each_single(pair_count(step), [&](int pair) {
        const Manifold& manifold = step.after.all[pair];
        if (manifold.colour >= 0) ++pairs, contacts += manifold.count;
    });
    team.for_each_single(step.joint_slots,
                         [&](int slot) { joints += step.scene.next.joints[slot].colour >= 0; });
    team.for_each_single(1, [&](int) { tally(RigidCount::kPairs, pair_count(step)); });
    tally(RigidCount::kBodiesAwake, bodies), tally(RigidCount::kJointsAwake, joints);
    tally(RigidCount::kPairsAwake, pairs), tally(RigidCount::kContacts, contacts);
}

// After `finish_step` and a barrier.
template <class Team>
TREADLE_INLINE void report_contacts(Team& team, const RigidStep& step) {
    if (!has_room(step)) return;
    if (is_timed() && step.is_last) tally_step(team, step);
    team.for_each_single(pair_count(step), [&](int index) { report_if_begun(step, index); });
    team.for_each_single(step.before.firsts[step.scene.slots],
                         [&](int index) { report_if_ended(step, index); });
    // Each frame's events also say what was in the sensors before it, so that the host needs no earlier ones.
    team.for_each_single(step.index == 0 ? step.last_event_count : 0, [&](int index) {
        const ContactEvent& last = step.last_events[index];
        if (last.kind == kIsInside || last.kind == kStaysInside)
            report(step, {last.a, last.b, {}, {}, 0.0f, kWasInside, 0});
    });
}

// By one thread, when all others are done.
TREADLE_INLINE void report_outcome(const RigidStep& step) {
    Counters& counters = *step.counters;
    counters.outcome.pairs = pairs_wanted(step);
    counters.crowding = 0;
    *step.outcome = counters.outcome;
}

}  // namespace treadle
