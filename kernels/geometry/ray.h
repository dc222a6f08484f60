// A ray against shapes.
#pragma once

#include "geometry/surfaces.h"

namespace treadle {

// Each `meet_` function shortens `reach` to a nearer hit, and sets the normal. A ray that starts inside a
// solid does not hit it.
struct Ray {
    Vec3<float> origin, direction;
    float reach;
    Vec3<float> normal;

    TREADLE_INLINE void take(float distance, Vec3<float> outward) {
        if (distance >= 0.0f && distance < reach) reach = distance, normal = outward;
    }

    // The box grows by what rounding may do, or a ray along its side could miss a triangle that it hits.
    TREADLE_INLINE bool crosses(const Box& box) const {
        const auto per = [](float along) { return 1.0f / (magnitude(along) > 1e-8f ? along : 1e-8f); };
        const Vec3<float> steps{per(direction.x), per(direction.y), per(direction.z)};
        const Box relative{box.low - origin, box.high - origin};
        const Vec3<float> far = greatest(relative.low * -1.0f, relative.high);
        const Box loose = relative.grown(1e-6f * largest(far));
        const Vec3<float> a = by_axis(loose.low, steps), b = by_axis(loose.high, steps), in = least(a, b),
                          out = greatest(a, b);
        const float enters = maximum(largest(in), 0.0f), leaves = minimum(smallest(out), reach);
        return (box.low.x <= box.high.x) & (enters <= leaves);
    }

    // Where it enters the round shape for which `offset` and `along` are its origin and its direction.
    static TREADLE_INLINE float entry(Vec3<float> offset, Vec3<float> along, float radius) {
        const float middle = ratio_or_zero(-dot(offset, along), dot(along, along));
        const Vec3<float> miss = add_scaled(offset, along, middle);
        const float half_chord_squared = ratio_or_zero(radius * radius - dot(miss, miss), dot(along, along));
        return half_chord_squared > 0.0f ? middle - square_root(half_chord_squared) : -1.0f;
    }

    TREADLE_INLINE void meet_round(const ShapeRecord& shape) {
        if (surface_of(shape, origin, 0.0f).w < 0.0f) return;
        const auto take_round = [&](float distance) {
            take(distance, surface_of(shape, add_scaled(origin, direction, distance), 0.0f).xyz);
        };
        const Polytope& core = shape.core;
        for (int end = 0; end < core.vertex_count; ++end)
            take_round(entry(origin - core.vertex(end), direction, core.radius));
        const float side = entry({origin.x, 0.0f, origin.z}, {direction.x, 0.0f, direction.z}, core.radius);
        if (magnitude(origin.y + side * direction.y) < magnitude(core.vertex(0).y)) take_round(side);
    }

    TREADLE_INLINE void meet_planes(const Polytope& core) {
        float in = -1.0f, out = reach;
        Vec3<float> entered{};
        for (int face = 0; face < core.face_count; ++face) {
            const float height = height_over(core.plane(face), origin),
                        rise = dot(core.plane(face).xyz, direction);
            if (rise == 0.0f && height > 0.0f) return;
            if (rise < 0.0f && -height / rise > in) in = -height / rise, entered = core.plane(face).xyz;
            if (rise > 0.0f) out = minimum(out, -height / rise);
        }
        if (in <= out) take(in, entered);
    }

    // The corners are first projected along the ray, so that neighbours agree on them and leave no crack.
    TREADLE_INLINE void meet_triangle(const Polytope& mesh, int face) {
        const Vec3<float> right = any_perpendicular(direction), up = cross(direction, right);
        const auto seen = [&](int corner) {
            const Vec3<float> arm = mesh.vertex(3 * face + corner) - origin;
            return Vec3<float>{dot(arm, right), dot(arm, up), dot(arm, direction)};
        };
        const Vec3<float> a = seen(0), b = seen(1), c = seen(2);
        const Vec3<float> areas{cross(b, c).z, cross(c, a).z, cross(a, b).z};
        if ((smallest(areas) < 0.0f) == (largest(areas) > 0.0f)) return;
        const Vec3<float> first = mesh.vertex(3 * face);
        const Vec3<float> across =
            unit_or_zero(cross(mesh.vertex(3 * face + 1) - first, mesh.vertex(3 * face + 2) - first));
        take(dot(areas, Vec3<float>{a.z, b.z, c.z}) / (areas.x + areas.y + areas.z),
             across * (dot(across, direction) > 0.0f ? -1.0f : 1.0f));
    }

    TREADLE_INLINE void meet(const ShapeRecord& shape) {
        if (shape.kind <= kCapsule) return meet_round(shape);
        if (shape.kind != kMesh) return meet_planes(shape.core);
        shape.tree().walk([&](const Box& box) { return crosses(box); },
                          [&](int face) { meet_triangle(shape.core, face); });
    }
};

}  // namespace treadle
