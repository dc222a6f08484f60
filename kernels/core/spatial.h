// Spatial vectors: a linear and an angular part, such as a velocity and a spin, or an impulse and its moment.
#pragma once

#include "core/vec3.h"

namespace treadle {

template <class Real>
struct Spatial {
    Vec3<Real> linear, angular;

    // Of a motion: that of the point at `arm`.
    TREADLE_INLINE Vec3<Real> at(Vec3<Real> arm) const { return linear + cross(angular, arm); }

    TREADLE_INLINE Spatial operator+(const Spatial& other) const {
        return {linear + other.linear, angular + other.angular};
    }
    TREADLE_INLINE Spatial operator-(const Spatial& other) const {
        return {linear - other.linear, angular - other.angular};
    }
    TREADLE_INLINE Spatial operator*(Real scale) const { return {linear * scale, angular * scale}; }
    TREADLE_INLINE Spatial operator*(const Spatial& other) const {
        return {by_axis(linear, other.linear), by_axis(angular, other.angular)};
    }
};

}  // namespace treadle
