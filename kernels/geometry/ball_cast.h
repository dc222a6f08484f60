// A moving sphere against a shape, by conservative advancement.
#pragma once

#include "core/search.h"
#include "geometry/surfaces.h"

namespace treadle {

struct BallCast {
    Vec3<float> start, shift;
    float radius;
    float share = 1.0f;  // of the shift, up to the first hit
    Vec3<float> normal{};

    TREADLE_INLINE Box box() const {
        Box around{start, start};
        around.add(start + shift);
        return around.grown(radius);
    }
};

// Exact near the edges too, where a wedge's face planes would reach above the floor that it is flush with.
TREADLE_INLINE Vec4<float> hull_surface(const ShapeRecord& hull, Vec3<float> point) {
    const Polytope& core = hull.core;
    const Vec4<float> face = solid_surface(hull, point);
    const Vec3<float> foot = add_scaled(point, face.xyz, -face.w);
    if (face.w <= 0.0f || solid_surface(hull, foot).w < 1e-5f * (length(foot) + hull.outer)) return face;
    const auto on_edge = [&](int edge) {
        const Vec3<float> start = core.edge(edge, 0), span = core.edge(edge, 1);
        return add_scaled(start, span, clamp(dot(point - start, span) / dot(span, span), 0.0f, 1.0f));
    };
    const Best nearest =
        LoneSearch::best(core.edge_count, [&](int edge) { return -length(point - on_edge(edge)); });
    return away_from(on_edge(nearest.index), point);
}

TREADLE_OUTLINE Vec4<float> surface_of_part(const ShapeRecord& shape, int part, Vec3<float> point) {
    if (shape.kind == kMesh) return triangle_surface(face_of(shape, part), point);
    const ShapeRecord& solid = shape.child(part);
    return solid.kind == kHull && solid.has_corners() ? hull_surface(solid, point)
                                                      : solid_surface(solid, point);
}

// Whether the ball stays on one side of a triangle's plane.
TREADLE_INLINE bool passes_by(const Face& face, const BallCast& cast) {
    const Vec3<float> normal = face.normal();
    const float start = dot(normal, cast.start - face.a), end = start + dot(normal, cast.shift);
    const float reach = cast.radius * length(normal);
    return minimum(start, end) > reach || maximum(start, end) < -reach;
}

// Shortens the cast to one part. A ball that starts in it may not go deeper.
TREADLE_OUTLINE void cast_at_part(const ShapeRecord& shape, int part, BallCast& cast) {
    constexpr int kMostSteps = 16;
    if (shape.kind == kMesh && passes_by(face_of(shape, part), cast)) return;
    float at = 0.0f;
    TREADLE_ROLLED
    for (int step = 0; step <= kMostSteps; ++step) {
        const Vec4<float> nearest = surface_of_part(shape, part, add_scaled(cast.start, cast.shift, at));
        const float slope = dot(nearest.xyz, cast.shift), least = minimum(cast.radius, nearest.w);
        if (step == 0 && nearest.w <= 0.0f) return;
        if (nearest.w + slope * (cast.share - at) >= 0.999f * least) return;
        if (nearest.w <= 1.01f * cast.radius || step == kMostSteps) {
            cast.share = at, cast.normal = nearest.xyz;
            return;
        }
        at += (nearest.w - cast.radius) / -slope;
    }
}

}  // namespace treadle
