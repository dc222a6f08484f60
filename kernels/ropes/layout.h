// What the rope solver shares with Python. Segment i runs from point i to the next.
#pragma once

#include "coupling/axle_layout.h"
#include "deformable/layout.h"

namespace treadle {

constexpr int kRopeContacts = 8, kHairContacts = 3;  // the most for a point and its segment
constexpr int kRopeNodeBytes = 1384, kHairNodeBytes = 628, kRopeContactBytes = 96;
constexpr int kRopeHeaderBytes = 32;
constexpr int kMostFastBytes =
    46080;  // of nodes, in shared memory or on the stack. More go in scratch memory
constexpr int kMostRopeThreads = 128;

enum RopeExtra : int { kRotations, kTensions, kCuts, kContactForces, kLength, kBearings };

// Where a point or its segment lies on something. It has no normal if there is no such place.
struct RopeBearing {
    Vec3<float> normal;
    float share;  // how far along the segment it is
    float slot;   // the body's. On the rope itself, it is -1 less the number of the other segment
};

// A drawn strand, which lies between its own guide and two others.
struct StrandBinding {
    Vec3<float> offsets[2];  // to the others' roots, in the frame of its guide's first segment
    float weights[2];
    int others[2];
    float length;  // as a share of its guide's
};

// The arrays have a row for every point of every member. A member's last row is unused.
struct RopeModel {
    const Quaternion* rest_rotations;  // they turn z along the segment
    const float* rest_lengths;
    const float* total_lengths;  // one for each member
    const StrandBinding* strands;
    float clumping;
};

struct RopeRecord {
    DeformableRecord item;
    const Axle* axles;
    int axle_count;
#include "ropes/setting_fields.h"
};

struct RopeLaunch {
    const RopeRecord* records;
    const int* slots;
    int count, jobs;  // a job takes every so many
};

// For the launch behind the bodies' frame.
struct RopeFollowing {
    Arrivals arrivals;
    // The frame's own are void if the bodies' frame was run again.
    const TetherPull* pulls;
    const BodyProxy* proxies;
    Impulse* impulses;
    long long body_count;
    DeformableFrame frame;
};

}  // namespace treadle
