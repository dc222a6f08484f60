// A rope's whole frame, for a team on either device.
#pragma once

#include "ropes/bearings.h"
#include "ropes/breaking.h"
#include "ropes/pacing.h"
#include "ropes/substep.h"

namespace treadle::ropes {

// Pins on different things clamp only if neither gives way. Otherwise the rope between them must pull.
template <class Rod>
TREADLE_INLINE bool is_clamped(const Rod& rod, int index) {
    const DeformableRecord& item = rod.record.item;
    const int first = item.attachment_at(index), second = item.attachment_at(index + 1);
    if (first < 0 || second < 0) return false;
    const Attachment &a = item.attachments[first], &b = item.attachments[second];
    if (a.kind == b.kind && a.holder == b.holder && a.part == b.part) return true;
    return !rod.hold(index).gives_way && !rod.hold(index + 1).gives_way;
}

template <class Kind>
TREADLE_INLINE void load_node(const Rod<Kind>& rod, const DeformableOutput& last, const Rest& rest,
                              int index) {
    auto& node = rod.nodes[index];
    node.position = last.positions[index] - rod.origin, node.velocity = last.velocities[index];
    const int segment = minimum(index, rod.count - 2);
    node.rotation = last.extra<Quaternion>(kRotations)[segment];
    node.rest_bend =
        between({{}, 1.0f}, index > 0 ? rest.bend(index) : Quaternion{{}, 1.0f}, rod.record.shape_memory);
    node.load = index == segment ? magnitude(last.extra<float>(kTensions)[index]) * rod.step : 0.0f;
    node.tension = node.allowance = 0.0f;
    if constexpr (!Kind::kIsHair) node.span = -1, node.pull = 0.0f, node.is_straight = node.is_guided = false;
    node.flags = index == rod.count - 1 || last.extra<int>(kCuts)[index] ? kIsOpen : 0;
    if (rod.record.item.attachment_at(index) >= 0) {
        node.flags |= kIsHeld | (rod.hold(index).gives_way ? kGivesWay : 0);
        if (!(node.flags & kIsOpen) && is_clamped(rod, index)) node.flags |= kIsClamped;
    }
    int slot = 0;
    for (; slot < Kind::kContacts; ++slot) {
        const Vec4<float> kept = unpack(last.extra<Row>(kContactForces)[slot * rod.count + index]);
        if (!(dot(kept.xyz, kept.xyz) > 0.0f)) break;
        rod.contact(index, slot).impulse = kept.xyz * rod.step,
                           rod.contact(index, slot).key = static_cast<int>(kept.w);
    }
    node.contact_count = slot;
}

template <class Kind>
TREADLE_INLINE void store_node(const Rod<Kind>& rod, const DeformableOutput& next, int index) {
    const auto& node = rod.nodes[index];
    const bool is_fixed = (node.flags & (kIsHeld | kGivesWay)) == kIsHeld;
    const Hold end = is_fixed ? rod.hold(index) : Hold{rod.origin + node.position, node.velocity};
    next.positions[index] = end.position, next.velocities[index] = end.velocity;
    if (index < rod.count - 1) {
        next.extra<Quaternion>(kRotations)[index] = node.rotation;
        next.extra<float>(kTensions)[index] = node.tension;
        next.extra<int>(kCuts)[index] = !rod.has_segment(index);
    }
    if constexpr (!Kind::kIsHair) next.extra<RopeBearing>(kBearings)[index] = bearing_of(rod, index);
    Row* forces = next.extra<Row>(kContactForces) + index;
    int kept = 0;
    for (int slot = 0; slot < node.contact_count; ++slot) {
        const Contact& contact = rod.contact(index, slot);
        if (dot(contact.impulse, contact.normal) > 0.0f)
            forces[kept++ * rod.count] = to_row(contact.impulse * rod.rate, float(contact.key));
    }
    for (; kept < Kind::kContacts; ++kept) forces[kept * rod.count] = {};
}

// Winding scales all the segments alike. A point has half of each one's mass, whether or not it is cut.
template <class Team, class Kind>
TREADLE_INLINE void set_length(Team& team, Rod<Kind>& rod, const Rest& rest, float length) {
    const float scale = length / rest.total,
                per_metre = rod.mass_share * rod.record.density * area_of(rod.radius);
    rod.wound = scale;
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        const float before = index > 0 ? rest.lengths[index - 1] : 0.0f,
                    after = index < rod.count - 1 ? rest.lengths[index] : 0.0f;
        rod.nodes[index].length = scale * (after > 0.0f ? after : before);
        rod.nodes[index].mass = 0.5f * per_metre * scale * (before + after);
        if constexpr (!Kind::kIsHair) rod.nodes[index].rest_length = rod.nodes[index].length;
    });
}

