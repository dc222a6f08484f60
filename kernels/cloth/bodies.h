// Cloth against rigid bodies, whose proxies move at constant velocity through the frame.
//
// A cloth that pushes bodies also adds its own body delta to each proxy, substep by substep. Otherwise it
// would treat the body as immovable, and give it far too large an impulse.
#pragma once

#include "cloth/colliders.h"
#include "cloth/nearby_bodies.h"
#include "geometry/surfaces.h"

namespace treadle {

// The arguments of the functions at the end of this file, which are not inlined so that other cloth pays
// nothing for them.
struct BodyCoupling {
    const ClothRecord& cloth;
    const FrameInput& frame;
    NearbyBodies nearby;
    float time;
};

// A body as a cloth's frame has it.
struct PlacedBody {
    const ShapeRecord* shape;
    Quaternion into_body;
    Vec3<float> origin;          // of the cloth's frame, in the body's
    Vec3<float> velocity, spin;  // at that origin

    template <class Real>
    TREADLE_INLINE Vec3<Real> inside(Vec3<Real> point) const {
        return rotate(into_body, point) + broadcast<Real>(origin);
    }

    template <class Real>
    TREADLE_INLINE Vec3<Real> velocity_at(Vec3<Real> point) const {
        return broadcast<Real>(velocity) + cross(broadcast<Real>(spin), point);
    }

    // Of a solid: where it faces along `normal`, beside `point`.
    TREADLE_INLINE Vec3<float> surface_point(Vec3<float> point, Vec3<float> normal) const {
        const Vec4<float> surface = surface_of<true>(*shape, inside(point), shape->outer);
        const float radius = shape->core.radius;
        return add_scaled(point, unrotate(into_body, surface.xyz), -(surface.w + radius)) + normal * radius;
    }
};

// All as of one time within the frame. Points and vectors are in the cloth's frame, unless named otherwise.
class BodyContact {
    using Vector = Vec3<float>;

  public:
    TREADLE_INLINE explicit BodyContact(const BodyCoupling& with)
        : cloth_(with.cloth),
          nearby_(with.nearby),
          frame_(with.frame),
          local_frame_(next_output(cloth_, frame_).status->to),
          time_(with.time) {
        const ClothStatus& status = *next_output(cloth_, frame_).status;
        const float share = time_ / static_cast<float>(frame_.dt);
        rotation_ = between(status.from.pose.rotation, status.to.pose.rotation, share);
        origin_ = add_scaled(to_world(status.from.pose, {}), offset_between(status.from.pose, status.to.pose),
                             share);
    }

    TREADLE_INLINE bool pushes(int slot) const {
        return cloth_.settings.pushes_bodies && frame_.proxies[slot].inverse_mass > 0.0f;
    }

    TREADLE_INLINE PlacedBody placed(int slot) const {
        const ShapeRecord* shape = frame_.proxies[slot].shape;
        const MovedProxy body = moved_proxy(slot);
        return {shape, compose(inverse(body.rotation), rotation_),
                unrotate(body.rotation, origin_ - body.centre) + shape->centre, velocity_of(body, Vector{}),
                unrotate(rotation_, body.spin - local_frame_.spin)};
    }

    // Where a pinned particle's body holds it.
    TREADLE_INLINE ParticleState<float> hold(int slot, int index) const {
        const MovedProxy body = moved_proxy(slot);
        const Vector arm = rotate(body.rotation, unpack(cloth_.attachments.targets[index]).xyz -
                                                     frame_.proxies[slot].shape->centre);
        const Vector point = unrotate(rotation_, body.centre + arm - origin_);
        return {{point, 0.0f}, velocity_of(body, point)};
    }

    template <class Real>
    TREADLE_INLINE void touch(ParticleState<Real>& state, const Clock& clock) const {
        const ContactResponder<Real> responder{state, cloth_.settings, clock};
        const Vec3<Real> point = in_world(state.particle.xyz);
        const Real inverse_mass = state.particle.w;
        const Real reach =
            responder.reach() + length(local_frame_.velocity) * clock.duration + cloth_.fabric.spacing;
        const Real strays = one_if<Real>(sticks_out(point, reach, nearby_.box()) > 0.0f);
        const bool any_ground = nearby_.any_ground();
        nearby_.for_each([&](int slot) TREADLE_INLINE_LAMBDA {
            const BodyProxy& body = frame_.proxies[slot];
            const Real within = any_ground && has_ground(body.shape) ? reach + kGroundDepth : reach;
            Real near = reaches(point, within, load_box(body.box, 0)) * inverse_mass;
            if (nearby_.is_clear(slot)) near = near * strays;
            if (!any_positive(near) || !NearbyBodies::collides(cloth_.settings, body)) return;
            const Vec3<Real> before = state.velocity;
            state.particle.w = near;  // the other lanes count as pins
            touch_one(responder, slot);
            state.particle.w = inverse_mass;
            if (!pushes(slot)) return;
            const Vec3<Real> lost = before - state.velocity;
            for_each_positive_lane(dot(lost, lost), [&](int lane) {
                add_to_delta(slot, lane_of(state.particle.xyz, lane), lane_of(lost, lane),
                             lane_of(inverse_mass, lane));
            });
        });
    }

