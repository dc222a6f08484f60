// Samples the signed distance to a mesh on a grid. The entry point returns zero if it runs out of memory.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "geometry/cpu/triangle.h"

namespace {

using namespace treadle::cooking;
using Cell = std::array<int, 3>;

constexpr double kFullSolidAngle = 4 * treadle::kPi;

// Generalised winding numbers. From afar, a cluster of triangles counts as one small patch
// (Barill et al. 2018, "Fast winding numbers for soups and clouds").
class WindingTree {
  public:
    WindingTree(const Triangle* triangles, int count) : triangles_(triangles, triangles + count) {
        add_cluster(0, count);
    }

    // Near 1 inside and 0 outside, whichever way the mesh is wound.
    double enclosure(Point eye) const {
        double angle = 0;
        for (size_t index = 0; index < clusters_.size();) {
            const Cluster& cluster = clusters_[index];
            const Point sight = cluster.centre - eye;
            const double squared = dot(sight, sight);
            const bool far = squared > cluster.far_squared;
            if (far) {
                angle += dot(sight, cluster.vector_area) / (squared * std::sqrt(squared));
            } else if (cluster.after == index + 1) {
                angle += triangles_[cluster.first].solid_angle(eye);
            }
            index = far ? cluster.after : index + 1;
        }
        return std::abs(angle) / kFullSolidAngle;
    }

  private:
    static constexpr double kFarInRadii = 2.5;

    struct Cluster {
        Point centre, vector_area;
        double far_squared;
        int first;
        size_t after;  // the next cluster that is not part of this one
    };

    void add_cluster(int begin, int end) {
        const size_t index = clusters_.size();
        clusters_.push_back(summarise(begin, end));
        if (end - begin > 1) {
            const int middle = halve(begin, end, clusters_[index].centre);
            add_cluster(begin, middle);
            add_cluster(middle, end);
        }
        clusters_[index].after = clusters_.size();
    }

    Cluster summarise(int begin, int end) const {
        Point moment{}, vector_area{};
        double area = 0, radius = 0;
        for (int index = begin; index < end; ++index) {
            const Point own = triangles_[index].vector_area();
            vector_area = vector_area + own;
            moment = moment + triangles_[index].centre() * length(own);
            area += length(own);
        }
        const Point centre = area > 0 ? moment * (1 / area) : triangles_[begin].a;
        for (int index = begin; index < end; ++index) {
            const auto& [a, b, c] = triangles_[index];
            radius = std::max({radius, length(a - centre), length(b - centre), length(c - centre)});
        }
        const double far = kFarInRadii * radius;
        return {centre, vector_area, far * far, begin, 0};
    }

    // Orders the triangles about their median on the axis of most spread.
    int halve(int begin, int end, Point centre) {
        Point spread{};
        for (int index = begin; index < end; ++index) {
            const Point offset = triangles_[index].centre() - centre;
            spread = spread + Point{std::abs(offset.x), std::abs(offset.y), std::abs(offset.z)};
        }
        const double most = std::max({spread.x, spread.y, spread.z});
        const auto axis = spread.x == most ? &Point::x : spread.y == most ? &Point::y : &Point::z;
        const int middle = begin + (end - begin) / 2;
        const auto key = [&](const Triangle& triangle) { return triangle.centre().*axis; };
        const auto first = triangles_.begin() + begin, last = triangles_.begin() + end;
        // The order that `nth_element` leaves differs between C++ libraries, so it only finds the median.
        keys_.resize(end - begin);
        std::transform(first, last, keys_.begin(), key);
        std::nth_element(keys_.begin(), keys_.begin() + (middle - begin), keys_.end());
        const double median = keys_[middle - begin];
        const auto ties = std::stable_partition(first, last, [&](auto& each) { return key(each) < median; });
        std::stable_partition(ties, last, [&](auto& each) { return key(each) == median; });
        return middle;
    }

    std::vector<Triangle> triangles_;
    std::vector<Cluster> clusters_;
    std::vector<double> keys_;
};

struct Block {
    Cell first, last;
};

// Halves the grid down to single samples. Each block hands its parts only the triangles that can be
// nearest somewhere in it, and its sign if it is clear of the surface.
class Sampler {
  public:
    Sampler(const Triangle* triangles, int count, Point low, Point spacing, Cell shape, float* values)
        : winding_(triangles, count), low_(low), spacing_(spacing), shape_(shape), values_(values) {
        for (int index = 0; index < count; ++index) candidates_.push_back({triangles + index, {}, 0});
    }

