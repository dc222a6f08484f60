// Links and triangles that the cooker's searches can walk over.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numeric>
#include <vector>

#include "core/vec3.h"

namespace {

using Point = treadle::Vec3<double>;
using Triangle = std::array<int, 3>;
using Place = std::complex<double>;  // in a plane that triangles are unfolded into

using Pair = std::array<int, 2>;

constexpr int kNone = -1;

// The particles that links join to each.
class Graph {
  public:
    Graph(const Pair* pairs, int pair_count, int count) : starts_(count + 1), ends_(2 * size_t(pair_count)) {
        for (int pair = 0; pair < pair_count; ++pair) ++starts_[pairs[pair][0]], ++starts_[pairs[pair][1]];
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (int pair = 0; pair < pair_count; ++pair) {
            const auto [a, b] = pairs[pair];
            ends_[--starts_[a]] = b, ends_[--starts_[b]] = a;
        }
    }

    struct Neighbours {
        const int *first, *last;

        const int* begin() const { return first; }
        const int* end() const { return last; }
        int size() const { return last - first; }
    };

    Neighbours at(int point) const {
        return {ends_.data() + starts_[point], ends_.data() + starts_[point + 1]};
    }
    bool joins(int a, int b) const { return std::count(at(a).begin(), at(a).end(), b); }

  private:
    std::vector<int> starts_, ends_;
};

class Surface {
  public:
    Surface(const Point* points, int count, const Triangle* triangles, int triangle_count)
        : points_(points), triangles_(triangles), starts_(count + 1), fans_(3 * size_t(triangle_count)) {
        list_fans(triangle_count);
        join_triangles(triangle_count);
    }

    template <class Body>
    void for_each_triangle_at(int point, Body body) const {
        for (int slot = starts_[point]; slot < starts_[point + 1]; ++slot) body(fans_[slot]);
    }

    const Triangle& corners(int triangle) const { return triangles_[triangle]; }

    int third_corner(int triangle, int a, int b) const {
        return corners(triangle)[0] ^ corners(triangle)[1] ^ corners(triangle)[2] ^ a ^ b;
    }

    // The triangle on the other side of edge ab, or kNone.
    int across(int triangle, int a, int b) const { return across_[triangle][edge_slot(triangle, a, b)]; }

    double distance(int a, int b) const { return std::sqrt(distance_squared(a, b)); }

    // Where c lies if triangle abc is laid to the left of the line from a to b.
    Place unfold(int a, int b, int c, Place at_a, Place at_b) const {
        const double scale = 1 / distance_squared(a, b), side = distance_squared(a, c) * scale;
        const double along = (1 + side - distance_squared(b, c) * scale) / 2;
        return at_a + (at_b - at_a) * Place(along, std::sqrt(std::max(side - along * along, 0.0)));
    }

  private:
    double distance_squared(int a, int b) const {
        const Point span = points_[a] - points_[b];
        return span.x * span.x + span.y * span.y + span.z * span.z;
    }

    int edge_slot(int triangle, int a, int b) const {
        const int third = third_corner(triangle, a, b);
        return corners(triangle)[0] == third ? 0 : corners(triangle)[1] == third ? 1 : 2;
    }

    void list_fans(int triangle_count) {
        for (int triangle = 0; triangle < triangle_count; ++triangle) {
            for (const int point : corners(triangle)) ++starts_[point];
        }
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (int triangle = 0; triangle < triangle_count; ++triangle) {
            for (const int point : corners(triangle)) fans_[--starts_[point]] = triangle;
        }
    }

    // An edge of three or more triangles joins none of them: paths cross it at its ends.
    void join_triangles(int triangle_count) {
        across_.assign(triangle_count, {kNone, kNone, kNone});
        std::vector<std::pair<int, int>> edges;  // the far end, and a triangle
        for (int point = 0; point + 1 < int(starts_.size()); ++point) {
            edges.clear();
            for_each_triangle_at(point, [&](int triangle) {
                for (const int end : corners(triangle)) {
                    if (end > point) edges.emplace_back(end, triangle);
                }
            });
            std::sort(edges.begin(), edges.end());
            for (size_t first = 0, last = 0; first < edges.size(); first = last) {
                const auto [end, triangle] = edges[first];
                while (last < edges.size() && edges[last].first == end) ++last;
                if (last - first == 2) join(triangle, edges[first + 1].second, point, end);
            }
        }
    }

    void join(int one, int other, int a, int b) {
        if (one == other) return;  // it repeats a corner
        across_[one][edge_slot(one, a, b)] = other;
        across_[other][edge_slot(other, a, b)] = one;
    }

    const Point* points_;
    const Triangle* triangles_;
    std::vector<int> starts_, fans_;
    std::vector<Triangle> across_;
};

}  // namespace
