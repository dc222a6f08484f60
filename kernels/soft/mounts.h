// Mounts: dynamic bodies that a soft body is attached to, and that a contact or a joint also holds. The soft
// body learns a frame late what those did, so its pulls would throw one that it outweighs ever harder.
//
// So the copy gets ballast, and the real body gains no more speed than that copy. Its mass and its inertia
// grow alike: otherwise a contact that traded spin for speed could add energy. The rest of the soft body's
// weight follows slowly. A mount is kept as a Stand, whose `debt` is that rest.
#pragma once

#include "deformable/near_bodies.h"
#include "soft/modes.h"
#include "soft/motion.h"

namespace treadle::soft {

constexpr float kStandShare = 0x1p-12f;  // the least freedom. As a copy's `sharers`, it marks a stand
constexpr float kMountingTime = 0.3f;    // s, for which one that hops is still a mount
constexpr float kMountEasing = 0.2f;     // of a gap at the holds, in a frame. More would feed a vibration

// A soft body as its frame starts.
struct Bulk {
    WholeMotion motion;  // in the world
    float mass, density, modulus;
};

// The share of the copy's mass that is its own. The further sound goes in a frame, the more of the soft body
// resists a move.
TREADLE_INLINE float freedom_of_mount(const BodyProxy& body, const Bulk& bulk, float dt) {
    const Vector arm = bulk.motion.centre - body.centre;
    const float moment = bulk.motion.mean_moment(),
                reach = 0.1f * bulk.modulus * dt * dt / (bulk.density * moment);
    const float own_moment = dot(body.shape->inertia.diagonal, {1.0f, 1.0f, 1.0f}) / 3.0f;
    const float for_sliding = 2.0f + 2.5f * minimum(reach, 1.0f),
                for_turning = minimum(reach, 3.0f) * (moment + dot(arm, arm)) / own_moment;
    return 1.0f / maximum(bulk.mass * body.inverse_mass * maximum(for_sliding, for_turning), 1.0f);
}

// It may just have been knocked about, and new ballast must bring no speed that the soft body lacks.
TREADLE_INLINE Spatial<float> calming_of(const BodyProxy& body, const Modes& modes,
                                         const WholeMotion& whole) {
    return modes.in_world(by_mode(
        [](float own, float soft) { return clamp(own, minimum(soft, 0.0f), maximum(soft, 0.0f)) - own; },
        modes.of({body.velocity, body.spin}), modes.of({whole.at(body.centre), whole.spin})));
}

// For a copy that holds the soft body. `known` is null if it was no mount in the last frame.
TREADLE_INLINE void choose_mount(const DeformableFrame& frame, PushedBody& copy, Stand& mount,
                                 const Stand* known, const Bulk& bulk) {
    const BodyProxy& body = frame.proxies[copy.slot];
    if (!body.is_supported && !(known && known->idle < kMountingTime)) return;
    copy.eased = kMountEasing, copy.rushed = 0.0f;
    const float own = freedom_of_mount(body, bulk, frame.dt);
    mount = known ? *known : Stand{};
    mount.name = copy.slot + 1.0f, mount.sharers = copy.sharers * copy.ballast;
    mount.idle = body.is_supported ? 0.0f : mount.idle + frame.dt;
    mount.freedom = {{own, own, own}, {own, own, own}};
    mount.kick =
        known ? Spatial<float>{} : calming_of(body, Modes(body, frame.gravity), bulk.motion) * (1.0f - own);
    if (!body.is_supported) mount.debt.linear = no_longer_than(mount.debt.linear, length(frame.gravity));
    // Its supports are expected to bear the last load again, even after a frame's hop.
    const Spatial<float> drift = mount.idle <= 1.5f * frame.dt
                                     ? mount.load * -1.0f
                                     : Spatial<float>{body.drift + mount.debt.linear, body.spin_drift};
    copy.drift = drift.linear, copy.spin_drift = drift.angular, copy.sharers = kStandShare;
    copy.delta.velocity = copy.delta.velocity + mount.kick.linear,
    copy.delta.spin = copy.delta.spin + mount.kick.angular;
}

// Once its last substep is finished. Adds the debt to what the copy hands over.
TREADLE_INLINE void load_mount(PushedBody& copy, Stand& mount, Vector down, float duration) {
    constexpr float kPaying = 0.03f;  // in a frame
    BodyDelta& delta = copy.delta;
    const float seconds = delta.seconds, own = mount.freedom.linear.x;
    mount.load = (Spatial<float>{delta.velocity, delta.spin} - mount.kick) * (1.0f / seconds);
    const Vector unpaid = mount.load.linear * ((1.0f - own) / mount.sharers) - mount.debt.linear * own;
    mount.debt.linear = down * dot(add_scaled(mount.debt.linear, unpaid, kPaying), down);
    const Vector gain = mount.debt.linear * (seconds * mount.sharers);
    // The hand-over finishes one more substep.
    delta.seconds -= duration;
    delta.shift = add_scaled(add_scaled(delta.shift, delta.velocity, -duration), gain, 0.5f * delta.seconds);
    delta.turn = add_scaled(delta.turn, delta.spin, -duration), delta.velocity = delta.velocity + gain;
    copy.sharers = mount.sharers, copy.ballast = 1.0f, copy.contacts = copy.last_contacts;
}

}  // namespace treadle::soft
