// Contact with the shapes that take a search: convexes, triangles and distance fields.
#pragma once

#include "cloth/triangle_tree.h"
#include "core/rotation.h"
#include "geometry/grid.h"
#include "geometry/surfaces.h"

namespace treadle {

template <class Real>
TREADLE_INLINE Contact<Real> convex_contact(Vec3<Real> point, const Track& planes, int first, int end,
                                            Moment moment) {
    HighestPlanes<Real> highest;
    Vec3<Real> travel{0.0f, 0.0f, 0.0f};
    for (int row = first; row < end; ++row) {
        const Contact<Real> contact = plane_contact(point, moment.of(planes, row));
        travel =
            where_positive(highest.add({contact.normal, -contact.depth}), contact.surface_travel, travel);
    }
    const Vec4<Real> surface = highest.surface();
    return {surface.xyz, -surface.w, travel};
}

template <class Real>
struct NearestTriangle {
    Contact<Real> contact;
    Real score;  // about the squared distance

    // Takes this triangle in those of the `wanted` lanes for which it is the nearest so far.
    TREADLE_INLINE void consider(Vec3<Real> point, Real wanted, Moving<float> a, Moving<float> b,
                                 Moving<float> c) {
        const auto wide = [](Vec3<float> value) TREADLE_INLINE_LAMBDA { return broadcast<Real>(value); };
        const Vec3<Real> weights = nearest_weights(point, a.now.xyz, b.now.xyz, c.now.xyz);
        const Vec3<float> ab = b.now.xyz - a.now.xyz, ac = c.now.xyz - a.now.xyz;
        const Vec3<Real> outward = point - wide(a.now.xyz) - wide(ab) * weights.y - wide(ac) * weights.z;
        const Vec3<Real> face = wide(unit_or_zero(cross(ab, ac)));
        const Real height = dot(outward, face);
        // Of the triangles around a shared edge, the one that faces the point most decides its side.
        const Real own_score = dot(outward, outward) - 1e-3f * height * height;
        const Real better = select(own_score < score, wanted, Real(0.0f));
        if (!any_positive(better)) return;
        const Real distance = length(outward),
                   side = select(height < -0.3f * distance, Real(-1.0f), Real(1.0f));
        const Real over_face = all_positive(weights);
        const Contact<Real> own{
            where_positive(select(distance > 0.0f, 1.0f - over_face, Real(0.0f)), outward * (side / distance),
                           face),
            select(over_face > 0.0f, -height, -side * distance),
            wide(a.change.xyz) * weights.x + wide(b.change.xyz) * weights.y + wide(c.change.xyz) * weights.z};
        contact = where_positive(better, own, contact);
        score = select(better > 0.0f, own_score, score);
    }
};

// With the nearest triangle within `reach`, plus whatever the triangles move in a substep.
template <class Real>
TREADLE_INLINE Contact<Real> triangles_contact(Vec3<Real> point, const TriangleTree& tree, Real reach,
                                               Moment moment) {
    constexpr float kScoreSlack = 1.002f;  // a score is up to a thousandth less than the squared distance
    TreeWalk walk(tree);
    reach = reach + walk.box(tree)->w * moment.frame_share;
    NearestTriangle<Real> nearest{{{0.0f, 1.0f, 0.0f}, -reach, {0.0f, 0.0f, 0.0f}}, reach * reach};
    const auto near_lanes = [&](const Box& box) TREADLE_INLINE_LAMBDA {
        const Vec3<Real> gap =
            point - least(greatest(point, broadcast<Real>(box.low)), broadcast<Real>(box.high));
        return one_if<Real>(!(dot(gap, gap) > kScoreSlack * nearest.score));
    };
    walk.visit_near(tree, near_lanes, [&](int triangle, Real near) TREADLE_INLINE_LAMBDA {
        const auto corner = [&](int which) { return moment.of(tree.triangles, 3 * triangle + which); };
        nearest.consider(point, near, corner(0), corner(1), corner(2));
    });
    return nearest.contact;
}

TREADLE_INLINE Quaternion rotation_at(const Track& track, int row, Moment moment) {
    return between(unpack(track.starts[row]), unpack(track.targets[row]),
                   1.0f - moment.before_end * moment.frame_share);
}

template <class Real>
TREADLE_INLINE Contact<Real> field_contact(Vec3<Real> point, const Track& fields, int row, Moment moment) {
    const Moving<float> translation = moment.of(fields, row);
    const Quaternion start = unpack(fields.starts[row + 1]), target = unpack(fields.targets[row + 1]);
    const Quaternion rotation = rotation_at(fields, row + 1, moment);
    Grid grid;
    memcpy(&grid, fields.targets + row + 2, sizeof grid);

    const Vec3<Real> arm = point - broadcast<Real>(translation.now.xyz);
    const Cell<Real, Real> cell(grid, unrotate(rotation, arm));
    const auto [x, y, z] = cell.share;
    const Vec3<Real> slope{cell.at(1.0f, y, z) - cell.at(0.0f, y, z),
                           cell.at(x, 1.0f, z) - cell.at(x, 0.0f, z),
                           cell.at(x, y, 1.0f) - cell.at(x, y, 0.0f)};
    const Real beyond = length(cell.outside) / grid.per_metre.x, distance = cell.value();
    const Real depth = -select(beyond > 0.0f, maximum(beyond, distance), distance);
    const Vec3<Real> swing = cross(broadcast<Real>(turn_between(start, target) * moment.frame_share), arm);
    return {rotate(rotation, unit_or_zero(slope)), depth, broadcast<Real>(translation.change.xyz) + swing};
}

}  // namespace treadle
