// Tells which facets have obstacles on opposite sides, and so may have no room for their gaps.
#pragma once

#include "cloth/surface/island.h"

namespace treadle {

constexpr float kPinchReach = 3.0f;  // in contact reaches, so as to take in a few layers

// A facet has a bit for each way along each axis that a near obstacle has faced. `normal` is in the island's
// frame.
TREADLE_INLINE void note_obstacle_side(const IslandView& view, int facet, Vec3<float> normal) {
    constexpr float kAlong = 0.55f;  // every direction is this far along some axis
    int sides = 0;
    TREADLE_UNROLL
    for (int axis = 0; axis < 3; ++axis)
        sides |= ((pick(normal, axis) > kAlong) | (pick(normal, axis) < -kAlong) << 3) << axis;
    sides |=
        set_bits_atomically(view.clusters[facet / kClusterSize].obstacle_sides[facet % kClusterSize], sides);
    if (!(sides & sides >> 3)) return;
    for (const int corner : view.facet(facet).corners) view.movers[corner].is_pinched = 1;
}

}  // namespace treadle
