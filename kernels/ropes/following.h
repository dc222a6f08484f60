// Behind the bodies' frame, for one thread: takes a rope whose tether has pulled to where its holders have
// really gone. The rope had only seen them go on as they began, through any jerk.
#pragma once

#include "ropes/breaking.h"
#include "ropes/tethers.h"

namespace treadle::ropes {

// Returns whether any of them has pulled.
TREADLE_INLINE bool add_tethers_tensions(const RopeRecord& record, const RopeFollowing& input) {
    float* tensions = next_output(record.item, input.frame).extra<float>(kTensions);
    bool is_taut = false;
    for (int which = 0; which < record.item.span_count; ++which) {
        const Span span = record.item.spans[which];
        const float pull = input.pulls[span.joint].mean;
        for (int index = span.first; index < span.last; ++index) tensions[index] += pull;
        is_taut |= pull > 0.0f;
    }
    return is_taut;
}

// From a held point to its place.
TREADLE_INLINE Vector way_to_holder(const DeformableRecord& item, const RopeFollowing& input, int point) {
    const Attachment& attachment = item.attachments[item.attachment_at(point)];
    const int slot = body_holding(attachment, input.frame);
    if (slot < 0 || slot >= input.body_count) return {};
    return input.arrivals.positions[slot] - next_output(item, input.frame).positions[point] +
           rotate(input.arrivals.rotations[slot], attachment.place);
}

// Calls visit(point, move) in order. Points between two held ones share their moves, and a loose end goes
// along with the nearest.
template <class Visit>
TREADLE_INLINE void for_each_move(const DeformableRecord& item, const RopeFollowing& input, Visit visit) {
    const int* cuts = next_output(item, input.frame).extra<int>(kCuts);
    int done = -1;  // the last point that was visited
    bool is_anchored = false;
    Vector from{};
    for (int point = 0; point < item.point_count; ++point) {
        const bool is_held = item.attachment_at(point) >= 0,
                   ends = point == item.point_count - 1 || cuts[point];
        if (!is_held && !ends) continue;
        const Vector to = is_held ? way_to_holder(item, input, point) : from;
        if (!is_anchored) from = to;
        for (int index = done + 1; index <= point; ++index)
            visit(index, lerp(from, to, float(index - done) / (point - done)));
        done = point, is_anchored = !ends, from = ends ? Vector{} : to;
    }
}

// The share of those moves that does not squash it. After a rebound, the next frame makes it buckle instead.
TREADLE_INLINE float share_to_move(const DeformableRecord& item, const RopeFollowing& input) {
    const DeformableOutput& next = next_output(item, input.frame);
    const Rest rest(item);
    float before = 0.0f, after = 0.0f, own = 0.0f;
    Vector last{};
    for_each_move(item, input, [&](int point, Vector move) {
        if (point > 0 && !next.extra<int>(kCuts)[point - 1]) {
            const Vector chord = next.positions[point] - next.positions[point - 1];
            before += length(chord), after += length(chord + (move - last)), own += rest.lengths[point - 1];
        }
        last = move;
    });
    const float least =
        minimum((1.0f - 0.5f * kMostYield) * own * *next.extra<float>(kLength) / rest.total, before);
    return after < least ? (before - least) / (before - after) : 1.0f;
}

TREADLE_INLINE void follow_arrivals(const RopeRecord& record, const RopeFollowing& input) {
    const DeformableRecord& item = record.item;
    const DeformableOutput& next = next_output(item, input.frame);
    if (*input.arrivals.wanted > input.arrivals.room || !item.work->is_running || next.status->failed) return;
    if (add_tethers_tensions(record, input)) {
        const float share = share_to_move(item, input);
        for_each_move(item, input, [&](int point, Vector move) {
            next.positions[point] = add_scaled(next.positions[point], move, share);
        });
        Box box;
        Quaternion* rotations = next.extra<Quaternion>(kRotations);
        for (int point = 0; point < item.point_count; ++point) {
            box.add(next.positions[point]);
            if (point + 1 < item.point_count && !next.extra<int>(kCuts)[point])
                rotations[point] =
                    aligned(rotations[point], next.positions[point + 1] - next.positions[point]);
        }
        next.status->low = box.low, next.status->high = box.high;
    }
    if (break_weakest(record, next)) input.frame.alarms[kTetherLost] = 1;
}

}  // namespace treadle::ropes
