// Position constraints. A particle is a Vec4 whose w is its inverse mass, zero for a pin.
#pragma once

#include "core/vec3.h"

namespace treadle {

// The fraction of their span by which two particles approach, for each unit of inverse mass.
template <class Real, class ErrorOf>
TREADLE_INLINE Real pull_between(Real distance, Real inverse_masses, ErrorOf error_of) {
    return ratio_or_zero(error_of(distance), distance * inverse_masses);
}

template <class Real>
TREADLE_INLINE void pull_together(Vec4<Real>& a, Vec4<Real>& b, Vec3<Real> span, Real pull) {
    a.xyz = add_scaled(a.xyz, span, pull * a.w);
    b.xyz = add_scaled(b.xyz, span, -pull * b.w);
}

// Removes `error_of(distance)` from the distance between two particles, keeping their centre of mass.
template <class Real, class ErrorOf>
TREADLE_INLINE void solve_distance(Vec4<Real>& a, Vec4<Real>& b, ErrorOf error_of) {
    const Vec3<Real> span = b.xyz - a.xyz;
    pull_together(a, b, span, pull_between(length(span), a.w + b.w, error_of));
}

// For tethers that act after the links, which they should seldom do.
constexpr float kLateTetherSlack = 1.05f;

// Removes `share` of the distance by which a position is outside a sphere.
template <class Real>
TREADLE_INLINE Vec3<Real> keep_inside(Vec3<Real> position, Vec3<Real> centre, Real radius, Real share) {
    const Vec3<Real> span = centre - position;
    const Real distance = length(span);
    return add_scaled(position, span,
                      ratio_or_zero(share * maximum(distance - radius, Real(0.0f)), distance));
}

template <class Real>
TREADLE_INLINE Vec3<Real> keep_outside(Vec3<Real> position, Vec3<Real> centre, Real radius) {
    const Vec3<Real> span = position - centre;
    const Real distance = length(span);
    return add_scaled(position, span, ratio_or_zero(maximum(radius - distance, Real(0.0f)), distance));
}

// Two triangles that have the edge a, b in common: how far their angle is from its rest, as a chord, and the
// gradient of that angle.
template <class Real>
struct Hinge {
    Real error;
    Vec3<Real> at_a, at_b, at_c, at_d;
};

template <class Real>
TREADLE_INLINE Hinge<Real> hinge_of(Vec3<Real> a, Vec3<Real> b, Vec3<Real> c, Vec3<Real> d, Real rest_cosine,
                                    Real rest_sine) {
    const Real per_edge = ratio_or_zero(Real(1.0f), length(b - a));
    const Vec3<Real> to_c = c - a, to_d = d - a, along = (b - a) * per_edge;
    const Vec3<Real> first = cross(along, to_c),
                     second = cross(to_d, along);  // as long as the wings are wide
    const Real per_c = ratio_or_zero(Real(1.0f), length(first)),
               per_d = ratio_or_zero(Real(1.0f), length(second));
    const Real cosine = dot(first, second) * per_c * per_d,
               sine = dot(cross(first, second), along) * per_c * per_d;
    const Real error_cosine = cosine * rest_cosine + sine * rest_sine,
               error_sine = sine * rest_cosine - cosine * rest_sine;
    // Each form is exact where the other rounds badly. Half a turn out, either way leads back.
    const Real root = square_root(2.0f + 2.0f * magnitude(error_cosine));
    const Real error =
        select(error_cosine < 0.0f, select(error_sine < 0.0f, -root, root), 2.0f * error_sine / root);

    const Vec3<Real> at_c = first * -(per_c * per_c), at_d = second * -(per_d * per_d);
    const Vec3<Real> at_b = (at_c * dot(to_c, along) + at_d * dot(to_d, along)) * -per_edge;
    return {error, (at_b + at_c + at_d) * Real(-1.0f), at_b, at_c, at_d};
}

// Removes `share` of a hinge's error.
template <class Real>
TREADLE_INLINE void solve_hinge(Vec4<Real>& a, Vec4<Real>& b, Vec4<Real>& c, Vec4<Real>& d, Real rest_cosine,
                                Real rest_sine, float share) {
    const auto [error, at_a, at_b, at_c, at_d] = hinge_of(a.xyz, b.xyz, c.xyz, d.xyz, rest_cosine, rest_sine);
    const Real inertia =
        a.w * dot(at_a, at_a) + b.w * dot(at_b, at_b) + c.w * dot(at_c, at_c) + d.w * dot(at_d, at_d);
    const Real turn = -ratio_or_zero(share * clamp<Real>(error, -1.0f, 1.0f), inertia);
    a.xyz = add_scaled(a.xyz, at_a, turn * a.w);
    b.xyz = add_scaled(b.xyz, at_b, turn * b.w);
    c.xyz = add_scaled(c.xyz, at_c, turn * c.w);
    d.xyz = add_scaled(d.xyz, at_d, turn * d.w);
}

}  // namespace treadle
