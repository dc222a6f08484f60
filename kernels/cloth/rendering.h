// Drives a render mesh from a finished frame. Each particle's turn from rest is found first, and a vertex
// blends those of its triangle, so that shading is smooth across the cloth's edges.
#pragma once

#include "cloth/render_layout.h"
#include "core/rotation.h"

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

TREADLE_INLINE RenderVertex drive_vertex(const BoundVertex& bound, const ParticlePose* poses) {
    const ParticlePose first = poses[bound.particles[0]];
    const Vec3<float> corner = unpack(first.position).xyz;
    const Quaternion first_turn = unpack(first.turn);
    Vec3<float> shift{};
    Quaternion turn = first_turn * (1.0f - bound.weights[0] - bound.weights[1]);
    TREADLE_UNROLL
    for (int other = 0; other < 2; ++other) {
        const ParticlePose pose = poses[bound.particles[other + 1]];
        const float weight = bound.weights[other];
        shift = add_scaled(shift, unpack(pose.position).xyz - corner, weight);
        turn =
            add_scaled(turn, unpack(pose.turn), dot(first_turn, unpack(pose.turn)) < 0.0f ? -weight : weight);
    }
    turn = dot(turn, turn) > 0.0f ? normalised(turn) : first_turn;
    return {corner + (shift + rotate(turn, bound.offset)), rotate(turn, bound.normal),
            rotate(turn, bound.tangent), bound.handedness};
}

}  // namespace treadle
