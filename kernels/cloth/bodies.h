// Cloth against rigid bodies, whose proxies move at constant velocity through the frame.
//
// A cloth that pushes bodies also adds its own body delta to each proxy, substep by substep. Otherwise it
// would treat the body as immovable, and give it far too large an impulse.
#pragma once

#include "cloth/bearing.h"
#include "cloth/colliders.h"
#include "cloth/guides.h"
#include "cloth/nearby_bodies.h"
#include "geometry/surfaces.h"

namespace treadle {

// All as of one time within the frame. Points and vectors are in the cloth's frame, unless named otherwise.
class BodyContact {
    using Vector = Vec3<float>;

  public:
    TREADLE_INLINE BodyContact(const ClothRecord& cloth, const NearbyBodies& nearby, const FrameInput& frame,
                               const ClothStatus& status, float time)
        : cloth_(cloth), nearby_(nearby), frame_(frame), local_frame_(status.to), time_(time) {
        const float share = time / static_cast<float>(frame.dt);
        rotation_ = between(status.from.pose.rotation, status.to.pose.rotation, share);
        origin_ = add_scaled(to_world(status.from.pose, {}), offset_between(status.from.pose, status.to.pose),
                             share);
    }

    TREADLE_INLINE bool pushes(int slot) const {
        return cloth_.settings.pushes_bodies && frame_.proxies[slot].inverse_mass > 0.0f;
    }

    // Where a pinned particle's body holds it.
    TREADLE_INLINE ParticleState<float> hold(int slot, int index) const {
        const MovedProxy body = moved_proxy(slot);
        const Vector arm = rotate(body.rotation, unpack(cloth_.attachments.targets[index]).xyz -
                                                     frame_.proxies[slot].shape->centre);
        const Vector point = unrotate(rotation_, body.centre + arm - origin_);
        return {{point, 0.0f}, velocity_of(body, point)};
    }

    TREADLE_INLINE void touch(int index, ParticleState<float>& state, const Clock& clock) const {
        const ContactResponder<float> responder{state, cloth_.settings, clock};
        const Vector point = in_world(state.particle.xyz);
        const Box around = Box{point, point}.grown(
            responder.reach() + length(local_frame_.velocity) * clock.duration + cloth_.fabric.spacing);
        nearby_.for_each([&](int slot) {
            const BodyProxy& body = frame_.proxies[slot];
            if (!around.meets(load_box(body.box, 0)) || !NearbyBodies::collides(cloth_.settings, body))
                return;
            const Vector before = state.velocity, normal = touch_one(responder, slot);
            if (!pushes(slot) || dot(state.velocity - before, normal) <= 0.0f) return;
            if (cloth_.settings.tethers) free_if_snagged(state, before, normal, cloth_.fabric.spacing, clock);
            const Vector lost = before - state.velocity;
            const Vector rest =
                cloth_.settings.tethers ? bear(slot, index, state.particle, lost, clock) : Vector{};
            add_to_delta(slot, state.particle.xyz, lost + rest, state.particle.w);
        });
    }

    // Gives a body the impulse that matches a particle's loss of velocity.
    TREADLE_INLINE void add_to_delta(int slot, Vector point, Vector velocity, float inverse_mass) const {
        if (dot(velocity, velocity) == 0.0f) return;
        const BodyProxy& body = frame_.proxies[slot];
        const MovedProxy moved = moved_proxy(slot);
        const float share = cloth_.settings.particle_mass / inverse_mass * body.inverse_mass;
        const Vector along = rotate(rotation_, velocity), arm = in_world(point) - moved.centre;
        const Vector impulse = along * share, moment = cross(arm, impulse);
        // A third of the body's inverse effective mass is allowed for translation, and the rest for rotation.
        const Vector lever = unrotate(moved.rotation, cross(arm, unit_or_zero(along)));
        const float load = share * maximum(3.0f, 1.5f * dot(lever, body.shape->inverse_inertia * lever));
        const float values[8] = {impulse.x, impulse.y, impulse.z,    moment.x,
                                 moment.y,  moment.z,  3.0f * share, load};
        for (int part = 0; part < 8; ++part)
            add_atomically(nearby_.delta(slot).sums[part],
                           static_cast<long long>(values[part] * kDeltaSteps));
    }

  private:
    struct MovedProxy {
        Vector centre, velocity, spin;
        Quaternion rotation;
    };

    TREADLE_INLINE Vector in_world(Vector point) const { return origin_ + rotate(rotation_, point); }

    TREADLE_INLINE MovedProxy moved_proxy(int slot) const {
        const BodyProxy& body = frame_.proxies[slot];
        MovedProxy moved{add_scaled(body.centre, body.velocity, time_), body.velocity, body.spin, {}};
        Vector turn = body.spin * time_;
        if (pushes(slot)) {
            const BodyDelta& delta = nearby_.delta(slot);
            moved.centre = add_scaled(moved.centre + delta.shift, body.drift, delta.fall);
            moved.velocity = add_scaled(moved.velocity + delta.velocity, body.drift, delta.seconds);
            moved.spin = add_scaled(moved.spin + delta.spin, body.spin_drift, delta.seconds);
            turn = add_scaled(turn + delta.turn, body.spin_drift, delta.fall);
        }
        moved.rotation = compose(rotation_by(turn), body.rotation);
        return moved;
    }

    TREADLE_INLINE Vector velocity_of(const MovedProxy& body, Vector point) const {
        const Vector arm = rotate(rotation_, point);
        return unrotate(rotation_, body.velocity + cross(body.spin, origin_ + arm - body.centre) -
                                       local_frame_.velocity - cross(local_frame_.spin, arm));
    }

