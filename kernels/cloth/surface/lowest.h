// The point of an edge or a triangle that is nearest to a convex obstacle, from samples of its distance.
//
// Each sample gives a plane that the obstacle is behind, and so does any blend of two. The search keeps one
// that falls along the edge and one that rises, and samples where they meet. At a sharp ridge, their level
// blend is the plane through both edges.
#pragma once

#include "cloth/surface/obstacles.h"

namespace treadle {

// The obstacle's distance is at least `distance` + `slope` · (x - point).
struct Probe {
    Vec3<float> weights;  // of the triangle's corners, at that point
    Vec3<float> slope;    // a blend is shorter than 1
    float distance;
    Vec3<float> travel;  // of the obstacle's surface
};

class TriangleProbes {
  public:
    // A search may stop once it has shown that nothing is nearer than `enough`, or is within `tolerance`.
    TREADLE_INLINE TriangleProbes(const Obstacle& obstacle, const Vec3<float>* corners, float enough,
                                  float tolerance)
        : obstacle_(obstacle), corners_(corners), enough_(enough), tolerance_(tolerance) {}

    TREADLE_INLINE Vec3<float> point_at(Vec3<float> weights) const {
        return add_scaled(add_scaled(corners_[0], corners_[1] - corners_[0], weights.y),
                          corners_[2] - corners_[0], weights.z);
    }

    TREADLE_INLINE Probe at(Vec3<float> weights) const {
        const Contact<float> contact = sample(obstacle_, point_at(weights));
        return {weights, contact.normal, -contact.depth, contact.surface_travel};
    }

    TREADLE_INLINE Probe at_corner(int corner) const {
        return at({float(corner == 0), float(corner == 1), float(corner == 2)});
    }

    TREADLE_INLINE float height_of(const Probe& probe, Vec3<float> point) const {
        return probe.distance + dot(probe.slope, point - point_at(probe.weights));
    }

    // What one probe shows of the whole triangle.
    TREADLE_INLINE float floor_by(const Probe& probe) const {
        return minimum(height_of(probe, corners_[0]),
                       minimum(height_of(probe, corners_[1]), height_of(probe, corners_[2])));
    }

    TREADLE_INLINE Probe lowest_between(const Probe& a, const Probe& b) const {
        const Vec3<float> span = point_at(b.weights) - point_at(a.weights);
        return lowest(a, dot(a.slope, span), b, dot(b.slope, span), [&](float share, float& rise) {
            const Probe probe = at(lerp(a.weights, b.weights, share));
            rise = dot(probe.slope, span);
            return probe;
        });
    }

    // Over the lines that are parallel to the far side, whose lowest point is given.
    TREADLE_INLINE Probe lowest_inside(const Probe& apex, const Probe& far_side) const {
        const auto rise_at = [&](const Probe& probe, float share) {
            return dot(probe.slope, point_at(probe.weights) - corners_[0]) / share;
        };
        const float first_rise =
            minimum(dot(apex.slope, corners_[1] - corners_[0]), dot(apex.slope, corners_[2] - corners_[0]));
        return lowest(apex, first_rise, far_side, rise_at(far_side, 1.0f), [&](float share, float& rise) {
            const Probe probe =
                lowest_between(at({1.0f - share, share, 0.0f}), at({1.0f - share, 0.0f, share}));
            rise = rise_at(probe, share);
            return probe;
        });
    }

  private:
    // Of a convex function of a share from 0 to 1. `probe_at(share, rise)` also gives its derivative.
    template <class ProbeAt>
    TREADLE_INLINE Probe lowest(Probe left, float fall, Probe right, float rise, ProbeAt probe_at) const {
        constexpr int kMostSteps = 6;
        if (!(fall < 0.0f)) return left;
        if (!(rise > 0.0f)) return right;
        float from = 0.0f, to = 1.0f;
        TREADLE_ROLLED
        for (int step = 0; step <= kMostSteps; ++step) {
            const float width = to - from;
            const float part = clamp(
                (left.distance - right.distance + rise * width) / ((rise - fall) * width), 0.01f, 0.99f);
            const float level = fall / (fall - rise);
            const float floor = (1.0f - level) * left.distance + level * (right.distance - rise * width);
            if (floor > enough_ || step == kMostSteps ||
                minimum(left.distance, right.distance) - floor < tolerance_)
                return {lerp(left.weights, right.weights, part), lerp(left.slope, right.slope, level), floor,
                        lerp(left.travel, right.travel, level)};
            float slope;
            const float share = from + part * width;
            const Probe probe = probe_at(share, slope);
            if (slope < 0.0f) {
                left = probe, fall = slope, from = share;
            } else if (slope > 0.0f) {
                right = probe, rise = slope, to = share;
            } else {
                return probe;
            }
        }
        return left;
    }

    const Obstacle& obstacle_;
    const Vec3<float>* corners_;
    const float enough_, tolerance_;
};

}  // namespace treadle
