// A point against a body's shape, in its frame: the outward normal, and in w the distance, negative inside.
#pragma once

#include "geometry/parts.h"

namespace treadle {

template <class Real = float>
TREADLE_INLINE Vec4<Real> away_from(Vec3<Real> nearest, Vec3<Real> point) {
    const Real distance = length(point - nearest);
    return {where_positive<Real>(distance, (point - nearest) * (1.0f / distance), {0.0f, 1.0f, 0.0f}),
            distance};
}

template <class Real = float>
TREADLE_INLINE Vec4<Real> box_surface(Vec3<float> half, Vec3<Real> point) {
    const Vec3<Real> high = broadcast<Real>(half);
    const Vec3<Real> beyond = Vec3<Real>{magnitude(point.x), magnitude(point.y), magnitude(point.z)} - high;
    const Real most = maximum(beyond.x, maximum(beyond.y, beyond.z));
    const Vec4<Real> outside = away_from(greatest(least(point, high), high * Real(-1.0f)), point);
    if (!any_positive(one_if<Real>(!(most > 0.0f)))) return outside;
    const Vec3<Real> x{1.0f, 0.0f, 0.0f}, y{0.0f, 1.0f, 0.0f}, z{0.0f, 0.0f, 1.0f};
    const Vec3<Real> axis = where_positive(most - beyond.x, where_positive(most - beyond.y, z, y), x);
    const Real side = select(dot(axis, point) < 0.0f, Real(-1.0f), Real(1.0f));
    return where_positive<Real>(most, outside, {axis * side, most});
}

template <class Real>
TREADLE_INLINE Real all_positive(Vec3<Real> a) {
    return one_if<Real>((a.x > 0.0f) & (a.y > 0.0f) & (a.z > 0.0f));
}

// The weights of the corners at the point of a triangle that is nearest to `point`.
template <class Real = float, class Given = float>
TREADLE_INLINE Vec3<Real> nearest_weights(Vec3<Real> point, Vec3<Given> a, Vec3<Given> b, Vec3<Given> c) {
    const auto wide = [](Vec3<Given> value) TREADLE_INLINE_LAMBDA { return broadcast<Real>(value); };
    const Vec3<Real> to_a = wide(a) - point, to_b = wide(b) - point, to_c = wide(c) - point;
    const Vec3<Real> normal = wide(cross(b - a, c - a));
    const Vec3<Real> areas{dot(cross(to_b, wide(c - b)), normal), dot(cross(to_c, wide(a - c)), normal),
                           dot(cross(to_a, wide(b - a)), normal)};
    const Real over_face = all_positive(areas);
    const Vec3<Real> on_face = areas * (1.0f / (areas.x + areas.y + areas.z));
    if (!any_positive(1.0f - over_face)) return on_face;
    const auto on_edge = [&](Vec3<Real> from, Vec3<Given> edge, Real& share) TREADLE_INLINE_LAMBDA {
        share = clamp<Real>(ratio_or_zero<Real>(-dot(from, wide(edge)), dot(edge, edge)), 0.0f, 1.0f);
        const Vec3<Real> gap = add_scaled(from, wide(edge), share);
        return dot(gap, gap);
    };
    Real ab, bc, ca;
    const Real to_ab = on_edge(to_a, b - a, ab), to_bc = on_edge(to_b, c - b, bc),
               to_ca = on_edge(to_c, a - c, ca);
    const Vec3<Real> on_ab{1.0f - ab, ab, 0.0f}, on_bc{0.0f, 1.0f - bc, bc}, on_ca{ca, 0.0f, 1.0f - ca};
    const Vec3<Real> on_others = where_positive(one_if<Real>(to_bc > to_ca), on_ca, on_bc);
    const Real ab_is_further = one_if<Real>((to_ab > to_bc) | (to_ab > to_ca));
    return where_positive(over_face, on_face, where_positive(ab_is_further, on_others, on_ab));
}

// It has two sides and no inside.
template <class Real = float>
TREADLE_INLINE Vec4<Real> triangle_surface(const Face& face, Vec3<Real> point) {
    const auto wide = [](Vec3<float> value) TREADLE_INLINE_LAMBDA { return broadcast<Real>(value); };
    const Vec3<float> a = face.a, b = face.b, c = face.c;
    const Vec3<Real> weights = nearest_weights(point, a, b, c);
    Real by_edge = 1.0f - all_positive(weights);
    Vec4<Real> beside = broadcast<Real>(Vec4<float>{});
    if (any_positive(by_edge)) {
        beside = away_from(wide(a) * weights.x + wide(b) * weights.y + wide(c) * weights.z, point);
        // On the edge itself, rounding would decide the direction.
        const Real rounding = 1e-13f * (dot(a, a) + dot(b, b) + dot(c, c));
        by_edge = select(beside.w * beside.w > rounding, by_edge, Real(0.0f));
        if (!any_positive(1.0f - by_edge)) return beside;
    }
    const Vec3<Real> normal = wide(unit_or_zero(cross(b - a, c - a)));
    const Real height = dot(normal, point - wide(a)), side = select(height < 0.0f, Real(-1.0f), Real(1.0f));
    return where_positive<Real>(by_edge, beside, {normal * side, magnitude(height)});
}

// The two planes of a convex solid that a point is highest over. Their wedge gives the true distance near an
// edge, which one plane would make a sharp corner that cloth could not slide over.
template <class Real>
struct HighestPlanes {
    Vec4<Real> first{{0.0f, 1.0f, 0.0f}, -kLargestFloat}, second = first;  // each a normal and a height

