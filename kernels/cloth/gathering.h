// Once a frame, brings a cloth's own colliders, its skin's and the world's into one list of each kind.
#pragma once

#include "cloth/colliders.h"
#include "cloth/homes.h"
#include "cloth/local_frame.h"
#include "core/single_lane.h"

namespace treadle {

// Each takes a row from world space into a cloth's frame.
TREADLE_INLINE Vec4<float> point_into(const Pose& pose, Vec4<float> row, int) {
    return {to_local(pose, row.xyz), row.w};
}

// A convex's first row has no normal, so its count comes through unchanged.
TREADLE_INLINE Vec4<float> plane_into(const Pose& pose, Vec4<float> row, int) {
    const double offset =
        row.xyz.x * pose.origin[0] + row.xyz.y * pose.origin[1] + row.xyz.z * pose.origin[2];
    return {unrotate(pose.rotation, row.xyz), static_cast<float>(offset + row.w)};
}

TREADLE_INLINE Vec4<float> field_into(const Pose& pose, Vec4<float> row, int index) {
    if (index % kRowsPerField == 0) return point_into(pose, row, index);
    return index % kRowsPerField == 1 ? compose(inverse(pose.rotation), row) : row;
}

// The world's rows go at the end. `lag` extrapolates their starts back to the cloth's last substep.
template <auto Into, class Team>
TREADLE_INLINE void gather(Team& team, const Track& active, const Track& own, const Track& world,
                           const ClothStatus& status, float lag) {
    if (active.targets == own.targets) return;
    team.for_each_single(own.rows, [&](int row) {
        active.starts[row] = own.starts[row];
        active.targets[row] = own.targets[row];
    });
    team.for_each_single(world.rows, [&](int row) {
        const Vec4<float> start = Into(status.from.pose, unpack(world.starts[row]), row);
        const Vec4<float> target = Into(status.to.pose, unpack(world.targets[row]), row);
        SingleLane::store_rows(active.starts + active.rows - world.rows + row,
                               add_scaled(start, start - target, lag));
        SingleLane::store_rows(active.targets + active.rows - world.rows + row, target);
    });
}

template <class Team>
TREADLE_INLINE void gather_colliders(Team& team, const ClothRecord& cloth, const Colliders& world,
                                     const ClothStatus& status, const Clock& clock, double dt) {
    const Colliders &active = cloth.active, &own = cloth.own;
    const float lag =
        clock.substeps > 0 ? clock.owed / static_cast<float>(dt * clock.frequency) - 1.0f : 0.0f;
    gather<point_into>(team, active.spheres, own.spheres, world.spheres, status, lag);
    gather<point_into>(team, active.capsules, own.capsules, world.capsules, status, lag);
    gather<plane_into>(team, active.planes, own.planes, world.planes, status, lag);
    gather<plane_into>(team, active.convexes, own.convexes, world.convexes, status, lag);
    gather<point_into>(team, active.triangles, own.triangles, world.triangles, status, lag);
    gather<field_into>(team, active.fields, own.fields, world.fields, status, 0.0f);
    team.for_each_single(cloth.skin.capsule_rows, [&](int row) {
        const Vec4<float> end = unpack(cloth.skin.capsules[row]);
        const auto posed = [&](const Row* bones) {
            const auto bone_of = [&](int) { return cloth.skin.capsule_bones[row]; };
            return to_row(cloth.bones.rows ? by_bone(SingleLane{}, bones, bone_of, Vec4<float>{end.xyz, 1.0f})
                                           : end.xyz,
                          end.w);
        };
        active.capsules.starts[own.capsules.rows + row] = posed(cloth.bones.starts);
        active.capsules.targets[own.capsules.rows + row] = posed(cloth.bones.targets);
    });
}

TREADLE_INLINE bool gathers_colliders(const ClothRecord& cloth) {
    const Colliders &a = cloth.active, &b = cloth.own;
    return a.spheres.targets != b.spheres.targets || a.capsules.targets != b.capsules.targets ||
           a.planes.targets != b.planes.targets || a.convexes.targets != b.convexes.targets ||
           a.triangles.targets != b.triangles.targets || a.fields.targets != b.fields.targets;
}

// Builds what speeds up the search among the active colliders, after a barrier that makes them visible.
template <class Team>
TREADLE_INLINE void index_colliders(Team& team, const ClothRecord& cloth, Features features,
                                    NearColliders* near) {
    const Colliders& active = cloth.active;
    if (features & kCapsuleBounds) {
        team.for_each_single(active.capsules.rows / 2, [&](int capsule) {
            bound_capsule(active.capsules, 2 * capsule, cloth.capsule_bounds);
        });
    }
    if (features & kCulledColliders) mark_near_colliders(team, *near, active);
    if (features & (kCapsuleBounds | kCulledColliders)) team.sync();
    if (active.triangles.rows) refit(team, TriangleTree{active.triangles, cloth.triangle_boxes});
}

}  // namespace treadle
