// A rope against bodies.
#pragma once

#include "geometry/segments.h"
#include "ropes/listing.h"
#include "ropes/tethers.h"

namespace treadle::ropes {

constexpr float kLeavingSlope = 0.5f;  // at which a rope must leave an obstacle that its pin is in

// An overlap that the rope's load does not explain is undone over some frames, or it would throw the rope, or
// what lies on it.
template <class Rod>
TREADLE_INLINE float excess_of(const Rod& rod, int index, float overlap) {
    constexpr float kFrames = 2.0f, kMostSpeed = 2.0f;  // the last in margins a frame
    const float margin = margin_of(rod, index), per_frame = rod.step / rod.obstacles.frame().dt;
    const float sunk =
        minimum(0.5f * margin, load_at(rod, index) * rod.step / (kLeastStiffness * rod.nodes[index].mass));
    return maximum(0.0f, overlap - sunk - minimum(overlap / kFrames, kMostSpeed * margin) * per_frame);
}

template <class Rod>
TREADLE_INLINE Probe probe_of(const Rod& rod, int index) {
    const auto& node = rod.nodes[index];
    return {rod.origin + node.position, rod.origin + add_scaled(node.position, node.velocity, rod.step),
            node.flags & kIsHeld ? 0.0f : 1.0f / node.mass};
}

// Moves a probe just clear of a contact, so that the search goes on to the next part.
TREADLE_INLINE Response cleared(const ObstacleContact& found, float rate) {
    return {found.normal * (1.01f * found.depth), found.normal * ((found.depth - found.overlap) * rate)};
}

// Whether a body that gives way rests on something else, is deep in the rope, or will be within the frame.
template <class Rod>
TREADLE_INLINE bool overruns(const Rod& rod, const Contact& contact, float overlap) {
    if (contact.mobility == 0.0f) return false;
    const DeformableFrame& frame = rod.obstacles.frame();
    const BodyProxy& body = frame.proxies[rod.record.item.work->pushed[contact.obstacle].slot];
    const float coming = maximum(dot(contact.surface_velocity, contact.normal), 0.0f) * frame.dt;
    return (body.is_supported && body.moving) || overlap + 0.5f * coming > rod.radius;
}

// `reached` is how deep the rope would end the substep. Returns whether that is deeper than it may be.
template <class Kind>
TREADLE_INLINE bool list_contact(const Rod<Kind>& rod, int index, Contact contact, float reached,
                                 Listing<Kind>& listing) {
    const float own = rod.nodes[index].allowance;
    reached -= contact.key == kAtPoint ? own : maximum(own, rod.nodes[index + 1].allowance);
    const float speed = dot(rod.velocity_at(index, contact.share), contact.normal);
    const float overlap = reached + (speed - dot(contact.surface_velocity, contact.normal)) * rod.step;
    const float depth = reached - (overlap > 0.0f ? excess_of(rod, index, overlap) : 0.0f);
    contact.least_speed = speed + depth * rod.rate, contact.friction = rod.record.item.friction;
    contact.overruns = overruns(rod, contact, overlap);
    listing.add(contact, speed);
    return depth > 0.0f;
}

// A sphere or a capsule as a substep starts, from the rope's origin.
struct Round {
    Vector start, span, centre;
    float radius;

    TREADLE_INLINE Round(const ShapeRecord& shape, const BodyMotion& motion, Vector origin)
        : centre(motion.centre - origin), radius(shape.core.radius) {
        span = rotate(motion.rotation, shape.core.axis * (2.0f * shape.core.half_height));
        start = add_scaled(centre + rotate(motion.rotation, shape.middle - shape.centre), span, -0.5f);
    }

