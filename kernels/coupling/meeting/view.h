// A meeting's memory and its frame, as each stage sees them.
#pragma once

#include "core/atomics.h"
#include "coupling/meeting/publishing.h"

namespace treadle {

// A part of the frame for which one search holds.
struct Round {
    float start, duration;
};

constexpr float kFacingSteps = 0x1p14f;  // a spacing squared

struct Meeting : MeetingRecord {
    MeetingFrame frame;

    TREADLE_INLINE const Piece& piece_of(int node) const { return pieces[nodes[node].piece]; }
    TREADLE_INLINE Vec3<float> move_of(int node) const { return unpack(moves[node]).xyz; }
    TREADLE_INLINE Vec3<float> position_of(int node) const { return nodes[node].start + move_of(node); }

    // Null if it has a mass.
    TREADLE_INLINE const Rider* rider_of(int node) const {
        const PiecePlan& plan = plans[nodes[node].piece];
        const int place = node - plan.first_node - plan.mesh.first_rider;
        return place < 0 ? nullptr : plan.mesh.riders + place;
    }

    TREADLE_INLINE bool has_links(int node) const {
        const PiecePlan& plan = plans[nodes[node].piece];
        const int point = node - plan.first_node;
        return point < plan.mesh.first_rider &&
               plan.mesh.link_starts[point + 1] > plan.mesh.link_starts[point];
    }

    TREADLE_INLINE int first_node_with(int node) const { return plans[nodes[node].piece].first_node; }

    // As of the round's start. A solid's points out of it.
    TREADLE_INLINE Vec3<float> facing_of(int node) const {
        const int* steps = changes[node].facing;
        const float spacing = piece_of(node).spacing;
        return Vec3<float>{float(steps[0]), float(steps[1]), float(steps[2])} *
               (spacing * spacing / kFacingSteps);
    }

    // From one to the other, with no rounding for being far from the origin.
    TREADLE_INLINE Vec3<float> offset(int from, int to) const {
        return (nodes[to].start - nodes[from].start) + (move_of(to) - move_of(from));
    }

    TREADLE_INLINE Vec3<float> free_move(int index, float time) const {
        const float share = time / frame.dt;
        return add_scaled(nodes[index].travel * share, changes[index].bend, share * (share - 1.0f));
    }

    TREADLE_INLINE Vec3<float> velocity_of(int node, float time) const {
        const Vec3<float> slope =
            add_scaled(nodes[node].travel, changes[node].bend, 2.0f * time / frame.dt - 1.0f);
        return add_scaled(changes[node].velocity, slope, 1.0f / frame.dt);
    }

    // How far it goes in the round if nothing pushes it.
    TREADLE_INLINE Vec3<float> course(int node, Round round) const {
        const NodeChange& change = changes[node];
        return add_scaled(free_move(node, round.start + round.duration) + change.shift, change.velocity,
                          round.duration) -
               move_of(node);
    }
};

TREADLE_INLINE Vec3<float> mean_of(const long long* sums) {
    return Vec3<float>{float(sums[0]), float(sums[1]), float(sums[2])} * (1.0f / kDeltaSteps);
}

TREADLE_INLINE void add_to_mean(long long* sums, Vec3<float> velocity, float share) {
    for (int axis = 0; axis < 3; ++axis)
        add_atomically(sums[axis], static_cast<long long>(pick(velocity, axis) * share * kDeltaSteps));
}

TREADLE_INLINE int first_tied(const Meeting& all, const Tie& tie, int end) {
    return all.plans[tie.pieces[end]].first_node + tie.ends[end].points[0];
}

TREADLE_INLINE bool has_gas(const Piece& piece) { return piece.firmness > 0.0f; }

// Contact would push such strands apart for ever, where they are held together.
TREADLE_INLINE bool share_an_end(const Meeting& all, int a, int b) {
    constexpr float kOverlap = 0.5f;
    const PiecePlan &first = all.plans[a], &second = all.plans[b];
    if (first.mesh.kind != kStrand || second.mesh.kind != kStrand) return false;
    const float near = kOverlap * (all.pieces[a].radius + all.pieces[b].radius);
    const auto end_of = [&](const PiecePlan& plan, int end) {
        return all.nodes[plan.first_node + end * (plan.mesh.point_count - 1)].start;
    };
    for (int ends = 0; ends < 4; ++ends) {
        const Vec3<float> apart = end_of(first, ends / 2) - end_of(second, ends % 2);
        if (dot(apart, apart) < near * near) return true;
    }
    return false;
}

TREADLE_INLINE bool may_touch(const Meeting& all, int first, int second) {
    const Piece &a = all.pieces[first], &b = all.pieces[second];
    return first != second && (a.group & b.mask) && (b.group & a.mask) && !share_an_end(all, first, second);
}

// It looks for the faces of that kind and later ones. Sheets leave each other to their own solver.
TREADLE_INLINE float sought_by(const Meeting& all, int piece) {
    const PieceMesh& mesh = all.plans[piece].mesh;
    if (mesh.kind == kStrand && mesh.face_count) return kStrand;
    return mesh.kind == kSheet ? kSolid : kSheet;
}

// The share of its solver's motion that a piece gives up. Under a heavy load a sheet's is only a springing
// back, which depends on the frame's length.
TREADLE_INLINE float unheeded_by(const Meeting& all, int piece) {
    const float ballast = all.pieces[piece].ballast;
    return all.plans[piece].mesh.kind == kSheet ? ballast * (2.0f - ballast) : ballast;
}

// How far a piece looks beyond its own course.
TREADLE_INLINE float margin_of(const Piece& piece) {
    constexpr float kSpacings = 0.25f;
    return piece.radius + kSpacings * piece.spacing;
}

}  // namespace treadle
