// The point of a triangle that is nearest to another.
#pragma once

#include "core/vec3.h"

namespace treadle {

// The weights of the corners at the point of a triangle that is nearest to `point`.
TREADLE_INLINE Vec3<float> nearest_weights(Vec3<float> point, Vec3<float> a, Vec3<float> b, Vec3<float> c) {
    const Vec3<float> to_a = a - point, to_b = b - point, to_c = c - point, normal = cross(b - a, c - a);
    const Vec3<float> areas{dot(cross(to_b, c - b), normal), dot(cross(to_c, a - c), normal),
                            dot(cross(to_a, b - a), normal)};
    if (areas.x > 0.0f && areas.y > 0.0f && areas.z > 0.0f)
        return areas * (1.0f / (areas.x + areas.y + areas.z));
    const auto on_edge = [](Vec3<float> from, Vec3<float> edge, float& share) {
        share = clamp(ratio_or_zero(-dot(from, edge), dot(edge, edge)), 0.0f, 1.0f);
        const Vec3<float> gap = add_scaled(from, edge, share);
        return dot(gap, gap);
    };
    float ab, bc, ca;
    const float to_ab = on_edge(to_a, b - a, ab), to_bc = on_edge(to_b, c - b, bc),
                to_ca = on_edge(to_c, a - c, ca);
    if (to_ab <= to_bc && to_ab <= to_ca) return {1.0f - ab, ab, 0.0f};
    return to_bc <= to_ca ? Vec3<float>{0.0f, 1.0f - bc, bc} : Vec3<float>{ca, 0.0f, 1.0f - ca};
}

}  // namespace treadle
