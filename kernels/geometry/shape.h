// Shapes, and grids of samples.
#pragma once

#include "core/matrices.h"
#include "geometry/box_tree.h"

namespace treadle {

// The order matters: kinds up to kCapsule are round, and those before kPlane are convex.
enum ShapeKind : int { kSphere, kCapsule, kBox, kHull, kPlane, kMesh };

constexpr int kRowsPerEdge = 4;   // its start, its span, and a direction into each of its two faces
constexpr int kMostCorners = 16;  // of a face
constexpr int kRidgeBits = 10;    // see geometry/mesh_triangle.h
constexpr float kMaxLength = 1e9f;

// A convex shape is all that lies within `radius` of a polytope, which may be a point or a segment.
// A plane has one face and no vertices. A mesh has three vertices for each of its faces.
struct Polytope {
    const Row* vertices;
    const Row* planes;  // solid where n·x + d < 0
    const Row* edges;
    const int* face_starts;
    const int* face_vertices;  // anticlockwise from outside
    int vertex_count, face_count, edge_count;
    float radius;

    TREADLE_INLINE Vec3<float> vertex(int index) const { return unpack(vertices[index]).xyz; }
    TREADLE_INLINE Vec4<float> plane(int index) const { return unpack(planes[index]); }
    TREADLE_INLINE Vec3<float> edge(int index, int part) const {
        return unpack(edges[kRowsPerEdge * index + part]).xyz;
    }
};

struct ShapeRecord {
    Polytope core;
    Row* boxes;  // a mesh's BoxTree
    ShapeKind kind;
    float inner, outer;  // the distances from the centre of mass to the nearest and the farthest surface
    Vec3<float> centre;
    Vec3<float> low, high;
    Symmetric<float> inertia, inverse_inertia;  // for a mass of 1
    Vec3<float> easiest_axis, hardest_axis;     // the principal axes of the least and the most inertia
    Vec3<float> inverse_moments;                // the inverses of the principal moments, easiest first

    TREADLE_INLINE Box bounds() const { return {low, high}; }
    TREADLE_INLINE BoxTree tree() const { return {boxes, core.face_count}; }
};

TREADLE_INLINE float height_over(Vec4<float> plane, Vec3<float> point) {
    return dot(plane.xyz, point) + plane.w;
}

// Samples on a lattice: a texture on the GPU, and an address on the CPU. None if `samples` is zero.
struct Grid {
    unsigned long long samples;
    int sizes[3];
    Vec3<float> low;
    Vec3<float> per_metre;
};

}  // namespace treadle
