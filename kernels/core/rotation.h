// Rotations as unit quaternions: x, y, z in `xyz`, then w.
#pragma once

#include "core/vec3.h"

namespace treadle {

using Quaternion = Vec4<float>;

template <class Real = float>
TREADLE_INLINE Vec4<Real> inverse(Vec4<Real> q) {
    return {q.xyz * Real(-1.0f), q.w};
}

// All lanes may share one rotation, or each have its own.
template <class Real = float, class Given = float>
TREADLE_INLINE Vec3<Real> rotate(Vec4<Given> q, Vec3<Real> v) {
    const Vec3<Real> axis = broadcast<Real>(q.xyz), twice = cross(axis, v) * Real(2.0f);
    return add_scaled(v, twice, Real(q.w)) + cross(axis, twice);
}

template <class Real = float>
TREADLE_INLINE Vec3<Real> unrotate(Quaternion q, Vec3<Real> v) {
    return rotate(inverse(q), v);
}

// `second` after `first`.
template <class Real = float>
TREADLE_INLINE Vec4<Real> compose(Vec4<Real> second, Vec4<Real> first) {
    return {first.xyz * second.w + second.xyz * first.w + cross(second.xyz, first.xyz),
            second.w * first.w - dot(second.xyz, first.xyz)};
}

template <class Real>
TREADLE_INLINE Real dot(Vec4<Real> a, Vec4<Real> b) {
    return multiply_add(a.w, b.w, dot(a.xyz, b.xyz));
}

TREADLE_INLINE Quaternion normalised(Quaternion q) { return q * (1.0f / square_root(dot(q, q))); }

// Normalised linear interpolation, along the shorter arc.
TREADLE_INLINE Quaternion between(Quaternion a, Quaternion b, float share) {
    const Quaternion mixed = add_scaled(a * (1.0f - share), b, dot(a, b) < 0.0f ? -share : share);
    return normalised(mixed);
}

// The rotation by an axis times an angle. The tangent's series is good to 0.1% at one radian.
TREADLE_INLINE Quaternion rotation_by(Vec3<float> turn) {
    const float squared = dot(turn, turn);
    return normalised({turn * (0.5f + squared * (1.0f / 24 + squared * (1.0f / 240))), 1.0f});
}

// The inverse of `rotation_by`, for any angle.
TREADLE_INLINE Vec3<float> turn_of(Quaternion q) {
    const float sine = length(q.xyz);
    return q.xyz * ratio_or_zero((q.w < 0.0f ? -2.0f : 2.0f) * arc_tangent(sine, magnitude(q.w)), sine);
}

// The axis times the angle that takes `from` to `to`. The arcsine's series is good to 0.1% at 60 degrees.
TREADLE_INLINE Vec3<float> turn_between(Quaternion from, Quaternion to) {
    const Quaternion turn = compose(to, inverse(from));
    const float sine_squared = dot(turn.xyz, turn.xyz);
    return turn.xyz *
           ((turn.w < 0.0f ? -2.0f : 2.0f) * (1.0f + sine_squared * (1.0f / 6 + sine_squared * (3.0f / 40))));
}

}  // namespace treadle
