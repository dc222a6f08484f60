// Rigid bodies in a meeting: those that points hang from, and those that they must not be pushed into.
#pragma once

#include "coupling/body_delta.h"
#include "coupling/meeting/view.h"
#include "geometry/surfaces.h"

namespace treadle {

// A node that is fixed to a body stands in for a share of its mass.
template <class Team>
TREADLE_INLINE void weigh_holder(const Meeting& all, int index) {
    const MeetingNode& node = all.nodes[index];
    Piece& piece = all.pieces[node.piece];
    const int slot = body_pulled_by(node);
    if (slot < 0 || !is_movable(piece)) return;
    all.changes[index].mobility = all.frame.proxies[slot].inverse_mass * all.holds[slot];
    Team::raise_alone(piece.burden, 1.0f / all.changes[index].mobility);
}

// Gives the body what its share has gained.
TREADLE_INLINE void pull_holder(const Meeting& all, int index) {
    const MeetingNode& node = all.nodes[index];
    const NodeChange& change = all.changes[index];
    const int slot = body_pulled_by(node);
    if (slot < 0 || change.mobility == 0.0f) return;
    const BodyProxy& body = all.frame.proxies[slot];
    const Vec3<float> arm = node.start - body.centre;
    // The node has the body's mass but not its inertia, so a whole torque would turn the body too far.
    const float leverage = maximum(1.0f, dot(arm, arm) * largest(body.shape->inverse_moments));
    const Symmetric<float> turning =
        scaled(rotate(body.rotation, body.shape->inverse_inertia), 1.0f / leverage);
    const float share = 1.0f / all.holds[slot];
    const Vec3<float> velocity = change.velocity * share, shift = change.shift * share;
    add_impulse({{},
                 velocity,
                 turning * cross(arm, velocity),
                 shift,
                 turning * cross(arm, shift),
                 all.frame.dt,
                 0.0f},
                all.frame.impulses[slot]);
}

TREADLE_INLINE void list_bodies(const Meeting& all, Piece& piece) {
    const Box box = piece.box.grown(margin_of(piece) + piece.spacing);
    for (int slot = 0; slot < all.frame.body_count && piece.body_count < kMostPieceBodies; ++slot) {
        const BodyProxy& body = all.frame.proxies[slot];
        if (box.meets(load_box(body.box, 0)) && body.shape && (piece.group & body.mask) &&
            (body.group & piece.mask))
            piece.bodies[piece.body_count++] = slot;
    }
}

TREADLE_INLINE bool rests_on(Row ground, const Piece& piece) {
    constexpr float kSpacings = 0.02f;
    return ground.w < kSpacings * piece.spacing;
}

// The nearest body's surface, where the node ends the frame.
TREADLE_INLINE void find_ground(const Meeting& all, int index) {
    constexpr float kReach = 4.0f;  // spacings
    const PiecePlan& plan = all.plans[all.nodes[index].piece];
    // A solid's masses may lie outside its surface.
    const int point =
        plan.mesh.riders ? plan.mesh.nearest_riders[index - plan.first_node] : index - plan.first_node;
    const MeetingNode& node = all.nodes[plan.first_node + maximum(point, 0)];
    Piece& piece = all.pieces[node.piece];
    const float dt = all.frame.dt, reach = piece.radius + kReach * piece.spacing + length(node.travel);
    Row ground{0.0f, 0.0f, 0.0f, reach};
    const int count = point < 0 || all.nodes[index].holder ? 0 : piece.body_count;
    TREADLE_ROLLED
    for (int which = 0; which < count; ++which) {
        const BodyProxy& body = all.frame.proxies[piece.bodies[which]];
        const Quaternion rotation = compose(rotation_by(body.spin * dt), body.rotation);
        const Vec3<float> arm = node.start - body.centre + add_scaled(node.travel, body.velocity, -dt);
        const Vec4<float> surface =
            surface_of<true>(*body.shape, unrotate(rotation, arm) + body.shape->centre, reach);
        const float gap = maximum(surface.w - piece.radius, 0.0f);
        if (!(surface.w < reach && gap < ground.w)) continue;
        ground = to_row(rotate(rotation, surface.xyz), gap);
        all.changes[index].ground_velocity = body.velocity + cross(body.spin, arm);
    }
    all.changes[index].ground = ground;
    if (rests_on(ground, piece)) add_atomically(piece.grounded, 1);
}

// Keeps the `shift` that a node has at `time` out of its ground, with friction.
TREADLE_INLINE Vec3<float> above_ground(const Meeting& all, int index, Vec3<float> shift, float time,
                                        float duration) {
    const NodeChange& change = all.changes[index];
    const Vec3<float> normal = unpack(change.ground).xyz;
    if (dot(normal, normal) == 0.0f) return shift;
    const Piece& piece = all.piece_of(index);
    const Vec3<float> move = all.free_move(index, time);
    const Vec3<float> ahead =
        add_scaled(all.nodes[index].travel - move, change.ground_velocity, time - all.frame.dt);
    const float depth = -maximum(change.ground.w - dot(normal, ahead), 0.0f) - dot(normal, shift);
    const auto grip = [&](Vec3<float> moved, float pressed) {
        shift =
            shift - no_longer_than(add_scaled(moved, normal, -dot(moved, normal)), piece.friction * pressed);
    };
    if (rests_on(change.ground, piece)) {  // its solver has borne its weight, which holds it by friction too
        const float fall = -dot(normal, all.frame.gravity) * duration * duration;
        grip(shift - change.shift,
             maximum(fall * piece.mass * change.mobility / piece.grounded + minimum(depth, 0.0f), 0.0f));
    }
    if (!(depth > 0.0f)) return shift;
    const Vec3<float> coasted =
        add_scaled(move - all.free_move(index, time - duration), change.ground_velocity, -duration);
    grip(shift - change.shift + coasted, depth);
    return add_scaled(shift, normal, depth);
}

}  // namespace treadle
