// A soft body's part in a meeting. Its nodes are its cage's, and the points of its hide ride on those.
#pragma once

#include "deformable/meeting.h"
#include "soft/body.h"

namespace treadle::soft {

template <class VectorOf>
TREADLE_INLINE Vector mixed_at(const Body& body, int point, VectorOf vector_of) {
    Vector sum{};
    for_each_corner(body, point,
                    [&](int node, float weight) { sum = add_scaled(sum, vector_of(node), weight); });
    return sum;
}

template <class Team>
TREADLE_INLINE void publish(Team& team, const PieceRange& range, int index, const DeformableFrame& frame) {
    const SoftRecord& record = *static_cast<const SoftRecord*>(range.plans[index].record);
    const DeformableRecord& item = record.item;
    const Body body(item, frame);
    const DeformableOutput& last = last_output(item, frame);
    const int count = body.node_count;
    const Vector *before = last.extra<Vector>(kNodeMotion),
                 *after = next_output(item, frame).extra<Vector>(kNodeMotion);
    const Vector origin = after[3 * count], shift = origin - body.origin;
    const bool is_moved = *last.extra<int>(kIsMoved);  // the last frame's nodes are then elsewhere
    Piece traits = traits_of(item, frame);
    traits.mass = record.density * body.volume, traits.spacing = body.spacing;
    traits.radius = range.plans[index].mesh.bulge;
    traits.modulus = record.youngs_modulus,
    traits.sound_speed = square_root(record.youngs_modulus / record.density);
    publish_piece(team, range, index, traits, [&](int point) {
        const auto value_of = [&](auto vector_of) {
            return point < count ? vector_of(point)
                                 : mixed_at(body, body.vertex_count + point - count, vector_of);
        };
        const Vector velocity = value_of([&](int node) { return after[count + node]; });
        const Vector travel = is_moved
                                  ? velocity * frame.dt
                                  : value_of([&](int node) { return after[node] - before[node]; }) + shift;
        const Vector end = value_of([&](int node) { return after[node]; });
        return node_of(item, origin + (end - travel), travel, velocity,
                       point < count ? 1.0f / (traits.mass * body.nodes[point].w) : 0.0f);
    });
    team.sync();
    MeetingNode* nodes = range.nodes + range.plans[index].first_node;
    team.for_each_single(item.attachment_count, [&](int which) {
        const Attachment& attachment = item.attachments[which];
        for_each_corner(body, attachment.point, [&](int node, float weight) {
            if (weight != 0.0f) raise_atomically(nodes[node].holder, holder_of(attachment, item, frame));
        });
    });
}

template <class Team>
TREADLE_INLINE void take(Team& team, const PieceRange& range, int index, const DeformableFrame& frame) {
    if (!was_moved(range.pieces[index])) return;
    const PiecePlan& plan = range.plans[index];
    const DeformableRecord& item = static_cast<const SoftRecord*>(plan.record)->item;
    const Body body(item, frame);
    const DeformableOutput& next = next_output(item, frame);
    const MeetingNode* nodes = range.nodes + plan.first_node;
    const NodeChange* changes = range.changes + plan.first_node;
    Vector *positions = next.extra<Vector>(kNodeMotion), *velocities = positions + body.node_count;
    team.for_each_single(body.node_count, [&](int node) {
        positions[node] = positions[node] + changes[node].shift,
        velocities[node] = nodes[node].velocity + changes[node].velocity;
    });
    take_item(team, range, index, item, frame, body.vertex_count + body.hide_point_count, [&](int point) {
        const Vector shift = mixed_at(body, point, [&](int node) { return changes[node].shift; }),
                     gain = mixed_at(body, point, [&](int node) { return changes[node].velocity; });
        if (point < body.vertex_count)
            return ChangedPoint{next.positions[point] = next.positions[point] + shift,
                                next.velocities[point] = next.velocities[point] + gain};
        const MeetingNode& rider = nodes[body.node_count + point - body.vertex_count];
        return ChangedPoint{rider.start + rider.travel + shift, rider.velocity + gain};
    });
}

// The next frame makes the nodes follow the vertices.
TREADLE_INLINE void carry(const CarryLaunch& launch, int slot, const DeformableFrame& frame) {
    carry_item(static_cast<const SoftRecord*>(launch.records)[slot].item, launch, frame,
               [](const DeformableOutput& last, const LimbJump&) {
                   *last.extra<int>(kIsMoved) = *last.extra<int>(kIsPushed) = 1;
               });
}

}  // namespace treadle::soft
