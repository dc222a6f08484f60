// A wheel is a round body on an axle through its middle. However light it is, it gives way to a rope only by
// turning, and its axle takes the rest.
#pragma once

#include "ropes/rod.h"

namespace treadle::ropes {

// Null unless the body is a wheel.
TREADLE_INLINE const Axle* axle_of(const RopeRecord& record, const BodyProxy& body, int slot) {
    constexpr float kMostUnevenness = 0.1f;
    int low = 0;
    for (int high = record.axle_count; low < high;) {
        const int middle = (low + high) / 2;
        if (record.axles[middle].slot < slot)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == record.axle_count || record.axles[low].slot != slot) return nullptr;
    const Axle& axle = record.axles[low];
    const Vector u = any_perpendicular(axle.axis), v = cross(axle.axis, u);
    const Symmetric<float>& inertia = body.shape->inertia;
    const float about_u = dot(u, inertia * u), about_v = dot(v, inertia * v);
    const bool is_round =
        magnitude(about_u - about_v) + 2.0f * magnitude(dot(u, inertia * v)) < kMostUnevenness * about_u;
    return is_round && length(cross(axle.anchor, axle.axis)) < kMostUnevenness * body.shape->inner ? &axle
                                                                                                   : nullptr;
}

// Whether a holder that gives way can guide its own span, as a drum or a crane's boom does. It must be large
// enough for the segments to follow, and no load that tumbles at the rope's end.
TREADLE_INLINE bool can_wind_on(const RopeRecord& record, const DeformableFrame& frame, const Span& span,
                                int slot) {
    constexpr float kMostTurn = 0.2f;  // radians in a frame
    const DeformableRecord& item = record.item;
    const BodyProxy& body = frame.proxies[slot];
    const float wound = *last_output(item, frame).extra<float>(kLength) / Rest(item).total;
    if (span.rest_length * wound > body.shape->inner * (span.last - span.first)) return false;
    if (axle_of(record, body, slot)) return true;
    const int first = body_holding(item.attachments[item.attachment_at(span.first)], frame),
              other = first != slot ? first
                                    : body_holding(item.attachments[item.attachment_at(span.last)], frame);
    return other >= 0 && frame.proxies[other].inverse_mass > 2.0f * body.inverse_mass &&
           length(body.spin) * frame.dt < kMostTurn;
}

// For a unit mass.
TREADLE_INLINE float moment_about(const Axle& axle, const BodyProxy& body) {
    return dot(axle.axis, body.shape->inertia * axle.axis);
}

// Whether its brake or its motor is above what the rope's tensions ask. It then turns as if kinematic.
TREADLE_INLINE bool is_overpowering(const DeformableRecord& item, const DeformableFrame& frame,
                                    const Axle& axle, const BodyProxy& body) {
    constexpr float kMargin = 1.2f;
    if (!(axle.most_torque > 0.0f)) return false;
    const float* tensions = last_output(item, frame).extra<float>(kTensions);
    float least = tensions[0], most = least;
    TREADLE_ROLLED
    for (int index = 1; index + 1 < item.point_count; ++index)
        least = minimum(least, tensions[index]), most = maximum(most, tensions[index]);
    // A solid wheel's radius is the root of twice its moment.
    return axle.most_torque > kMargin * (most - least) * square_root(2.0f * moment_about(axle, body));
}

// Before the first substep. A wheel's copy expects the last torque to be cancelled only as far as its axle
// can.
template <class Team>
TREADLE_INLINE void find_wheels(Team& team, const RopeRecord& record, const DeformableFrame& frame) {
    const DeformableWork& work = *record.item.work;
    team.for_each_single(record.axle_count ? work.pushed_count : 0, [&](int index) {
        PushedBody& copy = work.pushed[index];
        const BodyProxy& body = frame.proxies[copy.slot];
        const Axle* axle = axle_of(record, body, copy.slot);
        if (!axle || copy.holds) return;
        if (is_overpowering(record.item, frame, *axle, body)) {
            copy.sharers = 0.0f, copy.drift = copy.spin_drift = {};
            return;
        }
        const float moment = moment_about(*axle, body);
        copy.axle = rotate(body.rotation, axle->axis) * (1.0f / square_root(moment));
        const Vector cancelled =
            no_longer_than(body.spin_drift, axle->most_torque * body.inverse_mass / moment);
        copy.drift = {}, copy.spin_drift = copy.spin_drift + (cancelled - body.spin_drift);
    });
}

TREADLE_INLINE bool is_wheel(const PushedBody& copy) { return dot(copy.axle, copy.axle) > 0.0f; }

// Takes a wheel's mobilities in place of a free body's.
template <class Rod>
TREADLE_INLINE void meet_wheel(const Rod& rod, const ObstacleContact& found, Contact& contact) {
    constexpr float kLeastLever = 0.25f;  // of the radius
    if (found.obstacle < 0) return;
    const PushedBody& copy = rod.record.item.work->pushed[found.obstacle];
    if (!is_wheel(copy)) return;
    const Vector rim = cross(copy.axle, found.point - copy.after.centre);
    const float inverse_mass =
        rod.obstacles.frame().proxies[copy.slot].inverse_mass * copy.sharers * shares_of(copy);
    const float lever = dot(rim, found.normal);
    // A round hull's facets would only make it rattle.
    contact.mobility =
        lever * lever > kLeastLever * kLeastLever * dot(rim, rim) ? inverse_mass * lever * lever : 0.0f;
    contact.rolling = inverse_mass * dot(rim, rim);
}

template <class Rod>
TREADLE_INLINE void turn_wheel(const Rod& rod, const Contact& contact, Vector point) {
    PushedBody& copy = rod.record.item.work->pushed[contact.obstacle];
    const BodyProxy& body = rod.obstacles.frame().proxies[copy.slot];
    const Vector impulse = contact.mobility > 0.0f ? contact.impulse
                                                   : add_scaled(contact.impulse, contact.normal,
                                                                -dot(contact.impulse, contact.normal));
    const Vector turn = copy.axle * dot(copy.axle, cross(impulse, point - copy.after.centre));
    add_push(copy, body, {}, rotate(body.rotation, body.shape->inertia) * turn,
             contact.rolling * contact.grip / claimed_shares_of(copy));
    add_atomically(copy.contacts, 1);
}

}  // namespace treadle::ropes
