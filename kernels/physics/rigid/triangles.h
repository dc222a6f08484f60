// One triangle of a level, as a polytope.
#pragma once

#include "physics/rigid/closest.h"

namespace treadle {

// It faces `viewer`. In the mesh, a vertex's w has a bit for each side from which the edge that starts there
// is a ridge or a rim. The other edges are inner ones, which nothing may catch on.
class Triangle {
  public:
    TREADLE_INLINE Triangle(const Polytope& mesh, int face, Vec3<float> viewer) {
        const Row* corners = mesh.vertices + 3 * face;
        const Vec3<float> first = unpack(corners[0]).xyz;
        Vec3<float> normal =
            unit_or_zero(cross(unpack(corners[1]).xyz - first, unpack(corners[2]).xyz - first));
        const bool behind = dot(normal, viewer - first) < 0.0f;
        if (behind) normal = normal * -1.0f;
        plane_ = to_row(normal, -dot(normal, first));
        for (int corner = 0; corner < 3; ++corner) {
            vertices_[corner] = corners[behind ? (3 - corner) % 3 : corner];
            const Vec3<float> start = unpack(vertices_[corner]).xyz;
            const Vec3<float> span = unpack(corners[behind ? 2 - corner : (corner + 1) % 3]).xyz - start;
            Row* edge = edges_ + kRowsPerEdge * corner;
            edge[0] = vertices_[corner], edge[1] = to_row(span, 0.0f);
            edge[2] = edge[3] = to_row(unit_or_zero(cross(normal, span)), 0.0f);
            is_ridge_[corner] = static_cast<int>(corners[behind ? 2 - corner : corner].w) >> behind & 1;
        }
    }

    TREADLE_INLINE Polytope core() const {
        return {vertices_, &plane_, edges_, face_starts_, face_vertices_, 3, 1, 3, 0.0f};
    }

    // A contact that leans out over an inner edge gets the face's normal instead. Returns whether this one
    // did.
    TREADLE_INLINE bool smooth(Closest& closest) const {
        const Best edge = LoneSearch::best(
            3, [&](int index) { return -dot(closest.normal, unpack(edges_[kRowsPerEdge * index + 2]).xyz); });
        if (is_ridge_[edge.index] && edge.score > 0.01f) return false;
        closest.normal = unpack(plane_).xyz;
        return true;
    }

  private:
    Row vertices_[3], plane_, edges_[3 * kRowsPerEdge];
    int face_starts_[2] = {0, 3}, face_vertices_[3] = {0, 1, 2};
    bool is_ridge_[3];
};

}  // namespace treadle
