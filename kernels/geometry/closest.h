// The least distance between two convex shapes, or the least depth: GJK while their cores are apart, and
// separating axes once they meet. All is in the frame of the `base`, in which the `guest` is placed.
#pragma once

#include "core/search.h"
#include "geometry/shape.h"
#include "geometry/triangle.h"

namespace treadle {

struct Pairing {
    const Polytope& base;
    const Polytope& guest;
    Placing placing;
    float tolerance;  // a length below which rounding takes over
};

struct Closest {
    Vec3<float> normal;   // from the base to the guest
    float gap;            // negative if they overlap
    Vec3<float> witness;  // on the guest's core
    bool on_face;         // then the witness may hang over that face's rim
};

template <class Search>
TREADLE_INLINE Best farthest(const Polytope& shape, Vec3<float> direction) {
    return Search::best(shape.vertex_count, [&](int index) { return dot(shape.vertex(index), direction); });
}

// The gap between the guest and a plane of the base's frame.
template <class Search>
TREADLE_INLINE float clearance_over(Vec4<float> plane, const Pairing& pair) {
    return height_over(plane, pair.placing.origin) -
           farthest<Search>(pair.guest, pair.placing.unturn(plane.xyz * -1.0f)).score - pair.guest.radius;
}

struct PointPair {
    Vec3<float> base, guest;
};

// Each segment is a start and a span, which may be zero.
TREADLE_INLINE PointPair nearest_on_segments(Vec3<float> base, Vec3<float> u, Vec3<float> guest,
                                             Vec3<float> v) {
    const Vec3<float> offset = guest - base, across = cross(u, v);
    const auto share = [](float along, float whole) {
        return clamp(ratio_or_zero(along, whole), 0.0f, 1.0f);
    };
    float s = share(dot(cross(offset, v), across), dot(across, across));
    const float t = share(dot(u * s - offset, v), dot(v, v));
    s = share(dot(add_scaled(offset, v, t), u), dot(u, u));
    return {add_scaled(base, u, s), add_scaled(guest, v, t)};
}

// What is left of `vector` without its part along `line`.
TREADLE_INLINE Vec3<float> square_to(Vec3<float> line, Vec3<float> vector) {
    return add_scaled(vector, line, -ratio_or_zero(dot(vector, line), dot(line, line)));
}

// Up to three points of the difference of the two cores, and the point among them nearest to the origin.
struct Simplex {
    Vec3<float> points[3], on_guest[3];
    Vec3<float> weights;
    int count;

    TREADLE_INLINE Vec3<float> mix(const Vec3<float>* of) const {
        return of[0] * weights.x + of[1] * weights.y + of[2] * weights.z;
    }

    // A mix of distant corners is rounded coarsely, so the direction comes from their edge or their triangle.
    TREADLE_INLINE Vec3<float> nearest() const {
        const bool first = weights.x > 0.0f, second = weights.y > 0.0f, third = weights.z > 0.0f;
        if (!(first && second && third))
            return square_to((first    ? points[0]
                              : second ? points[1]
                                       : points[2]) -
                                 (third    ? points[2]
                                  : second ? points[1]
                                           : points[0]),
                             mix(points));
        const Vec3<float> side = points[1] - points[0];
        const Vec3<float> normal = unit_or_zero(square_to(side, cross(side, points[2] - points[0])));
        return normal * dot(normal, points[0]);
    }

