// Formulas on floats, for any number of lanes. host/rigid_lanes.h has the SIMD twin.
#pragma once

#include "physics/vec3.h"

namespace treadle {

// Each lane's formula(lane, values...).
template <class Formula, class... Others>
TREADLE_INLINE Vec4<float> lane_by_lane(Formula formula, Vec4<float> value, Others... others) {
    return formula(0, value, others...);
}

template <class Real>
TREADLE_INLINE Vec4<Real> where_positive(Real value, const Vec4<Real>& yes, const Vec4<Real>& no) {
    const auto condition = value > 0.0f;
    return {{select(condition, yes.xyz.x, no.xyz.x), select(condition, yes.xyz.y, no.xyz.y),
             select(condition, yes.xyz.z, no.xyz.z)},
            select(condition, yes.w, no.w)};
}

}  // namespace treadle
