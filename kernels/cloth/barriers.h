// A mesh has no inside that would push cloth back out, and a thin solid pushes it out of the wrong side. So
// these barriers have the last word in a substep: whatever has moved a particle, its path may not cross one.
#pragma once

#include "cloth/bodies.h"
#include "geometry/ray.h"

namespace treadle {

// What contacts keep between cloth and a solid, and what they add for a mesh. A barrier insists on half.
struct BarrierGap {
    float gap, skin;

    TREADLE_INLINE float margin(const ShapeRecord& shape) const {
        return 0.5f * (shape.kind == kMesh ? gap + skin : gap);
    }
};

template <class Visit>
TREADLE_INLINE void for_each_barrier(const BodyCoupling& with, Visit visit) {
    with.nearby.for_each([&](int slot) TREADLE_INLINE_LAMBDA {
        const BodyProxy& body = with.frame.proxies[slot];
        if (is_barrier(body) && !with.nearby.is_clear(slot) &&
            NearbyBodies::collides(with.cloth.settings, body))
            visit(slot, body);
    });
}

struct Blockage {
    Contact<float> contact;
    float order;  // the least goes first
    bool is_crossed;
};

// The first barrier that a path crosses, or else one that it ends too near. The depth is zero if there is
// none.
TREADLE_INLINE Blockage find_blockage(const BodyCoupling& with, Vec3<float> start, Vec3<float> end,
                                      BarrierGap gap, float duration, bool minds_moving) {
    const BodyContact bodies(with);
    Blockage first{{}, kLargestFloat, false};
    for_each_barrier(with, [&](int slot, const BodyProxy& proxy) TREADLE_INLINE_LAMBDA {
        if (proxy.moving && !minds_moving) return;
        const PlacedBody body = bodies.placed(slot);
        const float margin = gap.margin(*body.shape);
        const Vec3<float> travel = body.velocity_at(end) * duration,
                          path = rotate(body.into_body, end - start - travel);
        const auto take = [&](Vec3<float> normal, float depth, float order, bool is_crossed) {
            if (order < first.order)
                first = {{unrotate(body.into_body, normal), depth, travel}, order, is_crossed};
        };
        const float distance = length(path);
        Ray ray{body.inside(start + travel), unit_or_zero(path), distance, {}};
        if (distance > 0.0f) ray.meet(*body.shape);
        const float steepness = -dot(ray.normal, ray.direction);
        // A path that starts on a face has no side to keep to.
        if (ray.reach * steepness > 0.02f * margin)
            return take(ray.normal, margin + (distance - ray.reach) * steepness, ray.reach / distance, true);
        const Vec4<float> surface = surface_of<true>(*body.shape, body.inside(end), margin);
        if (surface.w >= 0.0f && surface.w < 0.9f * margin)
            take(surface.xyz, margin - surface.w, 1.0f + surface.w, false);
    });
    return first;
}

// Slides the particle along what is in its way. Wedged between barriers, it stays with one that is at rest.
TREADLE_OUTLINE ParticleState<float> slide_on_barriers(BodyCoupling with, Vec3<float> start,
                                                       ParticleState<float> state, BarrierGap gap,
                                                       Clock clock) {
    constexpr int kMostSlides = 3;
    TREADLE_ROLLED
    for (int slide = 0; slide <= kMostSlides; ++slide) {
        const bool may_slide = slide < kMostSlides;
        const Blockage blockage =
            find_blockage(with, start, state.particle.xyz, gap, clock.duration, may_slide);
        const Contact<float>& contact = blockage.contact;
        // It lets go of what is pulled far through, as when a character passes through a wall.
        if (!(contact.depth > 0.0f) || contact.depth > kGroundDepth) return state;
        if (!may_slide) {
            if (!blockage.is_crossed) return state;
            return {{start + contact.surface_travel, state.particle.w},
                    contact.surface_travel * clock.frequency,
                    state.pull};
        }
        resolve_contact(state.particle.xyz, state.velocity, contact, with.cloth.settings.friction,
                        clock.duration, clock.frequency);
        const float inward = dot(state.velocity - contact.surface_travel * clock.frequency, contact.normal);
        state.velocity = add_scaled(state.velocity, contact.normal, -minimum(inward, 0.0f));
    }
    return state;
}

// How long before its frame the substep began.
TREADLE_INLINE float time_carried(const BodyCoupling& with, const Clock& clock) {
    const float early = clock.duration - with.time;
    return early > 1e-3f * clock.duration ? early : 0.0f;
}

// For that time the cloth's local frame had its earlier velocity, which a body's travel leaves out.
template <class Real>
TREADLE_INLINE Vec3<Real> with_carried_travel(const BodyCoupling& with, const Clock& clock,
                                              Vec3<Real> start) {
    const float carried = time_carried(with, clock);
    if (carried == 0.0f) return start;
    const ClothStatus& status = *next_output(with.cloth, with.frame).status;
    const auto own = [&](Vec3<float> change) {
        return broadcast<Real>(unrotate(status.from.pose.rotation, change * carried));
    };
    return start + own(status.to.velocity - status.from.velocity) +
           cross(own(status.to.spin - status.from.spin), start);
}

// `start` is where the particles began the substep. Only the `wanted` lanes change.
template <class Real>
TREADLE_OUTLINE ParticleState<Real> stop_at_barriers(BodyCoupling with, int index, Vec3<Real> start,
                                                     ParticleState<Real> state, Real wanted, BarrierGap gap,
                                                     Clock clock) {
    const BodyContact bodies(with);
    const Vec3<Real> end = state.particle.xyz;
    start = with_carried_travel(with, clock, start);
    Real is_near = 0.0f;
    for_each_barrier(with, [&](int slot, const BodyProxy&) TREADLE_INLINE_LAMBDA {
        const PlacedBody body = bodies.placed(slot);
        const Vec3<Real> inside = body.inside(end),
                         path = end - start - body.velocity_at(end) * Real(clock.duration);
        const Real reach = maximum(length(path), Real(gap.margin(*body.shape)));
        if (!any_positive(reaches(inside, reach, body.shape->bounds()) * wanted)) return;
        is_near = select(surface_of<true>(*body.shape, inside, reach).w < reach, wanted, is_near);
    });
    for_each_positive_lane(is_near, [&](int lane) {
        if (!with.nearby.pinned_body_of(with.cloth, with.frame, index + lane))
            set_lane(state, lane,
                     slide_on_barriers(with, lane_of(start, lane), lane_of(state, lane), gap, clock));
    });
    return state;
}

}  // namespace treadle
