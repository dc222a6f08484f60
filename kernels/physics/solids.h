// Contact with the shapes that take a search: convexes, triangles and distance fields.
#pragma once

#include "physics/grid.h"
#include "physics/rotation.h"
#include "physics/triangle_tree.h"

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
        // Of the triangles around a shared edge, the one that faces the point most knows its side.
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
