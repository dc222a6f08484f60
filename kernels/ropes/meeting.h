// A rope's part in a meeting. Its nodes are its points.
#pragma once

#include "deformable/meeting.h"
#include "ropes/breaking.h"
#include "ropes/system.h"

namespace treadle::ropes {

template <class Team>
TREADLE_INLINE void publish(Team& team, const PieceRange& range, int index, const DeformableFrame& frame) {
    const RopeRecord& record = *static_cast<const RopeRecord*>(range.plans[index].record);
    const DeformableRecord& item = record.item;
    const DeformableOutput &last = last_output(item, frame), &next = next_output(item, frame);
    const RopeModel& model = item.model_as<RopeModel>();
    const int segments = item.point_count - 1;
    const float* lengths = model.rest_lengths + static_cast<long long>(item.member) * item.point_count;
    const float whole = *next.extra<float>(kLength), area = area_of(item.radius);
    Piece traits = traits_of(item, frame);
    traits.mass = record.density * area * whole, traits.spacing = whole / segments;
    traits.modulus = record.stretch_modulus * area / traits.spacing;
    const float sounds = square_root(record.stretch_modulus / record.density) / traits.spacing;
    if (sounds > kMostMeetingFrequency) traits.link_scale = whole / model.total_lengths[item.member];
    const float per_metre = traits.mass / model.total_lengths[item.member];
    publish_piece(team, range, index, traits, [&](int point) {
        const float beside =
            (point > 0 ? lengths[point - 1] : 0.0f) + (point < segments ? lengths[point] : 0.0f);
        const Vec3<float> start = last.positions[point];
        MeetingNode node = node_of(item, start, next.positions[point] - start, next.velocities[point],
                                   2.0f / (per_metre * beside));
        if (item.work->is_running) node.last_velocity = last.velocities[point];
        if (point < segments && !next.extra<int>(kCuts)[point]) node.length = lengths[point];
        if (const int held = item.attachment_at(point); held >= 0)
            node.holder = holder_of(item.attachments[held], item, frame);
        return node;
    });
}

// Each segment's frame swings with it, and its tension gains the meeting's.
template <class Team>
TREADLE_INLINE void take(Team& team, const PieceRange& range, int index, const DeformableFrame& frame) {
    if (!was_moved(range.pieces[index])) return;
    const PiecePlan& plan = range.plans[index];
    const RopeRecord& record = *static_cast<const RopeRecord*>(plan.record);
    const DeformableRecord& item = record.item;
    const DeformableOutput& next = next_output(item, frame);
    const MeetingNode* nodes = range.nodes + plan.first_node;
    const NodeChange* changes = range.changes + plan.first_node;
    take_item(team, range, index, item, frame, item.point_count, [&](int point) {
        if (nodes[point].length > 0.0f) {
            const MeetingNode &a = nodes[point], &b = nodes[point + 1];
            const Vec3<float> before = (b.start - a.start) + (b.travel - a.travel),
                              added = changes[point + 1].shift - changes[point].shift, after = before + added;
            const Quaternion swing{cross(before, added), length(before) * length(after) + dot(before, after)};
            Quaternion& rotation = next.extra<Quaternion>(kRotations)[point];
            if (swing.w > 0.0f) rotation = normalised(compose(normalised(swing), rotation));
            float& tension = next.extra<float>(kTensions)[point];
            if (!range.pieces[index].is_asleep)  // or it has the meeting's from before
                tension += changes[point].mobility > 0.0f ? changes[point].tensions[1]
                                                          : changes[point + 1].tensions[0];
        }
        return ChangedPoint{next.positions[point] = next.positions[point] + changes[point].shift,
                            next.velocities[point] = next.velocities[point] + changes[point].velocity};
    });
    team.sync();
    if (team.leads()) break_weakest(record, frame);
}

TREADLE_INLINE void carry(const CarryLaunch& launch, int slot, const DeformableFrame& frame) {
    const DeformableRecord& item = static_cast<const RopeRecord*>(launch.records)[slot].item;
    carry_item(item, launch, frame, [&](const DeformableOutput& last, const LimbJump& jump) {
        Quaternion* rotations = last.extra<Quaternion>(kRotations);
        for (int point = 0; point + 1 < item.point_count; ++point)
            rotations[point] = compose(jump.turn, rotations[point]);
    });
}

}  // namespace treadle::ropes
