// Rigid bodies in a meeting: those that points hang from, and those that they must not be pushed into.
#pragma once

#include "coupling/body_delta.h"
#include "coupling/meeting/pushes.h"
#include "geometry/surfaces.h"

namespace treadle {

// A node that is fixed to a body stands in for a share of its mass.
template <class Team>
TREADLE_INLINE void weigh_holder(const Meeting& all, int index) {
    const MeetingNode& node = all.nodes[index];
    Piece& piece = all.pieces[node.piece];
    const int slot = body_pulled_by(node);
    if (slot < 0 || !is_movable(piece)) return;
    const BodyProxy& body = all.frame.proxies[slot];
    const float mobility = body.inverse_mass * all.holds[slot];
    all.changes[index].mobility = mobility * lever_of(node, body, all.frame.dt).most;
    Team::raise_alone(piece.burden, 1.0f / mobility);
}

// Links and pushes have taken it to `shift` by its greatest mobility. This is where it really goes.
TREADLE_INLINE Vec3<float> levered(const Meeting& all, int index, int slot, Vec3<float> shift) {
    const Lever lever = lever_of(all.nodes[index], all.frame.proxies[slot], all.frame.dt);
    const Vec3<float> predicted = unpack(all.shifts[index]).xyz;
    return add_scaled(predicted, lever.giving * (shift - predicted), 1.0f / lever.most);
}

// Gives the body what its share has gained.
TREADLE_INLINE void pull_holder(const Meeting& all, int index) {
    const MeetingNode& node = all.nodes[index];
    const NodeChange& change = all.changes[index];
    const int slot = body_pulled_by(node);
    if (slot < 0 || change.mobility == 0.0f) return;
    add_impulse(gain_of_holder(node, change, all.frame.proxies[slot], all.frame.dt),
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
    const MeetingNode& node = all.nodes[index];
    Piece& piece = all.pieces[node.piece];
    const float dt = all.frame.dt, reach = piece.radius + kReach * piece.spacing + length(node.travel);
    Row ground{0.0f, 0.0f, 0.0f, reach};
    const int count = node.holder ? 0 : piece.body_count;
    TREADLE_ROLLED
    for (int which = 0; which < count; ++which) {
        // A ground feels no push, so a tie that pulled on the same body would lift it.
        if (node.partner && all.holds[piece.bodies[which]]) continue;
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
    all.changes[index].ground = ground, all.shifts[index] = {};
    if (rests_on(ground, piece)) add_atomically(piece.grounded, 1);
}

// How far the `shift` that a point has at `time` takes it into its ground.
TREADLE_INLINE float depth_in_ground(const Meeting& all, int index, Vec3<float> shift, float time) {
    const NodeChange& change = all.changes[index];
    const Vec3<float> normal = unpack(change.ground).xyz;
    const Vec3<float> ahead = add_scaled(all.nodes[index].travel - all.free_move(index, time),
                                         change.ground_velocity, time - all.frame.dt);
    return -maximum(change.ground.w - dot(normal, ahead), 0.0f) - dot(normal, shift);
}

// Its solver has borne a point's share of the weight, which holds it by friction too. This is that as a
// depth.
TREADLE_INLINE float weighed_down(const Meeting& all, int index, float mobility, float duration) {
    const Piece& piece = all.piece_of(index);
    const Row ground = all.changes[index].ground;
    if (!rests_on(ground, piece)) return 0.0f;
    return -dot(unpack(ground).xyz, all.frame.gravity) * duration * duration * piece.mass * mobility /
           piece.grounded;
}

// What keeps a point out of its ground. It has `slid` against friction, and gets what is still held of that.
TREADLE_INLINE Vec3<float> push_of_ground(const Meeting& all, int index, Vec3<float> shift, Vec3<float>& slid,
                                          float mobility, float time, float duration) {
    const NodeChange& change = all.changes[index];
    const Vec3<float> normal = unpack(change.ground).xyz;
    const float depth = depth_in_ground(all, index, shift, time);
    slid = slid + (shift - change.shift);
    if (depth > 0.0f)
        slid = add_scaled(slid + (all.free_move(index, time) - all.free_move(index, time - duration)),
                          change.ground_velocity, -duration);
    const float pressed = maximum(depth + weighed_down(all, index, mobility, duration), 0.0f);
    slid =
        no_longer_than(add_scaled(slid, normal, -dot(slid, normal)), all.piece_of(index).friction * pressed);
    return normal * maximum(depth, 0.0f) - slid;
}

TREADLE_INLINE bool has_ground(const Meeting& all, int index) {
    const Vec3<float> normal = unpack(all.changes[index].ground).xyz;
    return dot(normal, normal) > 0.0f;
}

// A solid's nodes may lie outside its surface, so the ground pushes its riders, as a pair does. A rider's row
// of `places` has that push, and its row of `shifts` what it has slid.
TREADLE_INLINE void plan_grounding(const Meeting& all, int index, Vec3<float> shift, float time,
                                   float duration) {
    constexpr float kFelt = 0.5f;  // about the share of its bearers' mobility that a push meets
    all.places[index] = {};
    if (!has_ground(all, index) || !is_movable(all.piece_of(index))) return;
    const auto for_each = [&](auto visit) {
        for_each_bearer(*all.rider_of(index), all.first_node_with(index), visit);
    };
    float mobility = 0.0f;
    if (rests_on(all.changes[index].ground, all.piece_of(index)))
        for_each([&](int bearer, float weight) {
            mobility += kFelt * magnitude(weight) * all.changes[bearer].mobility;
        });
    Vec3<float> slid = unpack(all.shifts[index]).xyz;
    const Vec3<float> push = push_of_ground(all, index, shift, slid, mobility, time, duration);
    all.shifts[index] = to_row(slid, 0.0f), all.changes[index].shift = shift;
    if (dot(push, push) > 0.0f) all.places[index] = to_row(push, 1.0f), claim_nodes(all, for_each);
}

TREADLE_INLINE void give_grounding(const Meeting& all, int index) {
    const Vec4<float> push = unpack(all.places[index]);
    if (push.w > 0.0f)
        push_nodes(all, push.xyz, {1.0f, 1.0f}, [&](auto visit) {
            for_each_bearer(*all.rider_of(index), all.first_node_with(index), visit);
        });
}

}  // namespace treadle
