// The way that a span would take if it were pulled taut, from where it lay on bodies as the last frame ended.
//
// A guide is a place where it bends around something that does not give way, a wheel, or one of its own two
// holders. One that is left out only makes the tether too long, and the rope then pulls by itself.
#pragma once

#include "deformable/activity.h"
#include "ropes/bearings.h"
#include "ropes/wheels.h"

namespace treadle::ropes {

// A guide, or an end of the span.
struct Waypoint {
    Vector position, velocity, normal;
    float share;  // of the segment that starts at the point
    float friction;
    int point;
    int slot;     // of what it is on, or -1
    int is_free;  // whether that is a holder that gives way
};

// The steady velocity that takes a point of a body to where the frame will leave it.
TREADLE_INLINE Vector course_at(const BodyProxy& body, Vector arm, float dt) {
    if (!(dot(body.spin, body.spin) > 0.0f)) return body.velocity;
    return add_scaled(body.velocity, rotate(rotation_by(body.spin * dt), arm) - arm, 1.0f / dt);
}

// Whether a taut rope would press on it, and not slip off sideways.
TREADLE_INLINE bool bends_around(const Waypoint& before, const Waypoint& own, const Waypoint& after,
                                 float friction) {
    constexpr float kLeastBend = 1e-3f, kSlack = 0.3f;  // the last in coefficients of friction
    const Vector in = unit_or_zero(own.position - before.position),
                 out = unit_or_zero(after.position - own.position);
    const float pressing = dot(in - out, own.normal),
                sideways = dot(in - out, unit_or_zero(cross(in + out, own.normal)));
    return pressing > kLeastBend && magnitude(sideways) < (friction + kSlack) * pressing;
}

// It is kept in the rope's scratch memory.
class Way {
  public:
    TREADLE_INLINE Way(const RopeRecord& record, const DeformableFrame& frame, const Span& span)
        : record_(record),
          frame_(frame),
          span_(span),
          last_(last_output(record.item, frame)),
          points_(static_cast<Waypoint*>(record.item.scratch)) {
        static_assert(sizeof(Waypoint) <= kRopeContacts * kRopeContactBytes);
        const Waypoint end = held_at(span.last);
        points_[0] = held_at(span.first);
        // A leg needs a whole segment, to give.
        for (int point = span.first + 1; point < span.last - 1; ++point) {
            if (const Waypoint guide = guide_at(point, end.slot); guide.slot >= 0) add(guide);
        }
        add(end);
    }

    TREADLE_INLINE int count() const { return count_; }
    TREADLE_INLINE const Waypoint& operator[](int index) const { return points_[index]; }

    // To the next, after some time.
    TREADLE_INLINE float distance(int index, float time = 0.0f) const {
        const Waypoint &from = points_[index], &to = points_[index + 1];
        return length(add_scaled(to.position - from.position, to.velocity - from.velocity, time));
    }

    // What the rope's corners add to that. A segment that lies on a guide sticks out.
    TREADLE_INLINE float detour(int index) const {
        constexpr int kMostCorners = 2;
        if (count_ == 2) return 0.0f;
        const Waypoint &from = points_[index], &to = points_[index + 1];
        float sum = 0.0f;
        Vector place = from.position;
        const auto pass = [&](int point) {
            sum += length(last_.positions[point] - place), place = last_.positions[point];
        };
        if (from.share > 0.0f || (index > 0 && to.point - from.point <= kMostCorners && index + 2 < count_))
            pass(from.point + 1);
        if (to.share > 0.0f) pass(to.point);
        return sum + length(to.position - place) - distance(index);
    }

    // See TetherRoute. It is Euler's capstan equation, as a hyperbolic tangent.
    TREADLE_INLINE float grip() const {
        constexpr float kMost = 0.99f;
        float grip = 0.0f;
        for (int index = 1; index + 1 < count_; ++index) {
            const Waypoint& own = points_[index];
            if (own.is_free) continue;
            const Vector in = unit_or_zero(own.position - points_[index - 1].position),
                         out = unit_or_zero(points_[index + 1].position - own.position);
            const float sine = 0.5f * length(in - out), half_turn = sine + sine * sine * sine / 6.0f;
            const float added = minimum(own.friction * half_turn, kMost);
            grip = (grip + added) / (1.0f + grip * added);
        }
        return minimum(grip, kMost);
    }

