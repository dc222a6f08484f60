// Single lanes of any number type, for the few steps that cannot run side by side.
#pragma once

#include "core/vec3.h"

namespace treadle {

template <class Real>
constexpr int kLanesIn = sizeof(Real) / sizeof(float);

template <class Real>
TREADLE_INLINE float lane_of(const Real& a, int lane) {
    return reinterpret_cast<const float*>(&a)[lane];
}

template <class Real>
TREADLE_INLINE Vec3<float> lane_of(const Vec3<Real>& a, int lane) {
    return {lane_of(a.x, lane), lane_of(a.y, lane), lane_of(a.z, lane)};
}

template <class Real>
TREADLE_INLINE Vec4<float> lane_of(const Vec4<Real>& a, int lane) {
    return {lane_of(a.xyz, lane), lane_of(a.w, lane)};
}

template <class Real>
TREADLE_INLINE void set_lane(Real& a, int lane, float value) {
    reinterpret_cast<float*>(&a)[lane] = value;
}

template <class Real>
TREADLE_INLINE void set_lane(Vec3<Real>& a, int lane, Vec3<float> value) {
    set_lane(a.x, lane, value.x), set_lane(a.y, lane, value.y), set_lane(a.z, lane, value.z);
}

// Calls visit(lane) for those in which `flags` is positive.
template <class Real, class Visit>
TREADLE_INLINE void for_each_positive_lane(const Real& flags, Visit visit) {
    if (!any_positive(flags)) return;
    TREADLE_ROLLED
    for (int lane = 0; lane < kLanesIn<Real>; ++lane) {
        if (lane_of(flags, lane) > 0.0f) visit(lane);
    }
}

// A comparison's result as a number, which `any_positive` and `where_positive` take.
template <class Real, class Condition>
TREADLE_INLINE Real one_if(Condition condition) {
    return select(condition, Real(1.0f), Real(0.0f));
}

}  // namespace treadle
