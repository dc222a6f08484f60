// For a solver's kernels on either side of a meeting. A team has one piece.
#pragma once

#include "coupling/body_delta.h"
#include "coupling/lever.h"
#include "coupling/meeting/layout.h"

namespace treadle {

// Calls visit(node, weight), for a piece whose nodes start at `first`.
template <class Visit>
TREADLE_INLINE void for_each_bearer(const Rider& rider, int first, Visit visit) {
    for (int which = 0; which < kMostBearers; ++which) {
        if (rider.weights[which] == 0.0f) break;
        visit(first + rider.points[which], rider.weights[which]);
    }
}

// `traits` has all but its boxes. node_of(point) gives a node without its piece.
template <class Team, class NodeOf>
TREADLE_INLINE void publish_piece(Team& team, const PieceRange& range, int index, const Piece& traits,
                                  NodeOf node_of) {
    const PiecePlan& plan = range.plans[index];
    Piece& piece = range.pieces[index];
    if (team.leads()) piece = traits;
    team.sync();
    Box box, travels;
    team.for_each_single(plan.mesh.point_count, [&](int point) {
        MeetingNode node = node_of(point);
        node.piece = index;
        range.nodes[plan.first_node + point] = node;
        const Vec3<float> end = node.start + node.travel;
        box.add(node.start), box.add(end);
        travels.add(node.travel);
    });
    merge_box(team, box, piece.box.low, piece.box.high);
    merge_box(team, travels, piece.travels.low, piece.travels.high);
}

TREADLE_INLINE bool is_movable(const Piece& piece) {
    return piece.can_move && (!piece.is_asleep || piece.is_stirred);
}

// If so, its solver adds the changes to its points, and wakes it.
TREADLE_INLINE bool was_moved(const Piece& piece) { return piece.is_listed && is_movable(piece); }

// Negative if it pulls none.
TREADLE_INLINE int body_pulled_by(const MeetingNode& node) {
    return static_cast<int>(node.holder) - kOnFirstBody;
}

// A node that stands in for a share of a body. A pull across its arm also turns the body, so it goes further.
struct Lever {
    Vec3<float> arm;  // as the frame ends. A pull at an earlier one would lag, and set the body rocking
    Symmetric<float> turning;  // the inverse inertia for a unit mass
    Symmetric<float> giving;   // from the move of the body's centre to the node's
    float most;                // that this can multiply by
};

TREADLE_INLINE Lever lever_of(const MeetingNode& node, const BodyProxy& body, float dt) {
    const Vec3<float> arm = rotate(rotation_by(body.spin * dt), node.start - body.centre);
    const Symmetric<float> turning = rotate(body.rotation, body.shape->inverse_inertia);
    return {arm, turning, giving_at(arm, turning),
            1.0f + dot(arm, arm) * largest(body.shape->inverse_moments)};
}

// What such a node has done to its body.
TREADLE_INLINE BodyDelta gain_of_holder(const MeetingNode& node, const NodeChange& change,
                                        const BodyProxy& body, float dt) {
    const Lever lever = lever_of(node, body, dt);
    const float share = ratio_or_zero(body.inverse_mass * lever.most, change.mobility);
    const Vec3<float> velocity = solve(lever.giving, change.velocity) * share,
                      shift = solve(lever.giving, change.shift) * share;
    return {{},
            velocity,
            lever.turning * cross(lever.arm, velocity),
            shift,
            lever.turning * cross(lever.arm, shift),
            dt,
            0.0f};
}

// Calls change(point), which returns its position and velocity, and works out a status from those.
template <class Team, class Change>
TREADLE_INLINE void take_changes(Team& team, const Piece& piece, int count, Vec3<float>& low,
                                 Vec3<float>& high, float& top_speed_squared, Change change) {
    Box box;
    float top = 0.0f;
    if (team.leads()) low = box.low, high = box.high, top_speed_squared = 0.0f;
    team.sync();
    team.for_each_single(count, [&](int point) {
        const auto [position, velocity] = change(point);
        box.add(position), top = maximum(top, dot(velocity, velocity));
    });
    merge_box(team, box, low, high);
    // Under a load, points end each frame with some speed and go nowhere. That must not keep them awake.
    // But one that is stirred would only sleep through a frame's gravity, and then hop.
    const float quiet = piece.sleep_speed * piece.sleep_speed;
    const float mean_square = static_cast<float>(piece.mean_square) * (1.0f / kDeltaSteps);
    constexpr float kTrembling =
        0.025f;  // seconds: what its contacts stop so soon is only from uneven frames
    const float gone =
        maximum(square_root(maximum(piece.furthest, mean_square)) - kTrembling * piece.resistance, 0.0f);
    if (gone <= maximum(piece.sleep_speed, kTrembling * piece.resistance)) top = gone * gone;
    team.raise(top_speed_squared, piece.is_stirred ? maximum(top, quiet) : top);
}

struct ChangedPoint {
    Vec3<float> position, velocity;
};

}  // namespace treadle
