// A body's six ways to move: down and to two sides, and about its own axes.
#pragma once

#include "soft/body.h"

namespace treadle::soft {

template <class Function, class... Values>
TREADLE_INLINE Spatial<float> by_mode(Function function, const Values&... values) {
    return {{function(values.linear.x...), function(values.linear.y...), function(values.linear.z...)},
            {function(values.angular.x...), function(values.angular.y...), function(values.angular.z...)}};
}

// The first in the modes that bear a rider, and the second in the two that may slide.
TREADLE_INLINE Spatial<float> where_bearing(const Spatial<float>& yes, const Spatial<float>& no) {
    return {{yes.linear.x, no.linear.y, no.linear.z}, yes.angular};
}

// A turn is measured by the speed that it gives the body's rim, so all six have one unit.
struct Modes {
    Placing sliding, turning;
    float rim;

    TREADLE_INLINE Modes(const BodyProxy& body, Vector gravity)
        : turning(placing(body.rotation, {})), rim(body.shape->outer) {
        const Vector down = unit_or_zero(gravity),
                     side = unit_or_zero(
                         cross(down, magnitude(dot(turning.x, down)) < 0.8f ? turning.x : turning.z));
        sliding = {down, side, cross(down, side), {}};
    }

    TREADLE_INLINE Spatial<float> of(const Spatial<float>& motion) const {
        return {sliding.unturn(motion.linear), turning.unturn(motion.angular) * rim};
    }

    TREADLE_INLINE Spatial<float> in_world(const Spatial<float>& modes) const {
        return {sliding.turn(modes.linear), turning.turn(modes.angular) * (1.0f / rim)};
    }
};

}  // namespace treadle::soft
