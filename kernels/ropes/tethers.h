// A span is the rope between two things that hold it. The bodies' solver keeps those within its length, by a
// tether, and bears all the load of a straight one. So the rope must not bear that again.
//
// A span is never shorter than its ends are apart. It has the tension that its tether last had, which it does
// not hand over. To that it adds a soft spring, which becomes the rope's own stiffness at a strain of
// kMostYield, as when it sags or runs around something.
#pragma once

#include "ropes/rod.h"

namespace treadle::ropes {

constexpr float kMostYield = 3e-3f;
// The force at that strain. The first is an acceleration of the span's mass, and the second a share of the
// tether's pull, of which rounding would otherwise be handed over.
constexpr float kYieldPerMass = 30.0f, kYieldPerPull = 0.02f;

// A body feels its spans' inertia a frame late, and would be shaken ever harder by ropes that
// outweigh it. So they keep only this share of their mass, and of their stiffness in bending.
TREADLE_INLINE float mass_share_of(const DeformableRecord& item, const DeformableFrame& frame) {
    constexpr float kMostOfOne = 4.0f, kMostOfSeveral = 0.5f;  // in the body's masses
    constexpr float kLongFrame = 1.0f / 60;                    // a longer one allows less
    const float lag = maximum(frame.dt / kLongFrame, 1.0f), steps = kImpulseSteps / (lag * lag);
    float share = 1.0f;
    for (int index = 0; item.span_count && index < item.work->pushed_count; ++index) {
        const PushedBody& copy = item.work->pushed[index];
        const BodyTally& tally = frame.tallies[copy.slot];
        if (copy.holds && tally.span_masses > 0)
            share = minimum(
                share, (tally.spans > 1 ? kMostOfSeveral : kMostOfOne) * steps / float(tally.span_masses));
    }
    return share;
}

// The tether's end at a span's first point, or at its last.
TREADLE_INLINE int end_at(const Span& span, bool is_last) {
    return is_last != bool(span.is_swapped) ? kEndB : kEndA;
}

// A span that has no route is one leg.
TREADLE_INLINE int legs_in(const TetherRoute& route) { return maximum(route.leg_count, 1); }

TREADLE_INLINE TetherLeg leg_of(const Span& span, const TetherRoute& route, int which) {
    return route.leg_count ? route.legs[which]
                           : TetherLeg{{}, {}, kBothEnds, span.first, span.last, span.rest_length};
}

// Null unless the rope can count on the tether.
template <class Rod>
TREADLE_INLINE const Span* span_at(const Rod& rod, int index) {
    return index >= 0 && rod.nodes[index].span >= 0 ? rod.record.item.spans + rod.nodes[index].span : nullptr;
}

// The parts of a route that are not legs give a little too, or a segment that turns on a corner would jam. It
// changes no flags of the span's ends, which other spans read.
template <class Rod>
TREADLE_INLINE void mark_guided(const Rod& rod, const Span& span, const TetherPull& tether) {
    constexpr float kFirmness = 3.0f;  // their force at a strain of kMostYield, over the legs' last
    const TetherRoute& route = tether.route;
    const float pull = maximum(tether.expected[0], tether.expected[1]) * rod.step;
    const TetherLeg &first = route.legs[0], &last = route.legs[route.leg_count - 1];
    const float load = maximum(pull, maximum(rod.nodes[first.first].load, rod.nodes[last.last - 1].load));
    for (int index = span.first; index < span.last; ++index) {
        auto& node = rod.nodes[index];
        if (node.span < 0)
            node.is_guided = true, node.yield = kFirmness * (kYieldPerMass * span.mass * rod.step + load);
        node.load = maximum(node.load, pull);
        if (route.runs_free && index > span.first && index >= first.last - 1 && index <= last.first + 1)
            node.flags |= kRunsFree;
    }
}

// Once the nodes are loaded.
template <class Team, class Rod>
TREADLE_INLINE void mark_spans(Team& team, const Rod& rod) {
    const TetherPull* pulls = rod.obstacles.frame().pulls;
    if (!rod.record.item.span_count || !pulls) return;
    team.for_each_single(rod.record.item.span_count, [&](int which) {
        const Span span = rod.record.item.spans[which];
        const TetherPull& pull = pulls[span.joint];
        const int first = rod.nodes[span.first].flags, last = rod.nodes[span.last].flags;
        if (!(first & last & kIsHeld) || pull.expected[0] < 0.0f) return;
        if (!pull.route.leg_count && (span.is_on_bone || !((first | last) & kGivesWay))) return;
        for (int leg = 0; leg < legs_in(pull.route); ++leg) {
            const TetherLeg own = leg_of(span, pull.route, leg);
            for (int index = own.first; index < own.last; ++index)
                rod.nodes[index].span = which, rod.nodes[index].leg = leg;
        }
        if (pull.route.leg_count) mark_guided(rod, span, pull);
    });
    team.sync();
}

// A leg as the substep would leave it.
struct Stretch {
    Vector axis;             // towards its last point
    float scale;             // of its segments' lengths
    float pull;              // the tether's
    float length, tautness;  // the whole span's
};

// Where the substep would leave the end of a leg that is towards the span's first point, or its last.
template <class Rod>
TREADLE_INLINE Vector end_of(const Rod& rod, const Span& span, const TetherRoute& route, const TetherLeg& leg,
                             bool is_last) {
    const int end = end_at(span, is_last), point = is_last ? span.last : span.first;
    if (!(leg.ends & end)) return add_scaled(leg.guide - rod.origin, leg.velocity, rod.elapsed);
    const Vector held = add_scaled(rod.nodes[point].position, rod.nodes[point].velocity, rod.step);
    if (!(route.wraps & end)) return held;
    const DeformableRecord& item = rod.record.item;
    const Attachment& attachment = item.attachments[item.attachment_at(point)];
    const Quaternion turned = compose(rod.hold(point).rotation, inverse(attachment.rotation));
    return held + rotate(turned, route.anchors[end == kEndB] - attachment.place);
}

template <class Rod>
TREADLE_INLINE Stretch stretch_of(const Rod& rod, int index) {
    const Span& span = *span_at(rod, index);
    const TetherPull& tether = rod.obstacles.frame().pulls[span.joint];
    const TetherRoute& route = tether.route;
    const TetherLeg leg = leg_of(span, route, rod.nodes[index].leg);
    const auto &a = rod.nodes[leg.first], &b = rod.nodes[leg.last];
    Vector chord = add_scaled(b.position - a.position, b.velocity - a.velocity, rod.step);
    const float own = span.rest_length * rod.wound,
                pull = route.runs_free ? 0.5f * (tether.expected[0] + tether.expected[1])
                                       : tether.expected[leg.ends == kEndB];
    // Friction or a corner may hold the rope back at a guide, so this can be more than the route explains.
    const float reach = length(chord) / (leg.rest_length * rod.wound);
    float strain = reach - 1.0f, scale = maximum(reach, 1.0f);
    if (route.leg_count) {
        float excess = -(route.length + route.reeling * rod.elapsed), legs = 0.0f;
        for (int which = 0; which < route.leg_count; ++which) {
            const TetherLeg& each = route.legs[which];
            const Vector apart = end_of(rod, span, route, each, true) - end_of(rod, span, route, each, false);
            excess += length(apart), legs += each.rest_length * rod.wound;
            if (which == rod.nodes[index].leg) chord = apart;
        }
        excess -= pull * (own - legs) / (rod.record.stretch_modulus * area_of(rod.radius));
        strain = excess / own, scale = 1.0f + maximum(excess / legs, 0.0f);
    }
    const float tautness = clamp(strain / kMostYield + 2.0f, 0.0f, 1.0f);
    return {unit_or_zero(chord), scale + tautness * maximum(reach - scale, 0.0f), pull * rod.step * tautness,
            own, tautness};
}

// Once the held points have their velocities. It writes nothing that it reads of another node.
template <class Rod>
TREADLE_INLINE void follow_tethers(const Rod& rod, int index, bool starts_frame) {
    auto& node = rod.nodes[index];
    Vector borne{};  // by the tethers, of the rope's pull on a holder
    if (const Span* before = span_at(rod, index - 1); before && before->last == index) {
        const Stretch stretch = stretch_of(rod, index - 1);
        borne = stretch.axis * -stretch.pull;
    }
    if (const Span* span = span_at(rod, index)) {
        const Stretch stretch = stretch_of(rod, index);
        const float mass = rod.mass_share * rod.record.density * area_of(rod.radius) * stretch.length;
        if (span->first == index) borne = add_scaled(borne, stretch.axis, stretch.pull);
        node.length = node.rest_length * stretch.scale, node.pull = stretch.pull;
        node.is_straight = stretch.tautness > 0.0f;
        node.yield = kYieldPerMass * mass * rod.step + kYieldPerPull * stretch.pull;
        if (starts_frame) node.is_yielding = stretch.pull > 0.0f || node.load < node.yield;
        node.load = maximum(node.load, stretch.pull);
    }
    node.free_velocity = add_scaled(node.free_velocity, borne, -1.0f / node.mass);
}

// A straight leg does not push the bodies that it pulls. That would be a spring as stiff as the tension,
// whose lag would shake them. Nor does what is left inside one.
template <class Rod>
TREADLE_INLINE bool is_pulled_by_leg(const Rod& rod, int index, const ObstacleContact& contact,
                                     bool is_inside) {
    if (!span_at(rod, index) || contact.obstacle < 0 || !(rod.nodes[index].is_straight || is_inside))
        return false;
    const DeformableRecord& item = rod.record.item;
    const auto holds = [&](int point) {
        return body_holding(item.attachments[item.attachment_at(point)], rod.obstacles.frame()) ==
               contact.slot;
    };
    return holds(span_at(rod, index)->first) || holds(span_at(rod, index)->last);
}

// The speed at which a segment's ends part for each impulse, beyond the rope's own compliance.
template <class Rod>
TREADLE_INLINE float yielding_of(const Rod& rod, int index) {
    const auto& node = rod.nodes[index];
    return node.is_guided || (node.span >= 0 && node.is_yielding)
               ? kMostYield * node.length * rod.rate / node.yield
               : 0.0f;
}

// After a solve. Returns whether the segment has started or stopped yielding. It starts only after the first,
// so that the solves cannot go round in circles.
template <class Rod>
TREADLE_INLINE bool review_yielding(const Rod& rod, int index, bool is_first) {
    constexpr float kSlack = 0.25f;
    const auto& node = rod.nodes[index];
    if (node.span < 0) return false;
    const float added = dot(as<float>(node.force), tangent_of(node.rotation)) - node.pull;
    return node.is_yielding ? added > (1.0f + kSlack) * node.yield
                            : is_first && added < (1.0f - kSlack) * node.yield;
}

}  // namespace treadle::ropes
