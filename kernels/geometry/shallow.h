// The closest points of shapes that are apart or only just overlap, from a guess at their normal.
//
// Separating axes cost the product of two shapes' edges. Instead, the incident shape is lifted clear along
// the guess, and GJK finds a better normal from there. That ends at a least depth near the guess. It need not
// be the least of all, so deep overlaps are left to geometry/closest.h.
#pragma once

#include "geometry/closest.h"

namespace treadle {

constexpr float kNearFace = 0.996f;  // the cosine between a face and a normal that counts as its own

struct Guess {
    Vec3<float> normal;
    float depth;  // the deepest overlap of the cores that counts as shallow
};

template <class Search>
TREADLE_OUTLINE Closest closest_near(const Pairing& pair, Guess guess, float margin) {
    constexpr int kMostLifts = 6;
    constexpr float kClearance = 4.0f;   // in tolerances
    constexpr float kSettled = 0.9995f;  // the cosine between one normal and the next
    const float radii = pair.reference.radius + pair.incident.radius;
    Vec3<float> normal = guess.normal;
    TREADLE_ROLLED
    for (int round = 0; round < kMostLifts; ++round) {
        const Support start = support_along<Search>(pair, normal);
        const float height = dot(start.point, normal);
        Closest closest{normal, height - radii, start.incident, false};
        if (closest.gap > margin) return closest;
        const bool is_poor_guess = round == 0 && height < -guess.depth;
        const float rise = is_poor_guess ? 0.0f : maximum(kClearance * pair.tolerance - height, 0.0f);
        const Vec3<float> lift = normal * rise;
        Pairing lifted = pair;
        lifted.placing.origin = pair.placing.origin + lift;
        if (find_distance<Search>(lifted, {start.point + lift, start.incident + lift}, margin + rise,
                                  closest)) {
            closest.gap -= dot(lift, closest.normal);
            closest.witness = closest.witness - lift;
            if (rise == 0.0f || closest.gap > margin) return closest;
            if (dot(closest.normal, normal) > kSettled) {
                if (closest.gap + radii < -guess.depth) break;
                return closest;
            }
        } else if (!is_poor_guess) {
            break;
        }
        normal = closest.normal;
    }
    return closest_of_convexes<Search>(pair, margin);
}

// Whether a face is the closest feature, if the other shape's nearest corner is within its edges.
TREADLE_INLINE bool is_lying_on(Vec3<float> face, float height, Guess guess) {
    return height > 0.0f || (height > -guess.depth && dot(face, guess.normal) > kNearFace);
}

// The incident shape's lowest corner over the reference triangle. False if that is not their closest pair.
template <class Search>
TREADLE_INLINE bool find_corner_on_triangle(const Pairing& pair, Guess guess, float margin,
                                            Closest& closest) {
    const Vec4<float> face = pair.reference.plane(0);
    const Vec3<float> corner =
        pair.placing.place(farthest_point<Search>(pair.incident, pair.placing.unturn(face.xyz * -1.0f)));
    const float height = height_over(face, corner);
    closest = {face.xyz, height - pair.incident.radius, corner, false};
    if (closest.gap > margin) return true;
    const auto is_within = [&](int edge) {
        return dot(corner - pair.reference.edge(edge, 0), pair.reference.edge(edge, 2)) > 0.0f;
    };
    return is_within(0) & is_within(1) & is_within(2) && is_lying_on(face.xyz, height, guess);
}

// Likewise, the reference triangle's highest corner under a face of the incident box.
TREADLE_INLINE bool find_corner_on_box(const Pairing& pair, Vec3<float> half, Guess guess, Closest& closest) {
    const Vec3<float> up = pair.placing.unturn(pair.reference.plane(0).xyz), sizes = absolute(up);
    const int axis = sizes.x == largest(sizes) ? 0 : sizes.y == largest(sizes) ? 1 : 2;
    const Vec3<float> along{float(axis == 0), float(axis == 1), float(axis == 2)};
    const Vec3<float> normal = pair.placing.turn(along * (pick(up, axis) < 0.0f ? -1.0f : 1.0f));
    const Vec3<float> corner = farthest_point<LoneSearch>(pair.reference, normal);
    const float height = dot(pair.placing.origin - corner, normal) - pick(half, axis);
    closest = {normal, height, add_scaled(corner, normal, height), false};
    const Vec3<float> beyond = absolute(pair.placing.unplace(corner)) - half;
    return largest(beyond - by_axis(beyond, along)) <= 0.0f && is_lying_on(normal, height, guess);
}

}  // namespace treadle
