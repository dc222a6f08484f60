// The pairs of shapes that need no search.
#pragma once

#include "geometry/closest.h"

namespace treadle {

// When two segments nearly meet, rounding changes the direction between them. Directions perpendicular to
// them are stable, so this takes the candidate with the widest gap.
TREADLE_INLINE Vec3<float> normal_of_near_segments(Vec3<float> start, Vec3<float> u, Vec3<float> v,
                                                   Vec3<float> between) {
    Vec3<float> normal{0.0f, 1.0f, 0.0f};
    float widest = -kLargestFloat;
    const Vec3<float> axes[] = {cross(u, v),
                                cross(v, u),
                                perpendicular_part(u, between),
                                perpendicular_part(v, between),
                                between,
                                any_perpendicular(u),
                                any_perpendicular(v)};
    for (const Vec3<float>& each : axes) {
        const Vec3<float> axis = unit_or_zero(each);
        const float gap = dot(axis, start) + minimum(dot(axis, v), 0.0f) - maximum(dot(axis, u), 0.0f);
        if (dot(axis, axis) > 0.0f && gap > widest) normal = axis, widest = gap;
    }
    return normal;
}

// Spheres and capsules.
TREADLE_INLINE Closest closest_of_rounds(const Pairing& pair) {
    const Vec3<float> reference = pair.reference.vertex(0),
                      u = pair.reference.vertex(pair.reference.vertex_count - 1) - reference;
    const Vec3<float> incident = pair.placing.place(pair.incident.vertex(0));
    const Vec3<float> v = pair.placing.place(pair.incident.vertex(pair.incident.vertex_count - 1)) - incident;
    const PointPair nearest = nearest_on_segments(reference, u, incident, v);
    const Vec3<float> between = nearest.incident - nearest.reference;
    const float distance = length(between);
    const Vec3<float> normal =
        distance > 0.01f * pair.tolerance && distance * distance > 1e-3f * (dot(u, u) + dot(v, v))
            ? between * (1.0f / distance)
            : normal_of_near_segments(incident - reference, u, v, between);
    return {normal, distance - pair.reference.radius - pair.incident.radius, nearest.incident, false};
}

TREADLE_INLINE Closest closest_to_plane(const Pairing& pair) {
    const Vec4<float> plane = pair.reference.plane(0);
    const Vec3<float> lowest =
        pair.placing.place(farthest_point<LoneSearch>(pair.incident, pair.placing.unturn(plane.xyz * -1.0f)));
    return {plane.xyz, height_over(plane, lowest) - pair.incident.radius, lowest, false};
}

// `surface_at(point)` is the reference shape's.
template <class SurfaceAt>
TREADLE_INLINE Closest closest_to_incident_ball(const Pairing& pair, SurfaceAt surface_at) {
    const Vec3<float> centre = pair.placing.place(pair.incident.vertex(0));
    const Vec4<float> surface = surface_at(centre);
    return {surface.xyz, surface.w - pair.incident.radius, centre, false};
}

// `surface_at(point)` is the incident shape's, in its own frame.
template <class SurfaceAt>
TREADLE_INLINE Closest closest_to_reference_ball(const Pairing& pair, SurfaceAt surface_at) {
    const Vec3<float> centre = pair.reference.vertex(0);
    const Vec4<float> surface = surface_at(pair.placing.unplace(centre));
    const Vec3<float> normal = pair.placing.turn(surface.xyz) * -1.0f;
    return {normal, surface.w - pair.reference.radius, centre + normal * surface.w, false};
}

TREADLE_INLINE bool is_box_or_cylinder(const ShapeRecord& shape) {
    return shape.kind == kBox || shape.core.rim > 0.0f;
}

TREADLE_INLINE Vec4<float> box_or_cylinder_surface(const ShapeRecord& shape, Vec3<float> point) {
    return shape.kind == kBox ? box_surface(shape.high, point) : cylinder_surface(shape, point);
}

// Three axes that may separate two boxes. They are stored by component and padded to four, so that a CPU
// tests them with SIMD.
struct BoxAxes {
    float x[4], y[4], z[4], sizes[4], gaps[4];  // a gap is in units of its axis's size

