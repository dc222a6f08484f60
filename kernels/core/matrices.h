// Symmetric 3 by 3 matrices, and transforms that turn and move.
#pragma once

#include "core/box.h"
#include "core/rotation.h"

namespace treadle {

template <class Real>
struct Symmetric {
    Vec3<Real> diagonal;
    Vec3<Real> off;  // yz, xz, xy
};

template <class Real>
TREADLE_INLINE Vec3<Real> operator*(const Symmetric<Real>& m, Vec3<Real> v) {
    return {dot({m.diagonal.x, m.off.z, m.off.y}, v), dot({m.off.z, m.diagonal.y, m.off.x}, v),
            dot({m.off.y, m.off.x, m.diagonal.z}, v)};
}

template <class Real = float>
TREADLE_INLINE Symmetric<Real> operator+(const Symmetric<Real>& a, const Symmetric<Real>& b) {
    return {a.diagonal + b.diagonal, a.off + b.off};
}

TREADLE_INLINE Symmetric<float> scaled(const Symmetric<float>& m, float scale) {
    return {m.diagonal * scale, m.off * scale};
}

// The outer product of two parallel vectors.
TREADLE_INLINE Symmetric<float> outer(Vec3<float> a, Vec3<float> b) {
    return {by_axis(a, b), {a.y * b.z, a.x * b.z, a.x * b.y}};
}

// The matrix whose entries are a·Ma, a·Mb and so on.
template <class Real>
TREADLE_INLINE Symmetric<Real> seen_along(const Symmetric<Real>& m, Vec3<Real> a, Vec3<Real> b,
                                          Vec3<Real> c) {
    const Vec3<Real> of_b = m * b, of_c = m * c;
    return {{dot(a, m * a), dot(b, of_b), dot(c, of_c)}, {dot(b, of_c), dot(a, of_c), dot(a, of_b)}};
}

// Zero if there is no solution. The matrix is scaled first, so that its determinant stays within range.
TREADLE_INLINE Vec3<float> solve(const Symmetric<float>& m, Vec3<float> v) {
    const float scale = ratio_or_zero(1.0f, m.diagonal.x + m.diagonal.y + m.diagonal.z);
    const auto [d, o] = scaled(m, scale);
    const Symmetric<float> cofactors{{d.y * d.z - o.x * o.x, d.x * d.z - o.y * o.y, d.x * d.y - o.z * o.z},
                                     {o.y * o.z - d.x * o.x, o.x * o.z - d.y * o.y, o.x * o.y - d.z * o.z}};
    return cofactors * v *
           ratio_or_zero(scale, dot(Vec3<float>{d.x, o.z, o.y},
                                    {cofactors.diagonal.x, cofactors.off.z, cofactors.off.y}));
}

// Solves a symmetric 2 by 2 system. (x, y) is its right-hand side, and is replaced by the solution.
template <class Real>
TREADLE_INLINE void solve_pair(Real xx, Real xy, Real yy, Real& x, Real& y) {
    const Real per_xx = ratio_or_zero(Real(1.0f), xx), slope = xy * per_xx;
    y = ratio_or_zero(y - slope * x, yy - slope * xy);
    x = x * per_xx - slope * y;
}

// The axes and the origin of one frame within another.
struct Placing {
    Vec3<float> x, y, z, origin;

    TREADLE_INLINE Vec3<float> turn(Vec3<float> v) const {
        return add_scaled(add_scaled(x * v.x, y, v.y), z, v.z);
    }
    TREADLE_INLINE Vec3<float> unturn(Vec3<float> v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
    TREADLE_INLINE Vec3<float> place(Vec3<float> point) const { return turn(point) + origin; }
    TREADLE_INLINE Vec3<float> unplace(Vec3<float> point) const { return unturn(point - origin); }

    TREADLE_INLINE Box place(const Box& box) const {
        const Vec3<float> middle = place(box.middle()),
                          half = Placing{absolute(x), absolute(y), absolute(z), {}}.turn(box.half());
        return {middle - half, middle + half};
    }

    TREADLE_INLINE Box unplace(const Box& box) const {
        const Vec3<float> middle = unplace(box.middle()),
                          half = Placing{absolute(x), absolute(y), absolute(z), {}}.unturn(box.half());
        return {middle - half, middle + half};
    }
};

TREADLE_INLINE Placing placing(Quaternion q, Vec3<float> origin) {
    const auto [x, y, z] = q.xyz;
    const float w = q.w;
    return {{1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)},
            {2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)},
            {2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)},
            origin};
}

TREADLE_INLINE Symmetric<float> rotate(Quaternion q, const Symmetric<float>& m) {
    const Placing back = placing(inverse(q), {});
    return seen_along(m, back.x, back.y, back.z);
}

}  // namespace treadle