template <class Team, class Kind>
TREADLE_INLINE void measure_arcs(Team& team, const Rod<Kind>& rod) {
    float arc = 0.0f;
    for (int index = 0; index < rod.count && team.leads(); ++index)
        rod.nodes[index].arc = arc, arc += rod.nodes[index].length;
    team.sync();
}

template <class Team, class Kind>
TREADLE_INLINE void keep_extras(Team& team, const DeformableRecord& item, const DeformableFrame& frame,
                                Kind) {
    carry_over<Quaternion>(team, item, frame, kRotations, item.point_count - 1);
    carry_over<float>(team, item, frame, kTensions, item.point_count - 1);
    carry_over<int>(team, item, frame, kCuts, item.point_count - 1);
    carry_over<Row>(team, item, frame, kContactForces, Kind::kContacts * item.point_count);
    carry_over<float>(team, item, frame, kLength, 1);
    if constexpr (!Kind::kIsHair) carry_over<RopeBearing>(team, item, frame, kBearings, item.point_count);
}

// `fast` is the team's own memory, which holds the nodes if they fit in kMostFastBytes.
template <class Kind, class Team>
TREADLE_INLINE void run_frame(Team& team, const RopeRecord& record, const DeformableFrame& frame,
                              char* fast) {
    using Node = typename Rod<Kind>::Node;
    const DeformableRecord& item = record.item;
    if (!begin_frame(team, item, frame)) return keep_extras(team, item, frame, Kind{});
    const int substeps = Kind::kIsHair
                             ? substeps_of(item, frame)
                             : paced_substeps(team, record, frame, reinterpret_cast<Header*>(fast)->stride);
    Obstacles obstacles(item, frame, substeps);
    const DeformableOutput &last = last_output(item, frame), &next = next_output(item, frame);
    const int count = item.point_count;
    char* const slow = static_cast<char*>(item.scratch);
    char* const nodes = count <= kMostFastBytes / Kind::kNodeBytes
                            ? fast + kRopeHeaderBytes
                            : slow + ptrdiff_t(count) * Kind::kContacts * kRopeContactBytes;
    const float step = obstacles.duration();
    Rod<Kind> rod{record,
                  obstacles,
                  *reinterpret_cast<Header*>(fast),
                  reinterpret_cast<Node*>(nodes),
                  reinterpret_cast<Contact*>(slow),
                  count,
                  last.positions[0],
                  step,
                  1.0f / step,
                  item.radius,
                  frame.gravity * (item.gravity_scale * step),
                  Kind::kIsHair ? !obstacles.are_all_round() : obstacles.any()};
    const Rest rest(item);
    if constexpr (!Kind::kIsHair) find_wheels(team, record, frame);
    if constexpr (!Kind::kIsHair) rod.mass_share = mass_share_of(item, frame);
    const float wanted = wanted_length(record, rest);
    float length = *last.extra<float>(kLength);
    if (team.leads()) rod.header = {}, tally(RopeCount::kPointsAwake, count);

    for (int substep = 0; substep < obstacles.substeps(); ++substep) {
        obstacles.begin_substep(team, substep);
        const float before = length, most = record.winding_speed * step;
        length = clamp(wanted, length - most, length + most);
        if (substep == 0)
            rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA { load_node(rod, last, rest, index); });
        if (substep == 0 || length != before) set_length(team, rod, rest, length);
        if (substep == 0) {
            if (!Kind::kIsHair && record.self_collision) measure_arcs(team, rod);
            if constexpr (!Kind::kIsHair) mark_spans(team, rod);
            if (obstacles.any() && item.attachment_count) allow_for_pins(team, rod);
        }
        if constexpr (!Kind::kIsHair) rod.elapsed = (substep + 1) * step;
        run_substep(team, rod, substep == 0);
    }
    team.for_each_single(count, [&](int index) TREADLE_INLINE_LAMBDA { store_node(rod, next, index); });
    if (team.leads()) *next.extra<float>(kLength) = length;
    // However slowly it is wound, it must not fall asleep.
    if (team.leads() && length != wanted)
        next.status->top_speed_squared = item.sleep_speed * item.sleep_speed;
    end_frame(team, obstacles);
    // A rope with tethers does not know its tensions yet.
    if (team.leads() && !record.item.span_count) break_weakest(record, frame);
}

}  // namespace treadle::ropes
