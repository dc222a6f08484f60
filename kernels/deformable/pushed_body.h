// How bodies move within an item's frame: at their proxies' velocities, and as the item pushes them.
#pragma once

#include "coupling/lever.h"
#include "deformable/layout.h"
#include "geometry/ground.h"

namespace treadle {

TREADLE_INLINE BodyMotion coasting(const BodyProxy& body, float time) {
    BodyMotion motion{body.rotation, add_scaled(body.centre, body.velocity, time), body.velocity, body.spin};
    if (dot(body.spin, body.spin) > 0.0f)
        motion.rotation = compose(rotation_by(body.spin * time), body.rotation);
    return motion;
}

TREADLE_INLINE Vec3<float> velocity_at(const BodyMotion& body, Vec3<float> point) {
    return body.velocity + cross(body.spin, point - body.centre);
}

// With the ground under a height field. A controller must be noticed a frame before it arrives.
TREADLE_INLINE Box solid_box(const BodyProxy& body) {
    return load_box(body.box, 0)
        .grown(has_ground(body.shape) ? kGroundDepth
               : body.gait.is_given() ? body.shape->inner
                                      : 0.0f);
}

// A plane's box is infinite.
TREADLE_INLINE bool may_meet(const Box& box, const BodyProxy& body) {
    if (!box.meets(solid_box(body))) return false;
    if (body.shape->kind != kPlane || body.moving) return true;
    const Vec4<float> plane = body.shape->core.plane(0);
    const Vec3<float> middle = unrotate(body.rotation, box.middle() - body.centre) + body.shape->centre;
    return height_over(plane, middle) <= dot(absolute(rotate(body.rotation, plane.xyz)), box.half());
}

// Places the copy for a substep that starts at `delta.seconds`.
TREADLE_INLINE void place_copy(PushedBody& copy, const BodyProxy& body, float duration) {
    const BodyDelta& delta = copy.delta;
    const float seconds = delta.seconds + duration;
    const Vec3<float> centre = body.centre + add_scaled(add_scaled(delta.shift, body.velocity, delta.seconds),
                                                        copy.drift, delta.fall);
    const Vec3<float> turn =
        add_scaled(add_scaled(delta.turn, body.spin, delta.seconds), copy.spin_drift, delta.fall);
    const Vec3<float> velocity = add_scaled(body.velocity + delta.velocity, copy.drift, seconds),
                      spin = add_scaled(body.spin + delta.spin, copy.spin_drift, seconds);
    copy.before = {compose(rotation_by(turn), body.rotation), centre, velocity, spin};
    copy.after = {compose(rotation_by(add_scaled(turn, spin, duration)), body.rotation),
                  add_scaled(centre, velocity, duration), velocity, spin};
}

TREADLE_INLINE void finish_substep(PushedBody& copy, const BodyProxy& body, float duration) {
    integrate_delta(copy.delta, body, duration);
    copy.last_contacts = copy.contacts, copy.contacts = copy.claims = 0;
}

// All that push the copy in a substep do so at once, so each meets a share of its mass.
TREADLE_INLINE float shares_of(const PushedBody& copy) {
    return static_cast<float>(maximum(1, copy.holds + copy.last_contacts));
}

// Once all of this substep's contacts have been claimed.
TREADLE_INLINE float claimed_shares_of(const PushedBody& copy) {
    return maximum(shares_of(copy), static_cast<float>(copy.holds + copy.claims));
}

// What an impulse at `point` does to the copy's velocity there.
TREADLE_INLINE Symmetric<float> mobility_at(const PushedBody& copy, const BodyProxy& body,
                                            Vec3<float> point) {
    return scaled(giving_at(point - copy.after.centre, rotate(body.rotation, body.shape->inverse_inertia)),
                  body.inverse_mass * copy.sharers);
}

// `load` is the share that it takes of the speed between the two, of which all together may take no more
// than the whole.
TREADLE_INLINE void add_push(PushedBody& copy, const BodyProxy& body, Vec3<float> impulse, Vec3<float> moment,
                             float load) {
    constexpr float kMost = 1e6f;  // or the sums could overflow
    const float scale = body.inverse_mass * copy.sharers;
    const Vec3<float> linear = impulse * scale, angular = moment * scale;
    const float values[8] = {linear.x, linear.y, linear.z, angular.x, angular.y, angular.z, load, load};
    TREADLE_UNROLL_WHOLE
    for (int part = 0; part < 8; ++part)
        add_atomically(copy.delta.sums[part],
                       static_cast<long long>(clamp(values[part], -kMost, kMost) * kDeltaSteps));
}

// Whether taut tethers bear it. Nothing else gives ballast to a body that is supported.
TREADLE_INLINE bool is_tethered(const PushedBody& copy, const BodyProxy& body) {
    return body.is_supported && copy.ballast > 1.0f;
}

// Gives the body the item's part of what became of the copy, leaves that as its `delta`, and returns it.
TREADLE_INLINE BodyLoad hand_over_copy(PushedBody& copy, const BodyProxy& body, Impulse& impulse,
                                       float duration) {
    // An item learns of the others' pulls a frame late, which would feed a vibration. A lead makes up for
    // that.
    constexpr float kLead = 0.3f;
    BodyDelta& delta = copy.delta;
    finish_delta(delta, duration);
    const float seconds = delta.seconds, rate = 1.0f / (copy.sharers * seconds);
    const BodyLoad load{delta.velocity * rate, delta.spin * rate, copy.slot, copy.last_contacts};
    const float part = 1.0f / (copy.sharers * copy.ballast),
                lead = copy.holds && part < 0.75f && !is_tethered(copy, body) ? kLead * seconds / copy.ballast
                                                                              : 0.0f;
    // The ballast has no weight of its own.
    const Vec3<float> weight = is_tethered(copy, body) ? copy.last_linear * (-1.0f / part) : body.drift,
                      borne = weight * ((1.0f / copy.ballast - 1.0f) * seconds);
    delta.velocity = add_scaled((delta.velocity + borne) * part, load.linear - copy.last_linear, lead);
    // Its tethers keep it in line. A late pull on top of theirs would make it wobble.
    const float turning = is_tethered(copy, body) ? part / (copy.ballast * copy.ballast) : part;
    delta.spin = add_scaled(delta.spin * turning, load.angular - copy.last_angular, lead);
    delta.shift = add_scaled(delta.shift, borne, 0.5f * seconds) * part, delta.turn = delta.turn * turning;
    add_impulse(delta, impulse);
    if (!is_tethered(copy, body)) return load;
    // That follows the load slowly, and must not jump to it when the item falls asleep.
    return {delta.velocity * (1.0f / seconds), delta.spin * (1.0f / seconds), copy.slot, copy.last_contacts};
}

// For one thread, so that the loads are listed in order.
TREADLE_OUTLINE void hand_over_copies(const DeformableRecord& item, const DeformableFrame& frame,
                                      float duration) {
    const DeformableOutput& next = next_output(item, frame);
    int count = 0;
    for (int index = 0; index < item.work->pushed_count; ++index) {
        PushedBody& copy = item.work->pushed[index];
        finish_substep(copy, frame.proxies[copy.slot], duration);
        if (dot(copy.delta.shift, copy.delta.shift) + dot(copy.delta.velocity, copy.delta.velocity) +
                dot(copy.delta.spin, copy.delta.spin) ==
            0.0f)
            continue;
        const BodyLoad load =
            hand_over_copy(copy, frame.proxies[copy.slot], frame.impulses[copy.slot], duration);
        if (count < item.load_room) next.loads[count] = load;
        ++count;
    }
    next.status->load_count = count;
}

// The share of the gap between a point and its place that is left after some substeps. What is `rushed`
// closes at a steady speed. What is `eased` has come to rest by the last substep, so it leaves the holder no
// velocity.
TREADLE_INLINE float gap_left(float eased, float rushed, int done, int substeps) {
    const float rest = 1.0f - minimum(1.0f, static_cast<float>(done) / maximum(1, substeps - 1));
    return 1.0f - eased * (1.0f - rest * rest) - rushed * done / substeps;
}

// Its slot, or -1 if no body holds it.
TREADLE_INLINE int body_holding(const Attachment& attachment, const DeformableFrame& frame) {
    const int slot = attachment.holder;
    return attachment.kind == kOnBody && slot < frame.body_count && frame.proxies[slot].shape ? slot : -1;
}

}  // namespace treadle
