// From the closest points of two shapes to a patch of up to four: their facing features, clipped.
#pragma once

#include "geometry/closest.h"

namespace treadle {

constexpr int kPatchPoints = 4;
constexpr int kOutlinePoints = 4;
constexpr float kGapWeight = 0.5f;  // of a point's gap, against how much it widens a patch

// A face, a segment or a point.
struct Feature {
    Vec3<float> points[2 * kMostCorners + 1];
    Vec3<float> normal;  // zero unless it is a face
    int count;
};

// Points on the incident shape's core, with their gaps in w.
struct Patch {
    Vec4<float> points[kPatchPoints];
    int count;
};

TREADLE_INLINE Vec4<float> nearest_of(const Patch& patch) {
    return patch
        .points[LoneSearch::best(patch.count, [&](int index) { return -patch.points[index].w; }).index];
}

// Of the faces at the outermost vertex, the one whose normal is nearest to `direction`.
template <class Search>
TREADLE_INLINE int outermost_face(const Polytope& shape, Vec3<float> direction, float tolerance) {
    const Vec3<float> outermost = farthest_point<Search>(shape, direction);
    const auto alignment = [&](int index) {
        return dot(shape.plane(index).xyz, direction) -
               (height_over(shape.plane(index), outermost) < -tolerance ? 2.0f : 0.0f);
    };
    return Search::best(shape.face_count, alignment).index;
}

// The line of its side, or else its cap. One of the cap's corners is its outermost point, unless it lies so
// flat that noise would choose that.
TREADLE_OUTLINE void find_cylinder_feature(const Polytope& shape, Vec3<float> direction, Feature& feature) {
    constexpr float kCapCosine = 0.7f, kFlatCosine = 0.9998f;
    constexpr float kCosine = 0.92387953f, kSine = 0.38268343f;  // of a turn over kMostCorners
    const float along = dot(direction, shape.axis);
    Vec3<float> arm = rim_towards(shape, direction);
    if (magnitude(along) < kCapCosine) {
        feature.count = 2;
        feature.points[0] = shape.vertex(0) + arm, feature.points[1] = shape.vertex(1) + arm;
        return;
    }
    if (magnitude(along) > kFlatCosine) arm = any_perpendicular(shape.axis) * shape.rim;
    feature.normal = shape.axis * (along > 0.0f ? 1.0f : -1.0f), feature.count = kMostCorners;
    TREADLE_ROLLED
    for (int index = 0; index < kMostCorners; ++index) {
        feature.points[index] = shape.vertex(along > 0.0f) + arm;
        arm = add_scaled(arm * kCosine, cross(feature.normal, arm), kSine);
    }
}

template <class Search>
TREADLE_INLINE void find_feature(const Polytope& shape, Vec3<float> direction, float tolerance,
                                 Feature& feature) {
    feature.normal = {};
    if (shape.rim > 0.0f) return find_cylinder_feature(shape, direction, feature);
    if (shape.face_count == 0) {
        feature.count = shape.vertex_count;
        for (int index = 0; index < feature.count; ++index) feature.points[index] = shape.vertex(index);
        return;
    }
    const int face = outermost_face<Search>(shape, direction, tolerance);
    const int first = shape.face_starts[face];
    feature.normal = shape.plane(face).xyz;
    feature.count = shape.face_starts[face + 1] - first;
    for (int index = 0; index < feature.count; ++index)
        feature.points[index] = shape.vertex(shape.face_vertices[first + index]);
}

// Keeps what is under the plane.
TREADLE_INLINE void clip(Feature& feature, Vec4<float> plane) {
    float heights[2 * kMostCorners + 1];
    bool any_over = false;
    for (int index = 0; index < feature.count; ++index)
        any_over |= (heights[index] = height_over(plane, feature.points[index])) > 0.0f;
    if (!any_over) return;
    Vec3<float> kept[2 * kMostCorners + 1];
    int count = 0;
    for (int index = 0; index < feature.count && count < 2 * kMostCorners - 1; ++index) {
        const int next = index + 1 == feature.count ? 0 : index + 1;
        const Vec3<float> point = feature.points[index];
        if (heights[index] <= 0.0f) kept[count++] = point;
        if ((heights[index] > 0.0f) != (heights[next] > 0.0f) && !(feature.count == 2 && next == 0))
            kept[count++] = add_scaled(point, feature.points[next] - point,
                                       heights[index] / (heights[index] - heights[next]));
    }
    for (int index = 0; index < count; ++index) feature.points[index] = kept[index];
    feature.count = count;
}

// Clips to the prism that `face` makes along `outward`. Two segments count if they are nearly parallel.
TREADLE_INLINE void clip_to(Feature& feature, const Feature& face, Vec3<float> outward, float tolerance) {
    for (int index = 0; index < face.count; ++index) {
        const Vec3<float> start = face.points[index],
                          span = face.points[index + 1 == face.count ? 0 : index + 1] - start;
        const Vec3<float> side = unit_or_zero(face.count == 2 ? span * -1.0f : cross(span, outward));
        clip(feature, {side, -dot(side, start) - tolerance});
    }
}

TREADLE_INLINE bool are_parallel(const Feature& a, const Feature& b) {
    if (a.count != 2 || b.count != 2) return false;
    return magnitude(dot(unit_or_zero(a.points[1] - a.points[0]), unit_or_zero(b.points[1] - b.points[0]))) >
           0.998f;
}

// Picks the deepest point, the farthest from it, and the widest on each side. A gap lowers a point's score,
// and a slight bias breaks ties the same way in every step.
TREADLE_INLINE Patch widest_four(const Vec4<float>* points, int count, Vec3<float> normal) {
    Patch patch{{}, 0};
    if (count <= kPatchPoints) {
        for (; patch.count < count; ++patch.count) patch.points[patch.count] = points[patch.count];
        return patch;
    }
    const Vec3<float> lean =
        any_perpendicular(normal) * 0.01f + cross(normal, any_perpendicular(normal)) * 0.007f;
    const Vec4<float> first = points[LoneSearch::best(count, [&](int index) {
                                         return dot(points[index].xyz, lean) - points[index].w;
                                     }).index];
    const Vec4<float> second =
        points[LoneSearch::best(count, [&](int index) {
                   return length(points[index].xyz - first.xyz) - (points[index].w - first.w) * kGapWeight;
               }).index];
    patch = {{first, second}, 2};
    const Vec3<float> across = unit_or_zero(cross(normal, second.xyz - first.xyz));
    for (float side = 1.0f; side >= -1.0f; side -= 2.0f) {
        const Best widest = LoneSearch::best(count, [&](int index) {
            return side * dot(points[index].xyz - first.xyz, across) -
                   (points[index].w - first.w) * kGapWeight;
        });
        if (widest.score > 0.0f) patch.points[patch.count++] = points[widest.index];
    }
    return patch;
}

TREADLE_INLINE bool is_over(const Feature& face, Vec3<float> point) {
    for (int index = 0; index < face.count; ++index) {
        const Vec3<float> start = face.points[index],
                          end = face.points[index + 1 == face.count ? 0 : index + 1];
        if (dot(cross(end - start, face.normal), point - start) > 0.0f) return false;
    }
    return true;
}

// An incident shape that turns far within a substep lands on other corners than those that face the reference
// shape now. This adds the outermost corners that are over `face`, and returns how many.
template <class Search>
TREADLE_OUTLINE int add_outline(const Pairing& pair, const Feature& face, Vec3<float> normal,
                                Vec4<float>* points) {
    const Vec3<float> x = any_perpendicular(normal), y = cross(normal, x);
    int count = 0;
    TREADLE_ROLLED
    for (int side = 0; side < kOutlinePoints; ++side) {
        const Vec3<float> outward = (side & 1 ? y : x) * (side & 2 ? -1.0f : 1.0f) - normal * 0.2f;
        const Vec3<float> corner =
            pair.placing.place(farthest_point<Search>(pair.incident, pair.placing.unturn(outward)));
        if (is_over(face, corner))
            points[count++] = {corner, dot(corner - face.points[0], face.normal) / dot(face.normal, normal) -
                                           pair.incident.radius};
    }
    return count;
}

// With `needs_witness`, the closest points are added if the features miss them.
template <class Search>
TREADLE_OUTLINE Patch find_patch(const Pairing& pair, const Closest& closest, float margin,
                                 bool needs_witness, bool turns_far = false) {
    const Vec3<float> normal = closest.normal;
    if (pair.incident.vertex_count == 1 || pair.reference.vertex_count == 1)
        return {{{closest.witness, closest.gap}}, needs_witness};
    Feature reference, incident;
    find_feature<Search>(pair.incident, pair.placing.unturn(normal * -1.0f), pair.tolerance, incident);
    for (int index = 0; index < incident.count; ++index)
        incident.points[index] = pair.placing.place(incident.points[index]);
    incident.normal = pair.placing.turn(incident.normal);
    if (pair.reference.vertex_count == 0) {
        reference.points[0] = normal * -pair.reference.plane(0).w, reference.normal = normal,
        reference.count = 0;
    } else {
        find_feature<Search>(pair.reference, normal, pair.tolerance, reference);
    }
    if (are_parallel(reference, incident)) reference.normal = normal;

    // The feature that is better aligned with the normal does the clipping.
    const bool on_reference = dot(reference.normal, normal) >= -dot(incident.normal, normal) - 1e-3f;
    const Feature& face = on_reference ? reference : incident;
    Feature& other = on_reference ? incident : reference;
    const Vec3<float> outward = on_reference ? normal : normal * -1.0f;
    const float alignment = dot(face.normal, outward), radii = pair.reference.radius + pair.incident.radius;
    Vec4<float> points[2 * kMostCorners + 2 + kOutlinePoints];
    int count = 0;
    float least_gap = kLargestFloat;
    if (alignment > 0.1f) {
        clip_to(other, face, outward, pair.tolerance);
        for (int index = 0; index < other.count; ++index) {
            const float apart = dot(other.points[index] - face.points[0], face.normal) / alignment;
            if (apart - radii > margin) continue;
            points[count++] = {
                on_reference ? other.points[index] : add_scaled(other.points[index], normal, apart),
                apart - radii};
            least_gap = minimum(least_gap, apart - radii);
        }
    }
    const bool is_missed =
        closest.on_face ? count == 0 && closest.gap < 0.0f : least_gap > closest.gap + 0.1f * pair.tolerance;
    if (needs_witness && is_missed) points[count++] = {closest.witness, closest.gap};
    if (turns_far && count && pair.incident.face_count && pair.reference.face_count &&
        dot(reference.normal, normal) > 0.99f && on_reference)
        count += add_outline<Search>(pair, reference, normal, points + count);
    return widest_four(points, count, normal);
}

}  // namespace treadle
