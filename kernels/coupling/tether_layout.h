// A tether is the limit that a rope sets on the distance between two things that it joins. The bodies' solver
// has it as a joint, and so bears any load in the frame in which it comes, together with the contacts.
#pragma once

#include "core/vec3.h"

namespace treadle {

// As a frame starts.
struct alignas(16) TetherRecord {
    Vec3<float> anchor_velocity;  // of an end that is on no body
    float reeling;                // how fast its length grows
    float length;
    float compliance;  // metres for a newton. It is never 0
    float unused[2];
};

// In newtons, by the slot of the joint.
struct TetherPull {
    float expected;  // as the last frame ended; negative if it has let go
    float mean;      // over this frame, once that has ended
};

}  // namespace treadle
