// How a piece passes a push on from point to point.
#pragma once

#include "coupling/meeting/forces.h"
#include "coupling/meeting/gases.h"

namespace treadle {

// Stiffer tethers would be ridges, down which a ball rolls. With none, the solver's own would snap a load
// back.
constexpr float kTetherShare = 0.001f;

// The share of the difference between its ends' velocities that a link takes in a substep. Without it, each
// frame's load would leave waves in a light piece.
TREADLE_INLINE float viscosity_of(PieceKind kind, float duration) {
    constexpr float kOfSheets = 0.45f, kMost = 0.25f, kRate = 1000.0f;  // more would be unstable; a second
    return kind == kSheet ? kOfSheets : minimum(kRate * duration, kMost);
}

// Takes a node to where it would end the substep, at that `time`.
TREADLE_INLINE void predict_node(const Meeting& all, int index, float time, float duration) {
    const MeetingNode& node = all.nodes[index];
    const NodeChange& change = all.changes[index];
    const PiecePlan& plan = all.plans[node.piece];
    const int* starts = plan.mesh.link_starts + (index - plan.first_node);
    // All of a point's links pull at once, but a solid's lie in several directions.
    const float sharers = maximum(1.0f, (plan.mesh.kind == kSolid ? 0.5f : 1.0f) * (starts[1] - starts[0]));
    all.places[index] = to_row(node.start + all.free_move(index, time), change.mobility * sharers);
    const Vec3<float> velocity = change.velocity + gained_by(all, index, duration);
    const Vec3<float> shift = add_scaled(change.shift, velocity, duration);
    all.shifts[index] = to_row(shift, 0.0f);
    note_stray(all, index, shift, time);
}

// Links keep the lengths that their solver gave them, but rigid ones no more than their limits,
// so that they bear a load from the frame's start. A sheet's only pull, and its tethers hold too. The more
// ballast it has, the less its solver's lengths count.
TREADLE_INLINE void pull_by_links(const Meeting& all, int index, float time, float duration, float firmness) {
    const MeetingNode& node = all.nodes[index];
    const PiecePlan& plan = all.plans[node.piece];
    const Piece& piece = all.pieces[node.piece];
    const PieceMesh& mesh = plan.mesh;
    NodeChange& change = all.changes[index];
    const Vec4<float> place = unpack(all.places[index]);
    const Vec3<float> shift = unpack(all.shifts[index]).xyz;
    const float modulus = piece.modulus * duration * duration;
    const float share = time / all.frame.dt, midway = share * (1.0f - share);
    const float viscosity = viscosity_of(mesh.kind, duration) * duration;
    const float unheeded = maximum(unheeded_by(all, node.piece), piece.squeezed);  // of its solver's motion
    const float own = 1.0f - unheeded, reach = piece.link_scale * (1.0f + own * piece.link_slack);
    const int point = index - plan.first_node, end = place.w > 0.0f ? mesh.link_starts[point + 1] : 0;
    Vec3<float> pull{};
    for (int slot = mesh.link_starts[point]; slot < end; ++slot) {
        const PieceLink link = mesh.links[slot];
        const int other = plan.first_node + link.other;
        const float rest = mesh.kind == kStrand ? all.nodes[minimum(index, other)].length : link.measure;
        if (mesh.kind == kStrand && rest == 0.0f) continue;
        const Vec4<float> far = unpack(all.places[other]);
        const Vec3<float> alone = far.xyz - place.xyz, added = unpack(all.shifts[other]).xyz - shift,
                          span = alone + added;
        // The difference of the squares, which rounding cannot swamp. A link that turns is shorter on the
        // chords of its ends' paths than it really is.
        const Vec3<float> turn = all.nodes[other].travel - node.travel;
        const float excess = dot(alone + span, added), squared = dot(span, span), limit = rest * reach;
        float growth = excess > 0.0f ? maximum(excess - midway * dot(turn, turn), 0.0f) : excess;
        if (mesh.kind == kSheet) growth = maximum(growth, 0.0f) * own;
        if (limit > 0.0f && squared > limit * limit)
            growth = mesh.kind == kSheet ? maximum(growth, squared - limit * limit) : squared - limit * limit;
        const float mobility = place.w + far.w, compliance = ratio_or_zero(1.0f, link.measure * modulus);
        Vec3<float> parting =
            add_scaled(all.changes[other].velocity - change.velocity, turn, unheeded / all.frame.dt);
        if (has_gas(piece))
            parting = span * ratio_or_zero(dot(parting, span), squared);  // or it could not turn
        const Vec3<float> added_pull = add_scaled(
            span * ratio_or_zero(growth, (2.0f * squared - growth) * (mobility / firmness + compliance)),
            parting, viscosity / mobility);
        pull = pull + added_pull;
        if (mesh.kind == kStrand)
            change.tensions[other > index] += dot(added_pull, unit_or_zero(span)) / (duration * all.frame.dt);
    }
    change.linked = add_scaled(shift, pull, change.mobility);
    if (has_gas(piece) && change.mobility > 0.0f)
        change.linked = change.linked + pushed_by_gas(all, index, shift, time, duration);
    if (node.tether > 0.0f && change.mobility > 0.0f) {
        const Vec3<float> span =
            (place.xyz - unpack(all.places[plan.first_node + node.anchor]).xyz) + change.linked;
        change.linked =
            add_scaled(change.linked, no_longer_than(span, node.tether) - span, kTetherShare * firmness);
    }
    all.moves[index] = to_row(all.free_move(index, time) + change.linked, 0.0f);
}

}  // namespace treadle
