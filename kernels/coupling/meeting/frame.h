// A meeting, on either device. Each solver has run its frame as though the others were not there. This runs
// the frame again for the difference alone: contacts and ties push points off their paths, and links pass
// that on. So a load reaches the pins or the ground within the frame, and where nothing touches, nothing
// changes.
#pragma once

#include "coupling/meeting/bodies.h"
#include "coupling/meeting/calming.h"
#include "coupling/meeting/links.h"
#include "coupling/meeting/loads.h"
#include "coupling/meeting/nearness.h"
#include "coupling/meeting/search.h"
#include "coupling/meeting/ties.h"
#include "coupling/meeting/timing.h"

namespace treadle {

TREADLE_INLINE void finish_node(const Meeting& all, int index, float time, float duration) {
    NodeChange& change = all.changes[index];
    Vec3<float> shift = change.linked + take_pushes(change);
    if (const int slot = body_pulled_by(all.nodes[index]); slot >= 0)
        shift = levered(all, index, slot, shift);
    if (Vec3<float> slid{}; change.mobility > 0.0f && has_ground(all, index))
        shift = shift + push_of_ground(all, index, shift, slid, change.mobility, time, duration);
    change.velocity = (shift - change.shift) * (1.0f / duration), change.shift = shift;
}

TREADLE_INLINE void carry_rider(const Meeting& all, int index, float time, float duration) {
    Vec3<float> shift{};
    for_each_bearer(*all.rider_of(index), all.first_node_with(index), [&](int bearer, float weight) {
        shift = add_scaled(shift, all.changes[bearer].linked, weight);
    });
    all.moves[index] = to_row(all.free_move(index, time) + shift, 0.0f);
    plan_grounding(all, index, shift, time, duration);
}

// Where a round starts, and how fast.
TREADLE_INLINE void place_node(const Meeting& all, int index, float time) {
    NodeChange& change = all.changes[index];
    change.facing[0] = change.facing[1] = change.facing[2] = 0;
    if (const Rider* rider = all.rider_of(index)) {
        change.shift = change.velocity = {};
        for_each_bearer(*rider, all.first_node_with(index), [&](int bearer, float weight) {
            change.shift = add_scaled(change.shift, all.changes[bearer].shift, weight);
            change.velocity = add_scaled(change.velocity, all.changes[bearer].velocity, weight);
        });
    }
    all.moves[index] = to_row(all.free_move(index, time) + change.shift, 0.0f);
}

// Adds the nodes of the pieces that have just got their first pair. Riders are listed from the other end.
template <class Team>
TREADLE_INLINE void list_active_nodes(Team& team, const Meeting& all) {
    team.for_each_single(all.piece_count, [&](int index) {
        Piece& piece = all.pieces[index];
        const PieceMesh& mesh = all.plans[index].mesh;
        piece.is_new = piece.is_active && !piece.is_listed;
        if (!piece.is_new) return;
        piece.first_active = add_atomically(all.counts->active_nodes, mesh.first_rider);
        piece.first_riding = add_atomically(all.counts->active_riders, mesh.point_count - mesh.first_rider);
        piece.is_listed = 1;
        if (is_movable(piece) || mesh.kind == kSolid) list_bodies(all, piece);
    });
    team.sync();
    team.for_each_single(all.counts->near_nodes, [&](int place) {
        const int index = all.near_nodes[place];
        const Piece& piece = all.piece_of(index);
        if (!piece.is_new) return;
        const int point = place - piece.first_near,
                  rider = point - all.plans[all.nodes[index].piece].mesh.first_rider;
        all.active_nodes[rider < 0 ? piece.first_active + point
                                   : all.node_count - 1 - piece.first_riding - rider] = index;
        if (piece.body_count && (rider >= 0 || all.plans[all.nodes[index].piece].mesh.kind != kSolid))
            find_ground(all, index);
    });
    team.sync();
}

template <class Team>
TREADLE_INLINE void solve_round(Team& team, const Meeting& all, Round round) {
    weigh_loads(team, all, round);
    const MeetingCounts counts = *all.counts;
    const float wanted = frequency_for(counts) * round.duration;
    const int substeps = static_cast<int>(wanted) + 1;
    const float duration = round.duration / substeps;
    // Links would be stiffer for the rounding up, and a load would bob as the frames' lengths changed.
    const float firmness = wanted * wanted / (substeps * substeps);
    const Lap lap(MeetingStage::kSubsteps);
    if (team.leads()) {
        tally(MeetingCount::kMeetingSubsteps, substeps), tally(MeetingCount::kMeetingPairs, counts.pairs);
        tally(MeetingCount::kMeetingPoints, counts.active_nodes);
    }
    const auto for_each_node = [&](auto visit) {
        team.for_each_single(counts.active_nodes, [&](int place) { visit(all.active_nodes[place]); });
        team.sync();
    };
    const auto for_each_rider = [&](auto visit) {
        team.for_each_single(counts.active_riders,
                             [&](int place) { visit(all.active_nodes[all.node_count - 1 - place]); });
    };
    for_each_node([&](int index) {
        add_ballast(all, index, round), predict_node(all, index, round.start + duration, duration);
    });
    TREADLE_ROLLED
    for (int substep = 1; substep <= substeps; ++substep) {
        const float since = substep * duration, time = round.start + since;
        for_each_node([&](int index) { pull_by_links(all, index, time, duration, firmness); });
        if (counts.active_riders) {
            for_each_rider([&](int index) { carry_rider(all, index, time, duration); });
            team.sync();
        }
        team.for_each_single(counts.gases ? all.piece_count : 0,
                             [&](int index) { forget_strays(all.pieces[index]); });
        team.for_each_single(counts.pairs, [&](int place) { plan_push(all, all.pairs[place], since); });
        team.for_each_single(all.tie_count, [&](int index) { plan_pull(all, index, since); });
        team.sync();
        team.for_each_single(counts.pairs, [&](int place) { give_push(all, all.pairs[place]); });
        team.for_each_single(all.tie_count, [&](int index) { give_pull(all, index); });
        for_each_rider([&](int index) { give_grounding(all, index); });
        team.sync();
        for_each_node([&](int index) {
            finish_node(all, index, time, duration);
            predict_node(all, index, time + duration, duration);
        });
    }
}

template <class Team>
TREADLE_INLINE void hold_meeting(Team& team, const Meeting& all) {
    constexpr float kMostRounds = 16.0f, kRoundsPerSpacing = 1.5f;
    find_near_pieces(team, all);
    list_near_nodes(team, all);
    const int near_nodes = all.counts->near_nodes;
    if (near_nodes == 0) return;
    const auto for_each_near = [&](auto visit) {
        team.for_each_single(near_nodes, [&](int place) { visit(all.near_nodes[place]); });
        team.sync();
    };
    for_each_near([&](int index) { weigh_holder<Team>(all, index), note_moments(all, index); });
    const int rounds = static_cast<int>(minimum(all.counts->pace * kRoundsPerSpacing + 1.0f, kMostRounds));
    TREADLE_ROLLED
    for (int number = 0; number < rounds; ++number) {
        const Round round{all.frame.dt * number / rounds, all.frame.dt / rounds};
        if (number) for_each_near([&](int index) { place_node(all, index, round.start); });
        team.for_each_single(all.tie_count, [&](int index) { start_tie(all, index); });
        find_pairs(team, all, round);
        if (!all.counts->is_due) continue;
        list_active_nodes(team, all);
        if (all.counts->active_nodes) solve_round(team, all, round);
    }
    if (!all.counts->is_due) return;
    team.for_each_single(all.counts->pairs, [&](int place) { note_pressure<Team>(all, all.pairs[place]); });
    for_each_near([&](int index) { note_velocity(all, index); });
    for_each_near([&](int index) { pull_holder(all, index), calm_node(all, index); });
    for_each_near([&](int index) { return_momentum(all, index), note_travel<Team>(all, index); });
}

}  // namespace treadle
