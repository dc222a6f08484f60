// Small matrices of either precision, and the frames of segments.
#pragma once

#include "core/matrices.h"

namespace treadle::ropes {

using Vector = Vec3<float>;

template <class To, class From>
TREADLE_INLINE Vec3<To> as(Vec3<From> a) {
    return {To(a.x), To(a.y), To(a.z)};
}

template <class To, class From>
TREADLE_INLINE Symmetric<To> as(const Symmetric<From>& m) {
    return {as<To>(m.diagonal), as<To>(m.off)};
}

// It scales what lies along the unit `axis` by `along`, and the rest by `across`.
template <class Number>
TREADLE_INLINE Symmetric<Number> axial(Vec3<Number> axis, Number along, Number across) {
    const Vec3<Number> more = axis * (along - across);
    return {by_axis(axis, more) + Vec3<Number>{across, across, across},
            {axis.y * more.z, axis.x * more.z, axis.x * more.y}};
}

template <class Number>
TREADLE_INLINE Symmetric<Number> isotropic(Number value) {
    return {{value, value, value}, {}};
}

template <class Number>
TREADLE_INLINE Number trace(const Symmetric<Number>& m) {
    return m.diagonal.x + m.diagonal.y + m.diagonal.z;
}

// It is scaled first, so that its determinant stays within range.
template <class Number>
TREADLE_INLINE Symmetric<Number> inverted(const Symmetric<Number>& m) {
    const Number scale = Number(1) / trace(m);
    const Vec3<Number> d = m.diagonal * scale, o = m.off * scale;
    const Vec3<Number> diagonal{d.y * d.z - o.x * o.x, d.x * d.z - o.y * o.y, d.x * d.y - o.z * o.z},
        off{o.y * o.z - d.x * o.x, o.x * o.z - d.y * o.y, o.x * o.y - d.z * o.z};
    const Number factor = scale / (d.x * diagonal.x + o.z * off.z + o.y * off.y);
    return {diagonal * factor, off * factor};
}

template <class Number>
TREADLE_INLINE Number entry(const Symmetric<Number>& m, int row, int column) {
    return row == column ? pick(m.diagonal, row) : pick(m.off, 3 - row - column);
}

template <class Number>
struct Matrix {
    Vec3<Number> columns[3];

    TREADLE_INLINE Number at(int row, int column) const { return pick(columns[column], row); }

    TREADLE_INLINE Vec3<Number> times(Vec3<Number> v) const {
        return add_scaled(add_scaled(columns[0] * v.x, columns[1], v.y), columns[2], v.z);
    }

    TREADLE_INLINE Vec3<Number> transposed_times(Vec3<Number> v) const {
        return {dot(columns[0], v), dot(columns[1], v), dot(columns[2], v)};
    }
};

// The matrix that takes v to cross(a, v).
template <class Number>
TREADLE_INLINE Matrix<Number> crossing(Vec3<Number> a) {
    return {{{0, a.z, -a.y}, {-a.z, 0, a.x}, {a.y, -a.x, 0}}};
}

TREADLE_INLINE Vector tangent_of(Quaternion q) {
    const auto [x, y, z] = q.xyz;
    return {2.0f * (x * z + y * q.w), 2.0f * (y * z - x * q.w), 1.0f - 2.0f * (x * x + y * y)};
}

// Turns a segment's frame by the least angle that lays it along `chord`.
TREADLE_INLINE Quaternion aligned(Quaternion q, Vector chord) {
    constexpr float kOpposite = 1e-5f;
    const Vector from = tangent_of(q), to = unit_or_zero(chord);
    const float nearness = 1.0f + dot(from, to);
    const Quaternion swing = nearness > kOpposite ? Quaternion{cross(from, to), nearness}
                                                  : Quaternion{any_perpendicular(from), 0.0f};
    return normalised(compose(swing, q));
}

}  // namespace treadle::ropes
