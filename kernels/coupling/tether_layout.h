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

// The ends of a leg that are on the tether's bodies. Any other is at its guide.
enum LegEnds : int { kEndA = 1, kEndB = 2, kBothEnds = 3 };

// A straight part of a route that a dynamic body can lengthen.
struct TetherLeg {
    Vec3<float> guide, velocity;  // as the frame starts
    int ends;
    int first, last;    // the rope's points
    float rest_length;  // between those, before any winding
};

// The way that a rope takes around things in one frame. See ropes/routing.h.
struct TetherRoute {
    int leg_count;  // with none, the tether is as its record says
    TetherLeg legs[2];
    Vec3<float> anchors[2];  // where the rope leaves each body, from that one's origin
    float length, reeling;   // of the legs together
    float grip;              // the most that two legs' tensions differ, as a share of their sum
    int wraps;               // the LegEnds at which it is wound on the body
    int is_taut;             // as the frame starts
    int runs_free;           // whether the rope leaves the friction between two legs to the tether
    int wakes;               // whether its bodies must not sleep
};

// By the slot of the joint. Pulls are in newtons, on its bodies a and b.
struct TetherPull {
    float expected[2];  // as the last frame ended; negative if it has let go
    float mean[2];      // over this frame, once that has ended
    int may_bend;       // whether its solver can take a route
    TetherRoute route;  // which the ropes write before the bodies' first step
};

}  // namespace treadle
