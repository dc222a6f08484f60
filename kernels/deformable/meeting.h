// An item's part in a meeting with other items, and how it goes along with a bone that jumps.
#pragma once

#include "coupling/limb_layout.h"
#include "coupling/meeting/publishing.h"
#include "deformable/near_bodies.h"

namespace treadle {

// The solver adds its mass, spacing and stiffness.
TREADLE_INLINE Piece traits_of(const DeformableRecord& item, const DeformableFrame& frame) {
    const DeformableStatus &last = *last_output(item, frame).status, &next = *next_output(item, frame).status;
    Piece piece{};
    piece.radius = item.radius, piece.friction = item.friction;
    piece.speed =
        item.woken_at >= frame.number || last.asleep ? kLargestFloat : square_root(last.top_speed_squared);
    piece.sleep_speed = item.sleep_speed, piece.gravity_scale = item.gravity_scale;
    piece.group = item.collision_group, piece.mask = item.collision_mask;
    piece.is_present = !next.failed, piece.is_asleep = next.asleep, piece.can_move = item.enabled;
    return piece;
}

TREADLE_INLINE MeetingNode node_of(const DeformableRecord& item, Vec3<float> start, Vec3<float> travel,
                                   Vec3<float> velocity, float inverse_mass) {
    return {start, inverse_mass, travel, 0, item.work->is_running ? velocity : Vec3<float>{}};
}

// As a node's `holder`.
TREADLE_INLINE Bits holder_of(const Attachment& attachment, const DeformableRecord& item,
                              const DeformableFrame& frame) {
    const int slot = body_holding(attachment, frame);
    return slot >= 0 && pushes(item, frame.proxies[slot]) ? kOnFirstBody + slot : kPinned;
}

// An item that is about to sleep goes on giving bodies its loads, so those must have the meeting's part. For
// one thread.
TREADLE_INLINE void complete_loads(const PieceRange& range, int index, const DeformableRecord& item,
                                   const DeformableFrame& frame) {
    const DeformableOutput& next = next_output(item, frame);
    if (next.status->still_for + frame.dt < item.sleep_time || range.pieces[index].is_asleep) return;
    const PiecePlan& plan = range.plans[index];
    for (int place = 0; place < minimum(next.status->load_count, item.load_room); ++place) {
        BodyLoad& load = next.loads[place];
        const BodyProxy& body = frame.proxies[load.slot];
        for (int node = plan.first_node; node < plan.first_node + plan.mesh.first_rider && !body.moving;
             ++node) {
            if (body_pulled_by(range.nodes[node]) != load.slot) continue;
            const BodyDelta gain = gain_of_holder(range.nodes[node], range.changes[node], body, frame.dt);
            load.linear = add_scaled(load.linear, gain.velocity, 1.0f / frame.dt);
            load.angular = add_scaled(load.angular, gain.spin, 1.0f / frame.dt);
        }
    }
}

// change(point) is as for `take_changes`.
template <class Team, class Change>
TREADLE_INLINE void take_item(Team& team, const PieceRange& range, int index, const DeformableRecord& item,
                              const DeformableFrame& frame, int count, Change change) {
    DeformableStatus& status = *next_output(item, frame).status;
    if (team.leads()) complete_loads(range, index, item, frame);
    if (team.leads() && status.asleep) status.asleep = status.idle_frames = 0, status.still_for = 0.0f;
    take_changes(team, range.pieces[index], count, status.low, status.high, status.top_speed_squared, change);
}

TREADLE_INLINE Vec3<float> carried(const LimbJump& jump, Vec3<float> point) {
    return jump.to + rotate(jump.turn, point - jump.from);
}

TREADLE_INLINE Vec3<float> carried_velocity(const LimbJump& jump, Vec3<float> velocity) {
    return jump.is_halted ? Vec3<float>{} : rotate(jump.turn, velocity);
}

// Ahead of the survey, moves an item that hangs from bones alone by the jump of its first. It changes the
// last output, as an edit does, and calls carry_extras(that, jump).
template <class CarryExtras>
TREADLE_INLINE void carry_item(const DeformableRecord& item, const CarryLaunch& launch,
                               const DeformableFrame& frame, CarryExtras carry_extras) {
    if (!item.attachment_count) return;
    const auto limb_of = [&](int index) {
        return body_holding(item.attachments[index], frame) - launch.first_slot;
    };
    if (limb_of(0) < 0 || !launch.jumps[limb_of(0)].has_jumped) return;
    for (int index = 1; index < item.attachment_count; ++index) {
        if (limb_of(index) < 0) return;
    }
    const LimbJump jump = launch.jumps[limb_of(0)];
    const DeformableOutput& last = last_output(item, frame);
    // It is there already if it has been reset, or if this frame was dropped before.
    const Attachment& first = item.attachments[0];
    const BodyProxy& bone = frame.proxies[first.holder];
    const Vec3<float> wanted = bone.centre + rotate(bone.rotation, first.place),
                      root = last.positions[first.point];
    if (length(root - wanted) < length(carried(jump, root) - wanted)) return;
    Box box;
    for (int point = 0; point < item.point_count; ++point) {
        box.add(last.positions[point] = carried(jump, last.positions[point]));
        last.velocities[point] = carried_velocity(jump, last.velocities[point]);
    }
    last.status->low = box.low, last.status->high = box.high, last.status->idle_frames = 0;
    carry_extras(last, jump);
}

}  // namespace treadle
