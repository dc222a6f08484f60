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

// Null unless the rope can count on the tether.
template <class Rod>
TREADLE_INLINE const Span* span_at(const Rod& rod, int index) {
    return index >= 0 && rod.nodes[index].span >= 0 ? rod.record.item.spans + rod.nodes[index].span : nullptr;
}

// Once the nodes are loaded.
template <class Team, class Rod>
TREADLE_INLINE void mark_spans(Team& team, const Rod& rod) {
    const TetherPull* pulls = rod.obstacles.frame().pulls;
    if (!rod.record.item.span_count || !pulls) return;
    team.for_each_single(rod.record.item.span_count, [&](int which) {
        const Span span = rod.record.item.spans[which];
        const int first = rod.nodes[span.first].flags, last = rod.nodes[span.last].flags;
        if (!(first & last & kIsHeld) || !((first | last) & kGivesWay) || pulls[span.joint].expected < 0.0f)
            return;
        for (int index = span.first; index < span.last; ++index) rod.nodes[index].span = which;
    });
    team.sync();
}

// A span as the substep would leave it.
struct Stretch {
    Vector axis;
    float scale;  // of its segments' lengths
    float pull;   // the tether's
    float length, tautness;
};

template <class Rod>
TREADLE_INLINE Stretch stretch_of(const Rod& rod, const Span& span) {
    const auto &a = rod.nodes[span.first], &b = rod.nodes[span.last];
    const Vector chord = add_scaled(b.position - a.position, b.velocity - a.velocity, rod.step);
    const float own = span.rest_length * rod.wound, reach = length(chord) / own;
    const float tautness = clamp((reach - 1.0f) / kMostYield + 2.0f, 0.0f, 1.0f);
    return {unit_or_zero(chord), maximum(reach, 1.0f),
            rod.obstacles.frame().pulls[span.joint].expected * rod.step * tautness, own, tautness};
}

// Once the held points have their velocities. It writes nothing that it reads of another node.
template <class Rod>
TREADLE_INLINE void follow_tethers(const Rod& rod, int index, bool starts_frame) {
    auto& node = rod.nodes[index];
    Vector borne{};  // by the tethers, of the rope's pull on a holder
    if (const Span* before = span_at(rod, index - 1); before && before->last == index) {
        const Stretch stretch = stretch_of(rod, *before);
        borne = stretch.axis * -stretch.pull;
    }
    if (const Span* span = span_at(rod, index)) {
        const Stretch stretch = stretch_of(rod, *span);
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

// A straight span passes through the bodies that it pulls, as its tether does. To bend around one would be a
// spring as stiff as the tension, whose lag would shake that body. What is left inside comes out by itself.
template <class Rod>
TREADLE_INLINE bool passes_through(const Rod& rod, int index, const ObstacleContact& contact,
                                   bool is_inside) {
    if (!span_at(rod, index) || contact.obstacle < 0 || !(rod.nodes[index].is_straight || is_inside))
        return false;
    const DeformableRecord& item = rod.record.item;
    const auto holds = [&](int point) {
        return body_holding(item.attachments[item.attachment_at(point)], rod.obstacles.frame()) ==
               item.work->pushed[contact.obstacle].slot;
    };
    return holds(span_at(rod, index)->first) || holds(span_at(rod, index)->last);
}

// The speed at which a segment's ends part for each impulse, beyond the rope's own compliance.
template <class Rod>
TREADLE_INLINE float yielding_of(const Rod& rod, int index) {
    const auto& node = rod.nodes[index];
    return node.span >= 0 && node.is_yielding ? kMostYield * node.length * rod.rate / node.yield : 0.0f;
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
