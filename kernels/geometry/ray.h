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

    // A sphere, a capsule or a cylinder.
    TREADLE_INLINE void meet_round(const ShapeRecord& shape) {
        if (solid_surface(shape, origin).w < 0.0f) return;
        const Polytope& core = shape.core;
        const auto across = [&](Vec3<float> vector) {
            return add_scaled(vector, core.axis, -dot(vector, core.axis));
        };
        const Vec3<float> arm = origin - shape.middle, offset = across(arm), along = across(direction);
        for (int end = 0; end < core.vertex_count; ++end) {
            if (core.rim > 0.0f) {
                meet_disc(core.plane(end), offset, along, core.rim);
                continue;
            }
            const float distance = entry(origin - core.vertex(end), direction, core.radius);
            take(distance, solid_surface(shape, add_scaled(origin, direction, distance)).xyz);
        }
        const float side = entry(offset, along, core.radius + core.rim);
        if (magnitude(dot(add_scaled(arm, direction, side), core.axis)) < core.half_height)
            take(side, unit_or_zero(add_scaled(offset, along, side)));
    }

    // `offset` and `along` are its origin and its direction within the plane, from the disc's centre.
    TREADLE_INLINE void meet_disc(Vec4<float> plane, Vec3<float> offset, Vec3<float> along, float radius) {
        const float fall = -dot(plane.xyz, direction),
                    distance = ratio_or_zero(height_over(plane, origin), fall);
        if (fall > 0.0f && length(add_scaled(offset, along, distance)) <= radius) take(distance, plane.xyz);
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
    TREADLE_INLINE void meet_triangle(const Face& face) {
        const Vec3<float> right = any_perpendicular(direction), up = cross(direction, right);
        const auto seen = [&](Vec3<float> corner) {
            const Vec3<float> arm = corner - origin;
            return Vec3<float>{dot(arm, right), dot(arm, up), dot(arm, direction)};
        };
        const Vec3<float> a = seen(face.a), b = seen(face.b), c = seen(face.c);
        const Vec3<float> areas{cross(b, c).z, cross(c, a).z, cross(a, b).z};
        if ((smallest(areas) < 0.0f) == (largest(areas) > 0.0f)) return;
        const Vec3<float> across = unit_or_zero(face.normal());
        take(dot(areas, Vec3<float>{a.z, b.z, c.z}) / (areas.x + areas.y + areas.z),
             across * (dot(across, direction) > 0.0f ? -1.0f : 1.0f));
    }

    TREADLE_INLINE void meet_solid(const ShapeRecord& shape) {
        shape.kind <= kCapsule || shape.core.rim > 0.0f ? meet_round(shape) : meet_planes(shape.core);
    }

    // Returns the number of the child that it has hit, if it has hit one, and else -1.
    TREADLE_INLINE int meet(const ShapeRecord& shape) {
        if (!shape.has_parts()) return meet_solid(shape), -1;
        if (shape.kind == kCompound && surface_of(shape, origin, 0.0f).w < 0.0f) return -1;
        int child = -1;
        walk_parts(
            shape, [&](const Box& box) { return crosses(box); },
            [&](int part) {
                if (shape.kind == kMesh) return meet_triangle(face_of(shape, part));
                const float before = reach;
                meet_solid(shape.children[part]);
                if (reach < before) child = shape.children[part].number;
            });
        return child;
    }
};

}  // namespace treadle
