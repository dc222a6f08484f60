// Contact with the shapes that take a search: convexes, triangles and distance fields.
#pragma once

#include "cloth/triangle_tree.h"
#include "core/rotation.h"
#include "geometry/grid.h"
#include "geometry/surfaces.h"

namespace treadle {

TREADLE_INLINE Contact<float> convex_contact(Vec3<float> point, const Track& planes, int first, int end,
                                             Moment moment) {
    Contact<float> shallowest{{}, kLargestFloat, {}};
    for (int row = first; row < end; ++row) {
        const Contact<float> contact = plane_contact(point, moment.of(planes, row));
        if (contact.depth < shallowest.depth) shallowest = contact;
    }
    return shallowest;
}

// With the nearest triangle within `reach`, plus whatever the triangles move in a substep.
TREADLE_INLINE Contact<float> triangles_contact(Vec3<float> point, const TriangleTree& tree, float reach,
                                                Moment moment) {
    TreeWalk walk(tree);
    reach += walk.box(tree)->w * moment.frame_share;
    Contact<float> nearest{{0.0f, 1.0f, 0.0f}, -reach, {}};
    float best = reach * reach, bound = best;
    walk.visit_near(tree, point, bound, [&](int triangle) {
        const Moving<float> a = moment.of(tree.triangles, 3 * triangle),
                            b = moment.of(tree.triangles, 3 * triangle + 1),
                            c = moment.of(tree.triangles, 3 * triangle + 2);
        const Vec3<float> weights = nearest_weights(point, a.now.xyz, b.now.xyz, c.now.xyz);
        const Vec3<float> ab = b.now.xyz - a.now.xyz, ac = c.now.xyz - a.now.xyz;
        const Vec3<float> outward = point - a.now.xyz - ab * weights.y - ac * weights.z,
                          face = unit_or_zero(cross(ab, ac));
        const float height = dot(outward, face);
        // Of the triangles around a shared edge, the one that faces the point most decides its side.
        const float score = dot(outward, outward) - 1e-3f * height * height;
        if (!(score < best)) return;
        best = score, bound = 1.002f * score;
        const float distance = length(outward), side = height < -0.3f * distance ? -1.0f : 1.0f;
        const bool over_face = weights.x > 0.0f && weights.y > 0.0f && weights.z > 0.0f;
        nearest.normal = over_face || distance == 0.0f ? face : outward * (side / distance);
        nearest.depth = over_face ? -height : -side * distance;
        nearest.surface_travel =
            a.change.xyz * weights.x + b.change.xyz * weights.y + c.change.xyz * weights.z;
    });
    return nearest;
}

TREADLE_INLINE Quaternion rotation_at(const Track& track, int row, Moment moment) {
    return between(unpack(track.starts[row]), unpack(track.targets[row]),
                   1.0f - moment.before_end * moment.frame_share);
}

TREADLE_INLINE Contact<float> field_contact(Vec3<float> point, const Track& fields, int row, Moment moment) {
    const Moving<float> translation = moment.of(fields, row);
    const Quaternion start = unpack(fields.starts[row + 1]), target = unpack(fields.targets[row + 1]);
    const Quaternion rotation = rotation_at(fields, row + 1, moment);
    Grid grid;
    memcpy(&grid, fields.targets + row + 2, sizeof grid);

    const Vec3<float> arm = point - translation.now.xyz;
    const Cell<float> cell(grid, unrotate(rotation, arm));
    const auto [x, y, z] = cell.share;
    const Vec3<float> slope{cell.at(1, y, z) - cell.at(0, y, z), cell.at(x, 1, z) - cell.at(x, 0, z),
                            cell.at(x, y, 1) - cell.at(x, y, 0)};
    const float beyond = length(cell.outside) / grid.per_metre.x;
    const float depth = beyond > 0.0f ? -maximum(beyond, cell.value()) : -cell.value();
    const Vec3<float> swing = cross(turn_between(start, target) * moment.frame_share, arm);
    return {rotate(rotation, unit_or_zero(slope)), depth, translation.change.xyz + swing};
}

}  // namespace treadle
