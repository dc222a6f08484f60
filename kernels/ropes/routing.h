// Ahead of the bodies' frame, for one thread: gives a route to the tether of each span that runs around
// something, or hangs from a bone. The tether then limits the legs, from the dynamic bodies to the guides.
#pragma once

#include "ropes/tethers.h"
#include "ropes/ways.h"

namespace treadle::ropes {

// A span's length, as the frame starts and as it ends.
struct Winding {
    float before, after;
};

// Whether the way's part after that waypoint can be lengthened by a holder.
TREADLE_INLINE bool is_leg(const Way& way, int index) {
    return (way[index].is_free || way[index + 1].is_free) && way[index].slot != way[index + 1].slot;
}

// Returns whether it has a segment to give with.
TREADLE_INLINE bool add_leg(const DeformableRecord& item, const DeformableFrame& frame, const Span& span,
                            const Way& way, int index, TetherRoute& route) {
    TetherLeg& leg = route.legs[route.leg_count++];
    leg = {{}, {}, 0, way[index].point + (way[index].share > 0.0f), way[index + 1].point};
    for (int side = 0; side < 2; ++side) {
        const Waypoint& own = way[index + side];
        const int end = end_at(span, side);
        if (!own.is_free) {
            leg.guide = own.position, leg.velocity = own.velocity;
            continue;
        }
        leg.ends |= end;
        if (own.point == (side ? span.last : span.first)) continue;
        const BodyProxy& body = frame.proxies[own.slot];
        route.anchors[end == kEndB] =
            unrotate(body.rotation, own.position - body.centre) + body.shape->centre;
        route.wraps |= end;
    }
    for (int segment = leg.first; segment < leg.last; ++segment)
        leg.rest_length += Rest(item).lengths[segment];
    return leg.first < leg.last;
}

TREADLE_INLINE void lay_route(const DeformableRecord& item, const DeformableFrame& frame, const Span& span,
                              const Way& way, Winding own, TetherRoute& route) {
    // A rope's corners take up more and less as it slides. A tether that followed them would rattle.
    constexpr float kMostPlay = 5e-3f, kPlayPerSegment = 0.1f;
    for (int side = 0; side < 2; ++side)
        route.anchors[end_at(span, side) == kEndB] =
            item.attachments[item.attachment_at(side ? span.last : span.first)].place;
    float left = own.before, growth = own.after - own.before, legs = 0.0f;
    bool gives = true;
    for (int index = 0; index + 1 < way.count(); ++index) {
        const float now = way.distance(index);
        left -= way.detour(index);
        if (is_leg(way, index))
            legs += now, gives &= add_leg(item, frame, span, way, index, route);
        else
            left -= now, growth -= way.distance(index, frame.dt) - now;
    }
    const float play =
        way.count() > 2 ? minimum(kMostPlay, kPlayPerSegment / (span.last - span.first)) : 0.0f;
    route.length = clamp(legs, left, left + play * own.before), route.reeling = growth / frame.dt;
    route.grip = way.grip();
    if (!gives) route.leg_count = route.wraps = 0;
}

// For the holder at one end of a route. Taut turns on it squeeze it with forces that its copy could not
// balance. The tether has their sum, so that copy does not give way to the rope.
TREADLE_INLINE void leave_to_tether(const DeformableRecord& item, int slot, bool is_squeezed) {
    for (int index = 0; index < item.work->pushed_count; ++index) {
        PushedBody& copy = item.work->pushed[index];
        if (copy.slot != slot) continue;
        copy.is_backed = 1;
        if (is_squeezed) copy.sharers = 0.0f;
    }
}

// The pull of a jerk's last substep would drag the rope over its guides for a whole frame. So what the rope
// expects grows from its last tension beside a leg.
TREADLE_INLINE void temper_pull(const DeformableRecord& item, const DeformableFrame& frame, const Span& span,
                                const Way& way, TetherPull& tether) {
    constexpr float kMostGrowth = 2.0f, kLeastAcceleration = 20.0f;
    const TetherLeg& leg = tether.route.legs[0];
    const int beside = leg.first > span.first ? leg.first - 1 : minimum(leg.last, span.last - 1);
    const float most =
        kMostGrowth * maximum(last_output(item, frame).extra<float>(kTensions)[beside], 0.0f) +
        kLeastAcceleration / frame.proxies[way[way[0].is_free ? 0 : way.count() - 1].slot].inverse_mass;
    for (float& expected : tether.expected) expected = minimum(expected, most);
}

TREADLE_INLINE void route_span(const RopeRecord& record, const DeformableFrame& frame, const Span& span,
                               Winding own) {
    constexpr int kLeastGuides = 4;  // on fewer it lies on corners, off which it would snap
    constexpr float kNearlyTaut = 0.95f;
    TetherPull& tether = frame.pulls[span.joint];
    const float pull = maximum(tether.expected[0], tether.expected[1]);
    const Way way(record, frame, span);
    if (way.count() > 2 || span.is_on_bone) lay_route(record.item, frame, span, way, own, tether.route);
    float reach = 0.0f;
    bool is_moved = false;
    for (int index = 0; index < way.count(); ++index) {
        if (index) reach += way.distance(index - 1) + way.detour(index - 1);
        is_moved |= !way[index].is_free && dot(way[index].velocity, way[index].velocity) > 0.0f;
    }
    TetherRoute& route = tether.route;
    route.is_taut = reach > (1.0f - 2.0f * kMostYield) * own.before;
    // Two kinds of friction that slip at nearly the same load would take turns, and shake the rope.
    route.runs_free = route.leg_count == 2 && route.is_taut && way.count() - 2 >= kLeastGuides;
    if (route.leg_count) temper_pull(record.item, frame, span, way, tether);
    // One that has pulled, and is slack now, may have lost a guide.
    route.wakes = route.is_taut ? is_moved && route.leg_count : pull > 0.0f;
    for (int side = 0; side < 2 && route.leg_count && reach > kNearlyTaut * own.before; ++side)
        leave_to_tether(record.item, way[side ? way.count() - 1 : 0].slot,
                        route.is_taut && route.wraps & end_at(span, side));
}

TREADLE_INLINE void route_spans(const RopeRecord& record, const DeformableFrame& frame) {
    const DeformableRecord& item = record.item;
    for (int index = 0; index < item.work->pushed_count; ++index) {
        PushedBody& copy = item.work->pushed[index];
        place_copy(copy, frame.proxies[copy.slot], 0.0f);
    }
    const float total = Rest(item).total, now = *last_output(item, frame).extra<float>(kLength);
    const float most = record.winding_speed * frame.dt,
                next = clamp(wanted_length(record, Rest(item)), now - most, now + most);
    for (int which = 0; which < item.span_count; ++which) {
        const Span span = item.spans[which];
        const TetherPull& tether = frame.pulls[span.joint];
        const float share = span.rest_length / total;
        if (tether.may_bend && tether.expected[0] >= 0.0f && item.attachment_at(span.first) >= 0 &&
            item.attachment_at(span.last) >= 0)
            route_span(record, frame, span, {share * now, share * next});
    }
}

}  // namespace treadle::ropes
