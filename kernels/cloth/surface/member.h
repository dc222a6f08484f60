// A cloth with surface contact, during one frame.
#pragma once

#include "cloth/plan.h"
#include "core/box.h"
#include "core/rotation.h"

namespace treadle {

// What a device does for one cloth. Each of the last two first finishes the substep before, if there is one.
enum class SurfaceStage { kLookAhead, kBegin, kSubstep, kEnd };

// Of a cloth's frame, in its island's.
struct RelativePose {
    Quaternion rotation;
    Vec3<float> offset;

    TREADLE_INLINE Vec3<float> out_of(Vec3<float> point) const { return rotate(rotation, point) + offset; }
    TREADLE_INLINE Vec3<float> into(Vec3<float> point) const { return unrotate(rotation, point - offset); }
};

struct alignas(128) SurfaceMember {
    unsigned long long arrivals[16];  // its own team's barrier, on a cache line of its own
    ClothRecord cloth;                // a copy, paced to its island's frequency
    Outlook outlook;
    FramePlan plan;
    RelativePose from, to;  // at the ends of the present substep
    Box reach;              // in world space
    float gap;              // that it keeps from cloth
    int job;
    int is_awake, has_begun;
    int shares_frame;                   // with its island
    int island, place;                  // among that one's members
    int first_worker, workers;          // of its crew, among its island's
    int first_particle, first_cluster;  // among its island's
};

}  // namespace treadle
