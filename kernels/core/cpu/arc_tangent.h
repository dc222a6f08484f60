// The C library's differs in its last bits between platforms. This uses only correctly rounded operations.
#pragma once

#include "core/platform.h"

namespace treadle {

constexpr double kPi = 3.14159265358979323846;

// To 2e-10, for a slope from 0 to 1.
TREADLE_INLINE double arc_tangent_of_slope(double slope) {
    constexpr double kSixteenthOfTurn = 0.41421356237309503;  // its tangent
    const bool is_steep = slope > kSixteenthOfTurn;
    const double t = is_steep ? (slope - 1) / (slope + 1) : slope, t2 = t * t, t4 = t2 * t2;
    const double added = 1 + t4 * (1. / 5 + t4 * (1. / 9 + t4 * (1. / 13 + t4 * (1. / 17 + t4 * (1. / 21)))));
    const double taken = 1. / 3 + t4 * (1. / 7 + t4 * (1. / 11 + t4 * (1. / 15 + t4 * (1. / 19))));
    return (is_steep ? kPi / 4 : 0.0) + t * (added - t2 * taken);
}

// The angle of (x, y), from -pi to pi.
TREADLE_INLINE double arc_tangent(double y, double x) {
    const double rise = __builtin_fabs(y), run = __builtin_fabs(x);
    const double acute = rise > run ? kPi / 2 - arc_tangent_of_slope(run / rise)
                                    : arc_tangent_of_slope(run > 0 ? rise / run : 0.0);
    return __builtin_copysign(x < 0 ? kPi - acute : acute, y);
}

}  // namespace treadle
