// How a body gives way at the end of an arm.
#pragma once

#include "core/matrices.h"

namespace treadle {

// From the move that a push gives its centre to the one there. `turning` is its inverse inertia for a unit
// mass.
TREADLE_INLINE Symmetric<float> giving_at(Vec3<float> arm, const Symmetric<float>& turning) {
    Symmetric<float> giving =
        seen_along(turning, cross(arm, unit_along(0)), cross(arm, unit_along(1)), cross(arm, unit_along(2)));
    giving.diagonal = giving.diagonal + Vec3<float>{1.0f, 1.0f, 1.0f};
    return giving;
}

}  // namespace treadle