    TREADLE_INLINE BoxAxes(Vec3<float> a, Vec3<float> b, Vec3<float> c, const Placing& placing,
                           Vec3<float> reference_half, Vec3<float> incident_half)
        : x{a.x, b.x, c.x}, y{a.y, b.y, c.y}, z{a.z, b.z, c.z} {
        for (int index = 0; index < 4; ++index) {
            const Vec3<float> axis = at(index);
            sizes[index] = length(axis);
            gaps[index] = magnitude(dot(axis, placing.origin)) - dot(absolute(axis), reference_half) -
                          dot(absolute(placing.unturn(axis)), incident_half);
        }
    }

    TREADLE_INLINE Vec3<float> at(int index) const { return {x[index], y[index], z[index]}; }
};

// By the fifteen separating axes. If they are apart, the gap may be too small.
TREADLE_INLINE Closest closest_of_boxes(const Pairing& pair, Vec3<float> reference_half,
                                        Vec3<float> incident_half) {
    const Placing& placing = pair.placing;
    Closest closest{{}, -kLargestFloat, {}, true};
    const float bias = 0.1f * pair.tolerance;
    const auto try_faces = [&](Vec3<float> x, Vec3<float> y, Vec3<float> z) TREADLE_INLINE_LAMBDA {
        const BoxAxes axes(x, y, z, placing, reference_half, incident_half);
        for (int index = 0; index < 3; ++index) {
            if (axes.gaps[index] > closest.gap + bias)
                closest.normal = axes.at(index), closest.gap = axes.gaps[index];
        }
    };
    const auto try_edges = [&](Vec3<float> edge) TREADLE_INLINE_LAMBDA {
        const BoxAxes axes(cross(edge, placing.x), cross(edge, placing.y), cross(edge, placing.z), placing,
                           reference_half, incident_half);
        for (int index = 0; index < 3; ++index) {
            const float size = axes.sizes[index], gap = axes.gaps[index];
            if (size > 1e-3f && gap > (closest.gap + bias) * size)
                closest.normal = axes.at(index) * (1.0f / size), closest.gap = gap / size;
        }
    };
    const Vec3<float> x{1.0f, 0.0f, 0.0f}, y{0.0f, 1.0f, 0.0f}, z{0.0f, 0.0f, 1.0f};
    try_faces(x, y, z), try_faces(placing.x, placing.y, placing.z);
    try_edges(x), try_edges(y), try_edges(z);
    if (dot(closest.normal, placing.origin) < 0.0f) closest.normal = closest.normal * -1.0f;
    const Vec3<float> up = placing.unturn(closest.normal);
    const auto lowest = [](float along, float half) { return along > 0.0f ? -half : half; };
    closest.witness = placing.place(Vec3<float>{lowest(up.x, incident_half.x), lowest(up.y, incident_half.y),
                                                lowest(up.z, incident_half.z)});
    return closest;
}

// False if the pair needs a search. Boxes do once they are more than `nearby` apart, unless past `margin`.
TREADLE_INLINE bool find_closed_form(const Pairing& pair, const ShapeRecord& reference,
                                     const ShapeRecord& incident, float nearby, float margin,
                                     Closest& closest) {
    if (reference.kind == kPlane) {
        closest = closest_to_plane(pair);
    } else if (reference.kind <= kCapsule && incident.kind <= kCapsule) {
        closest = closest_of_rounds(pair);
    } else if (incident.kind == kSphere && is_box_or_cylinder(reference)) {
        closest = closest_to_incident_ball(
            pair, [&](Vec3<float> point) { return box_or_cylinder_surface(reference, point); });
    } else if (reference.kind == kSphere && is_box_or_cylinder(incident)) {
        closest = closest_to_reference_ball(
            pair, [&](Vec3<float> point) { return box_or_cylinder_surface(incident, point); });
    } else if (reference.kind == kMesh && incident.kind == kSphere) {
        closest = closest_to_incident_ball(pair, [&](Vec3<float> point) {
            return triangle_surface(face_at(pair.reference.vertices), point);
        });
    } else if (reference.kind == kBox && incident.kind == kBox) {
        closest = closest_of_boxes(pair, reference.high, incident.high);
        return closest.gap <= nearby || closest.gap > margin;
    } else {
        return false;
    }
    return true;
}

}  // namespace treadle
