// Contact between a point and a moving shape, and the response to it.
#pragma once

#include "core/vec3.h"

namespace treadle {

// A sphere or a plane at the end of a substep, and how much it changed during it.
template <class Real>
struct Moving {
    Vec4<Real> now, change;
};

template <class Real>
struct Contact {
    Vec3<Real> normal;
    Real depth;                 // positive inside the shape
    Vec3<Real> surface_travel;  // how far the touched point moved in this substep
};

template <class Real>
TREADLE_INLINE Contact<Real> where_positive(Real value, const Contact<Real>& yes, const Contact<Real>& no) {
    return {where_positive(value, yes.normal, no.normal), select(value > 0.0f, yes.depth, no.depth),
            where_positive(value, yes.surface_travel, no.surface_travel)};
}

template <class Real>
TREADLE_INLINE Contact<Real> sphere_contact(Vec3<Real> point, Moving<Real> sphere) {
    const Vec3<Real> outward = point - sphere.now.xyz;
    const Real distance = length(outward);
    Vec3<Real> normal = outward * ratio_or_zero(Real(1.0f), distance);
    normal.y = select(distance > 0.0f, normal.y, Real(1.0f));  // from the very centre, leave upwards
    return {normal, sphere.now.w - distance, add_scaled(sphere.change.xyz, normal, sphere.change.w)};
}

// A tapered capsule is the union of the spheres between its ends: this is the one nearest to the point.
// `Given` is float if all lanes meet the same shape, and Real if each has its own.
template <class Real, class Given>
TREADLE_INLINE Moving<Real> nearest_sphere(Vec3<Real> point, Moving<Given> a, Moving<Given> b) {
    const Vec4<Given> axis = b.now - a.now;
    const Given axis_squared = dot(axis.xyz, axis.xyz);
    const Given side_squared = axis_squared - axis.w * axis.w;
    Real blend = select(axis.w > 0.0f, Given(1.0f), Given(0.0f));  // if one end contains the other
    if (any_positive(side_squared)) {
        const Vec3<Real> offset = point - broadcast<Real>(a.now.xyz);
        const Real along = dot(offset, broadcast<Real>(axis.xyz)) * (1.0f / axis_squared);
        const Real across = length(add_scaled(offset, broadcast<Real>(axis.xyz), -along));
        const Given lean = axis.w / (square_root(axis_squared) * square_root(side_squared));
        blend = select(Real(side_squared) > 0.0f,
                       clamp(multiply_add(across, Real(lean), along), Real(0.0f), Real(1.0f)), blend);
    }
    return {add_scaled(broadcast<Real>(a.now), broadcast<Real>(axis), blend),
            add_scaled(broadcast<Real>(a.change), broadcast<Real>(b.change - a.change), blend)};
}

template <class Real, class Given>
TREADLE_INLINE Contact<Real> plane_contact(Vec3<Real> point, Moving<Given> plane) {
    // A blend of two unit normals is shorter than one.
    const Given to_unit = ratio_or_zero(Given(1.0f), length(plane.now.xyz));
    const Vec4<Real> now = broadcast<Real>(plane.now * to_unit);
    const Vec4<Real> change = broadcast<Real>(plane.change * to_unit);
    return {now.xyz, -(dot(now.xyz, point) + now.w), now.xyz * -(dot(change.xyz, point) + change.w)};
}

// The first contact along a point's path in this substep, as seen from the end of the path. `shape(point)`
// gives a contact whose depth never overstates the gap. Paths shorter than `safe_travel` cannot have
// jumped past anything, and take the contact at their end. So does a point that constraints have `pulled`
// around a corner, or the face that it came through would hold it for ever.
template <class Real, class Shape>
TREADLE_INLINE Contact<Real> swept_contact(Vec3<Real> point, Vec3<Real> own_travel, Real safe_travel,
                                           Real pulled, Shape shape) {
    constexpr int kMostSteps = 16;
    Vec3<Real> travel{0.0f, 0.0f, 0.0f};
    Real remaining = 0.0f, per_length = 0.0f;
    for (int step = 0;; ++step) {
        Contact<Real> contact = shape(add_scaled(point, travel, -remaining));
        Real advance;
        if (step == 0) {
            travel = own_travel - contact.surface_travel;
            const Real harmless = maximum(safe_travel, -contact.depth);
            const Real excess = dot(travel, travel) - harmless * harmless;
            if (!any_positive(excess)) return contact;
            per_length = ratio_or_zero(Real(1.0f), length(travel));
            advance = select(excess > 0.0f, Real(-1.0f), Real(0.0f));
        } else {
            const Real gap = -contact.depth * per_length;
            advance = select(gap > 0.01f, minimum(gap, remaining), Real(0.0f));
            if (step == kMostSteps || !any_positive(advance)) {
                contact.depth = contact.depth - dot(contact.normal, travel) * remaining;
                const Real is_pulled = pulled - 0.25f * dot(travel, travel);
                if (!any_positive(is_pulled)) return contact;
                const Contact<Real> last = shape(point);  // to keep the first would take too many registers
                const Real turns = minimum(last.depth, dot(last.normal, contact.normal) + 0.2f);
                return where_positive(minimum(turns, is_pulled), last, contact);
            }
        }
        remaining = remaining - advance;
    }
}

// Moves a point out of a shape and applies Coulomb friction, which can cancel the whole slip of the substep,
// so that it sticks. Only the depth gained in this substep changes the velocity, so a point that started
// inside gains no speed.
template <class Real>
TREADLE_INLINE void resolve_contact(Vec3<Real>& point, Vec3<Real>& velocity, Contact<Real> contact,
                                    Real friction, Real duration, Real frequency) {
    const Vec3<Real> travel = velocity * duration - contact.surface_travel;
    const Real approach = -dot(travel, contact.normal);
    const Real stopped = clamp(approach, Real(0.0f), contact.depth);
    const Vec3<Real> slip = add_scaled(travel, contact.normal, approach);
    const Vec3<Real> grip = slip * minimum(ratio_or_zero(friction * stopped, length(slip)), Real(1.0f));
    point = point + (contact.normal * contact.depth - grip);
    velocity = add_scaled(velocity, contact.normal * stopped - grip, frequency);
}

}  // namespace treadle