    void fill() { fill({{0, 0, 0}, {shape_[0] - 1, shape_[1] - 1, shape_[2] - 1}}, 0, kUndecided); }
    double best_enclosure() const { return best_enclosure_; }

  private:
    static constexpr int kUndecided = 0;
    // Near a hole the winding number takes every value, so there each sample decides for itself.
    static constexpr double kClearInRadii = 1.5, kClearlyOutside = 0.1, kClearlyInside = 0.9;

    struct Candidate {
        const Triangle* triangle;
        Point offset;  // to the centre of the block last measured
        double distance;
    };

    // The block's candidates are those from `begin` on.
    void fill(const Block& block, size_t begin, int sign) {
        const Point first = position(block.first), reach = (position(block.last) - first) * 0.5;
        const Candidate nearest = measure(begin, first + reach);
        if (block.first == block.last) {
            if (sign == kUndecided) sign = enclosure(first, nearest.distance) > 0.5 ? -1 : 1;
            const auto [x, y, z] = block.first;
            values_[(size_t(x) * shape_[1] + y) * shape_[2] + z] = sign * nearest.distance;
            return;
        }
        if (sign == kUndecided && nearest.distance > kClearInRadii * length(reach)) {
            const double enclosed = enclosure(first + reach, nearest.distance);
            sign = enclosed > kClearlyInside ? -1 : enclosed < kClearlyOutside ? 1 : kUndecided;
        }
        const size_t end = candidates_.size();
        for (size_t index = begin; index < end; ++index) {
            if (can_beat(candidates_[index], nearest, reach)) candidates_.push_back(candidates_[index]);
        }
        for_each_octant(block, [&](const Block& part) { fill(part, end, sign); });
        candidates_.resize(end);
    }

    Candidate measure(size_t begin, Point point) {
        size_t nearest = begin;
        for (size_t index = begin; index < candidates_.size(); ++index) {
            Candidate& candidate = candidates_[index];
            candidate.offset = candidate.triangle->foot_of(point).offset;
            candidate.distance = length(candidate.offset);
            if (candidate.distance < candidates_[nearest].distance) nearest = index;
        }
        return candidates_[nearest];
    }

    // Within `reach` of the centre, the distance to a triangle is above its tangent plane, being convex,
    // and no further above it than the distance to one fixed point is.
    static bool can_beat(const Candidate& rival, const Candidate& nearest, Point reach) {
        const double lead = rival.distance - nearest.distance, radius = length(reach);
        if (lead > 2 * radius) return false;
        if (nearest.distance < radius / 4) return true;
        const Point slope = rival.offset * (1 / rival.distance) - nearest.offset * (1 / nearest.distance);
        const double gain = dot({std::abs(slope.x), std::abs(slope.y), std::abs(slope.z)}, reach);
        return lead <= gain + radius * radius / (2 * nearest.distance);
    }

    template <class Body>
    static void for_each_octant(const Block& block, Body body) {
        for (int octant = 0; octant < 8; ++octant) {
            Block part = block;
            bool empty = false;
            for (int axis = 0; axis < 3; ++axis) {
                const int middle = (block.first[axis] + block.last[axis]) / 2;
                if (octant >> axis & 1) {
                    part.first[axis] = middle + 1;
                } else {
                    part.last[axis] = middle;
                }
                empty |= part.first[axis] > part.last[axis];
            }
            if (!empty) body(part);
        }
    }

    double enclosure(Point point, double distance) {
        const double enclosed = winding_.enclosure(point);
        // On the surface itself, rounding decides the winding number.
        if (distance > 1e-3 * spacing_.x) best_enclosure_ = std::max(best_enclosure_, enclosed);
        return enclosed;
    }

    Point position(const Cell& cell) const {
        return low_ + Point{cell[0] * spacing_.x, cell[1] * spacing_.y, cell[2] * spacing_.z};
    }

    const WindingTree winding_;
    const Point low_, spacing_;
    const Cell shape_;
    float* values_;
    std::vector<Candidate> candidates_;  // a stack, with a run for each block being filled
    double best_enclosure_ = 0;
};

}  // namespace

// `best_enclosure` gets the largest winding number met, without its sign.
extern "C" int treadle_sample_distances(const Triangle* triangles, int count, const Point* low,
                                        const Point* spacing, const Cell* shape, float* values,
                                        double* best_enclosure) try {
    Sampler sampler(triangles, count, *low, *spacing, *shape, values);
    sampler.fill();
    *best_enclosure = sampler.best_enclosure();
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
