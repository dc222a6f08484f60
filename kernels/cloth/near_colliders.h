// Once a frame, marks the spheres and capsules that come near the box in which a cloth is expected to stay.
// A particle that leaves the box is tested against them all, so culling changes no result.
#pragma once

#include "cloth/state.h"
#include "core/atomics.h"
#include "core/box.h"

namespace treadle {

constexpr int kLeastCollidersToCull = 20;

// The cloth's last bounds, grown by what it is likely to travel in a frame.
TREADLE_INLINE Box expected_box(const Box& bounds, const ClothSettings& settings, const FrameInput& frame) {
    constexpr float kDragged = 0.2f;  // of its size
    const float dt = static_cast<float>(frame.dt);
    return bounds.grown(kDragged * length(bounds.half()) + length(frame.gravity) * dt * dt +
                        settings.thickness);
}

TREADLE_INLINE Box bounds_at_top_speed(const ClothStatus& status, const FrameInput& frame) {
    return Box{status.low, status.high}.grown(2.0f * square_root(status.top_speed_squared) * float(frame.dt));
}

// A bit for each collider of one kind. Past its capacity, neighbours in the list share one.
struct ColliderBits {
    static constexpr int kWords = 8;

    Bits words[kWords];
    int shift;

    TREADLE_INLINE void clear(int count) {
        for (Bits& word : words) word = 0;
        for (shift = 0; (count - 1) >> shift >= 64 * kWords;) ++shift;
    }

    TREADLE_INLINE void mark(int item) {
        set_bits_atomically(words[(item >> shift) / 64], Bits{1} << (item >> shift) % 64);
    }

    // The first marked item from this one on, or `count`.
    TREADLE_INLINE int next(int item, int count) const {
        for (int bit = item >> shift; bit << shift < count; bit = (bit | 63) + 1) {
            const Bits left = words[bit / 64] >> bit % 64;
            if (left) return item >> shift == bit && (left & 1) ? item : (bit + lowest_bit(left)) << shift;
        }
        return count;
    }
};

struct NearColliders {
    Box box;
    ColliderBits spheres, capsules;

    TREADLE_INLINE void clear(const Box& expected, const Colliders& active) {
        box = expected;
        spheres.clear(active.spheres.rows), capsules.clear(active.capsules.rows / 2);
    }
};

// Around all that a sphere sweeps in the frame, with room for its travel in a substep and for rounding.
TREADLE_INLINE Box swept_box(const Track& track, int row) {
    const Vec4<float> start = unpack(track.starts[row]), target = unpack(track.targets[row]);
    Box box;
    box.add(start.xyz), box.add(target.xyz);
    const float travel = length(target.xyz - start.xyz) + magnitude(target.w - start.w);
    return box.grown(1.01f * (maximum(start.w, target.w) + travel) + 1e-6f * length(target.xyz));
}

template <class Team>
TREADLE_INLINE void mark_near_colliders(Team& team, NearColliders& near, const Colliders& active) {
    team.for_each_single(active.spheres.rows, [&](int row) {
        if (near.box.meets(swept_box(active.spheres, row))) near.spheres.mark(row);
    });
    team.for_each_single(active.capsules.rows / 2, [&](int capsule) {
        Box box = swept_box(active.capsules, 2 * capsule);
        box.add(swept_box(active.capsules, 2 * capsule + 1));
        if (near.box.meets(box)) near.capsules.mark(capsule);
    });
}

}  // namespace treadle
