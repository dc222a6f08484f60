// The velocities that a meeting leaves.
#pragma once

#include "coupling/body_delta.h"
#include "coupling/meeting/view.h"

namespace treadle {

TREADLE_INLINE Vec3<float> frame_velocity(const Meeting& all, int index) {
    return (all.nodes[index].travel + all.changes[index].shift) * (1.0f / all.frame.dt);
}

template <class Team>
TREADLE_INLINE void note_pressure(const Meeting& all, const MeetingPair& pair) {
    if (!pair.is_pushing) return;
    Piece &a = all.pieces[all.nodes[pair.nodes[0]].piece], &b = all.pieces[all.nodes[pair.nodes[3]].piece];
    constexpr float kMost = 0.15f;  // weights
    const float most = kMost * length(all.frame.gravity);
    const auto press = [&](Piece& own, const Piece& other) {
        const float share = other.support || other.is_tied ? 1.0f : minimum(other.mass / own.mass, 1.0f);
        const float rubbing = share * minimum(2.0f * pair.friction, 1.0f) * most;
        if (rubbing > 0.0f) Team::raise_alone(own.resistance, rubbing);
    };
    press(a, b), press(b, a);
    constexpr float kLeastLean = 0.3f;  // a cosine
    const float lean = dot(pair.normal, unit_or_zero(all.frame.gravity));
    if (magnitude(lean) > kLeastLean)
        raise_atomically((lean < 0.0f ? a : b).bearer,
                         Bits(all.nodes[pair.nodes[lean < 0.0f ? 3 : 0]].piece + 1));
}

TREADLE_INLINE bool is_free_in_solid(const Meeting& all, int index) {
    const MeetingNode& node = all.nodes[index];
    return all.plans[node.piece].mesh.kind == kSolid && !node.holder && all.changes[index].mobility > 0.0f;
}

TREADLE_INLINE void note_velocity(const Meeting& all, int index) {
    Piece& piece = all.pieces[all.nodes[index].piece];
    if (!all.nodes[index].holder && all.changes[index].mobility > 0.0f && !piece.support)
        add_to_mean(piece.travelled, frame_velocity(all, index),
                    1.0f / (all.changes[index].mobility * piece.mass));
}

// A solid is damped for its own vibrations, and a heap's are far slower. What stops those is the loss where
// it is pressed, which resists by a share of its weight. This is what it takes of a `velocity`.
TREADLE_INLINE Vec3<float> resisted(const Meeting& all, int index, Vec3<float> velocity) {
    constexpr float kRate = 60.0f;  // a second
    const Piece& piece = all.piece_of(index);
    if (!is_free_in_solid(all, index) || piece.support) return {};
    const float dt = all.frame.dt;
    return no_longer_than(velocity * (kRate * dt / (1.0f + kRate * dt)), piece.resistance * dt);
}

TREADLE_INLINE Vec3<float> rolling_resistance(const Meeting& all, int index) {
    return resisted(all, index, frame_velocity(all, index) - mean_of(all.piece_of(index).travelled));
}

// The same loss ends a slow sway or bob on what bears it. At speed, friction and hysteresis do more.
TREADLE_INLINE Vec3<float> settling(const Meeting& all, int index) {
    constexpr float kSlow = 0.02f;  // seconds of free fall
    const Piece& piece = all.piece_of(index);
    if (!piece.bearer || piece.is_tied || piece.burden > 0.0f) return {};
    const Piece& under = all.pieces[piece.bearer - 1];
    const Vec3<float> velocity =
        mean_of(piece.travelled) -
        (under.support ? frame_velocity(all, int(under.support) - 1) : mean_of(under.travelled));
    return resisted(all, index, velocity) *
           maximum(1.0f - length(velocity) / (kSlow * length(all.frame.gravity)), 0.0f);
}

// Where a node was taken off its path, the vibration that it would have ended with is lost. What is
// taut between pins or on a gas keeps only its mean velocity: the rest is its solver springing back from a
// load it never saw.
TREADLE_INLINE void calm_node(const Meeting& all, int index) {
    const MeetingNode& node = all.nodes[index];
    NodeChange& change = all.changes[index];
    constexpr float kCalming = 4.0f;  // the most that it loses, in shifts a frame
    const float rate = 1.0f / all.frame.dt;
    const bool is_taut = (all.piece_of(index).support && all.plans[node.piece].mesh.kind != kSolid) ||
                         all.piece_of(index).squeezed > 0.0f;
    if (change.mobility > 0.0f && !node.holder) {  // its ballast had no part in the vibration
        const Vec3<float> unseen = add_scaled(node.velocity, node.travel + change.bend, -rate);
        change.velocity = add_scaled(change.velocity, unseen, -unheeded_by(all, node.piece));
    }
    const Vec3<float> vibration =
        is_taut ? add_scaled(node.velocity + change.velocity, node.travel + change.shift, -rate)
                : add_scaled(node.velocity, node.travel + change.bend, -rate);
    if (node.holder || !(change.mobility > 0.0f)) return;
    const Vec3<float> lost =
        no_longer_than(vibration, kCalming * rate * length(change.shift)) + rolling_resistance(all, index);
    change.velocity = change.velocity - lost;
    Piece& piece = all.pieces[node.piece];
    add_to_mean(piece.calmed, lost, 1.0f / (change.mobility * piece.mass));
}

template <class Team>
TREADLE_INLINE void note_travel(const Meeting& all, int index) {
    if (all.rider_of(index)) return;
    const Vec3<float> velocity = frame_velocity(all, index);
    Piece& piece = all.pieces[all.nodes[index].piece];
    // A solid's light nodes quiver where it is pressed, so it goes by its mean, by mass.
    if (!is_free_in_solid(all, index)) return Team::raise_alone(piece.furthest, dot(velocity, velocity));
    const float share = minimum(dot(velocity, velocity), 1e4f) / (all.changes[index].mobility * piece.mass);
    add_atomically(piece.mean_square, static_cast<long long>(share * kDeltaSteps));
}

// A piece that nothing holds or bears keeps its momentum.
TREADLE_INLINE void return_momentum(const Meeting& all, int index) {
    const Piece& piece = all.piece_of(index);
    NodeChange& change = all.changes[index];
    if (piece.support || all.nodes[index].holder || !(change.mobility > 0.0f)) return;
    change.velocity = change.velocity + mean_of(piece.calmed) - settling(all, index);
}

}  // namespace treadle
