// A moving ball or capsule against one convex part of a shape, in the shape's frame.
#pragma once

#include "geometry/ball_cast.h"
#include "geometry/segments.h"

namespace treadle {

// A plane that a ball must end above.
struct Touch {
    Vec3<float> normal;
    float depth;  // at the end of the move; not positive if there is no touch
    float rank;   // the lowest is met first
};

// A ball that may have gone into the part or through it leaves by the side that it came from.
TREADLE_OUTLINE Touch touch_part(const ShapeRecord& shape, int part, Vec3<float> from, Vec3<float> to,
                                 float radius) {
    const Vec4<float> end = surface_of_part(shape, part, to);
    const Touch plain{end.xyz, radius - end.w, end.w};
    const Vec3<float> shift = to - from;
    if (shape.kind == kPlane || (end.w > 0.0f && dot(shift, shift) < end.w * end.w)) return plain;
    BallCast cast{from, shift, radius};
    cast_at_part(shape, part, cast);
    if (cast.share == 1.0f || (end.w > 0.0f && dot(end.xyz, cast.normal) > 0.7f)) return plain;
    const Vec4<float> met = surface_of_part(shape, part, add_scaled(from, shift, cast.share));
    const float height = met.w + dot(met.xyz, shift) * (1.0f - cast.share);
    return {met.xyz, radius - height, met.w - radius - (1.0f - cast.share) * length(shift)};
}

// How far along a segment it is nearest to the part. 0 or 1 if that is at an end.
TREADLE_OUTLINE float nearest_share(const ShapeRecord& shape, int part, Vec3<float> start, Vec3<float> span) {
    constexpr int kHalvings = 8;
    if (const ShapeRecord& solid = shape.child(part); solid.kind <= kCapsule) {
        const Vec3<float> half = solid.core.axis * solid.core.half_height;
        return nearest_shares(span, solid.middle - half - start, half * 2.0f).first;
    }
    const auto slope = [&](float share) {
        return dot(surface_of_part(shape, part, add_scaled(start, span, share)).xyz, span);
    };
    const float level = 1e-3f * length(span);  // along a face, the ends are enough
    float low = 0.0f, high = 1.0f, falling = slope(low);
    if (!(falling < -level)) return low;
    float rising = slope(high);
    if (!(rising > level)) return high;
    TREADLE_ROLLED
    for (int halving = 0; halving < kHalvings; ++halving) {
        const float middle = 0.5f * (low + high), own = slope(middle);
        if (own < 0.0f) {
            low = middle, falling = own;
        } else {
            high = middle, rising = own;
        }
    }
    return low + (high - low) * falling / (falling - rising);
}

}  // namespace treadle
