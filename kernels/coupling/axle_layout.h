// The hinges that hold dynamic bodies to what does not move. A rope needs them to know a pulley's wheel.
#pragma once

#include "core/vec3.h"

namespace treadle {

// Along the body's own axes, and from its centre of mass. They are listed in the order of their slots.
struct Axle {
    Vec3<float> axis, anchor;
    float most_torque;  // of its friction and its motor
    int slot;
};

}  // namespace treadle
