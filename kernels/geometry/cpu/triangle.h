// Triangles in double precision, for the cooking of meshes.
#pragma once

#include <array>
#include <cmath>

#include "core/vec3.h"

namespace treadle::cooking {

using Point = Vec3<double>;
using Corners = std::array<int, 3>;

// The physics has these only for the number types that it runs on.
inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline double length(Point a) { return std::sqrt(dot(a, a)); }
inline Point unit_or_zero(Point a) { return a * ratio_or_zero(1.0, length(a)); }

// The point of a triangle that is nearest to another.
struct Foot {
    Point offset;  // from it to the other
    std::array<double, 3> weights;

    double squared() const { return dot(offset, offset); }
};

struct Triangle {
    Point a, b, c;

    Point centre() const { return (a + b + c) * (1.0 / 3); }
    Point vector_area() const { return cross(b - a, c - a) * 0.5; }

    // The triangle may have no area.
    Foot foot_of(Point point) const {
        const Point normal = vector_area();
        Foot nearest{{INFINITY, 0, 0}, {}};
        const auto try_edge = [&](Point start, Point end, int corner) {
            const Point span = end - start, from_start = point - start;
            const double inside = dot(cross(span, from_start), normal);
            if (inside > 0) return inside;
            const double along = dot(from_start, span), whole = dot(span, span);
            const double share = along <= 0 ? 0 : along < whole ? along / whole : 1;
            Foot foot{from_start - span * share, {}};
            foot.weights[corner] = 1 - share, foot.weights[(corner + 1) % 3] = share;
            if (foot.squared() < nearest.squared()) nearest = foot;
            return inside;
        };
        const double w = try_edge(a, b, 0), u = try_edge(b, c, 1), v = try_edge(c, a, 2), sum = u + v + w;
        if (!std::isinf(nearest.offset.x)) return nearest;
        return {normal * (dot(point - a, normal) / dot(normal, normal)), {u / sum, v / sum, w / sum}};
    }

    // How many times `direction` leads from `start` to the triangle, or infinity.
    double reach_of(Point start, Point direction) const {
        const Point u = a - start, v = b - start, w = c - start;
        const double x = dot(cross(v, w), direction), y = dot(cross(w, u), direction),
                     z = dot(cross(u, v), direction);
        if ((x < 0 || y < 0 || z < 0) && (x > 0 || y > 0 || z > 0)) return INFINITY;
        const double reach = dot(u, vector_area()) / dot(direction, vector_area());
        return reach >= 0 ? reach : INFINITY;
    }

    double solid_angle(Point eye) const {
        const Point u = a - eye, v = b - eye, w = c - eye;
        const double lu = length(u), lv = length(v), lw = length(w);
        return 2 * arc_tangent(dot(u, cross(v, w)),
                               lu * lv * lw + dot(u, v) * lw + dot(v, w) * lu + dot(w, u) * lv);
    }
};

struct Bounds {
    Point low{INFINITY, INFINITY, INFINITY}, high{-INFINITY, -INFINITY, -INFINITY};

    void add(Point point) { low = least(low, point), high = greatest(high, point); }
    double diagonal() const { return length(high - low); }
};

}  // namespace treadle::cooking
