// What the cloth solver hands to the kernel that separates cloths.
#pragma once

#include "cloth/layout.h"

namespace treadle {

constexpr int kEntriesPerRun = 32;  // a cloth's entries are whole runs, so no warp or pack has two owners
constexpr int kRowsPerEntry = 5;
constexpr int kSweepSides = 6;

// The vertices of several cloths, in one list.
struct Entries {
    const ClothRecord* const* cloths;
    const int* firsts;  // each cloth's first entry
    const int* owners;  // each run's cloth
    int count;
    int cloth_count, vertex_count;
};

// A cloth's vertices at one end of the frame, and the matrix that takes them among the others'.
struct Placement {
    const Vec3<float>* positions;
    Vec3<float> offset, x_axis, y_axis, z_axis;
};

// What the kernel notes of each cloth.
struct alignas(16) Participant {
    Placement start, end;
    float own[2][kSweepSides];       // a Sweep of its vertices
    float partners[2][kSweepSides];  // and of those of the cloths that it may meet
    int first, vertices;
    unsigned group, mask;
    int is_surface;  // two such have met already, within their substeps
    int has_partners, has_candidates;
};

struct alignas(16) InterCollisionHeader {
    int candidates, cloths_with_candidates;
    float longest_shift;  // along an axis
    int any_sleeper, any_mover;
};

// All the cloths that collide with each other.
struct InterCollision {
    Entries entries;
    Row* scratch;  // an InterCollisionScratch. Null if that is in the block's shared memory
    unsigned long long* arrivals;
    int members;
    int iterations;
    float distance;
    float stiffness;
};

struct HostInterCollisionLaunch {
    InterCollision inter_collision;
    FrameInput frame;
};

}  // namespace treadle
