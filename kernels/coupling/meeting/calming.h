// The velocities that a meeting leaves.
#pragma once

#include "coupling/body_delta.h"
#include "coupling/meeting/view.h"

namespace treadle {

// Where a node was taken off its path, the vibration that it would have ended with is lost. What is
// taut between pins keeps only its mean velocity: the rest is its solver springing back from a load it never
// saw.
TREADLE_INLINE void calm_node(const Meeting& all, int index) {
    const MeetingNode& node = all.nodes[index];
    NodeChange& change = all.changes[index];
    constexpr float kCalming = 4.0f;  // the most that it loses, in shifts a frame
    const float rate = 1.0f / all.frame.dt;
    const bool is_taut = all.piece_of(index).support && all.plans[node.piece].mesh.kind != kSolid;
    const Vec3<float> vibration =
        is_taut ? add_scaled(node.velocity + change.velocity, node.travel + change.shift, -rate)
                : add_scaled(node.velocity, node.travel + change.bend, -rate);
    if (node.holder || !(change.mobility > 0.0f)) return;
    const Vec3<float> lost = no_longer_than(vibration, kCalming * rate * length(change.shift));
    change.velocity = change.velocity - lost;
    Piece& piece = all.pieces[node.piece];
    for (int axis = 0; axis < 3; ++axis)
        add_atomically(
            piece.calmed[axis],
            static_cast<long long>(pick(lost, axis) / (change.mobility * piece.mass) * kDeltaSteps));
}

template <class Team>
TREADLE_INLINE void note_travel(const Meeting& all, int index) {
    if (all.rider_of(index)) return;
    const Vec3<float> velocity = (all.nodes[index].travel + all.changes[index].shift) * (1.0f / all.frame.dt);
    Team::raise_alone(all.pieces[all.nodes[index].piece].furthest, dot(velocity, velocity));
}

// A piece that nothing holds keeps its momentum.
TREADLE_INLINE void return_momentum(const Meeting& all, int index) {
    const Piece& piece = all.piece_of(index);
    NodeChange& change = all.changes[index];
    if (piece.support || all.nodes[index].holder || !(change.mobility > 0.0f)) return;
    const Vec3<float> sum{float(piece.calmed[0]), float(piece.calmed[1]), float(piece.calmed[2])};
    change.velocity = add_scaled(change.velocity, sum, 1.0f / kDeltaSteps);
}

}  // namespace treadle
