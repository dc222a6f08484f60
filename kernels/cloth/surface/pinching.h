// Tells which facets have obstacles on opposite sides, and so may have no room for their gaps.
#pragma once

#include "cloth/nearby_bodies.h"
#include "cloth/surface/island.h"

namespace treadle {

constexpr float kPinchReach = 3.0f;  // in contact reaches, so as to take in a few layers

constexpr int kSides = 6;

// A bit for each way along each axis that `normal` faces.
TREADLE_INLINE int sides_of(Vec3<float> normal) {
    constexpr float kAlong = 0.55f;  // every direction is this far along some axis
    int sides = 0;
    TREADLE_UNROLL
    for (int axis = 0; axis < 3; ++axis)
        sides |= ((pick(normal, axis) > kAlong) | (pick(normal, axis) < -kAlong) << 3) << axis;
    return sides;
}

// The sides that the obstacles near a facet have faced, and then those that the barriers among them have.
TREADLE_INLINE int& obstacle_sides(const IslandView& view, int facet) {
    return view.clusters[facet / kClusterSize].obstacle_sides[facet % kClusterSize];
}

TREADLE_INLINE bool is_barrier(const IslandView& view, const ObstaclePair& pair) {
    return (pair.kind == kBody || pair.kind == kBodyTriangle) && is_barrier(view.frame->proxies[pair.item]);
}

// Whether a push along `normal` presses the facet against a barrier. Normals are in the island's frame.
TREADLE_INLINE bool presses_on_barrier(const IslandView& view, int facet, Vec3<float> normal) {
    const int sides = obstacle_sides(view, facet) >> kSides;
    return sides && (sides & sides_of(normal * -1.0f));
}

TREADLE_INLINE void note_obstacle_side(const IslandView& view, int facet, Vec3<float> normal,
                                       bool is_barrier) {
    int sides = sides_of(normal);
    sides |= set_bits_atomically(obstacle_sides(view, facet), is_barrier ? sides | sides << kSides : sides);
    if (!(sides & sides >> 3 & 7)) return;
    for (const int corner : view.facet(facet).corners) view.movers[corner].is_pinched = 1;
}

}  // namespace treadle
