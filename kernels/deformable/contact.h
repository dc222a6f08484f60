// A point or a segment of an item in a substep, what it touches, and what holds it. All is in world space.
#pragma once

#include "core/matrices.h"

namespace treadle {

// A point, as the substep started and as it would end.
struct Probe {
    Vec3<float> from, to;
    float inverse_mass;
};

struct ObstacleContact {
    Vec3<float> normal;  // out of the obstacle
    float depth;         // how far the probe has to move along it
    float overlap;       // the part of that which it started with. Undoing it must give no velocity
    Vec3<float> point;
    Vec3<float> velocity;  // the obstacle's there
    float friction;
    float inverse_mass;      // the obstacle's along the normal; zero if it does not give way
    float own_inverse_mass;  // the probe's there
    float share;             // how far along a segment it is
    int obstacle;            // for `push`
    int slot;                // its proxy's
};

// What contacts do to a point.
struct Response {
    Vec3<float> shift, velocity;
};

// An attachment at the end of the substep, were it not pulled in that.
struct Hold {
    Vec3<float> position, velocity;
    Quaternion rotation;  // how the holder has turned since it took hold
    Vec3<float> spin;
    Symmetric<float> mobility;  // its change of velocity for an impulse; zero unless it `gives_way`
    bool gives_way;
};

}  // namespace treadle
