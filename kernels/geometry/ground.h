// To cloth, ropes and soft bodies, the ground just under a height field is solid. They can be put or forced
// through the triangles, which alone would then hold them underneath.
#pragma once

#include "core/by_lane.h"
#include "geometry/shape.h"

namespace treadle {

constexpr float kGroundDepth = 0.3f;  // m; below that there may be a cave
constexpr float kNoGround = kMaxLength;

TREADLE_INLINE bool has_ground(const ShapeRecord* shape) { return shape && shape->grid.samples; }

// A point against the ground of the cell that it is over or under, in the field's frame: the outward normal,
// and in w the distance, negative inside. The walls at holes and borders are set back by `inset`.
TREADLE_OUTLINE Vec4<float> ground_surface(const ShapeRecord& field, Vec3<float> point, float inset) {
    const Vec4<float> none{{0.0f, 1.0f, 0.0f}, kNoGround};
    if (!(point.x >= field.low.x && point.x <= field.high.x && point.z >= field.low.z &&
          point.z <= field.high.z))
        return none;
    const HeightGrid& grid = field.grid;
    const float columns = (point.x - grid.first_x) / grid.spacing_x,
                rows = (point.z - grid.first_z) / grid.spacing_z;
    const HeightSample* cell = grid.samples + int(rows) * grid.stride + int(columns);
    if (!cell->has_cell) return none;
    const float x = columns - int(columns), z = rows - int(rows);  // within the cell

    // The halves are those of GridTriangle.
    const bool is_second = x + z > 1.0f;
    const float along_x = cell[1].height, along_z = cell[grid.stride].height,
                corner = cell[is_second ? grid.stride + 1 : 0].height;
    const float rise_x = is_second ? corner - along_z : along_x - corner,
                rise_z = is_second ? corner - along_x : along_z - corner;
    const Vec3<float> normal =
        unit_or_zero(Vec3<float>{-rise_x / grid.spacing_x, 1.0f, -rise_z / grid.spacing_z});
    float depth = (along_x + rise_x * (x - 1.0f) + rise_z * z - point.y) * normal.y;
    if (depth > kGroundDepth || point.y < minimum(corner, minimum(along_x, along_z)) - kGroundDepth)
        return none;

    // Cloth that hangs over an edge leaves sideways. The grid's border ends each walk.
    Vec4<float> nearest{normal, -depth};
    TREADLE_ROLLED
    for (int way = 0; way < 4 && depth > 0.0f; ++way) {
        const bool is_x = way < 2;
        const int sense = way & 1 ? -1 : 1, step = is_x ? sense : sense * grid.stride;
        const float spacing = is_x ? grid.spacing_x : grid.spacing_z, share = is_x ? x : z;
        float to_wall = (sense > 0 ? 1.0f - share : share) * spacing;
        for (const HeightSample* next = cell + step; to_wall < depth && next->has_cell; next += step)
            to_wall += spacing;
        if (!(to_wall < depth)) continue;
        depth = to_wall;
        nearest = {{is_x ? float(sense) : 0.0f, 0.0f, is_x ? 0.0f : float(sense)}, inset - to_wall};
    }
    return nearest;
}

// `surface` is that of the field's triangles, which is kept for points that are not in the ground.
template <class Real>
TREADLE_OUTLINE Vec4<Real> with_ground(const ShapeRecord& field, Vec3<Real> point, Vec4<Real> surface,
                                       float inset) {
    for_each_positive_lane(one_if<Real>(!(point.y > Real(field.high.y))), [&](int lane) {
        const Vec4<float> ground = ground_surface(field, lane_of(point, lane), inset);
        const bool is_wall = ground.xyz.y == 0.0f;
        if (ground.w <= 0.0f || is_wall)
            set_lane(surface.xyz, lane, ground.xyz), set_lane(surface.w, lane, ground.w);
    });
    return surface;
}

}  // namespace treadle
