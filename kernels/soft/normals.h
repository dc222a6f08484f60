// The normals of the given vertices, from a finished frame.
#pragma once

#include "soft/layout.h"

namespace treadle::soft {

TREADLE_INLINE void derive_normal(const Derivation& job, long long index) {
    const SoftModel& model = *static_cast<const SoftModel*>(job.model);
    const int vertex = index % job.rows;
    const Vec3<float>* positions = job.first.positions + index / job.rows * job.point_count;
    Vec3<float> sum{};
    for (int entry = model.fan_spans[2 * vertex]; entry < model.fan_spans[2 * vertex + 1]; ++entry) {
        const int* corners = model.triangles + 3 * model.fans[entry];
        const Vec3<float> first = positions[corners[0]];
        sum = sum + cross(positions[corners[1]] - first, positions[corners[2]] - first);
    }
    const float scale = largest(absolute(sum));  // or a small triangle's square would vanish
    static_cast<Vec3<float>*>(job.result)[index] =
        scale > 0.0f ? unit_or_zero(sum * (1.0f / scale)) : unit_along(1);
}

}  // namespace treadle::soft