    // Gives a body the impulse that matches a particle's loss of velocity.
    TREADLE_INLINE void add_to_delta(int slot, Vector point, Vector velocity, float inverse_mass) const {
        if (dot(velocity, velocity) == 0.0f) return;
        const BodyProxy& body = frame_.proxies[slot];
        const MovedProxy moved = moved_proxy(slot);
        const float share = cloth_.settings.particle_mass / inverse_mass * body.inverse_mass;
        const Vector along = rotate(rotation_, velocity), arm = in_world(point) - moved.centre;
        const Vector impulse = along * (share * hysteresis(along, moved.velocity + cross(moved.spin, arm))),
                     moment = cross(arm, impulse);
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

    template <class Real>
    TREADLE_INLINE Vec3<Real> in_world(Vec3<Real> point) const {
        return broadcast<Real>(origin_) + rotate(rotation_, point);
    }

    // Yarns rub, so cloth between a body and its pins pushes harder while it gives way than while it springs
    // back (Hunt and Crossley 1975). Links alone would be a trampoline. The vectors are in world space.
    TREADLE_INLINE float hysteresis(Vector push, Vector velocity) const {
        constexpr float kLoss = 0.8f, kSlow = 0.25f;  // the most of the force; extents a second
        const NearbyHeader& header = nearby_.header();
        // A gas gives way by a share of its thickness, however wide it is.
        const float size = cloth_.settings.extent * (cloth_.gas.rows ? 4.0f * radius_of(cloth_.gas) : 1.0f);
        const float giving = dot(header.support_velocity - velocity, unit_or_zero(push));
        return header.support ? 1.0f + kLoss * clamp(giving / (kSlow * size), -1.0f, 1.0f) : 1.0f;
    }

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

    template <class Real>
    TREADLE_INLINE Vec3<Real> velocity_of(const MovedProxy& body, Vec3<Real> point) const {
        const auto wide = [](Vector value) TREADLE_INLINE_LAMBDA { return broadcast<Real>(value); };
        const Vec3<Real> arm = rotate(rotation_, point);
        return unrotate(rotation_, wide(body.velocity) +
                                       cross(wide(body.spin), wide(origin_) + arm - wide(body.centre)) -
                                       wide(local_frame_.velocity) - cross(wide(local_frame_.spin), arm));
    }

    template <class Real>
    TREADLE_INLINE void touch_one(const ContactResponder<Real>& responder, int slot) const {
        const PlacedBody body = placed(slot);
        const ShapeRecord& shape = *body.shape;
        const Vec3<Real> travel =
            body.velocity_at(responder.state.particle.xyz) * Real(responder.clock.duration);
        const float skin = shape.kind == kMesh ? mesh_skin(cloth_) : 0.0f;
        // Under a load, links pull a particle far in, and it must leave by the face that it came through.
        const float safe = shape.kind == kPlane                  ? kLargestFloat
                           : shape.kind == kMesh || pushes(slot) ? 0.0f
                                                                 : 0.5f * shape.inner;
        const Real reach = responder.reach() + length(travel) + 2.0f * skin;
        responder.sweep(safe, [&](Vec3<Real> point) TREADLE_INLINE_LAMBDA {
            const Vec3<Real> inside = body.inside(point);
            Vec4<Real> surface = surface_of<true>(shape, inside, reach);
            if (shape.grid.samples)
                surface = with_ground(shape, inside, surface, cloth_.settings.thickness + skin);
            return Contact<Real>{unrotate(body.into_body, surface.xyz), skin - surface.w, travel};
        });
    }

    const ClothRecord& cloth_;
    const NearbyBodies& nearby_;
    const FrameInput& frame_;
    const LocalFrame& local_frame_;
    const float time_;
    Quaternion rotation_;
    Vector origin_;
};

// A pin on a dynamic body moves a little within a substep, which measures the impulse on it.
constexpr float kPinInverseMass = 0.1f;

TREADLE_OUTLINE bool find_body_hold(BodyCoupling with, int index, ParticleState<float>& state) {
    const int slot = with.nearby.pinned_body_of(with.cloth, with.frame, index);
    if (!slot) return false;
    const BodyContact bodies(with);
    state = bodies.hold(slot, index);
    if (bodies.pushes(slot)) state.particle.w = kPinInverseMass;
    return true;
}

// `velocity` is what a tether has taken from a particle whose pin is `anchor`.
TREADLE_OUTLINE void pull_on_body(BodyCoupling with, int anchor, Vec3<float> point, Vec3<float> velocity,
                                  float inverse_mass) {
    const int slot = with.nearby.pinned_body_of(with.cloth, with.frame, anchor);
    const BodyContact bodies(with);
    if (slot && bodies.pushes(slot)) bodies.add_to_delta(slot, point, velocity, inverse_mass);
}

// Puts a particle that is pinned to a body back on it. False if it is not.
TREADLE_INLINE bool return_to_pin(const BodyCoupling& with, const BodyContact& bodies, int index,
                                  ParticleState<float>& state) {
    const int slot = with.nearby.pinned_body_of(with.cloth, with.frame, index);
    if (!slot) return false;
    const ParticleState<float> held = bodies.hold(slot, index);
    if (bodies.pushes(slot))
        bodies.add_to_delta(slot, held.particle.xyz, state.velocity - held.velocity, kPinInverseMass);
    state = held;
    return true;
}

constexpr int kNoParticle = -1;  // the index of a virtual one

// Unless it `Touches`, it only returns pins to their bodies.
template <bool Touches = true, class Lanes, class Real>
TREADLE_OUTLINE ParticleState<Real> touch_bodies(Lanes lanes, BodyCoupling with, int index,
                                                 ParticleState<Real> state, Clock clock) {
    const BodyContact bodies(with);
    if (const Track& attachments = with.cloth.attachments; attachments.rows && index != kNoParticle) {
        for_each_positive_lane(lanes.load_rows(attachments.targets + index).w, [&](int lane) {
            ParticleState<float> own = lane_of(state, lane);
            if (return_to_pin(with, bodies, index + lane, own)) set_lane(state, lane, own);
        });
    }
    if constexpr (Touches) {
        if (any_positive(state.particle.w) && !with.cloth.clusters.count) bodies.touch(state, clock);
    }
    return state;
}

}  // namespace treadle