    // Positive in the lanes where it is the highest so far.
    TREADLE_INLINE Real add(Vec4<Real> plane) {
        const Real is_first = one_if<Real>(plane.w > first.w);
        second =
            where_positive(is_first, first, where_positive(one_if<Real>(plane.w > second.w), plane, second));
        first = where_positive(is_first, plane, first);
        return is_first;
    }

    TREADLE_INLINE Vec4<Real> surface() const {
        const Real cosine = dot(first.xyz, second.xyz), sine_squared = 1.0f - cosine * cosine;
        const Real beside = second.w - cosine * first.w,
                   by_edge = minimum(minimum(first.w, beside), sine_squared - 1e-3f);
        if (!any_positive(by_edge)) return first;
        const Vec3<Real> outward = first.xyz * (first.w - cosine * second.w) + second.xyz * beside;
        const Real size = length(outward);
        return where_positive<Real>(by_edge, {outward * (1.0f / size), size / sine_squared}, first);
    }
};

template <class Real>
TREADLE_INLINE Vec4<Real> cylinder_surface(const ShapeRecord& shape, Vec3<Real> point) {
    const Polytope& core = shape.core;
    const Vec3<Real> axis = broadcast<Real>(core.axis), arm = point - broadcast<Real>(shape.middle);
    const Vec3<Real> across = cross(axis, cross(arm, axis));
    const Real along = dot(arm, axis), radius = length(across);
    const Vec3<Real> outward =
        where_positive<Real>(radius, across * (1.0f / radius), broadcast<Real>(any_perpendicular(core.axis)));
    const Vec4<Real> side{outward, radius - core.rim},
        cap{axis * select(along < 0.0f, Real(-1.0f), Real(1.0f)), magnitude(along) - core.half_height};
    const Vec4<Real> by_rim =
        away_from(broadcast<Real>(Vec3<float>{}), add_scaled(side.xyz * side.w, cap.xyz, cap.w));
    return where_positive(minimum(side.w, cap.w), by_rim, where_positive(side.w - cap.w, side, cap));
}

// For a convex shape or a plane. Near a hull's corners the distance is too small, and near its edges too
// unless they are `Rounded`.
template <bool Rounded = false, class Real = float>
TREADLE_INLINE Vec4<Real> solid_surface(const ShapeRecord& shape, Vec3<Real> point) {
    const Polytope& core = shape.core;
    if (shape.kind == kBox) return box_surface(shape.high, point);
    if (shape.kind <= kCapsule) {
        const Vec3<Real> axis = broadcast<Real>(core.axis), middle = broadcast<Real>(shape.middle);
        const Real along = clamp<Real>(dot(point - middle, axis), -core.half_height, core.half_height);
        const Vec4<Real> surface = away_from(add_scaled(middle, axis, along), point);
        return {surface.xyz, surface.w - core.radius};
    }
    if (core.rim > 0.0f) return cylinder_surface(shape, point);
    HighestPlanes<Real> highest;
    for (int face = 0; face < core.face_count; ++face) {
        const Vec4<Real> plane = broadcast<Real>(core.plane(face));
        highest.add({plane.xyz, dot(plane.xyz, point) + plane.w});
    }
    return Rounded ? highest.surface() : highest.first;
}

// The lanes share one walk of the tree, but each takes only the parts that it would find alone.
template <bool Rounded, class Real>
TREADLE_OUTLINE Vec4<Real> nearest_part_surface(const ShapeRecord& shape, Vec3<Real> point, Real reach) {
    Vec4<Real> nearest{{0.0f, 1.0f, 0.0f}, reach};
    const auto is_near = [&](const Box& box)
                             TREADLE_INLINE_LAMBDA { return any_positive(reaches(point, nearest.w, box)); };
    walk_parts(shape, is_near, [&](int part) TREADLE_INLINE_LAMBDA {
        const Real near = reaches(point, nearest.w, part_box(shape, part));
        if (!any_positive(near)) return;
        const Vec4<Real> surface = shape.kind == kMesh ? triangle_surface(face_of(shape, part), point)
                                                       : solid_surface<Rounded>(shape.children[part], point);
        nearest = where_positive(select(surface.w < nearest.w, near, Real(0.0f)), surface, nearest);
    });
    return nearest;
}

// A shape with parts is only searched within `reach`.
template <bool Rounded = false, class Real = float>
TREADLE_INLINE Vec4<Real> surface_of(const ShapeRecord& shape, Vec3<Real> point, Real reach) {
    return shape.has_parts() ? nearest_part_surface<Rounded>(shape, point, reach)
                             : solid_surface<Rounded>(shape, point);
}

}  // namespace treadle
