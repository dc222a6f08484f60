// Which edges a blade cuts: those between faces whose middles are on either side of its path.
#pragma once

#include "cloth/local_frame.h"
#include "cloth/tearing/mesh.h"

namespace treadle {

// One triangle of a blade's path, in a cloth's frame.
class BladePath {
  public:
    TREADLE_INLINE BladePath(const Blade& blade, int half, const Pose& pose) {
        for (int which = 0; which < 3; ++which) {
            const double* corner = blade.corners[which ? which + half : 0];
            corners_[which] =
                unrotate(pose.rotation, offset_between(pose, {{corner[0], corner[1], corner[2]}, {}}));
        }
        normal_ = unit_or_zero(cross(corners_[1] - corners_[0], corners_[2] - corners_[0]));
    }

    // The margin closes the gaps between one frame's path and the next's, through cloth that has moved.
    TREADLE_INLINE bool parts(Vec3<float> a, Vec3<float> b, float margin) const {
        const float aside = 0.0137f * margin;  // or rounding would pick the sides along a grid's middle
        const float first = dot(a - corners_[0], normal_) - aside,
                    second = dot(b - corners_[0], normal_) - aside;
        if ((first > 0.0f) == (second > 0.0f)) return false;
        const Vec3<float> point = lerp(a, b, first / (first - second));
        bool is_inside = true, is_near = false;
        for (int which = 0; which < 3; ++which) {
            const Vec3<float> side = corners_[(which + 1) % 3] - corners_[which],
                              arm = point - corners_[which];
            const float along = clamp(ratio_or_zero(dot(arm, side), dot(side, side)), 0.0f, 1.0f);
            is_inside &= dot(cross(side, arm), normal_) >= 0.0f;
            is_near |= length(add_scaled(arm, side, -along)) < margin;
        }
        return is_inside || is_near;
    }

  private:
    Vec3<float> corners_[3], normal_;
};

// The halves of a quad have the same, so that they stay together.
TREADLE_INLINE Vec3<float> middle_of_face(const TornMesh& mesh, int triangle) {
    Vec3<float> sum{};
    for (int corner = 3 * triangle; corner < 3 * triangle + 3; ++corner) {
        const Vec3<float> point = mesh.position_of(mesh.particle_at(corner));
        if (mesh.whole.half_edges[corner].is_diagonal)
            return (point + mesh.position_of(mesh.particle_at(next_corner(corner)))) * 0.5f;
        sum = sum + point;
    }
    return sum * (1.0f / 3);
}

// Each edge is one thread's, for every blade.
template <class Team>
TREADLE_INLINE void cut_along(const Team& team, const TornMesh& mesh, const Blade& blade, const Pose& pose) {
    const BladePath first(blade, 0, pose), second(blade, 1, pose);
    const float margin = 0.5f * mesh.given.fabric.spacing * mesh.given.settings.rest_scale;
    team.for_each(mesh.whole.corner_count, [&](int half_edge) {
        const int opposite = mesh.whole.half_edges[half_edge].opposite;
        if (opposite < half_edge || !mesh.can_tear(half_edge)) return;
        const Vec3<float> a = middle_of_face(mesh, half_edge / 3), b = middle_of_face(mesh, opposite / 3);
        if (first.parts(a, b, margin) || second.parts(a, b, margin)) mesh.tear(half_edge);
    });
}

}  // namespace treadle
