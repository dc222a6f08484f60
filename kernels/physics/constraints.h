// Position constraints. A particle is a Vec4 whose w is its inverse mass, zero for a pin.
#pragma once

#include "physics/vec3.h"

namespace treadle {

// Removes `share` of the error in the distance between two particles, keeping their centre of mass.
template <class Real>
TREADLE_INLINE void solve_distance(Vec4<Real>& a, Vec4<Real>& b, Real rest_length, Real share) {
    const Vec3<Real> span = b.xyz - a.xyz;
    const Real distance = length(span);
    const Real pull = ratio_or_zero(share * (distance - rest_length), distance * (a.w + b.w));
    a.xyz = add_scaled(a.xyz, span, pull * a.w);
    b.xyz = add_scaled(b.xyz, span, -pull * b.w);
}

// Keeps a position within `reach` of an anchor.
template <class Real>
TREADLE_INLINE Vec3<Real> solve_tether(Vec3<Real> position, Vec3<Real> anchor, Real reach) {
    const Vec3<Real> span = anchor - position;
    const Real distance = length(span);
    return add_scaled(position, span, ratio_or_zero(maximum(distance - reach, Real(0.0f)), distance));
}

}  // namespace treadle