    TREADLE_INLINE Simplex with(int first, int second, Vec3<float> point, Vec3<float> guest) const {
        Simplex next{
            {points[first], points[second], point}, {on_guest[first], on_guest[second], guest}, {}, 3};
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

// False if the cores touch. It stops early, with a gap that is too small, once that is past `margin`.
// Rounding hides the distance's last gains while the normal still turns, so a few steps may gain nothing.
template <class Search>
TREADLE_OUTLINE bool find_distance(const Pairing& pair, float margin, Closest& closest) {
    constexpr int kMostSteps = 40, kMostIdleSteps = 2;
    const float radii = pair.base.radius + pair.guest.radius;
    const Vec3<float> start = pair.placing.place(pair.guest.vertex(0)), first = start - pair.base.vertex(0);
    Simplex simplex{{first, first, first}, {start, start, start}, {1.0f, 0.0f, 0.0f}, 1};
    float widest = -kLargestFloat, shortest = kLargestFloat;
    closest.on_face = false;
    for (int step = 0, idle_steps = 0;; ++step) {
        const Vec3<float> nearest = simplex.nearest();
        const float distance = length(nearest);
        if (distance < pair.tolerance) return false;
        const Vec3<float> normal = nearest * (1.0f / distance);
        if (distance < shortest)
            shortest = distance, closest.gap = distance - radii,
            closest.witness = simplex.mix(simplex.on_guest);
        else
            ++idle_steps;

        const Best low = farthest<Search>(pair.guest, pair.placing.unturn(normal * -1.0f));
        const Vec3<float> guest = pair.placing.place(pair.guest.vertex(low.index));
        const Vec3<float> point = guest - pair.base.vertex(farthest<Search>(pair.base, normal).index);
        const float at_least = dot(point, normal);
        if (at_least > widest) widest = at_least, closest.normal = normal;
        if (widest - radii > margin || shortest - widest < 0.002f * pair.tolerance) return true;
        if (at_least <= 0.0f && simplex.encloses_origin_with(point)) return false;

        Simplex best = simplex;
        float least = kLargestFloat;
        for (int kept = 0; kept < 3; ++kept) {
            const Simplex next = simplex.with(kept, kept == 2 ? 0 : kept + 1, point, guest);
            const Vec3<float> candidate = next.nearest();
            if (next.weights.z > 0.0f && dot(candidate, candidate) < least)
                best = next, least = dot(candidate, candidate);
        }
        if (least == kLargestFloat || idle_steps == kMostIdleSteps || step == kMostSteps)
            return widest > 0.0f;
        simplex = best;
    }
}

// The gap along the cross product of two edges, which is oriented to suit. Only edges that are each the
// outermost part of their shape along it count.
TREADLE_INLINE float gap_of_edges(const Polytope& base, int edge, const Vec3<float>* other,
                                  Vec3<float>& axis) {
    const Vec3<float> span = base.edge(edge, 1);
    axis = cross(span, other[1]);
    const float a = dot(axis, base.edge(edge, 2)), b = dot(axis, base.edge(edge, 3));
    if (a * b < 0.0f) return -kLargestFloat;
    const float c = dot(axis, other[2]), d = dot(axis, other[3]), squared = dot(axis, axis);
    if (c * d < 0.0f || (a + b) * (c + d) > 0.0f ||
        squared <= 1e-8f * dot(span, span) * dot(other[1], other[1]))
        return -kLargestFloat;
    // The cross product of nearly parallel edges is rounded so coarsely that it leans along them.
    axis = square_to(span, axis) * ((a + b - c - d > 0.0f ? -1.0f : 1.0f) / square_root(squared));
    return dot(axis, other[0] - base.edge(edge, 0));
}

template <class Search>
TREADLE_INLINE Closest best_edges(const Pairing& pair) {
    Vec3<float> other[kRowsPerEdge], axis{};
    const auto against_base = [&](int edge) {
        for (int part = 0; part < kRowsPerEdge; ++part)
            other[part] = pair.placing.turn(pair.guest.edge(edge, part));
        other[0] = other[0] + pair.placing.origin;
        return LoneSearch::best(pair.base.edge_count,
                                [&](int index) { return gap_of_edges(pair.base, index, other, axis); });
    };
    const Best best = Search::best(pair.guest.edge_count, [&](int edge) { return against_base(edge).score; });
    if (best.score == -kLargestFloat) return {{}, best.score, {}, false};
    const int edge = against_base(best.index).index;
    gap_of_edges(pair.base, edge, other, axis);
    const PointPair nearest =
        nearest_on_segments(pair.base.edge(edge, 0), pair.base.edge(edge, 1), other[0], other[1]);
    return {axis, best.score, nearest.guest, false};
}

// Whether a point is that far under every face of a solid. No axis can then part the shapes by less, so the
// edges need no search.
template <class Search>
TREADLE_INLINE bool is_as_deep(const Polytope& shape, Vec3<float> point, float height) {
    const auto over = [&](int face) { return height_over(shape.plane(face), point); };
    return shape.face_count > 1 && height < 0.0f && Search::best(shape.face_count, over).score <= height;
}

// Of nearly equal axes, the base's faces come first and edges last.
template <class Search>
TREADLE_OUTLINE Closest find_depth(const Pairing& pair) {
    const auto& [base, guest, placing, tolerance] = pair;
    const auto over_base = [&pair](int face) {
        const Vec4<float> plane = pair.base.plane(face);
        return height_over(plane, pair.placing.origin) -
               farthest<LoneSearch>(pair.guest, pair.placing.unturn(plane.xyz * -1.0f)).score;
    };
    const auto over_guest = [&pair](int face) {
        const Vec4<float> plane = pair.guest.plane(face);
        const Vec3<float> normal = pair.placing.turn(plane.xyz);
        return plane.w - dot(normal, pair.placing.origin) -
               farthest<LoneSearch>(pair.base, normal * -1.0f).score;
    };
    const Best of_base = Search::best(base.face_count, over_base),
               of_guest = Search::best(guest.face_count, over_guest);
    const float bias = 0.1f * tolerance;
    Closest closest{{}, -kLargestFloat, {}, true};
    bool is_least = false;
    if (base.face_count && of_base.score + bias >= of_guest.score) {
        const Vec3<float> normal = base.plane(of_base.index).xyz;
        const int vertex = farthest<Search>(guest, placing.unturn(normal * -1.0f)).index;
        closest = {normal, of_base.score, placing.place(guest.vertex(vertex)), true};
        is_least = is_as_deep<Search>(base, closest.witness, closest.gap + bias);
    } else if (guest.face_count) {
        const Vec3<float> normal = placing.turn(guest.plane(of_guest.index).xyz) * -1.0f;
        const Vec3<float> vertex = base.vertex(farthest<Search>(base, normal).index);
        closest = {normal, of_guest.score, add_scaled(vertex, normal, of_guest.score), true};
        is_least = is_as_deep<Search>(guest, placing.unplace(vertex), closest.gap + bias);
    }
    if (!is_least) {
        const Closest edges = best_edges<Search>(pair);
        if (edges.gap > closest.gap + bias) closest = edges;
    }
    closest.gap -= base.radius + guest.radius;
    return closest;
}

template <class Search>
TREADLE_INLINE Closest closest_of_convexes(const Pairing& pair, float margin) {
    Closest closest;
    return find_distance<Search>(pair, margin, closest) ? closest : find_depth<Search>(pair);
}

}  // namespace treadle
