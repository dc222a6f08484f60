// Cheap bounds on where a collider's surface is in a substep: within `radius` of a point or a line.
#pragma once

#include "cloth/colliders.h"
#include "cloth/extremes.h"

namespace treadle {

// Its radius, and the most that a point of its surface moved.
template <class Given>
TREADLE_INLINE Given reach_of(Moving<Given> ball) {
    return ball.now.w + length(ball.change.xyz) + maximum(ball.change.w, -ball.change.w);
}

template <class Given>
struct SphereBound {
    Vec3<Given> centre;
    Given radius;

    template <class Real>
    TREADLE_INLINE Vec3<Real> offset_of(Vec3<Real> point) const {
        return point - broadcast<Real>(centre);
    }

    TREADLE_INLINE Vec3<Given> low() const { return centre; }
    TREADLE_INLINE Vec3<Given> high() const { return centre; }
};

template <class Given>
struct CapsuleBound {
    Vec3<Given> end, axis;
    Given per_length_squared, radius;

    template <class Real>
    TREADLE_INLINE Vec3<Real> offset_of(Vec3<Real> point) const {
        return beside_line(point - broadcast<Real>(end),
                           broadcast<Real>(Vec4<Given>{axis, per_length_squared}));
    }

    TREADLE_INLINE Vec3<Given> low() const { return least(end, end + axis); }
    TREADLE_INLINE Vec3<Given> high() const { return greatest(end, end + axis); }
};

template <class Given>
TREADLE_INLINE SphereBound<Given> bound_of(Moving<Given> ball) {
    return {ball.now.xyz, reach_of(ball)};
}

template <class Given>
TREADLE_INLINE CapsuleBound<Given> bound_of(Moving<Given> a, Moving<Given> b) {
    // Of the coordinates: more than the rounding of a centre between the ends.
    constexpr float kSlack = 1e-6f;
    const Vec3<Given> end = a.now.xyz, axis = b.now.xyz - end;
    return {end, axis, ratio_or_zero(Given(1.0f), dot(axis, axis)),
            maximum(reach_of(a), reach_of(b)) + kSlack * (length(end) + length(axis))};
}

// Between the box of a bound's point or line, and each lane's box.
template <class Bound, class Real>
TREADLE_INLINE Real squared_gap(const Bound& bound, const Extremes<Real>& box) {
    const Vec3<Real> apart =
        greatest(box.low - broadcast<Real>(bound.high()), broadcast<Real>(bound.low()) - box.high);
    const Vec3<Real> gap = greatest(apart, {0.0f, 0.0f, 0.0f});
    return dot(gap, gap);
}

}  // namespace treadle
