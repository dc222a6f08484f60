// The least distance between two convex shapes, or the least depth: GJK while their cores are apart, and
// separating axes once they meet. The incident shape is placed in the frame of the reference shape.
#pragma once

#include "core/search.h"
#include "geometry/segments.h"
#include "geometry/surfaces.h"

namespace treadle {

struct Pairing {
    const Polytope& reference;
    const Polytope& incident;
    Placing placing;
    float tolerance;  // a length below which rounding takes over
};

struct Closest {
    Vec3<float> normal;   // from the reference shape to the incident one
    float gap;            // negative if they overlap
    Vec3<float> witness;  // on the incident shape's core
    bool on_face;         // then the witness may lie outside that face's edges
};

template <class Search>
TREADLE_INLINE Best farthest_vertex(const Polytope& shape, Vec3<float> direction) {
    return Search::best(shape.vertex_count, [&](int index) { return dot(shape.vertex(index), direction); });
}

// From a cylinder's axis to the side of it that faces `direction`. Two cross products keep it across the axis
// even where little of the direction is.
TREADLE_INLINE Vec3<float> rim_towards(const Polytope& shape, Vec3<float> direction) {
    return unit_or_zero(cross(shape.axis, cross(direction, shape.axis))) * shape.rim;
}

// How far a shape's core reaches along `direction`.
template <class Search>
TREADLE_INLINE float extent_along(const Polytope& shape, Vec3<float> direction) {
    const float extent = farthest_vertex<Search>(shape, direction).score;
    return shape.rim > 0.0f ? extent + shape.rim * length(cross(direction, shape.axis)) : extent;
}

// The point at which it does.
template <class Search>
TREADLE_INLINE Vec3<float> farthest_point(const Polytope& shape, Vec3<float> direction) {
    const Vec3<float> vertex = shape.vertex(farthest_vertex<Search>(shape, direction).index);
    return shape.rim > 0.0f ? vertex + rim_towards(shape, direction) : vertex;
}

// The gap between the incident shape and a plane of the reference shape's frame.
template <class Search>
TREADLE_INLINE float clearance_over(Vec4<float> plane, const Pairing& pair) {
    return height_over(plane, pair.placing.origin) -
           extent_along<Search>(pair.incident, pair.placing.unturn(plane.xyz * -1.0f)) - pair.incident.radius;
}

struct PointPair {
    Vec3<float> reference, incident;
};

// Each segment is a start and a span, which may be zero.
TREADLE_INLINE PointPair nearest_on_segments(Vec3<float> reference, Vec3<float> u, Vec3<float> incident,
                                             Vec3<float> v) {
    const auto [s, t] = nearest_shares(u, incident - reference, v);
    return {add_scaled(reference, u, s), add_scaled(incident, v, t)};
}

// `vector` without its part along `line`.
TREADLE_INLINE Vec3<float> perpendicular_part(Vec3<float> line, Vec3<float> vector) {
    return add_scaled(vector, line, -ratio_or_zero(dot(vector, line), dot(line, line)));
}

// Up to three points of the difference of the two cores, and the point among them nearest to the origin.
struct Simplex {
    Vec3<float> points[3], on_incident[3];
    Vec3<float> weights;

    TREADLE_INLINE Vec3<float> mix(const Vec3<float>* of) const {
        return of[0] * weights.x + of[1] * weights.y + of[2] * weights.z;
    }

    // A mix of distant corners is rounded coarsely, so the direction comes from their edge or their triangle.
    TREADLE_INLINE Vec3<float> nearest() const {
        const bool first = weights.x > 0.0f, second = weights.y > 0.0f, third = weights.z > 0.0f;
        if (!(first && second && third)) {
            const Vec3<float> from = first ? points[0] : second ? points[1] : points[2];
            const Vec3<float> to = third ? points[2] : second ? points[1] : points[0];
            return perpendicular_part(from - to, mix(points));
        }
        const Vec3<float> side = points[1] - points[0];
        const Vec3<float> normal = unit_or_zero(perpendicular_part(side, cross(side, points[2] - points[0])));
        return normal * dot(normal, points[0]);
    }

