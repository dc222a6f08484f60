// Drives a render mesh from a finished frame. Each particle's turn from rest is found first, and a vertex
// blends those of its triangle, so that shading is smooth across the cloth's edges.
#pragma once

#include "cloth/render_layout.h"
#include "core/rotation.h"
#include "core/single_lane.h"

namespace treadle {

// Takes the axes to three that are at right angles. Of its four forms, the one with the least error is used.
TREADLE_INLINE Quaternion rotation_to(Vec3<float> x, Vec3<float> y, Vec3<float> z) {
    if (z.z < 0.0f) {
        return normalised(x.x > y.y ? Quaternion{{1.0f + x.x - y.y - z.z, x.y + y.x, z.x + x.z}, y.z - z.y}
                                    : Quaternion{{x.y + y.x, 1.0f - x.x + y.y - z.z, y.z + z.y}, z.x - x.z});
    }
    return normalised(x.x < -y.y ? Quaternion{{z.x + x.z, y.z + z.y, 1.0f - x.x - y.y + z.z}, x.y - y.x}
                                 : Quaternion{{y.z - z.y, z.x - x.z, x.y - y.x}, 1.0f + x.x + y.y + z.z});
}

// Its turn is the rotation that is nearest to the mean deformation of the triangles around it.
TREADLE_INLINE ParticlePose pose_of_particle(const RenderRequest& request, int cloth, int index) {
    const Vec3<float>* positions =
        request.positions + static_cast<long long>(cloth) * request.positions_per_cloth;
    const RenderParticle particle = request.mesh.particles[index];
    const Vec3<float> centre = positions[particle.vertex];
    Vec3<float> along{}, across{};
    for (int slot = particle.first_spoke; slot < particle.end_spoke; ++slot) {
        const RenderSpoke spoke = request.mesh.spokes[slot];
        const Vec3<float> edge = positions[spoke.vertex] - centre;
        along = add_scaled(along, edge, spoke.along), across = add_scaled(across, edge, spoke.across);
    }
    const Vec3<float> z = unit_or_zero(cross(along, across)), x = unit_or_zero(along + cross(across, z));
    const Quaternion turn = compose(rotation_to(x, cross(z, x), z), unpack(particle.from_rest));
    return {to_row(centre, 0.0f), to_row(turn.xyz, turn.w)};
}

// As many vertices as there are lanes.
template <class Lanes>
TREADLE_INLINE void drive_vertices(const BoundVertex* bound, const ParticlePose* poses,
                                   RenderVertex* result) {
    using Real = typename Lanes::Real;
    const auto own = [&](const Row& row) TREADLE_INLINE_LAMBDA {
        return Lanes::gather(&row, [](int lane) { return lane * int(sizeof(BoundVertex) / sizeof(Row)); });
    };
    const auto of_corner = [&](const Row& row, int corner) TREADLE_INLINE_LAMBDA {
        return Lanes::gather(&row, [&](int lane) { return 2 * bound[lane].particles[corner]; });
    };
    const Vec4<Real> offset = own(bound->offset), normal = own(bound->normal), tangent = own(bound->tangent);
    const Vec3<Real> start = of_corner(poses->position, 0).xyz;
    const Vec4<Real> first_turn = of_corner(poses->turn, 0);
    Vec3<Real> shift{0.0f, 0.0f, 0.0f};
    Vec4<Real> turn = first_turn * (1.0f - offset.w - normal.w);
    TREADLE_UNROLL
    for (int corner = 1; corner < 3; ++corner) {
        const Real weight = corner == 1 ? offset.w : normal.w;
        const Vec4<Real> other = of_corner(poses->turn, corner);
        shift = add_scaled(shift, of_corner(poses->position, corner).xyz - start, weight);
        turn = add_scaled(turn, other, select(dot(first_turn, other) < 0.0f, -weight, weight));
    }
    turn = turn * ratio_or_zero(Real(1.0f), square_root(dot(turn, turn)));

    Row rows[3][Lanes::kWidth];
    Lanes::store_rows(rows[0], {start + (shift + rotate(turn, offset.xyz)), 0.0f});
    Lanes::store_rows(rows[1], {rotate(turn, normal.xyz), 0.0f});
    Lanes::store_rows(rows[2], {rotate(turn, tangent.xyz), tangent.w});
    for (int lane = 0; lane < Lanes::kWidth; ++lane)
        result[lane] = {unpack(rows[0][lane]).xyz, unpack(rows[1][lane]).xyz, unpack(rows[2][lane]).xyz,
                        rows[2][lane].w};
}

}  // namespace treadle
