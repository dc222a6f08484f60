// A segment against another, and against a triangle.
#pragma once

#include "core/by_lane.h"

namespace treadle {

template <class Real>
struct SegmentShares {
    Real first, second;
};

// How far along each their nearest points are. The first runs from zero to `u`, and the second from `offset`
// along `v`.
template <class Real>
TREADLE_INLINE SegmentShares<Real> nearest_shares(Vec3<Real> u, Vec3<Real> offset, Vec3<Real> v) {
    const Vec3<Real> across = cross(u, v);
    const auto share = [](Real along, Real whole) TREADLE_INLINE_LAMBDA {
        return clamp<Real>(ratio_or_zero(along, whole), 0.0f, 1.0f);
    };
    const Real s = share(dot(cross(offset, v), across), dot(across, across));
    const Real t = share(dot(u * s - offset, v), dot(v, v));
    return {share(dot(add_scaled(offset, v, t), u), dot(u, u)), t};
}

// Positive if the segment from `p` to `q` passes through the inside of a triangle. Touching does not count.
template <class Real>
TREADLE_INLINE Real pierces(Vec3<Real> p, Vec3<Real> q, Vec3<Real> a, Vec3<Real> b, Vec3<Real> c) {
    const Vec3<Real> normal = cross(b - a, c - a);
    const Real side = select(dot(normal, p - a) < Real(0.0f), Real(1.0f), Real(-1.0f));
    const Vec3<Real> along = (q - p) * side;
    const auto inside = [&](Vec3<Real> from, Vec3<Real> to)
                            TREADLE_INLINE_LAMBDA { return dot(cross(from - p, to - from), along); };
    const Real spans = minimum(-side * dot(normal, p - a), side * dot(normal, q - a));
    return minimum(minimum(spans, inside(a, b)), minimum(inside(b, c), inside(c, a)));
}

}  // namespace treadle
