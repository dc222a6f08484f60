// Axis-aligned boxes.
#pragma once

#include "core/vec3.h"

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

// Every thread of the team calls it, each with its own box.
template <class Team>
TREADLE_INLINE void merge_box(Team& team, const Box& box, Vec3<float>& low, Vec3<float>& high) {
    team.lower(low.x, box.low.x), team.lower(low.y, box.low.y), team.lower(low.z, box.low.z);
    team.raise(high.x, box.high.x), team.raise(high.y, box.high.y), team.raise(high.z, box.high.z);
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
