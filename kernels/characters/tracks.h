// The value of a clip's track at a time, as glTF defines it.
#pragma once

#include "characters/layout.h"
#include "core/angles.h"
#include "core/rotation.h"

namespace treadle {

// sin(share * angle) / sin(angle), as a series in cos(angle) - 1. To 2e-7 for a cosine above kNearCosine.
constexpr float kNearCosine = 0.95f;
TREADLE_INLINE float arc_weight(float share, float cosine) {
    const float s = share * share, gap = cosine - 1.0f;
    const float first = (s - 1.0f) * (1.0f / 3), second = (s - 4.0f) * (1.0f / 10),
                third = (s - 9.0f) * (1.0f / 21);
    return share * (1.0f + gap * first * (1.0f + gap * second * (1.0f + gap * third)));
}

// Spherical linear interpolation, along the shorter arc. Most keys are near, and need no angle.
TREADLE_INLINE Quaternion slerp(Quaternion a, Quaternion b, float share) {
    const float signed_cosine = dot(a, b), cosine = magnitude(signed_cosine);
    if (signed_cosine < 0.0f) b = b * -1.0f;
    if (cosine > kNearCosine)
        return add_scaled(a * arc_weight(1.0f - share, cosine), b, arc_weight(share, cosine));
    const float angle = angle_of(square_root(1.0f - cosine * cosine), cosine);
    return normalised(add_scaled(a * sine_of((1.0f - share) * angle), b, sine_of(share * angle)));
}

// Where a time falls among some keys. Most tracks of a clip have the same times, so one search serves many.
struct KeySearch {
    int first_time = 0, keys = 0;
    float seconds = 0.0f;
    int key = 0;         // the last that is not later, or else the first
    float span = 0.0f;   // seconds to the next key
    float share = 0.0f;  // of the span; zero outside the keys

    TREADLE_INLINE void find(const float* all_times, ClipTrack track, float time) {
        if (track.first_time == first_time && track.keys == keys && time == seconds) return;
        first_time = track.first_time, keys = track.keys, seconds = time, key = 0;
        const float* times = all_times + first_time;
        for (int count = track.keys; count > 1; count -= count / 2) {
            key += times[key + count / 2] <= time ? count / 2 : 0;
        }
        const bool is_between = key + 1 < track.keys && time > times[key];
        span = is_between ? times[key + 1] - times[key] : 0.0f;
        share = ratio_or_zero(time - times[key], span);
    }
};

// Cubic Hermite interpolation from the key whose three values start at `values`.
TREADLE_INLINE Vec4<float> on_spline(const Row* values, float share, float span) {
    const float rest = 1.0f - share, to_next = share * share * (3.0f - 2.0f * share);
    Vec4<float> sum = add_scaled(unpack(values[1]) * (1.0f - to_next), unpack(values[4]), to_next);
    sum = add_scaled(sum, unpack(values[2]), span * share * rest * rest);
    return add_scaled(sum, unpack(values[3]), -span * share * share * rest);
}

template <bool kIsRotation>
TREADLE_INLINE Vec4<float> sample(const RigRecord& rig, ClipTrack track, float seconds, KeySearch& search) {
    const Row* values = rig.values + track.first_value;
    if (track.keys == 1) return unpack(*values);
    search.find(rig.times, track, seconds);
    if (track.interpolation == Interpolation::kCubicSpline) {
        values += 3 * search.key;
        if (search.share == 0.0f) return unpack(values[1]);
        const Vec4<float> value = on_spline(values, search.share, search.span);
        if (!kIsRotation) return value;
        // Between a quaternion and its negative, a spline passes through zero.
        return dot(value, value) > 1e-12f ? normalised(value) : unpack(values[1]);
    }
    const Vec4<float> from = unpack(values[search.key]);
    if (track.interpolation == Interpolation::kStep || search.share == 0.0f) return from;
    const Vec4<float> to = unpack(values[search.key + 1]);
    return kIsRotation ? slerp(from, to, search.share) : add_scaled(from, to - from, search.share);
}

}  // namespace treadle