  private:
    // The guides on a holder that gives way must all be beside its end.
    TREADLE_INLINE void add(const Waypoint& next) {
        const auto is_stranded = [&](const Waypoint& own) {
            return own.is_free && own.slot != points_[0].slot && own.slot != next.slot;
        };
        while (count_ > 1 &&
               (is_stranded(points_[count_ - 1]) ||
                !bends_around(points_[count_ - 2], points_[count_ - 1], next, record_.item.friction)))
            --count_;
        if (!next.is_free || next.slot != points_[0].slot || next.slot == points_[count_ - 1].slot)
            points_[count_++] = next;
    }

    TREADLE_INLINE Waypoint held_at(int point) const {
        const Attachment& attachment = record_.item.attachments[record_.item.attachment_at(point)];
        Waypoint own{last_.positions[point]};
        own.point = point, own.slot = body_holding(attachment, frame_);
        if (attachment.kind == kOnTarget)
            own.velocity = (attachment.place - own.position) * (1.0f / frame_.dt);
        if (own.slot < 0) return own;
        const BodyProxy& body = frame_.proxies[own.slot];
        const Vector arm = rotate(body.rotation, attachment.place - body.shape->centre);
        own.position = body.centre + arm, own.velocity = course_at(body, arm, frame_.dt),
        own.is_free = body.inverse_mass > 0.0f;
        return own;
    }

    TREADLE_INLINE RopeBearing bearing_at(int point) const {
        const RopeBearing bearing = last_.extra<RopeBearing>(kBearings)[point];
        return is_known(bearing) || point + 1 == record_.item.point_count
                   ? bearing
                   : find_bearing(record_.item, frame_, point);
    }

    // The slot of the body that a point lies on, or -1. On a holder, it may lie on turns of the rope.
    TREADLE_INLINE int slot_under(int point, int end_slot) const {
        constexpr int kMostLayers = 8;
        for (int layer = 0; layer < kMostLayers && point < record_.item.point_count; ++layer) {
            const RopeBearing bearing = bearing_at(point);
            const int slot = static_cast<int>(bearing.slot);
            if (!(dot(bearing.normal, bearing.normal) > 0.0f) || slot >= frame_.body_count) return -1;
            if (slot >= 0) return layer == 0 || slot == points_[0].slot || slot == end_slot ? slot : -1;
            point = -1 - slot;
        }
        return -1;
    }

    // Its slot is -1 if the point lies on nothing that could guide it.
    TREADLE_INLINE Waypoint guide_at(int point, int end_slot) const {
        const DeformableRecord& item = record_.item;
        const int slot = slot_under(point, end_slot);
        if (slot < 0) return {{}, {}, {}, 0.0f, 0.0f, point, -1};
        const RopeBearing bearing = bearing_at(point);
        const BodyProxy& body = frame_.proxies[slot];
        const Vector segment = last_.positions[point + 1] - last_.positions[point];
        Waypoint own{add_scaled(last_.positions[point], segment, bearing.share),
                     {},
                     bearing.normal,
                     bearing.share,
                     item.friction,
                     point,
                     -1};
        // The body may have been removed or put elsewhere.
        const Box near = Box{own.position, own.position}.grown(2.0f * item.radius + length(segment));
        if (!body.shape || !collides(item, body) || (bearing.slot >= 0.0f && !may_meet(near, body)))
            return own;
        const bool holds = slot == points_[0].slot || slot == end_slot, gives_way = body.inverse_mass > 0.0f;
        const Axle* axle = gives_way && !holds ? axle_of(record_, body, slot) : nullptr;
        if (gives_way && !axle && !(holds && can_wind_on(record_, frame_, span_, slot))) return own;
        const Vector arm = own.position - body.centre;
        const bool drives = axle && is_overpowering(item, frame_, *axle, body);
        if (axle && !drives) own.friction = 0.0f;
        // A spin that moves a surface along the rope counts only where it winds or drives the rope.
        own.velocity = holds || drives
                           ? course_at(body, arm, frame_.dt)
                           : add_scaled(body.velocity, own.normal, dot(own.normal, cross(body.spin, arm)));
        own.slot = slot, own.is_free = holds && gives_way;
        return own;
    }

    const RopeRecord& record_;
    const DeformableFrame& frame_;
    const Span& span_;
    const DeformableOutput& last_;
    Waypoint* const points_;
    int count_ = 1;
};

}  // namespace treadle::ropes