    // The first point becomes the last.
    TREADLE_INLINE void cycle() {
        *this = {{points[1], points[2], points[0]},
                 {on_incident[1], on_incident[2], on_incident[0]},
                 {weights.y, weights.z, weights.x}};
    }

    // In place of the last.
    TREADLE_INLINE Simplex with(Vec3<float> point, Vec3<float> incident) const {
        Simplex next{{points[0], points[1], point}, {on_incident[0], on_incident[1], incident}};
        next.weights = nearest_weights({}, next.points[0], next.points[1], point);
        return next;
    }

    TREADLE_INLINE bool encloses_origin_with(Vec3<float> point) const {
        const float whole = dot(cross(points[1] - points[0], points[2] - points[0]), point - points[0]);
        const auto inside = [&](Vec3<float> a, Vec3<float> b) {
            return dot(cross(a - point, b - point), point) * whole > 0.0f;
        };
        return inside(points[0], points[1]) && inside(points[1], points[2]) && inside(points[2], points[0]);
    }
};

// A point of the difference of the two cores, and the incident core's part in it.
struct Support {
    Vec3<float> point, incident;
};

// The lowest along `normal`.
template <class Search>
TREADLE_INLINE Support support_along(const Pairing& pair, Vec3<float> normal) {
    const Vec3<float> incident =
        pair.placing.place(farthest_point<Search>(pair.incident, pair.placing.unturn(normal * -1.0f)));
    return {incident - farthest_point<Search>(pair.reference, normal), incident};
}

// GJK. False if the cores touch. It stops early, with a gap that is too small, once that is past `margin`.
// Rounding hides the distance's last gains while the normal still turns, so a few steps may gain nothing.
template <class Search>
TREADLE_OUTLINE bool find_distance(const Pairing& pair, Support start, float margin, Closest& closest) {
    constexpr int kMostSteps = 40, kMostIdleSteps = 2;
    const float radii = pair.reference.radius + pair.incident.radius;
    Simplex simplex{{start.point, start.point, start.point},
                    {start.incident, start.incident, start.incident},
                    {1.0f, 0.0f, 0.0f}};
    float widest = -kLargestFloat, shortest = kLargestFloat;
    closest.on_face = false;
    Vec3<float> nearest = start.point;
    for (int step = 0, idle_steps = 0;; ++step) {
        const float distance = length(nearest);
        if (distance < pair.tolerance) return false;
        const Vec3<float> normal = nearest * (1.0f / distance);
        if (distance < shortest)
            shortest = distance, closest.gap = distance - radii,
            closest.witness = simplex.mix(simplex.on_incident);
        else
            ++idle_steps;

        const auto [point, incident] = support_along<Search>(pair, normal);
        const float at_least = dot(point, normal);
        if (at_least > widest) widest = at_least, closest.normal = normal;
        if (widest - radii > margin || shortest - widest < 0.002f * pair.tolerance) return true;
        if (at_least <= 0.0f && simplex.encloses_origin_with(point)) return false;

        Simplex best = simplex;
        float least = kLargestFloat;
        // The new point replaces one that has no weight, or else each of the three is tried.
        const Vec3<float> weights = simplex.weights;
        const int tries = smallest(weights) > 0.0f ? 3 : 1;
        if (weights.z > 0.0f) simplex.cycle();
        if (weights.z > 0.0f && weights.x > 0.0f) simplex.cycle();
        TREADLE_ROLLED
        for (int attempt = 0; attempt < tries; ++attempt) {
            const Simplex next = simplex.with(point, incident);
            const Vec3<float> candidate = next.nearest();
            if (next.weights.z > 0.0f && dot(candidate, candidate) < least)
                best = next, nearest = candidate, least = dot(candidate, candidate);
            simplex.cycle();
        }
        if (least == kLargestFloat || idle_steps == kMostIdleSteps || step == kMostSteps)
            return widest > 0.0f;
        simplex = best;
    }
}

// The gap along the cross product of two edges, which points out of the reference shape. Only edges that are
// each the outermost part of their shape along it count.
TREADLE_INLINE float gap_of_edges(const Polytope& reference, int edge, const Vec3<float>* other,
                                  Vec3<float>& axis) {
    const Vec3<float> span = reference.edge(edge, 1);
    axis = cross(span, other[1]);
    const float a = dot(axis, reference.edge(edge, 2)), b = dot(axis, reference.edge(edge, 3));
    if (a * b < 0.0f) return -kLargestFloat;
    const float c = dot(axis, other[2]), d = dot(axis, other[3]), squared = dot(axis, axis);
    if (c * d < 0.0f || (a + b) * (c + d) > 0.0f ||
        squared <= 1e-8f * dot(span, span) * dot(other[1], other[1]))
        return -kLargestFloat;
    // The cross product of nearly parallel edges is rounded so coarsely that it leans along them.
    axis = perpendicular_part(span, axis) * ((a + b - c - d > 0.0f ? -1.0f : 1.0f) / square_root(squared));
    return dot(axis, other[0] - reference.edge(edge, 0));
}

template <class Search>
TREADLE_INLINE Closest best_edges(const Pairing& pair) {
    Vec3<float> other[kRowsPerEdge], axis{};
    const auto against_reference = [&](int edge) {
        for (int part = 0; part < kRowsPerEdge; ++part)
            other[part] = pair.placing.turn(pair.incident.edge(edge, part));
        other[0] = other[0] + pair.placing.origin;
        return LoneSearch::best(pair.reference.edge_count,
                                [&](int index) { return gap_of_edges(pair.reference, index, other, axis); });
    };
    const Best best =
        Search::best(pair.incident.edge_count, [&](int edge) { return against_reference(edge).score; });
    if (best.score == -kLargestFloat) return {{}, best.score, {}, false};
    const int edge = against_reference(best.index).index;
    gap_of_edges(pair.reference, edge, other, axis);
    const PointPair nearest =
        nearest_on_segments(pair.reference.edge(edge, 0), pair.reference.edge(edge, 1), other[0], other[1]);
    return {axis, best.score, nearest.incident, false};
}

// Whether a point is that far under every face of a solid. No axis can then part the shapes by less, so the
// edges need no search.
template <class Search>
TREADLE_INLINE bool is_as_deep(const Polytope& shape, Vec3<float> point, float height) {
    const auto over = [&](int face) { return height_over(shape.plane(face), point); };
    return shape.face_count > 1 && height < 0.0f && Search::best(shape.face_count, over).score <= height;
}

// The separating axis test. Of nearly equal axes, the reference shape's faces come first and edges last.
template <class Search>
TREADLE_OUTLINE Closest find_depth(const Pairing& pair) {
    const auto& [reference, incident, placing, tolerance] = pair;
    const auto over_reference = [&pair](int face) {
        const Vec4<float> plane = pair.reference.plane(face);
        return height_over(plane, pair.placing.origin) -
               extent_along<LoneSearch>(pair.incident, pair.placing.unturn(plane.xyz * -1.0f));
    };
    const auto over_incident = [&pair](int face) {
        const Vec4<float> plane = pair.incident.plane(face);
        const Vec3<float> normal = pair.placing.turn(plane.xyz);
        return plane.w - dot(normal, pair.placing.origin) -
               extent_along<LoneSearch>(pair.reference, normal * -1.0f);
    };
    const Best of_reference = Search::best(reference.face_count, over_reference),
               of_incident = Search::best(incident.face_count, over_incident);
    const float bias = 0.1f * tolerance;
    Closest closest{{}, -kLargestFloat, {}, true};
    bool is_least = false;
    if (reference.face_count && of_reference.score + bias >= of_incident.score) {
        const Vec3<float> normal = reference.plane(of_reference.index).xyz;
        const Vec3<float> vertex = farthest_point<Search>(incident, placing.unturn(normal * -1.0f));
        closest = {normal, of_reference.score, placing.place(vertex), true};
        is_least = is_as_deep<Search>(reference, closest.witness, closest.gap + bias);
    } else if (incident.face_count) {
        const Vec3<float> normal = placing.turn(incident.plane(of_incident.index).xyz) * -1.0f;
        const Vec3<float> vertex = farthest_point<Search>(reference, normal);
        closest = {normal, of_incident.score, add_scaled(vertex, normal, of_incident.score), true};
        is_least = is_as_deep<Search>(incident, placing.unplace(vertex), closest.gap + bias);
    }
    if (!is_least) {
        const Closest edges = best_edges<Search>(pair);
        if (edges.gap > closest.gap + bias) closest = edges;
    }
    closest.gap -= reference.radius + incident.radius;
    return closest;
}

// A cylinder has no end of separating axes. This is the best of those that its axis makes with the other
// shape.
TREADLE_INLINE Vec3<float> guess_cylinder_normal(const Pairing& pair) {
    Vec3<float> best{0.0f, 1.0f, 0.0f};
    float widest = -kLargestFloat;
    TREADLE_ROLLED
    for (int side = 0; side < 2; ++side) {
        const Polytope &own = side ? pair.incident : pair.reference,
                       &other = side ? pair.reference : pair.incident;
        const auto of_own = [&](Vec3<float> vector) { return side ? pair.placing.turn(vector) : vector; };
        const auto of_other = [&](Vec3<float> vector) { return side ? vector : pair.placing.turn(vector); };
        const Vec3<float> axis = of_own(own.axis),
                          start = of_own(own.vertex(0)) + pair.placing.origin * (side ? 1.0f : -1.0f);
        const auto candidate = [&](int index) {
            if (index < own.face_count) return of_own(own.plane(index).xyz);
            if ((index -= own.face_count) < other.edge_count)
                return cross(axis, of_other(other.edge(index, 1)));
            if ((index -= other.edge_count) == other.vertex_count) return any_perpendicular(axis);
            return cross(axis, cross(of_other(other.vertex(index)) - start, axis));
        };
        const int count = own.face_count + (own.rim > 0.0f ? other.edge_count + other.vertex_count + 1 : 0);
        TREADLE_ROLLED
        for (int index = 0; index < 2 * count; ++index) {
            const Vec3<float> normal = unit_or_zero(candidate(index / 2)) * (index % 2 ? -1.0f : 1.0f);
            const float gap = dot(support_along<LoneSearch>(pair, normal).point, normal);
            if (dot(normal, normal) > 0.0f && gap > widest) best = normal, widest = gap;
        }
    }
    return best;
}

// The incident shape is lifted clear along the normal, and GJK then finds a better one.
template <class Search>
TREADLE_OUTLINE Closest find_cylinder_depth(const Pairing& pair) {
    constexpr int kLifts = 6;
    constexpr float kClearance = 4.0f;  // in tolerances
    Closest closest{guess_cylinder_normal(pair)};
    TREADLE_ROLLED
    for (int round = 0; round < kLifts; ++round) {
        const Support start = support_along<Search>(pair, closest.normal);
        const float height = dot(start.point, closest.normal);
        if (round == 0)
            closest.gap = height - pair.reference.radius - pair.incident.radius,
            closest.witness = start.incident;
        const Vec3<float> lift = closest.normal * (kClearance * pair.tolerance - height);
        Pairing lifted = pair;
        lifted.placing.origin = pair.placing.origin + lift;
        Closest found;
        if (!find_distance<Search>(lifted, {start.point + lift, start.incident + lift}, kLargestFloat, found))
            break;
        closest = {found.normal, found.gap - dot(lift, found.normal), found.witness - lift, false};
    }
    return closest;
}

template <class Search>
TREADLE_INLINE Closest closest_of_convexes(const Pairing& pair, float margin) {
    Closest closest;
    const Vec3<float> corner = pair.placing.place(pair.incident.vertex(0));
    const Support start{corner - pair.reference.vertex(0), corner};
    if (find_distance<Search>(pair, start, margin, closest)) return closest;
    return pair.reference.rim + pair.incident.rim > 0.0f ? find_cylinder_depth<Search>(pair)
                                                         : find_depth<Search>(pair);
}

}  // namespace treadle
