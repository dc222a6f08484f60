// A point and a face, or two edges: where they are, and how they push each other.
#pragma once

#include "coupling/meeting/pushes.h"
#include "geometry/segments.h"
#include "geometry/surfaces.h"

namespace treadle {

struct Nearest {
    float weights[4];
    Vec3<float> between;
    bool is_inside;  // not at an end or a side
};

TREADLE_OUTLINE Nearest nearest_of(Vec3<float> second, Vec3<float> third, Vec3<float> fourth,
                                   MeetingPairKind kind) {
    if (kind == kTwoEdges) {
        const auto [s, t] = nearest_shares(second, third, fourth - third);
        return {{1.0f - s, s, t - 1.0f, -t},
                second * s - lerp(third, fourth, t),
                s * (1.0f - s) * t * (1.0f - t) > 0.0f};
    }
    const Vec3<float> on = nearest_weights(Vec3<float>{}, second, third, fourth);
    return {{1.0f, -on.x, -on.y, -on.z},
            add_scaled(add_scaled(second * -on.x, third, -on.y), fourth, -on.z),
            smallest(on) > 0.0f};
}

TREADLE_INLINE Nearest nearest_of(const Meeting& all, const int* nodes, MeetingPairKind kind) {
    return nearest_of(all.offset(nodes[0], nodes[1]), all.offset(nodes[0], nodes[2]),
                      all.offset(nodes[0], nodes[3]), kind);
}

// The weights sum to zero.
template <class VectorOf>
TREADLE_INLINE Vec3<float> mixed(const int* nodes, const float* weights, VectorOf vector_of) {
    const Vec3<float> first = vector_of(nodes[0]);
    Vec3<float> sum{};
    TREADLE_UNROLL
    for (int which = 1; which < 4; ++which)
        sum = add_scaled(sum, vector_of(nodes[which]) - first, weights[which]);
    return sum;
}

TREADLE_INLINE Vec3<float> mixed_moves(const Meeting& all, const MeetingPair& pair) {
    return mixed(pair.nodes, pair.weights, [&](int node) { return all.move_of(node); });
}

TREADLE_INLINE void take_weights(const Meeting& all, MeetingPair& pair, const Nearest& nearest) {
    for (int which = 0; which < 4; ++which) pair.weights[which] = nearest.weights[which];
    pair.measured = mixed_moves(all, pair);
    pair.apart = nearest.between - pair.measured;
}

// Features that have gone through each other keep their sides.
TREADLE_INLINE void measure_again(const Meeting& all, MeetingPair& pair, Vec3<float> moves) {
    const Nearest nearest = nearest_of(all, pair.nodes, pair.kind);
    const Vec3<float> normal = unit_or_zero(nearest.between), slip = moves - pair.grip;
    const float agreement = dot(normal, pair.normal);
    if (agreement != 0.0f)
        pair.normal = agreement < 0.0f && (nearest.is_inside || agreement < -0.9f) ? normal * -1.0f : normal;
    take_weights(all, pair, nearest);
    pair.grip = pair.measured - slip;
}

// How far its features have to part.
TREADLE_INLINE Vec3<float> wanted_push(const Meeting& all, MeetingPair& pair, float since_start) {
    constexpr float kStale = 0.25f;   // thicknesses
    constexpr float kFirming = 0.3f;  // frames. In one substep, it would throw a light point
    Vec3<float> moves = mixed_moves(all, pair);
    const float thickness = pair.thickness - maximum(pair.slack - pair.recovery * since_start, 0.0f) -
                            pair.pressed * maximum(1.0f - since_start / (kFirming * all.frame.dt), 0.0f);
    const auto find_depth = [&] { return thickness - dot(pair.normal, pair.apart + moves); };
    float depth = find_depth();
    const Vec3<float> since = moves - pair.measured;
    if (depth > -pair.thickness && dot(since, since) > kStale * kStale * pair.thickness * pair.thickness) {
        measure_again(all, pair, moves);
        moves = pair.measured, depth = find_depth();
    }
    if (!(depth > 0.0f)) return pair.grip = moves, Vec3<float>{};
    const Vec3<float> slid = moves - pair.grip;
    const Vec3<float> held =
        no_longer_than(add_scaled(slid, pair.normal, -dot(slid, pair.normal)), pair.friction * depth);
    pair.grip = moves - held;
    return pair.normal * depth - held;
}

// That of a pin, or else the mean of a few of its nodes.
TREADLE_INLINE Vec3<float> support_velocity(const Meeting& all, int piece, Round round) {
    constexpr int kSamples = 8;
    if (const Bits support = all.pieces[piece].support) return all.velocity_of(int(support) - 1, round.start);
    const PiecePlan& plan = all.plans[piece];
    Vec3<float> sum{};
    TREADLE_ROLLED
    for (int sample = 0; sample < kSamples; ++sample) {
        const int node = plan.first_node + plan.mesh.faces[sample * plan.mesh.face_count / kSamples].a;
        sum = sum + all.nodes[node].last_velocity;
    }
    return sum * (1.0f / kSamples);
}

// Yarns rub, so a sheet or a strand between a free load and its pins or its gas pushes harder while it gives
// way than while it springs back, as cloth does for bodies. The load, whose node is `own`, presses along
// `down`.
TREADLE_INLINE float hysteresis(const Meeting& all, int own, int other, Vec3<float> down, Round round) {
    constexpr float kLoss = 0.8f, kSlowFrames = 2.0f;  // the most of the force; of free fall
    const Piece& under = all.piece_of(other);
    if (all.piece_of(own).support || !(under.support || has_gas(under)) ||
        all.plans[all.nodes[other].piece].mesh.kind == kSolid)
        return 1.0f;
    const Vec3<float> velocity =
        all.velocity_of(own, round.start) - support_velocity(all, all.nodes[other].piece, round);
    const float slow = kSlowFrames * length(all.frame.gravity) * all.frame.dt;
    return 1.0f + kLoss * clamp(ratio_or_zero(dot(velocity, down), slow), -1.0f, 1.0f);
}

template <class Visit>
TREADLE_INLINE void for_each_pushed(const Meeting& all, const MeetingPair& pair, Visit visit) {
    TREADLE_ROLLED
    for (int which = 0; which < 4; ++which) {
        const int node = pair.nodes[which];
        const float weight = pair.weights[which];
        if (weight == 0.0f) continue;
        if (const Rider* rider = all.rider_of(node)) {
            for_each_bearer(*rider, all.first_node_with(node),
                            [&](int bearer, float share) { visit(bearer, weight * share); });
        } else {
            visit(node, weight);
        }
    }
}

TREADLE_INLINE void plan_push(const Meeting& all, MeetingPair& pair, float since_start) {
    pair.push = wanted_push(all, pair, since_start);
    pair.is_pushing = dot(pair.push, pair.push) > 0.0f;
    if (pair.is_pushing) claim_nodes(all, [&](auto visit) { for_each_pushed(all, pair, visit); });
}

TREADLE_INLINE void give_push(const Meeting& all, const MeetingPair& pair) {
    if (pair.is_pushing)
        push_nodes(all, pair.push, pair.gains, [&](auto visit) { for_each_pushed(all, pair, visit); });
}

}  // namespace treadle
