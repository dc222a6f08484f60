// One triangle of a mesh, as a polytope.
#pragma once

#include "geometry/closest.h"

namespace treadle {

// A height field's triangle, with its ridges, as a mesh would hold it.
TREADLE_OUTLINE void make_grid_corners(const HeightGrid& grid, int part, Row* corners) {
    const GridTriangle own(grid, part);
    const Face face = grid_face(grid, part);
    const Vec3<float> points[3] = {face.a, face.b, face.c}, normal = unit_or_zero(face.normal());
    // Across each edge: the cell, and the sample at its far corner.
    const int x = own.sense, z = own.sense * grid.stride;
    const int cells[3] = {own.cell - x, own.cell, own.cell - z}, wings[3] = {z - x, z + x, x - z};
    TREADLE_ROLLED
    for (int edge = 0; edge < 3; ++edge) {
        int ridges = kSharpestRidge | kSharpestRidge << kRidgeBits;
        if (grid.samples[cells[edge]].has_cell) {
            const Vec3<float> span = points[(edge + 1) % 3] - points[edge];
            const Vec3<float> wing = unit_or_zero(
                perpendicular_part(span, grid_point(grid, own.corner + wings[edge]) - points[edge]));
            const float rise = dot(wing, normal), folded = dot(wing, unit_or_zero(cross(normal, span)));
            const int fall = minimum(
                1 + int(square_root(maximum(0.5f + 0.5f * folded, 0.0f)) * kSharpestRidge), kSharpestRidge);
            ridges = rise < -kGentlestRidge ? fall : rise > kGentlestRidge ? fall << kRidgeBits : 0;
        }
        corners[edge] = to_row(points[edge], float(ridges));
    }
}

// It faces `viewer`. In the mesh, a vertex's w holds, for each side, the convex angle at the edge that starts
// there: the sine of half that angle, in `kRidgeBits`. It is 0 where the edge is flat or concave. A ridge is
// a convex edge.
class Triangle {
  public:
    TREADLE_INLINE void make(const ShapeRecord& mesh, int face, Vec3<float> viewer) {
        face_starts_[0] = 0, face_starts_[1] = 3;
        Row made[3];
        if (mesh.grid.samples) make_grid_corners(mesh.grid, face, made);
        const Row* corners = mesh.grid.samples ? made : mesh.core.vertices + 3 * face;
        const Vec3<float> first = unpack(corners[0]).xyz;
        Vec3<float> normal =
            unit_or_zero(cross(unpack(corners[1]).xyz - first, unpack(corners[2]).xyz - first));
        const bool behind = dot(normal, viewer - first) < 0.0f;
        if (behind) normal = normal * -1.0f;
        plane_ = to_row(normal, -dot(normal, first));
        for (int corner = 0; corner < 3; ++corner) {
            face_vertices_[corner] = corner;
            vertices_[corner] = corners[behind ? (3 - corner) % 3 : corner];
            const Vec3<float> start = unpack(vertices_[corner]).xyz;
            const Vec3<float> span = unpack(corners[behind ? 2 - corner : (corner + 1) % 3]).xyz - start;
            Row* edge = edges_ + kRowsPerEdge * corner;
            edge[0] = vertices_[corner], edge[1] = to_row(span, 0.0f);
            edge[2] = edge[3] = to_row(unit_or_zero(cross(normal, span)), 0.0f);
            ridges_[corner] =
                static_cast<int>(corners[behind ? 2 - corner : corner].w) >> kRidgeBits * behind &
                kSharpestRidge;
        }
    }

    TREADLE_INLINE Polytope core() const {
        return {vertices_, &plane_, edges_, face_starts_, face_vertices_, 3, 1, 3, 0.0f};
    }

    // Whether `normal` leans out over an edge, and by no more than the surface falls away there.
    TREADLE_INLINE bool is_on_ridge(Vec3<float> normal) const {
        const Best edge = LoneSearch::best(
            3, [&](int index) { return -dot(normal, unpack(edges_[kRowsPerEdge * index + 2]).xyz); });
        if (ridges_[edge.index] == 0 || edge.score <= 0.01f) return false;
        const float up = dot(normal, unpack(plane_).xyz),
                    cosine = up / square_root(up * up + edge.score * edge.score);
        return square_root(0.5f - 0.5f * cosine) * kSharpestRidge <
               ridges_[edge.index] + 0.02f * kSharpestRidge;
    }

  private:
    Row vertices_[3], plane_, edges_[3 * kRowsPerEdge];
    int face_starts_[2], face_vertices_[3];
    int ridges_[3];
};

}  // namespace treadle