    // Of a pin that follows a target or a skin.
    TREADLE_INLINE Vector velocity_of_hold(int index, const Clock& clock) const {
        const float before_end = (static_cast<float>(frame_.dt) - time_) * clock.frequency;
        Vector now{}, earlier{};
        if (!has_guides(cloth_) || !find_hold(cloth_, index, {before_end, clock.frame_share}, now)) return {};
        find_hold(cloth_, index, {before_end + 1.0f, clock.frame_share}, earlier);
        return (now - earlier) * clock.frequency;
    }

    // Returns the extra impulse of cloth/bearing.h. A body that holds the nearest pin gets its opposite.
    TREADLE_INLINE Vector bear(int slot, int index, Vec4<float> particle, Vector lost,
                               const Clock& clock) const {
        const int anchor = cloth_.pins.anchors[index],
                  holder = nearby_.pinned_body_of(cloth_, frame_, anchor);
        if (anchor == index || holder == slot) return {};
        const BodyProxy& body = frame_.proxies[slot];
        const MovedProxy moved = moved_proxy(slot);
        const Vector pin_velocity =
            holder ? velocity_of(moved_proxy(holder), particle.xyz) : velocity_of_hold(anchor, clock);
        const Burden burden{lost, velocity_of(moved, particle.xyz) - pin_velocity,
                            velocity_of(moved, unrotate(rotation_, moved.centre - origin_)) - pin_velocity,
                            unrotate(rotation_, frame_.gravity)};
        const float inverse_masses =
            body.inverse_mass + (holder ? frame_.proxies[holder].inverse_mass : 0.0f);
        const float outweighs = particle.w / (cloth_.settings.particle_mass * inverse_masses),
                    spacing = cloth_.fabric.spacing;
        const Vector rest =
            lost *
            borne_by_pins(burden, spacing, outweighs * share_over_particle(*body.shape, spacing), clock);
        if (holder && pushes(holder)) add_to_delta(holder, particle.xyz, rest * -1.0f, particle.w);
        return rest;
    }

    // Returns the body's normal.
    TREADLE_INLINE Vector touch_one(const ContactResponder<float>& responder, int slot) const {
        const ShapeRecord& shape = *frame_.proxies[slot].shape;
        const MovedProxy body = moved_proxy(slot);
        const Quaternion into_body = compose(inverse(body.rotation), rotation_);
        const Vector origin = unrotate(body.rotation, origin_ - body.centre) + shape.centre;
        const Vector travel = velocity_of(body, responder.state.particle.xyz) * responder.clock.duration;
        // A mesh has no inside, so it gets a margin that a slow particle cannot cross.
        const float skin = shape.kind == kMesh ? cloth_.fabric.spacing / 16 : 0.0f;
        // Under a load, links pull a particle far in, and it must leave by the face that it came through.
        const float safe = shape.kind == kPlane                  ? kLargestFloat
                           : shape.kind == kMesh || pushes(slot) ? 0.0f
                                                                 : 0.5f * shape.inner;
        const float reach = responder.reach() + length(travel) + 2.0f * skin;
        Vector normal{};
        responder.sweep(safe, [&](Vector point) {
            const Vec4<float> surface = surface_of(shape, rotate(into_body, point) + origin, reach);
            normal = unrotate(into_body, surface.xyz);
            return Contact<float>{normal, skin - surface.w, travel};
        });
        return normal;
    }

    const ClothRecord& cloth_;
    const NearbyBodies& nearby_;
    const FrameInput& frame_;
    const LocalFrame& local_frame_;
    const float time_;
    Quaternion rotation_;
    Vector origin_;
};

// The arguments of the functions below, which are not inlined so that other cloth pays nothing for them.
struct BodyCoupling {
    const ClothRecord& cloth;
    const FrameInput& frame;
    const ClothStatus& status;
    NearbyBodies nearby;
    float time;
};

// A pin on a dynamic body moves a little within a substep, which measures the impulse on it.
constexpr float kPinInverseMass = 0.1f;

TREADLE_OUTLINE bool find_body_hold(BodyCoupling with, int index, ParticleState<float>& state) {
    const int slot = with.nearby.pinned_body_of(with.cloth, with.frame, index);
    if (!slot) return false;
    const BodyContact bodies(with.cloth, with.nearby, with.frame, with.status, with.time);
    state = bodies.hold(slot, index);
    if (bodies.pushes(slot)) state.particle.w = kPinInverseMass;
    return true;
}

// `velocity` is what a tether has taken from a particle whose pin is `anchor`.
TREADLE_OUTLINE void pull_on_body(BodyCoupling with, int anchor, Vec3<float> point, Vec3<float> velocity,
                                  float inverse_mass) {
    const int slot = with.nearby.pinned_body_of(with.cloth, with.frame, anchor);
    const BodyContact bodies(with.cloth, with.nearby, with.frame, with.status, with.time);
    if (slot && bodies.pushes(slot)) bodies.add_to_delta(slot, point, velocity, inverse_mass);
}

TREADLE_OUTLINE ParticleState<float> touch_bodies(BodyCoupling with, int index, ParticleState<float> state,
                                                  Clock clock) {
    const BodyContact bodies(with.cloth, with.nearby, with.frame, with.status, with.time);
    if (const int slot = with.nearby.pinned_body_of(with.cloth, with.frame, index)) {
        const ParticleState<float> held = bodies.hold(slot, index);
        if (bodies.pushes(slot))
            bodies.add_to_delta(slot, held.particle.xyz, state.velocity - held.velocity, kPinInverseMass);
        return held;
    }
    if (state.particle.w > 0.0f) bodies.touch(index, state, clock);
    return state;
}

}  // namespace treadle
