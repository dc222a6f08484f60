// Behind the bodies' frame, for one thread: takes a rope whose tether has pulled to where its holders have
// really gone. The rope had only seen them go on as they began, through any jerk.
#pragma once

#include "ropes/breaking.h"
#include "ropes/jerks.h"

namespace treadle::ropes {

// Calls visit(leg, pull) with the tethers' true pulls.
template <class Visit>
TREADLE_INLINE void for_each_leg(const DeformableRecord& item, const RopeFollowing& input, Visit visit) {
    for (int which = 0; which < item.span_count; ++which) {
        const Span span = item.spans[which];
        const TetherPull& tether = input.pulls[span.joint];
        for (int place = 0; place < legs_in(tether.route); ++place) {
            const TetherLeg leg = leg_of(span, tether.route, place);
            visit(leg, tether.mean[leg.ends == kEndB]);
        }
    }
}

// Returns whether any of them has pulled.
TREADLE_INLINE bool add_tethers_tensions(const RopeRecord& record, const RopeFollowing& input) {
    float* tensions = next_output(record.item, input.frame).extra<float>(kTensions);
    bool is_taut = false;
    for_each_leg(record.item, input, [&](const TetherLeg& leg, float pull) {
        for (int index = leg.first; index < leg.last; ++index) tensions[index] += pull;
        is_taut |= pull > 0.0f;
    });
    return is_taut;
}

// From a held point to its place.
TREADLE_INLINE Vector way_to_holder(const DeformableRecord& item, const RopeFollowing& input, int point) {
    const Attachment& attachment = item.attachments[item.attachment_at(point)];
    const int slot = attachment.holder;
    if (attachment.kind != kOnBody || slot >= input.body_count || !input.proxies[slot].shape) return {};
    return input.arrivals.positions[slot] - next_output(item, input.frame).positions[point] +
           rotate(input.arrivals.rotations[slot], attachment.place);
}

// Likewise for a point that is wound on the body that holds `held`.
TREADLE_INLINE Vector way_with_holder(const DeformableRecord& item, const RopeFollowing& input, int point,
                                      int held) {
    const int slot = item.attachments[item.attachment_at(held)].holder;
    const Vector position = next_output(item, input.frame).positions[point];
    for (int index = 0; index < item.work->pushed_count; ++index) {
        const PushedBody& copy = item.work->pushed[index];
        if (copy.slot != slot) continue;
        const Vector place =
            unrotate(copy.after.rotation, position - copy.after.centre) + input.proxies[slot].shape->centre;
        return input.arrivals.positions[slot] - position + rotate(input.arrivals.rotations[slot], place);
    }
    return {};
}

// Whether a point lies on a guide of the span's. If that is a holder, it sets the `move`.
TREADLE_INLINE bool is_guided(const DeformableRecord& item, const RopeFollowing& input, const Span& span,
                              int point, Vector& move) {
    const TetherRoute& route = input.pulls[span.joint].route;
    if (!route.leg_count || point < span.first || point > span.last) return false;
    for (int leg = 0; leg < route.leg_count; ++leg) {
        if (point > route.legs[leg].first && point < route.legs[leg].last) return false;
    }
    if (route.wraps & end_at(span, false) && point <= route.legs[0].first)
        move = way_with_holder(item, input, point, span.first);
    if (route.wraps & end_at(span, true) && point >= route.legs[route.leg_count - 1].last)
        move = way_with_holder(item, input, point, span.last);
    return true;
}

// Calls visit(point, move) in order. One on a guide goes with that. Points between those and held ones share
// their moves, and a loose end goes along with the nearest.
template <class Visit>
TREADLE_INLINE void for_each_move(const DeformableRecord& item, const RopeFollowing& input, Visit visit) {
    const int* cuts = next_output(item, input.frame).extra<int>(kCuts);
    int done = -1;  // the last point that was visited
    int span = 0;
    bool is_anchored = false;
    Vector from{};
    for (int point = 0; point < item.point_count; ++point) {
        const bool is_held = item.attachment_at(point) >= 0,
                   ends = point == item.point_count - 1 || cuts[point];
        while (span + 1 < item.span_count && item.spans[span].last < point) ++span;
        Vector to{};
        if (is_held) {
            to = way_to_holder(item, input, point);
        } else if (!is_guided(item, input, item.spans[span], point, to)) {
            if (!ends) continue;
            to = from;
        }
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

// A leg grew with its ends, which have since been held back. If it were left so long, it would pull them in.
TREADLE_INLINE void draw_in(const RopeRecord& record, const DeformableOutput& next, const TetherLeg& leg) {
    Vector* points = next.positions;
    const Vector start = points[leg.first], end = points[leg.last];
    const float strain = maximum(next.extra<float>(kTensions)[leg.first], 0.0f) /
                         (record.stretch_modulus * area_of(record.item.radius));
    const float wound = *next.extra<float>(kLength) / Rest(record.item).total, chord = length(end - start);
    const float most = maximum(leg.rest_length * wound * (1.0f + strain), chord) * (1.0f + kMostYield);
    float path = 0.0f;
    for (int point = leg.first; point < leg.last; ++point) path += length(points[point + 1] - points[point]);
    if (!(path > most)) return;
    // What a bow adds to the chord goes by the square of its depth.
    const float kept = square_root((most - chord) / (path - chord));
    const float* lengths = Rest(record.item).lengths;
    float arc = 0.0f;
    for (int point = leg.first + 1; point < leg.last; ++point) {
        arc += lengths[point - 1];
        points[point] = lerp(lerp(start, end, arc / leg.rest_length), points[point], kept);
    }
}

TREADLE_INLINE void follow_arrivals(const RopeRecord& record, const RopeFollowing& input) {
    const DeformableRecord& item = record.item;
    const DeformableOutput& next = next_output(item, input.frame);
    if (*input.arrivals.wanted > input.arrivals.room || !item.work->is_running || next.status->failed) return;
    withdraw_from_jerked(item, input);
    if (add_tethers_tensions(record, input)) {
        const float share = share_to_move(item, input);
        for_each_move(item, input, [&](int point, Vector move) {
            next.positions[point] = add_scaled(next.positions[point], move, share);
        });
        for_each_leg(item, input, [&](const TetherLeg& leg, float pull) {
            if (pull > 0.0f) draw_in(record, next, leg);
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
    break_weakest(record, input.frame);
}

}  // namespace treadle::ropes