    // The outward normal and the distance.
    TREADLE_INLINE Vec4<float> surface(Vector point) const {
        const float share = clamp(ratio_or_zero(dot(point - start, span), dot(span, span)), 0.0f, 1.0f);
        const Vec4<float> away = away_from(add_scaled(start, span, share), point);
        return {away.xyz, away.w - radius};
    }
};

// Heads and limbs are round, and most of hair's time would go on the search that suits every shape.
template <class Kind>
TREADLE_INLINE void list_round(const Rod<Kind>& rod, int index, Listing<Kind>& listing) {
    const auto& node = rod.nodes[index];
    const bool is_taut = rod.is_taut(index);
    const Vector along = is_taut ? rod.nodes[index + 1].position - node.position : Vector{};
    const float margin = margin_of(rod, index);
    rod.obstacles.for_each_round([&](const BodyProxy& body, const BodyMotion& motion) TREADLE_INLINE_LAMBDA {
        const Round round(*body.shape, motion, rod.origin);
        const Vector offset = round.start - node.position;
        const float nearest = nearest_shares(along, offset, round.span).first;
        TREADLE_ROLLED
        for (int key = node.flags & kIsHeld ? kAtSegment : kAtPoint; key >= kAtSegment; --key) {
            const float share = key == kAtPoint ? 0.0f : nearest;
            if (key == kAtSegment && !(share > 0.0f && share < 1.0f)) break;
            const Vector point = add_scaled(node.position, along, share);
            const Vec4<float> surface = round.surface(point);
            Contact contact{surface.xyz, motion.velocity + cross(motion.spin, point - round.centre)};
            const float parting =
                dot(rod.velocity_at(index, share) - contact.surface_velocity, contact.normal);
            const float reached = rod.radius - surface.w - parting * rod.step;
            contact.share = share, contact.key = key;
            if (reached > -margin) list_contact(rod, index, contact, reached, listing);
        }
    });
}

// Those that `list_round` leaves.
template <class Kind>
TREADLE_INLINE Obstacles searched_by(const Rod<Kind>& rod) {
    return Kind::kIsHair ? rod.obstacles.but_for_round() : rod.obstacles;
}

template <class Kind>
TREADLE_INLINE void list_obstacles(const Rod<Kind>& rod, int index, Listing<Kind>& listing,
                                   bool is_new_substep) {
    if constexpr (Kind::kIsHair) list_round(rod, index, listing);
    if (!rod.searches) return;
    const Obstacles obstacles = searched_by(rod);
    const float margin = margin_of(rod, index);
    int key = kAtPoint;
    Vector shifted{};  // by the contacts before
    const auto take = [&](const ObstacleContact& found) TREADLE_INLINE_LAMBDA {
        Contact contact{found.normal, found.velocity};
        contact.share = found.share, contact.mobility = found.inverse_mass;
        contact.key = key, contact.obstacle = found.obstacle;
        if constexpr (!Kind::kIsHair) {
            contact.slot = found.slot, meet_wheel(rod, found, contact);
            const bool is_inside = found.overlap - margin > 0.5f * rod.radius;
            if (is_pulled_by_leg(rod, index, found, is_inside)) {
                const DeformableFrame& frame = rod.obstacles.frame();
                const Span& span = *span_at(rod, index);
                if (is_inside || !frame.pulls[span.joint].may_bend ||
                    !can_wind_on(rod.record, frame, span, found.slot))
                    return Response{};
                contact.mobility = 0.0f;
            }
        }
        const float reached = found.depth + dot(shifted, found.normal) - margin;
        if (list_contact(rod, index, contact, reached, listing) && is_new_substep) obstacles.claim(found);
        const Response response = cleared(found, rod.rate);
        shifted = shifted + response.shift;
        return response;
    };
    const Probe own = probe_of(rod, index);
    obstacles.touch_point(own, rod.radius + margin, take);
    if (!rod.is_taut(index)) return;
    key = kAtSegment, shifted = {};
    obstacles.touch_segment(own, probe_of(rod, index + 1), rod.radius + margin, take);
}

// How far a point reaches into the obstacles.
template <class Kind>
TREADLE_INLINE float depth_of(const Rod<Kind>& rod, int index) {
    float depth = 0.0f;
    if constexpr (Kind::kIsHair) {
        rod.obstacles.for_each_round(
            [&](const BodyProxy& body, const BodyMotion& motion) TREADLE_INLINE_LAMBDA {
                depth = maximum(
                    depth,
                    rod.radius - Round(*body.shape, motion, rod.origin).surface(rod.nodes[index].position).w);
            });
    }
    if (!rod.searches) return depth;
    Probe probe = probe_of(rod, index);
    probe.inverse_mass = 1.0f / rod.nodes[index].mass;
    searched_by(rod).touch_point(probe, rod.radius, [&](const ObstacleContact& found) TREADLE_INLINE_LAMBDA {
        depth = maximum(depth, found.depth);
        return Response{};
    });
    return depth;
}

// A pin may lie in an obstacle. The rope beside it cannot get out, and would pull ever harder to do so.
template <class Team, class Kind>
TREADLE_INLINE void allow_for_pins(Team& team, const Rod<Kind>& rod) {
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        if (!(rod.nodes[index].flags & kIsHeld)) return;
        const float depth = depth_of(rod, index);
        TREADLE_ROLLED
        for (int way = -1; way <= 1; way += 2) {
            float left = depth;
            for (int point = index; left > 0.0f; point += way) {
                Team::raise_alone(rod.nodes[point].allowance, left);
                const int segment = minimum(point, point + way);
                left = rod.has_segment(segment) ? left - kLeavingSlope * rod.nodes[segment].length : 0.0f;
            }
        }
    });
}

// For a substep that did not settle: keeps a point's centre out of what does not give way.
template <class Kind>
TREADLE_INLINE void guard(const Rod<Kind>& rod, int index) {
    auto& node = rod.nodes[index];
    if (node.allowance > 0.0f || node.flags & kIsHeld) return;
    if constexpr (Kind::kIsHair) {
        rod.obstacles.for_each_round(
            [&](const BodyProxy& body, const BodyMotion& motion) TREADLE_INLINE_LAMBDA {
                const Round round(*body.shape, motion, rod.origin);
                const Vec4<float> surface = round.surface(node.position);
                const Vector own =
                    node.velocity - motion.velocity - cross(motion.spin, node.position - round.centre);
                const float lack =
                    minimum(0.5f * rod.radius - surface.w, 0.0f) * rod.rate - dot(own, surface.xyz);
                node.velocity = add_scaled(node.velocity, surface.xyz, maximum(lack, 0.0f));
            });
    }
    if (!rod.searches) return;
    searched_by(rod).touch_point(
        probe_of(rod, index), 0.5f * rod.radius, [&](const ObstacleContact& found) TREADLE_INLINE_LAMBDA {
            if (found.inverse_mass > 0.0f &&
                (Kind::kIsHair || !is_wheel(rod.record.item.work->pushed[found.obstacle])))
                return Response{};
            const Vector velocity = found.normal * ((found.depth - found.overlap) * rod.rate);
            node.velocity = node.velocity + velocity;
            return Response{velocity * rod.step, velocity};
        });
}

}  // namespace treadle::ropes
