// Tests fast pairs again between substeps, once they have turned or left the path that their points were made
// for. An owner's pairs are tested together, since those with static geometry depend on each other.
#pragma once

#include "rigid/backstop.h"
#include "rigid/contacts.h"
#include "rigid/merging.h"

namespace treadle {

// A pair can only be solved if it has a colour. Pairs with static and kinematic bodies can exchange theirs.
TREADLE_INLINE bool shares_colours(const RigidStep& step, const Manifold& manifold) {
    return step.scene.bodies[manifold.b].kind != kDynamic;
}

TREADLE_INLINE bool is_retested(const RigidStep& step, const Manifold& manifold) {
    return manifold.colour >= 0 || shares_colours(step, manifold);
}

// What a substep adds to a pair's staleness.
TREADLE_INLINE float staling(const Body& a, const Body& b, const PairScratch& scratch, float duration) {
    return duration * ((length(a.turning()) + length(b.turning())) / kMostTurn +
                       length(relative_velocity(a, b) - scratch.velocity) / (0.5f * a.shape().inner));
}

// The body stays where it is for the rest of the step, and keeps its velocity. The next step finds the
// contacts that it lacks.
TREADLE_INLINE void hold(const RigidStep& step, int slot) { rows_of(step, slot)[kShift].w = kHeld; }

// Whether a body that has been deflected is about to reach static geometry that it has no pair with.
TREADLE_OUTLINE bool outruns_pairs(const RigidStep& step, int slot, const Body& body, float duration) {
    const Box box = body.sweep(duration, {});
    if (load_box(step.scene.boxes, slot).contains(box)) return false;
    const float reach = body.shape().outer + length(body.velocity) * duration;
    bool does = false;
    visit_colliders(step, slot, box, [&](int other) {
        if (does || !is_static(step, other)) return;
        const Body other_body = body_at(step.scene, other);
        const Vec3<float> centre = unrotate(other_body.rotation, body.centre() - other_body.position);
        visit_parts(other_body, box, [&](int part) {
            does = does || (surface_of_part(other_body.shape(), part, centre).w < reach &&
                            !has_pair(step.after, slot, other, part));
        });
    });
    return does;
}

// If the coming substep would leave one of a body's pairs stale, lists them all. The list starts at `listed`.
TREADLE_OUTLINE void list_stale_pairs(const RigidStep& step, int slot, int listed, float duration) {
    const int first = step.after.firsts[slot], end = step.after.firsts[slot + 1];
    const Body a = body_in_solver(step, slot);
    bool is_stale = false;
    TREADLE_ROLLED
    for (int pair = first; pair < end; ++pair) {
        PairScratch& scratch = step.pair_scratch[pair];
        if (!scratch.tracked && !shares_colours(step, step.after.all[pair])) continue;
        scratch.staleness += staling(a, body_in_solver(step, step.after.all[pair].b), scratch, duration);
        is_stale |= scratch.staleness > 1.0f;
    }
    // The backstop is exact for a ball.
    if (a.shape().symmetry != kSpherical && outruns_pairs(step, slot, a, duration)) hold(step, slot);
    int& stale = step.body_scratch[slot].stale = 0;
    TREADLE_ROLLED
    for (int pair = first; is_stale && pair < end; ++pair) {
        if (!is_retested(step, step.after.all[pair])) continue;
        if (!stale) stale = pair + 1;
        unload_pair(step, pair);
        step.worklist[add_atomically(step.counters->stale_pairs, 1) - listed] = pair;
    }
}

// A test from the far side of a wall would push the body on through it.
TREADLE_INLINE void keep_out_of_static(const RigidStep& step, int slot) {
    Row* rows = rows_of(step, slot);
    Vec4<float> shift = unpack(rows[kShift]), velocity = unpack(rows[kVelocity]);
    if (velocity.w == 0.0f || !has_static_pair(step, slot)) return;
    stop_at_static(step, slot, false, shift.xyz, velocity.xyz);
    rows[kShift] = to_row(shift.xyz, shift.w), rows[kVelocity] = to_row(velocity.xyz, velocity.w);
}

template <class Search>
TREADLE_OUTLINE void retest_pair(const RigidStep& step, int pair, float elapsed, float duration) {
    const Manifold earlier = step.after.all[pair];
    const PairScratch& before = step.pair_scratch[pair];
    const Body a = body_in_solver(step, earlier.a).only(earlier.part_a),
               b = body_in_solver(step, earlier.b).only(earlier.part_b);
    Manifold manifold = earlier;
    manifold.count = 0, manifold.friction = manifold.rolling = {}, manifold.twist = 0.0f;
    PairScratch scratch{};
    PairTest<Search, true>{step, a, b, elapsed, manifold, scratch}.run(!earlier.count);
    if (manifold.count && earlier.count) inherit(manifold, earlier, a.shape());
    scratch.staleness = staling(a, b, scratch, duration);
    scratch.hit_point = before.hit_point, scratch.hit_normal = before.hit_normal;
    scratch.most_impulse = before.most_impulse, scratch.tracked = before.tracked,
    scratch.was_hit = before.was_hit, scratch.was_touching = before.was_touching;
    if (Search::leads()) step.after.all[pair] = manifold, step.pair_scratch[pair] = scratch;
}

// A pair that now has points takes the colour of one that has none, or else of the one that is met last. If
// the pair that goes without is about to be met, the body is held.
TREADLE_INLINE void find_colour(const RigidStep& step, int pair, int first, int end) {
    Manifold* all = step.after.all;
    const auto lateness = [&](int index) {
        return least_gap(all[index]) +
               minimum(dot(all[index].normal, step.pair_scratch[index].velocity), 0.0f) * step.dt /
                   step.substeps;
    };
    const Best idlest = LoneSearch::best(end - first, [&](int offset) {
        const int index = first + offset;
        return all[index].colour >= 0 && shares_colours(step, all[index]) ? lateness(index) : -kLargestFloat;
    });
    if (maximum(idlest.score, lateness(pair)) < 0.0f) hold(step, all[pair].a);
    if (idlest.score <= lateness(pair)) return void(all[pair].count = 0);
    const int other = first + idlest.index;
    all[pair].colour = all[other].colour, step.places[pair] = step.places[other];
    all[other].colour = -1, all[other].count = 0;
}

template <class Group>
TREADLE_OUTLINE void reload_pairs(const RigidStep& step, int slot, float elapsed) {
    Manifold* all = step.after.all;
    const int first = step.after.firsts[slot], end = step.after.firsts[slot + 1];
    const Body a = body_in_solver(step, slot);
    close_seams_of<Group>(step, slot, elapsed, [&](int body) { return body_in_solver(step, body); });
    Merger<Group>(step, slot, a.rotation).run();
    const auto lacks_colour = [&](int pair) { return all[pair].count && all[pair].colour < 0; };
    for (int pair = first; (pair = Group::first(pair, end, lacks_colour)) < end; ++pair)
        by_leader<Group>([&] { find_colour(step, pair, first, end); });
    Group::for_each(first, end, [&](int pair) {
        if (all[pair].colour < 0) return;
        load_manifold(step, pair, a, body_in_solver(step, all[pair].b), elapsed);
        follow_one(step, place_of(step, pair), elapsed);
    });
}

// Before a substep. It ends with a barrier. `listed` counts the pairs of this step so far: the team's counter
// is never cleared, which would take another barrier. Returns whether any pair was tested.
template <class Group, class Team>
TREADLE_INLINE bool track_pairs(Team& team, const RigidStep& step, int& listed, float elapsed,
                                float duration) {
    team.for_each_single(step.scene.slots, [&](int slot) {
        if (step.body_scratch[slot].tracked) list_stale_pairs(step, slot, listed, duration);
    });
    team.sync();
    const int count = step.counters->stale_pairs - listed;
    if (count == 0) return false;
    listed += count;
    const auto for_each_owner = [&](auto visit) TREADLE_INLINE_LAMBDA {
        Group::share_out(team, count, [&](int entry) {
            const int pair = step.worklist[entry], slot = step.after.all[pair].a;
            if (step.body_scratch[slot].stale == pair + 1) visit(slot);
        });
        team.sync();
    };
    for_each_owner([&](int slot) { by_leader<Group>([&] { keep_out_of_static(step, slot); }); });
    Group::share_out(team, count,
                     [&](int entry) { retest_pair<Group>(step, step.worklist[entry], elapsed, duration); });
    team.sync();
    for_each_owner([&](int slot) { reload_pairs<Group>(step, slot, elapsed); });
    return true;
}

}  // namespace treadle
