// A point against a body's shape, in its frame: the outward normal, and in w the distance, negative inside.
#pragma once

#include "geometry/shape.h"

namespace treadle {

TREADLE_INLINE Vec4<float> away_from(Vec3<float> nearest, Vec3<float> point) {
    const float distance = length(point - nearest);
    return {distance > 0.0f ? (point - nearest) * (1.0f / distance) : Vec3<float>{0.0f, 1.0f, 0.0f},
            distance};
}

TREADLE_INLINE Vec4<float> box_surface(Vec3<float> half, Vec3<float> point) {
    const Vec3<float> beyond = absolute(point) - half;
    const float most = largest(beyond);
    if (most > 0.0f) return away_from(greatest(least(point, half), half * -1.0f), point);
    const Vec3<float> axis = most == beyond.x   ? Vec3<float>{1.0f, 0.0f, 0.0f}
                             : most == beyond.y ? Vec3<float>{0.0f, 1.0f, 0.0f}
                                                : Vec3<float>{0.0f, 0.0f, 1.0f};
    return {axis * (dot(axis, point) < 0.0f ? -1.0f : 1.0f), most};
}

// The weights of the corners at the point of a triangle that is nearest to `point`.
TREADLE_INLINE Vec3<float> nearest_weights(Vec3<float> point, Vec3<float> a, Vec3<float> b, Vec3<float> c) {
    const Vec3<float> to_a = a - point, to_b = b - point, to_c = c - point, normal = cross(b - a, c - a);
    const Vec3<float> areas{dot(cross(to_b, c - b), normal), dot(cross(to_c, a - c), normal),
                            dot(cross(to_a, b - a), normal)};
    if (areas.x > 0.0f && areas.y > 0.0f && areas.z > 0.0f)
        return areas * (1.0f / (areas.x + areas.y + areas.z));
    const auto on_edge = [](Vec3<float> from, Vec3<float> edge, float& share) {
        share = clamp(ratio_or_zero(-dot(from, edge), dot(edge, edge)), 0.0f, 1.0f);
        const Vec3<float> gap = add_scaled(from, edge, share);
        return dot(gap, gap);
    };
    float ab, bc, ca;
    const float to_ab = on_edge(to_a, b - a, ab), to_bc = on_edge(to_b, c - b, bc),
                to_ca = on_edge(to_c, a - c, ca);
    if (to_ab <= to_bc && to_ab <= to_ca) return {1.0f - ab, ab, 0.0f};
    return to_bc <= to_ca ? Vec3<float>{0.0f, 1.0f - bc, bc} : Vec3<float>{ca, 0.0f, 1.0f - ca};
}

// It has two sides and no inside.
TREADLE_INLINE Vec4<float> triangle_surface(const Polytope& mesh, int face, Vec3<float> point) {
    const Vec3<float> a = mesh.vertex(3 * face), b = mesh.vertex(3 * face + 1), c = mesh.vertex(3 * face + 2);
    const Vec3<float> weights = nearest_weights(point, a, b, c);
    if (!(weights.x > 0.0f && weights.y > 0.0f && weights.z > 0.0f)) {
        const Vec4<float> surface = away_from(a * weights.x + b * weights.y + c * weights.z, point);
        // On the edge itself, rounding would decide the direction.
        if (surface.w * surface.w > 1e-13f * (dot(a, a) + dot(b, b) + dot(c, c))) return surface;
    }
    const Vec3<float> normal = unit_or_zero(cross(b - a, c - a));
    const float height = dot(normal, point - a);
    return {normal * (height < 0.0f ? -1.0f : 1.0f), magnitude(height)};
}

// Near a hull's edges the distance is too small. A mesh is only searched within `reach`.
TREADLE_INLINE Vec4<float> surface_of(const ShapeRecord& shape, Vec3<float> point, float reach) {
    const Polytope& core = shape.core;
    if (shape.kind == kBox) return box_surface(shape.high, point);
    if (shape.kind <= kCapsule) {
        const float half = magnitude(core.vertex(0).y);
        const Vec4<float> surface = away_from({0.0f, clamp(point.y, -half, half), 0.0f}, point);
        return {surface.xyz, surface.w - core.radius};
    }
    Vec4<float> nearest{{0.0f, 1.0f, 0.0f}, shape.kind == kMesh ? reach : -kLargestFloat};
    if (shape.kind == kMesh) {
        const auto is_near = [&](const Box& box) { return box.meets(Box{point, point}.grown(nearest.w)); };
        shape.tree().walk(is_near, [&](int face) {
            const Vec4<float> surface = triangle_surface(core, face, point);
            if (surface.w < nearest.w) nearest = surface;
        });
        return nearest;
    }
    for (int face = 0; face < core.face_count; ++face) {
        const float height = height_over(core.plane(face), point);
        if (height > nearest.w) nearest = {core.plane(face).xyz, height};
    }
    return nearest;
}

}  // namespace treadle
