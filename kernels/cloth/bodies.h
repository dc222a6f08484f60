// Cloth against rigid bodies, which go on from their poses at the start of the frame at their velocities.
//
// A cloth that pushes bodies also moves its own image of each, substep by substep. Without that it would meet
// a body as if it were immovable, and fling it a frame later.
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
        : cloth_(cloth), nearby_(nearby), frame_(frame), carrier_(status.to), time_(time) {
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
        const Image body = image_of(slot);
        const Vector arm = rotate(body.rotation, unpack(cloth_.attachments.targets[index]).xyz -
                                                     frame_.proxies[slot].shape->centre);
        const Vector point = unrotate(rotation_, body.centre + arm - origin_);
        return {{point, 0.0f}, velocity_of(body, point)};
    }

    TREADLE_INLINE void touch(int index, ParticleState<float>& state, const Clock& clock) const {
        const Toucher<float> toucher{state, cloth_.settings, clock};
        const Vector point = in_world(state.particle.xyz);
        const Box around = Box{point, point}.grown(
            toucher.reach() + length(carrier_.velocity) * clock.duration + cloth_.fabric.spacing);
        nearby_.for_each([&](int slot) {
            const BodyProxy& body = frame_.proxies[slot];
            if (!around.meets(load_box(body.box, 0)) || !NearbyBodies::collides(cloth_.settings, body))
                return;
            const Vector before = state.velocity, normal = touch_one(toucher, slot);
            if (!pushes(slot) || dot(state.velocity - before, normal) <= 0.0f) return;
            if (cloth_.settings.tethers) free_if_snagged(state, before, normal, cloth_.fabric.spacing, clock);
            const Vector lost = before - state.velocity;
            const Vector rest =
                cloth_.settings.tethers ? bear(slot, index, state.particle, lost, clock) : Vector{};
            give(slot, state.particle.xyz, lost + rest, state.particle.w);
        });
    }

    // Passes a particle's loss of velocity on to a body.
    TREADLE_INLINE void give(int slot, Vector point, Vector velocity, float lightness) const {
        if (dot(velocity, velocity) == 0.0f) return;
        const BodyProxy& body = frame_.proxies[slot];
        const Image image = image_of(slot);
        const float share = cloth_.settings.particle_mass / lightness * body.inverse_mass;
        const Vector along = rotate(rotation_, velocity), arm = in_world(point) - image.centre;
        const Vector impulse = along * share, moment = cross(arm, impulse);
        // A third of what a body may yield is for moving it, and the rest for turning it, by any lever.
        const Vector lever = unrotate(image.rotation, cross(arm, unit_or_zero(along)));
        const float load = share * maximum(3.0f, 1.5f * dot(lever, body.shape->inverse_inertia * lever));
        const float values[8] = {impulse.x, impulse.y, impulse.z,    moment.x,
                                 moment.y,  moment.z,  3.0f * share, load};
        for (int part = 0; part < 8; ++part)
            add_atomically(nearby_.delta(slot).sums[part],
                           static_cast<long long>(values[part] * kDeltaSteps));
    }

  private:
    struct Image {
        Vector centre, velocity, spin;
        Quaternion rotation;
    };

    TREADLE_INLINE Vector in_world(Vector point) const { return origin_ + rotate(rotation_, point); }

    TREADLE_INLINE Image image_of(int slot) const {
        const BodyProxy& body = frame_.proxies[slot];
        Image image{add_scaled(body.centre, body.velocity, time_), body.velocity, body.spin, {}};
        Vector turn = body.spin * time_;
        if (pushes(slot)) {
            const BodyDelta& delta = nearby_.delta(slot);
            image.centre = add_scaled(image.centre + delta.shift, body.drift, delta.fall);
            image.velocity = add_scaled(image.velocity + delta.velocity, body.drift, delta.seconds);
            image.spin = add_scaled(image.spin + delta.spin, body.spin_drift, delta.seconds);
            turn = add_scaled(turn + delta.turn, body.spin_drift, delta.fall);
        }
        image.rotation = compose(rotation_by(turn), body.rotation);
        return image;
    }

    TREADLE_INLINE Vector velocity_of(const Image& body, Vector point) const {
        const Vector arm = rotate(rotation_, point);
        return unrotate(rotation_, body.velocity + cross(body.spin, origin_ + arm - body.centre) -
                                       carrier_.velocity - cross(carrier_.spin, arm));
    }

    // Of a pin that follows a target or a skin.
    TREADLE_INLINE Vector velocity_of_hold(int index, const Clock& clock) const {
        const float before_end = (static_cast<float>(frame_.dt) - time_) * clock.frequency;
        Vector now{}, earlier{};
        if (!has_guides(cloth_) || !find_hold(cloth_, index, {before_end, clock.frame_share}, now)) return {};
        find_hold(cloth_, index, {before_end + 1.0f, clock.frame_share}, earlier);
        return (now - earlier) * clock.frequency;
    }

    // Returns the rest of a push, which the particle's nearest pin bears, and so any body that holds the pin.
    TREADLE_INLINE Vector bear(int slot, int index, Vec4<float> particle, Vector lost,
                               const Clock& clock) const {
        const int anchor = cloth_.pins.anchors[index], holder = nearby_.carrier_of(cloth_, frame_, anchor);
        if (anchor == index || holder == slot) return {};
        const BodyProxy& body = frame_.proxies[slot];
        const Image image = image_of(slot);
        const Vector pin_velocity =
            holder ? velocity_of(image_of(holder), particle.xyz) : velocity_of_hold(anchor, clock);
        const Burden burden{lost, velocity_of(image, particle.xyz) - pin_velocity,
                            velocity_of(image, unrotate(rotation_, image.centre - origin_)) - pin_velocity,
                            unrotate(rotation_, frame_.gravity)};
        const float yield = body.inverse_mass + (holder ? frame_.proxies[holder].inverse_mass : 0.0f);
        const float outweighs = particle.w / (cloth_.settings.particle_mass * yield),
                    spacing = cloth_.fabric.spacing;
        const Vector rest =
            lost *
            borne_by_pins(burden, spacing, outweighs * share_over_particle(*body.shape, spacing), clock);
        if (holder && pushes(holder)) give(holder, particle.xyz, rest * -1.0f, particle.w);
        return rest;
    }

    // Returns the body's normal.
    TREADLE_INLINE Vector touch_one(const Toucher<float>& toucher, int slot) const {
        const ShapeRecord& shape = *frame_.proxies[slot].shape;
        const Image body = image_of(slot);
        const Quaternion into_body = compose(inverse(body.rotation), rotation_);
        const Vector origin = unrotate(body.rotation, origin_ - body.centre) + shape.centre;
        const Vector travel = velocity_of(body, toucher.state.particle.xyz) * toucher.clock.duration;
        // A mesh has no inside, so it gets a skin that a slow particle cannot cross.
        const float skin = shape.kind == kMesh ? cloth_.fabric.spacing / 16 : 0.0f;
        // Under a load, links pull a particle far in, and it must leave by the face that it came through.
        const float safe = shape.kind == kPlane                  ? kLargestFloat
                           : shape.kind == kMesh || pushes(slot) ? 0.0f
                                                                 : 0.5f * shape.inner;
        const float reach = toucher.reach() + length(travel) + 2.0f * skin;
        Vector normal{};
        toucher.sweep(safe, [&](Vector point) {
            const Vec4<float> surface = surface_of(shape, rotate(into_body, point) + origin, reach);
            normal = unrotate(into_body, surface.xyz);
            return Contact<float>{normal, skin - surface.w, travel};
        });
        return normal;
    }

    const ClothRecord& cloth_;
    const NearbyBodies& nearby_;
    const FrameInput& frame_;
    const LocalFrame& carrier_;
    const float time_;
    Quaternion rotation_;
    Vector origin_;
};

