// Finds the triangle of a mesh that is nearest to a point, or first along a ray.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "geometry/box_tree.h"
#include "geometry/cpu/triangle.h"

namespace treadle::cooking {

class TriangleTree {
  public:
    struct Found {
        int face = -1;
        double measure = INFINITY;
    };

    // The mesh has a face, and outlasts the tree.
    TriangleTree(const Point* points, const Corners* faces, int count) : points_(points), faces_(faces) {
        sort_along_curve(count);
        BoxTree tree{nullptr, count};
        starts_ = {0};
        do {
            starts_.push_back(starts_.back() + tree.size_of(int(starts_.size()) - 1));
        } while (starts_.back() - starts_.end()[-2] > kBranches);
        boxes_.resize(2 * size_t(starts_.back()));
        tree.boxes = boxes_.data();
        for (int item = 0; item < starts_[1]; ++item)
            tree.store(item, item < count ? box_of(order_[item]) : Box{}, 0);
        for (int level = 1; level + 1 < int(starts_.size()); ++level) {
            for (int node = 0; node < tree.size_of(level); ++node)
                tree.fit_node(starts_[level - 1], tree.size_of(level - 1), node);
        }
    }

    Triangle triangle(int face) const {
        return {points_[faces_[face][0]], points_[faces_[face][1]], points_[faces_[face][2]]};
    }

    // Its measure is the distance squared.
    Found nearest(Point point) const {
        const Point local = point - origin_;
        const auto bound = [&](Point low, Point high) {
            const Point gap = greatest(greatest(low - local, local - high), Point{});
            return dot(gap, gap);
        };
        Found best;
        descend(top(), 0, bound, [&](int face) { return triangle(face).foot_of(point).squared(); }, best);
        return best;
    }

    // Among the faces that pass `test`, and within `reach`. Its measure is the distance.
    template <class Test>
    Found first_hit(Point start, Point direction, double reach, Test test) const {
        const auto inverse = [](double value) { return std::abs(value) > 1e-30 ? 1 / value : 1e30; };
        const Point local = start - origin_;
        const Point slowness{inverse(direction.x), inverse(direction.y), inverse(direction.z)};
        const auto bound = [&](Point low, Point high) -> double {
            const Point a = by_axis(low - local, slowness), b = by_axis(high - local, slowness);
            const Point in = least(a, b), out = greatest(a, b);
            const double entry = std::max({in.x, in.y, in.z, 0.0});
            return entry <= std::min({out.x, out.y, out.z}) ? entry : INFINITY;
        };
        const auto measure = [&](int face) -> double {
            return test(face) ? triangle(face).reach_of(start, direction) : INFINITY;
        };
        Found best{-1, reach};
        descend(top(), 0, bound, measure, best);
        return best;
    }

  private:
    int top() const { return int(starts_.size()) - 2; }

    void sort_along_curve(int count) {
        constexpr int kBits = 16;
        Bounds bounds;
        for (int face = 0; face < count; ++face) bounds.add(triangle(face).centre());
        origin_ = bounds.low;
        const double scale = ratio_or_zero((1 << kBits) - 1.0, bounds.diagonal());
        std::vector<std::pair<uint64_t, int>> codes(count);
        for (int face = 0; face < count; ++face) {
            const Point cell = (triangle(face).centre() - origin_) * scale;
            const uint64_t x = cell.x, y = cell.y, z = cell.z;
            uint64_t code = 0;
            for (int bit = 0; bit < kBits; ++bit)
                code |= ((x >> bit & 1) | (y >> bit & 1) << 1 | (z >> bit & 1) << 2) << 3 * bit;
            codes[face] = {code, face};
        }
        std::sort(codes.begin(), codes.end());
        for (const auto& code : codes) order_.push_back(code.second);
    }

    // Grown by more than single precision rounds away.
    Box box_of(int face) const {
        Box box;
        for (const int vertex : faces_[face]) {
            const Point local = points_[vertex] - origin_;
            box.add(Vec3<float>{float(local.x), float(local.y), float(local.z)});
        }
        return box.grown(3e-7f * largest(greatest(absolute(box.low), absolute(box.high))));
    }

    // Takes the most promising box first, so that the others are mostly ruled out.
    template <class Bound, class Measure>
    void descend(int level, int group, const Bound& bound, const Measure& measure, Found& best) const {
        double bounds[kBranches];
        for (int child = 0; child < kBranches; ++child) {
            const auto [low, high] = load_box(boxes_.data(), starts_[level] + group * kBranches + child);
            bounds[child] =
                low.x > high.x ? INFINITY : bound({low.x, low.y, low.z}, {high.x, high.y, high.z});
        }
        for (;;) {
            double* least = std::min_element(bounds, bounds + kBranches);
            if (!(*least < best.measure)) return;
            *least = INFINITY;
            const int node = group * kBranches + int(least - bounds);
            if (level > 0) {
                descend(level - 1, node, bound, measure, best);
            } else if (const double own = measure(order_[node]); own < best.measure) {
                best = {order_[node], own};
            }
        }
    }

    const Point* points_;
    const Corners* faces_;
    Point origin_;  // of the boxes
    std::vector<int> order_, starts_;
    std::vector<Row> boxes_;
};

}  // namespace treadle::cooking
