// Measures short paths over a surface.
#pragma once

#include <limits>

#include "cloth/cpu/cook_surface.h"

namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

// The length of a path over the surface, which no folding can exceed.
struct Path {
    double length = kEndless;
    bool can_shear = false;  // whether it crosses quads, which lengthen it when they shear
};

// Finds paths by cutting the surface with a plane through their ends. They are never shorter than geodesics.
class Slicer {
  public:
    Slicer(const Surface& surface, const Point* points, const Graph& sides, const Graph& mesh, int stride)
        : surface_(surface),
          points_(points),
          sides_(sides),
          mesh_(mesh),
          most_steps_(kStepsPerHop * stride) {}

    Path between(int from, int to) const {
        const Point first = normal_at(from), second = normal_at(to);
        const Point up = dot(first, second) < 0 ? first - second : first + second;
        const Point across = cross(points_[to] - points_[from], up);
        Path best;
        for (const double sign : {1.0, -1.0}) {  // along an edge of the mesh, only one side has triangles
            surface_.for_each_triangle_at(from, [&](int triangle) {
                const Path path = follow(from, to, across * sign, triangle);
                if (path.length < best.length) best = path;
            });
        }
        return best;
    }

  private:
    static constexpr int kStepsPerHop = 12;

    Point normal_at(int point) const {
        Point sum{};
        surface_.for_each_triangle_at(point, [&](int triangle) {
            const auto [a, b, c] = surface_.corners(triangle);
            const Point normal = cross(points_[b] - points_[a], points_[c] - points_[a]);
            sum = dot(sum, normal) < 0 ? sum - normal : sum + normal;
        });
        return sum * (1 / std::sqrt(dot(sum, sum)));
    }

    // Whether only quads meet there. One among triangles is held square by them.
    bool is_woven(int point) const {
        bool woven = true;
        surface_.for_each_triangle_at(point, [&](int triangle) {
            const auto [a, b, c] = surface_.corners(triangle);
            woven = woven && !(sides_.joins(a, b) && sides_.joins(b, c) && sides_.joins(c, a));
        });
        return woven;
    }

    Path follow(int from, int to, Point across, int triangle) const {
        const auto height = [&](int point) { return dot(points_[point] - points_[from], across); };
        const Triangle& corners = surface_.corners(triangle);
        int above = corners[0] == from ? corners[1] : corners[0];
        int below = surface_.third_corner(triangle, from, above);
        if (height(below) > 0) std::swap(above, below);
        if (!(height(above) > 0) || height(below) > 0) return {};
        Path path{0, false};
        Point at = points_[from];
        const auto go_to = [&](Point next) {
            path.length += std::sqrt(dot(next - at, next - at)), at = next;
        };
        for (int step = 0; step < most_steps_ && mesh_.joins(above, below); ++step) {
            path.can_shear = path.can_shear || (is_woven(above) && is_woven(below));
            if (above == to || below == to) return go_to(points_[to]), path;
            const double share = height(above) / (height(above) - height(below));
            go_to(points_[above] + (points_[below] - points_[above]) * share);
            if (step == 0 && !(dot(at - points_[from], points_[to] - points_[from]) > 0)) break;
            triangle = surface_.across(triangle, above, below);
            if (triangle == kNone) break;
            const int next = surface_.third_corner(triangle, above, below);
            (height(next) > 0 ? above : below) = next;
        }
        return {};
    }

    const Surface& surface_;
    const Point* points_;
    const Graph &sides_, &mesh_;
    int most_steps_;
};

}  // namespace
