// What a renderer reads from a finished frame. It is only worked out when it is asked for.
#pragma once

#include "cloth/local_frame.h"
#include "cloth/triangle_tree.h"

namespace treadle {

// Weighted by area, and smooth across welded seams.
TREADLE_INLINE Vec3<float> normal_at(const ViewRequest& request, const Vec3<float>* positions, int vertex) {
    const int particle = request.fabric.particle_of_vertex[vertex];
    const Vec3<float> centre = positions[request.fabric.vertex_of_particle[particle]];
    const int end = request.faces.corner_starts[particle + 1];
    Vec3<float> sum{};
    for (int slot = request.faces.corner_starts[particle]; slot < end; ++slot) {
        const Link fan = request.faces.fans[slot];
        sum = sum + cross(positions[fan.a] - centre, positions[fan.b] - centre);
    }
    return unit_or_zero(sum * (1.0f / request.fabric.spacing));
}

TREADLE_INLINE Box world_box(const ClothStatus& status) {
    Box box;
    for (int corner = 0; corner < 8; ++corner) {
        const Vec3<float> point{corner & 4 ? status.high.x : status.low.x,
                                corner & 2 ? status.high.y : status.low.y,
                                corner & 1 ? status.high.z : status.low.z};
        box.add(to_world(status.to.pose, point));
    }
    return box;
}

TREADLE_INLINE int rows_of_view(const ViewRequest& request) {
    return request.view == kWorldBounds ? 2 : request.fabric.vertex_count;
}

TREADLE_INLINE Vec3<float> row_of_view(const ViewRequest& request, int index) {
    const int cloth = index / rows_of_view(request), row = index % rows_of_view(request);
    const Vec3<float>* positions =
        request.first.positions + static_cast<long long>(cloth) * request.fabric.vertex_count;
    const ClothStatus& status = request.first.status[cloth];
    if (request.view == kNormals) return normal_at(request, positions, row);
    if (request.view == kWorldPositions) return to_world(status.to.pose, positions[row]);
    return row == 0 ? world_box(status).low : world_box(status).high;
}

}  // namespace treadle
