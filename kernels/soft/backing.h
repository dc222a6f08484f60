// A body that a soft one drives against a wall or the floor stops there, and so does its copy. Otherwise the
// soft body would follow that, and swallow the real one.
#pragma once

#include "geometry/closest.h"
#include "soft/body.h"

namespace treadle::soft {

// It only meets the plane that is nearest to its centre, which says little of a long or a compound body.
TREADLE_INLINE bool can_be_backed(const PushedBody& copy, const ShapeRecord& shape) {
    return !copy.holds && !shape.has_parts() && shape.outer < 4.0f * shape.inner;
}

// Calls visit(normal, depth, closing speed) for each obstacle that does not give way, and that the body would
// end up in after it has moved to `end` in a `span` of the frame.
template <class Visit>
TREADLE_INLINE void for_each_backing(const DeformableRecord& item, const DeformableFrame& frame,
                                     const BodyProxy& body, Vector from, const BodyMotion& end, float start,
                                     float span, Visit visit) {
    const ShapeRecord& shape = *body.shape;
    const Probe centre{from, end.centre, 1.0f};
    TREADLE_ROLLED
    for (int index = 0; index < item.work->near_count; ++index) {
        const BodyProxy& other = frame.proxies[item.work->near[index].slot];
        if (other.inverse_mass > 0.0f || !(other.group & body.mask) || !(body.group & other.mask)) continue;
        ObstacleContact contact;
        if (!may_touch<false>(other, nullptr, centre, centre, shape.outer) ||
            !find_contact<false>({other, nullptr, start, span}, centre, centre, shape.outer, contact))
            continue;
        const Vector inwards = unrotate(end.rotation, contact.normal * -1.0f);
        const float reach =
            extent_along<LoneSearch>(shape.core, inwards) + shape.core.radius - dot(shape.centre, inwards);
        const float depth = contact.depth - (shape.outer - reach),
                    closing = dot(contact.velocity - end.velocity, contact.normal);
        if (depth > 0.0f && closing > 0.0f) visit(contact.normal, depth, closing);
    }
}

// For a copy that has just been placed.
TREADLE_OUTLINE void back_copy(const DeformableRecord& item, const DeformableFrame& frame, PushedBody& copy,
                               float duration) {
    const BodyProxy& body = frame.proxies[copy.slot];
    BodyDelta& delta = copy.delta;
    for_each_backing(item, frame, body, copy.before.centre, copy.after, delta.seconds, duration,
                     [&](Vector normal, float depth, float closing) {
                         const float stopped = minimum(closing, depth / duration);
                         delta.velocity = add_scaled(delta.velocity, normal, stopped);
                         delta.shift =
                             add_scaled(delta.shift, normal,
                                        clamp(depth - stopped * duration, 0.0f, closing * duration));
                         place_copy(copy, body, duration);
                     });
}

// The real body has not felt this frame's pushes, so it may have been stopped by an obstacle instead. Both
// together would throw it back.
TREADLE_OUTLINE void discount_backing(const DeformableRecord& item, const DeformableFrame& frame,
                                      PushedBody& copy) {
    const BodyProxy& body = frame.proxies[copy.slot];
    BodyDelta& delta = copy.delta;
    const Vector expected = copy.last_linear * (copy.sharers * frame.dt),
                 gain = add_scaled(expected, copy.drift, frame.dt);
    BodyMotion end = coasting(body, frame.dt);
    end.centre = add_scaled(end.centre, gain, 0.5f * frame.dt), end.velocity = end.velocity + gain;
    for_each_backing(item, frame, body, body.centre, end, 0.0f, frame.dt,
                     [&](Vector normal, float depth, float closing) {
                         const float kick = dot(delta.velocity - expected, normal),
                                     shift = dot(add_scaled(delta.shift, expected, -0.5f * frame.dt), normal);
                         delta.velocity = add_scaled(delta.velocity, normal, -clamp(kick, 0.0f, closing));
                         delta.shift = add_scaled(delta.shift, normal, -clamp(shift, 0.0f, depth));
                     });
}

// Shares out visit(copy) for those that have been pushed and can be backed. Stands need none of this.
template <class Team, class Visit>
TREADLE_INLINE void for_each_driven(Team& team, const Body& body, const Obstacles& obstacles, Visit visit) {
    const DeformableWork& work = *obstacles.item().work;
    team.for_each_single(work.pushed_count, [&](int index) {
        PushedBody& copy = work.pushed[index];
        if (body.stands[index].name == 0.0f && dot(copy.delta.velocity, copy.delta.velocity) > 0.0f &&
            can_be_backed(copy, *obstacles.frame().proxies[copy.slot].shape))
            visit(copy);
    });
}

}  // namespace treadle::soft
