// Applies a formula on floats to each lane. core/cpu/by_lane.h has the same for SIMD vectors.
#pragma once

#include "core/vec3.h"

namespace treadle {

// Each lane's formula(lane, values...).
template <class Formula, class... Others>
TREADLE_INLINE Vec4<float> lane_by_lane(Formula formula, Vec4<float> value, Others... others) {
    return formula(0, value, others...);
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

}  // namespace treadle
