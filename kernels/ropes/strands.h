// The drawn strands of hair, from a finished frame of its guides.
#pragma once

#include "ropes/algebra.h"
#include "ropes/layout.h"

namespace treadle::ropes {

// A strand follows a neighbouring guide until that has gone about this many times as far as their roots are
// apart. Further on it keeps beside its own guide, or it would cut through the head at a parting.
constexpr float kParting = 2.5f;

// `index` counts the request's points.
TREADLE_INLINE void draw_strand_point(const Derivation& request, int index) {
    const RopeModel& model = *static_cast<const RopeModel*>(request.model);
    const int count = request.point_count, strand = index / count, guide = strand / request.rows;
    const StrandBinding& binding = model.strands[request.first_member * request.rows + strand];
    const float along = binding.length * (index % count);
    int segment = minimum(static_cast<int>(along), count - 2);
    float share = along - segment;
    // It ends at its guide's first cut.
    const int* cuts = request.first.extra<int>(kCuts) + guide * (count - 1);
    for (int earlier = segment; earlier >= 0; --earlier) {
        if (cuts[earlier]) segment = earlier, share = 0.0f;
    }
    const auto place_on = [&](int member) {
        const Vector* points = request.first.positions + ptrdiff_t(member) * count + segment;
        return lerp(points[0], points[1], share);
    };
    const Vector own = place_on(guide);
    const Quaternion frame = request.first.extra<Quaternion>(kRotations)[guide * (count - 1) + segment];
    Vector offset{};
    for (int which = 0; which < 2; ++which) {
        const Vector beside = rotate(frame, binding.offsets[which]),
                     apart = place_on(binding.others[which] - request.first_member) - own;
        const float parted = ratio_or_zero(dot(apart, apart), kParting * kParting * dot(beside, beside));
        const float lost = clamp(parted - 0.5f, 0.0f, 1.0f);
        offset = add_scaled(offset, lerp(apart, beside, lost), binding.weights[which]);
    }
    static_cast<Vector*>(request.result)[index] =
        add_scaled(own, offset, 1.0f - model.clumping * along / (count - 1));
}

TREADLE_INLINE int drawn_points(const Derivation& request) {
    return request.count * request.rows * request.point_count;
}

}  // namespace treadle::ropes