// A cloth's dealings with bodies through one frame. They are kept out of line, so that other cloth pays
// nothing.
struct BodyCoupling {
    const ClothRecord& cloth;
    const FrameInput& frame;
    const ClothStatus& status;
    NearbyBodies nearby;
    float time;
};

// A pin on a body that can be pushed gives a little, which tells how hard it is pulled.
constexpr float kPinLightness = 0.1f;

TREADLE_OUTLINE bool find_body_hold(BodyCoupling with, int index, ParticleState<float>& state) {
    const int slot = with.nearby.carrier_of(with.cloth, with.frame, index);
    if (!slot) return false;
    const BodyContact bodies(with.cloth, with.nearby, with.frame, with.status, with.time);
    state = bodies.hold(slot, index);
    if (bodies.pushes(slot)) state.particle.w = kPinLightness;
    return true;
}

// `velocity` is what a tether has taken from a particle whose pin is `anchor`.
TREADLE_OUTLINE void pull_on_body(BodyCoupling with, int anchor, Vec3<float> point, Vec3<float> velocity,
                                  float lightness) {
    const int slot = with.nearby.carrier_of(with.cloth, with.frame, anchor);
    const BodyContact bodies(with.cloth, with.nearby, with.frame, with.status, with.time);
    if (slot && bodies.pushes(slot)) bodies.give(slot, point, velocity, lightness);
}

TREADLE_OUTLINE ParticleState<float> meet_bodies(BodyCoupling with, int index, ParticleState<float> state,
                                                 Clock clock) {
    const BodyContact bodies(with.cloth, with.nearby, with.frame, with.status, with.time);
    if (const int slot = with.nearby.carrier_of(with.cloth, with.frame, index)) {
        const ParticleState<float> held = bodies.hold(slot, index);
        if (bodies.pushes(slot))
            bodies.give(slot, held.particle.xyz, state.velocity - held.velocity, kPinLightness);
        return held;
    }
    if (state.particle.w > 0.0f) bodies.touch(index, state, clock);
    return state;
}

}  // namespace treadle
