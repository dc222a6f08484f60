// Three-vectors of any number type.
#pragma once

#include "core/real.h"

namespace treadle {

template <class Real>
struct Vec3 {
    Real x, y, z;
};

// `Given` is float, or Real already.
template <class Real, class Given = float>
TREADLE_INLINE Vec3<Real> broadcast(Vec3<Given> a) {
    return {a.x, a.y, a.z};
}

template <class Real>
TREADLE_INLINE Vec3<Real> operator+(Vec3<Real> a, Vec3<Real> b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}

template <class Real>
TREADLE_INLINE Vec3<Real> operator-(Vec3<Real> a, Vec3<Real> b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
}

template <class Real>
TREADLE_INLINE Vec3<Real> operator*(Vec3<Real> a, Real scale) {
    return {a.x * scale, a.y * scale, a.z * scale};
}

template <class Real>
TREADLE_INLINE Vec3<Real> add_scaled(Vec3<Real> a, Vec3<Real> b, Real scale) {
    return {multiply_add(b.x, scale, a.x), multiply_add(b.y, scale, a.y), multiply_add(b.z, scale, a.z)};
}

template <class Real>
TREADLE_INLINE Real dot(Vec3<Real> a, Vec3<Real> b) {
    return multiply_add(a.x, b.x, multiply_add(a.y, b.y, a.z * b.z));
}

template <class Real>
TREADLE_INLINE Vec3<Real> cross(Vec3<Real> a, Vec3<Real> b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class Real>
TREADLE_INLINE Vec3<Real> by_axis(Vec3<Real> a, Vec3<Real> b) {
    return {a.x * b.x, a.y * b.y, a.z * b.z};
}

template <class Real>
TREADLE_INLINE Vec3<Real> least(Vec3<Real> a, Vec3<Real> b) {
    return {minimum(a.x, b.x), minimum(a.y, b.y), minimum(a.z, b.z)};
}

template <class Real>
TREADLE_INLINE Vec3<Real> greatest(Vec3<Real> a, Vec3<Real> b) {
    return {maximum(a.x, b.x), maximum(a.y, b.y), maximum(a.z, b.z)};
}

template <class Real>
TREADLE_INLINE Real length(Vec3<Real> a) {
    return square_root(dot(a, a));
}

template <class Real>
TREADLE_INLINE Vec3<Real> unit_or_zero(Vec3<Real> a) {
    return a * ratio_or_zero(Real(1.0f), length(a));
}

template <class Real>
TREADLE_INLINE Vec3<Real> lerp(Vec3<Real> a, Vec3<Real> b, Real share) {
    return add_scaled(a, b - a, share);
}

TREADLE_INLINE Vec3<float> no_longer_than(Vec3<float> a, float most) {
    return dot(a, a) > most * most ? a * (most / length(a)) : a;
}

TREADLE_INLINE Vec3<float> absolute(Vec3<float> a) {
    return {magnitude(a.x), magnitude(a.y), magnitude(a.z)};
}

TREADLE_INLINE float smallest(Vec3<float> a) { return minimum(a.x, minimum(a.y, a.z)); }
TREADLE_INLINE float largest(Vec3<float> a) { return maximum(a.x, maximum(a.y, a.z)); }

template <class Real>
TREADLE_INLINE Real pick(Vec3<Real> a, int axis) {
    return axis == 0 ? a.x : axis == 1 ? a.y : a.z;
}

TREADLE_INLINE Vec3<float> unit_along(int axis) {
    return {float(axis == 0), float(axis == 1), float(axis == 2)};
}

// Of unit length, if `a` is not zero.
TREADLE_INLINE Vec3<float> any_perpendicular(Vec3<float> a) {
    const bool mostly_x = a.x * a.x > a.y * a.y + a.z * a.z;
    return unit_or_zero(mostly_x ? Vec3<float>{a.y, -a.x, 0.0f} : Vec3<float>{0.0f, a.z, -a.y});
}

// A position with its inverse mass, a sphere with its radius, or a plane with its offset.
template <class Real>
struct Vec4 {
    Vec3<Real> xyz;
    Real w;
};

template <class Real, class Given = float>
TREADLE_INLINE Vec4<Real> broadcast(Vec4<Given> a) {
    return {broadcast<Real>(a.xyz), a.w};
}

template <class Real>
TREADLE_INLINE Vec4<Real> operator+(Vec4<Real> a, Vec4<Real> b) {
    return {a.xyz + b.xyz, a.w + b.w};
}

template <class Real>
TREADLE_INLINE Vec4<Real> operator-(Vec4<Real> a, Vec4<Real> b) {
    return {a.xyz - b.xyz, a.w - b.w};
}

template <class Real>
TREADLE_INLINE Vec4<Real> operator*(Vec4<Real> a, Real scale) {
    return {a.xyz * scale, a.w * scale};
}

template <class Real>
TREADLE_INLINE Vec4<Real> add_scaled(Vec4<Real> a, Vec4<Real> b, Real scale) {
    return {add_scaled(a.xyz, b.xyz, scale), multiply_add(b.w, scale, a.w)};
}

template <class Real>
TREADLE_INLINE Vec3<Real> where_positive(Real value, const Vec3<Real>& yes, const Vec3<Real>& no) {
    const auto condition = value > 0.0f;
    return {select(condition, yes.x, no.x), select(condition, yes.y, no.y), select(condition, yes.z, no.z)};
}

template <class Real>
TREADLE_INLINE Vec4<Real> where_positive(Real value, const Vec4<Real>& yes, const Vec4<Real>& no) {
    return {where_positive(value, yes.xyz, no.xyz), select(value > 0.0f, yes.w, no.w)};
}

// A Vec4 in memory. The alignment lets a GPU thread move it in one access.
struct alignas(16) Row {
    float x, y, z, w;
};

TREADLE_INLINE Vec4<float> unpack(Row row) { return {{row.x, row.y, row.z}, row.w}; }

TREADLE_INLINE Row to_row(Vec3<float> a, float w) { return {a.x, a.y, a.z, w}; }

}  // namespace treadle
