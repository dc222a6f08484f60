// Axis-aligned boxes.
#pragma once

#include "core/by_lane.h"

namespace treadle {

struct Box {
    Vec3<float> low{kLargestFloat, kLargestFloat, kLargestFloat};
    Vec3<float> high{-kLargestFloat, -kLargestFloat, -kLargestFloat};

    TREADLE_INLINE void add(Vec3<float> point) { low = least(low, point), high = greatest(high, point); }
    TREADLE_INLINE void add(const Box& box) { low = least(low, box.low), high = greatest(high, box.high); }
    TREADLE_INLINE Vec3<float> middle() const { return (low + high) * 0.5f; }
    TREADLE_INLINE Vec3<float> half() const { return (high - low) * 0.5f; }

    TREADLE_INLINE Box grown(float margin) const {
        return {low - Vec3<float>{margin, margin, margin}, high + Vec3<float>{margin, margin, margin}};
    }

    TREADLE_INLINE bool contains(const Box& other) const {
        return (low.x <= other.low.x) & (low.y <= other.low.y) & (low.z <= other.low.z) &
               (other.high.x <= high.x) & (other.high.y <= high.y) & (other.high.z <= high.z);
    }

    // Without branches, which could not be predicted.
    TREADLE_INLINE bool meets(const Box& other) const {
        return (low.x <= other.high.x) & (low.y <= other.high.y) & (low.z <= other.high.z) &
               (other.low.x <= high.x) & (other.low.y <= high.y) & (other.low.z <= high.z);
    }
};

// One in the lanes whose point is within `reach` of the box on every axis, and zero in the others.
template <class Real>
TREADLE_INLINE Real reaches(Vec3<Real> point, Real reach, const Box& box) {
    const auto misses = [&](Real place, float low, float high) TREADLE_INLINE_LAMBDA {
        return (place - reach > Real(high)) | (place + reach < Real(low));
    };
    return one_if<Real>(!(misses(point.x, box.low.x, box.high.x) | misses(point.y, box.low.y, box.high.y) |
                          misses(point.z, box.low.z, box.high.z)));
}

// Positive in the lanes whose point is outside the box, or within `reach` of its sides.
template <class Real>
TREADLE_INLINE Real sticks_out(Vec3<Real> point, Real reach, const Box& box) {
    const Vec3<Real> past = greatest(broadcast<Real>(box.low) - point, point - broadcast<Real>(box.high));
    return maximum(past.x, maximum(past.y, past.z)) + reach;
}

// Every thread of the team calls it, each with its own box.
template <class Team>
TREADLE_INLINE void merge_box(Team& team, const Box& box, Vec3<float>& low, Vec3<float>& high) {
    team.lower(low.x, box.low.x), team.lower(low.y, box.low.y), team.lower(low.z, box.low.z);
    team.raise(high.x, box.high.x), team.raise(high.y, box.high.y), team.raise(high.z, box.high.z);
}

// For one thread. It looks first, since atomics on one address wait for each other.
template <class Team>
TREADLE_INLINE void widen(Vec3<float>& low, Vec3<float>& high, Vec3<float> point) {
    const auto along = [](float& least, float& most, float value) {
        if (value < least) Team::lower_alone(least, value);
        if (value > most) Team::raise_alone(most, value);
    };
    along(low.x, high.x, point.x), along(low.y, high.y, point.y), along(low.z, high.z, point.z);
}

// In memory, a box is two rows.
TREADLE_INLINE Box load_box(const Row* boxes, int index) {
    return {unpack(boxes[2 * index]).xyz, unpack(boxes[2 * index + 1]).xyz};
}

TREADLE_INLINE void store_box(Row* boxes, int index, const Box& box) {
    boxes[2 * index] = to_row(box.low, 0.0f);
    boxes[2 * index + 1] = to_row(box.high, 0.0f);
}

}  // namespace treadle
