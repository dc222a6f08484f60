// Once a frame, finds the pieces that may touch another, or are tied to one.
#pragma once

#include "coupling/meeting/view.h"

namespace treadle {

template <class Team>
TREADLE_INLINE void note_nearness(const Meeting& all, Piece& own, const Piece& other) {
    set_bits_atomically(own.is_near, 1);
    Team::raise_alone(own.coarseness, 1.0f / other.spacing);
    constexpr float kMargin = 1.01f;  // or two that are just kept awake would keep each other so
    constexpr float kToWake = 5.0f;   // a sheet trembles beside a solid, and settles as any load falls asleep
    const bool is_solid = all.plans[&own - all.pieces].mesh.kind == kSolid;
    const float margin = (own.is_asleep || is_solid) && other.hangs_still ? kToWake : kMargin;
    if (!other.is_asleep && other.speed > margin * own.sleep_speed) set_bits_atomically(own.is_stirred, 1);
    const float closing =
        largest(greatest(own.travels.high - other.travels.low, other.travels.high - own.travels.low));
    const float pace = closing / maximum(own.spacing, other.spacing);
    if (pace > 0.0f) Team::raise_alone(all.counts->pace, pace);
}

template <class Team>
TREADLE_INLINE void find_near_pieces(Team& team, const Meeting& all) {
    const BoxTree tree{all.piece_boxes, all.piece_count};
    if (team.leads()) *all.counts = {};
    team.for_each_single(tree.size_of(0), [&](int index) {
        if (index >= all.piece_count || !all.pieces[index].is_present) return tree.store(index, Box{}, 0.0f);
        const Piece& piece = all.pieces[index];
        tree.store(index, piece.box.grown(margin_of(piece)), static_cast<float>(all.plans[index].mesh.kind));
    });
    team.for_each_single(all.slot_room, [&](int slot) { all.holds[slot] = 0; });
    team.sync();
    tree.fit(team);
    const auto pair_up = [&](Piece& a, Piece& b) {
        note_nearness<Team>(all, a, b), note_nearness<Team>(all, b, a);
    };
    const auto either_runs = [](const Piece& a, const Piece& b) {
        return (a.can_move && !a.is_asleep) || (b.can_move && !b.is_asleep);
    };
    team.for_each_single(all.piece_count, [&](int index) {
        Piece& own = all.pieces[index];
        if (!own.is_present) return;
        const auto meet = [&](int place) {
            Piece& other = all.pieces[place];
            if (either_runs(own, other) && may_touch(all, index, place)) pair_up(own, other);
        };
        tree.walk_meeting(load_box(tree.boxes, index), meet, sought_by(all, index));
    });
    team.for_each_single(all.tie_count, [&](int index) {
        const Tie& tie = all.ties[index];
        Piece &a = all.pieces[tie.pieces[0]], &b = all.pieces[tie.pieces[1]];
        if (!a.is_present || !b.is_present || !either_runs(a, b)) return;
        pair_up(a, b);
        set_bits_atomically(a.is_tied, 1), set_bits_atomically(b.is_tied, 1);
        for (int end = 0; end < 2; ++end)
            raise_atomically(all.nodes[first_tied(all, tie, end)].partner,
                             static_cast<Bits>(tie.pieces[1 - end] + 1));
    });
    team.sync();
}

// A path bends to end at the node's velocity, so that what rests ends the frame still. Much more than a fall
// is a vibration, and to follow that would pump the links.
TREADLE_INLINE Vec3<float> bend_of(const MeetingNode& node, const MeetingFrame& frame) {
    constexpr float kMost = 0.75f;
    return no_longer_than(node.velocity * frame.dt - node.travel,
                          kMost * length(frame.gravity) * frame.dt * frame.dt);
}

// Lists the nodes of the near pieces, in an order that changes nothing, and clears their changes.
template <class Team>
TREADLE_INLINE void list_near_nodes(Team& team, const Meeting& all) {
    team.for_each_single(all.piece_count, [&](int index) {
        Piece& piece = all.pieces[index];
        if (piece.is_near)
            piece.first_near = add_atomically(all.counts->near_nodes, all.plans[index].mesh.point_count);
    });
    team.sync();
    if (all.counts->near_nodes == 0) return;
    team.for_each_single(all.node_count, [&](int index) {
        const MeetingNode& node = all.nodes[index];
        Piece& piece = all.pieces[node.piece];
        if (!piece.is_near) return;
        all.near_nodes[piece.first_near + index - all.plans[node.piece].first_node] = index;
        all.changes[index] = {}, all.moves[index] = {};
        all.changes[index].bend = bend_of(node, all.frame);
        all.changes[index].mobility = is_movable(piece) && !node.holder ? node.inverse_mass : 0.0f;
        const bool is_pin = node.holder == kPinned || (node.inverse_mass == 0.0f && all.has_links(index));
        if (is_pin) raise_atomically(piece.support, static_cast<Bits>(index + 1));
        if (const int slot = body_pulled_by(node); slot >= 0) add_atomically(all.holds[slot], 1);
    });
    team.sync();
}

}  // namespace treadle
