// Angles for any number type, with the same bits in every lane and on every processor.
#pragma once

#include "core/real.h"

namespace treadle {

constexpr float kWholeTurn = 6.2831853f;

// To within half a turn of zero.
template <class Real>
TREADLE_INLINE Real wrapped(Real angle) {
    return angle - kWholeTurn * round_down(angle * (1.0f / kWholeTurn) + 0.5f);
}

// For an angle within a quarter of a turn of zero, to 4e-6.
TREADLE_INLINE float sine_of(float angle) {
    const float s = angle * angle;
    return angle * (1.0f - s * (1.0f / 6 - s * (1.0f / 120 - s * (1.0f / 5040 - s * (1.0f / 362880)))));
}

// Of (x, y), from -pi to pi, and to 2e-7.
template <class Real>
TREADLE_INLINE Real angle_of(Real y, Real x) {
    constexpr float kSixteenthOfTurn = 0.41421356f;  // its tangent
    const Real rise = magnitude(y), run = magnitude(x), less = minimum(rise, run), more = maximum(rise, run);
    const auto is_steep = less > kSixteenthOfTurn * more;
    const Real t = ratio_or_zero(select(is_steep, less - more, less), select(is_steep, less + more, more)),
               s = t * t;
    const Real series =
        1.0f -
        s * (1.0f / 3 - s * (1.0f / 5 - s * (1.0f / 7 - s * (1.0f / 9 - s * (1.0f / 11 - s * (1.0f / 13))))));
    Real angle = select(is_steep, Real(kWholeTurn / 8), Real(0.0f)) + t * series;
    angle = select(rise > run, kWholeTurn / 4 - angle, angle);
    angle = select(x < 0.0f, kWholeTurn / 2 - angle, angle);
    return select(y < 0.0f, -angle, angle);
}

}  // namespace treadle
