// How many substeps a meeting needs. A link or a contact is only as stiff as its points' mass times the
// frequency squared, so a light piece under a heavy one needs many. One that hangs from pins gets ballast
// instead: a share of its load's mass, for the meeting alone.
#pragma once

#include "coupling/meeting/gases.h"
#include "coupling/meeting/pairs.h"
#include "coupling/meeting/ties.h"

namespace treadle {

// The mass with which a piece presses along `down`, which is zero for a tie. The ground bears a solid that is
// on it.
TREADLE_INLINE float pressing_mass(const Meeting& all, int index, Vec3<float> down) {
    constexpr float kLeastLean = 0.1f;
    const Piece& piece = all.pieces[index];
    if (dot(down, down) == 0.0f) return piece.mass + piece.burden;
    if (piece.grounded && all.plans[index].mesh.kind == kSolid) return 0.0f;
    return (piece.mass + piece.burden) * maximum(dot(down, unit_or_zero(all.frame.gravity)), kLeastLean);
}

// How much of another's mass a piece can stop. One that nothing holds is swept along.
TREADLE_INLINE float stopped_mass(const Meeting& all, int index, const Piece& other) {
    const Piece& piece = all.pieces[index];
    const bool is_held = piece.support || piece.is_tied || piece.burden > 0.0f ||
                         (piece.grounded && all.plans[index].mesh.kind == kSolid);
    return is_held ? other.mass + other.burden : minimum(other.mass + other.burden, piece.mass);
}

// A steady pull, such as the wind's, shows in how fast a tie's ends would part.
TREADLE_INLINE float steady_pull(const Piece& a, const Piece& b, float speed, float dt) {
    return (a.support ? b.mass : b.support ? a.mass : minimum(a.mass, b.mass)) * speed * 2.0f / dt;
}

// `normal` points from the second piece to the first, and is zero for a tie. They close or part at that
// `speed`.
template <class Team>
TREADLE_INLINE void note_load(const Meeting& all, int first, int second, Vec3<float> normal, float speed) {
    constexpr float kBrakingSpacings = 10.0f;
    Piece &a = all.pieces[first], &b = all.pieces[second];
    const float gravity = length(all.frame.gravity);
    const float braking = speed * speed / (kBrakingSpacings * maximum(a.spacing, b.spacing));
    const float on_a = pressing_mass(all, second, normal), on_b = pressing_mass(all, first, normal * -1.0f);
    const float to_a = on_a * gravity + stopped_mass(all, first, b) * braking,
                to_b = on_b * gravity + stopped_mass(all, second, a) * braking;
    float force = maximum(to_a, to_b);
    if (dot(normal, normal) == 0.0f) {
        force = maximum(force, steady_pull(a, b, speed, all.frame.dt));
    } else if (a.support && b.support) {  // pins bear most of the heavier one, as of a cape beside a hair
        force = square_root(to_a * to_b);
    }
    if (force > 0.0f) Team::raise_alone(a.load, force), Team::raise_alone(b.load, force);
    const auto bear = [&](int index, const Piece& other, float mass) {
        const bool holds_it = all.plans[index].mesh.kind == kStrand && dot(normal, normal) == 0.0f;
        if ((holds_it || !other.support) && mass > 0.0f) Team::raise_alone(all.pieces[index].borne, mass);
    };
    const auto squeeze = [&](Piece& piece, float mass) {
        if (has_gas(piece) && piece.is_new && mass > 0.25f * piece.mass && dot(normal, normal) > 0.0f)
            Team::raise_alone(piece.squeezed, minimum(mass / piece.mass, 1.0f));
    };
    squeeze(a, on_a), squeeze(b, on_b);
    bear(first, b, on_a), bear(second, a, on_b);
}

template <class Team>
TREADLE_INLINE void note_loads(Team& team, const Meeting& all, Round round) {
    const auto course_of = [&](int node) { return all.course(node, round); };
    // A loaded sheet's own path is mostly a springing back, which is no blow.
    const auto approach_of = [&](int node) {
        const bool is_hung =
            all.piece_of(node).support && all.plans[all.nodes[node].piece].mesh.kind == kSheet;
        return is_hung && round.start == 0.0f ? all.nodes[node].last_velocity * round.duration
                                              : course_of(node);
    };
    team.for_each_single(all.counts->pairs, [&](int place) {
        const MeetingPair& pair = all.pairs[place];
        const int first = all.nodes[pair.nodes[0]].piece, second = all.nodes[pair.nodes[3]].piece;
        const float closing = maximum(-dot(mixed(pair.nodes, pair.weights, approach_of), pair.normal), 0.0f);
        note_load<Team>(all, first, second, pair.normal, closing / round.duration);
    });
    team.for_each_single(all.tie_count, [&](int index) {
        if (!all.pulls[index].is_active) return;
        const Tie& tie = all.ties[index];
        Vec3<float> parting{};
        for_each_tied(all, tie, [&](int node, float weight) {
            parting = add_scaled(parting, course_of(node), weight);
        });
        note_load<Team>(all, tie.pieces[0], tie.pieces[1], {}, length(parting) / round.duration);
    });
    team.sync();
}

// Gives a piece that has just become active its ballast, and returns the frequency that it then needs.
TREADLE_INLINE float brace_piece(Piece& piece, const PieceMesh& mesh) {
    constexpr float kMostBallast = 0.35f;  // of the mass that it bears
    constexpr float kSoundsPerSpacing = 4.0f, kMostForSound = 3000.0f;
    constexpr float kMostForStrands = 4000.0f;  // only beyond that do they take any
    const bool is_strand = mesh.kind == kStrand, takes_ballast = mesh.kind != kSolid && !has_gas(piece) &&
                                                                 piece.support && piece.link_scale > 0.0f;
    // Of one link that bore it all, as a strand's do.
    const float strain = is_strand ? 0.002f : takes_ballast && piece.borne > piece.mass ? 0.014f : 0.05f;
    const float squared = piece.load * mesh.first_rider / (strain * piece.mass * piece.spacing);
    if (takes_ballast && piece.is_new) {
        const float most = kMostBallast * piece.borne / piece.mass;
        piece.ballast =
            1.0f -
            1.0f / maximum(is_strand ? minimum(most, squared / (kMostForStrands * kMostForStrands)) : most,
                           1.0f);
    }
    const float for_sound = minimum(kSoundsPerSpacing * piece.sound_speed / piece.spacing, kMostForSound);
    // A gas bears the load in the links' place.
    if (piece.squeezed > 0.0f) return square_root(maximum(4.0f * piece.firmness, 0.1f * squared));
    return maximum(for_sound, square_root(squared * (1.0f - piece.ballast)));
}

// A loose sheet is a canopy as far as a load hangs from it, and it has a mouth.
TREADLE_INLINE void shape_canopy(Piece& piece, const PieceMesh& mesh) {
    constexpr float kMost = 0.8f;  // the rest of its drag damps it
    const Vec3<float> facing{float(piece.facing[0]), float(piece.facing[1]), float(piece.facing[2])};
    const float openness = length(facing) / (kFacingSteps * mesh.first_rider);  // about 1 if it is flat
    piece.mouth = unit_or_zero(facing);
    piece.cupping = kMost * minimum(10.0f * openness, 1.0f) * minimum(4.0f * piece.borne / piece.mass, 1.0f);
}

// It ends with a barrier.
template <class Team>
TREADLE_INLINE void weigh_loads(Team& team, const Meeting& all, Round round) {
    note_loads(team, all, round);
    team.for_each_single(all.piece_count, [&](int index) {
        if (!was_moved(all.pieces[index])) return;
        if (has_gas(all.pieces[index]))
            weigh_gas(all.pieces[index]), forget_strays(all.pieces[index]),
                set_bits_atomically(all.counts->gases, 1);
        shape_canopy(all.pieces[index], all.plans[index].mesh);
        const float frequency = brace_piece(all.pieces[index], all.plans[index].mesh);
        if (frequency > 0.0f) Team::raise_alone(all.counts->frequency, frequency);
    });
    team.sync();
}

// Ballast goes on as the node was going, so the two share what its solver has done to it.
TREADLE_INLINE void add_ballast(const Meeting& all, int index, Round round) {
    const Piece& piece = all.piece_of(index);
    NodeChange& change = all.changes[index];
    if (!piece.is_new || piece.ballast == 0.0f || change.mobility == 0.0f || all.nodes[index].holder) return;
    change.mobility *= 1.0f - piece.ballast;
    if (round.start == 0.0f)
        change.velocity = (all.nodes[index].last_velocity - all.velocity_of(index, 0.0f)) *
                          unheeded_by(all, all.nodes[index].piece);
}

TREADLE_INLINE float frequency_for(const MeetingCounts& counts) {
    constexpr float kMostWork = 6e7f, kAlwaysAfforded = 2400.0f;  // points times substeps, a second
    const float afforded = clamp(kMostWork / counts.active_nodes, kAlwaysAfforded, kMostMeetingFrequency);
    return clamp(counts.frequency, kLeastMeetingFrequency, afforded);
}

}  // namespace treadle
