// The box and the top speed of some particles, lane by lane.
#pragma once

#include "core/box.h"

namespace treadle {

// A value that is not finite makes the top speed the largest float.
template <class Real>
struct Extremes {
    Vec3<Real> low = broadcast<Real>(Box{}.low), high = broadcast<Real>(Box{}.high);
    Real top_speed_squared = 0.0f;

    TREADLE_INLINE void add(Vec3<Real> position, Vec3<Real> velocity) {
        low = least(low, position), high = greatest(high, position);
        const Real speed_squared = dot(velocity, velocity);
        top_speed_squared = select(speed_squared + dot(position, position) < kLargestFloat,
                                   maximum(top_speed_squared, speed_squared), Real(kLargestFloat));
    }

    TREADLE_INLINE void add_to(Extremes<float>& all, int lane) const {
        all.low = least(all.low, lane_of(low, lane)), all.high = greatest(all.high, lane_of(high, lane));
        all.top_speed_squared = maximum(all.top_speed_squared, lane_of(top_speed_squared, lane));
    }
};

}  // namespace treadle
