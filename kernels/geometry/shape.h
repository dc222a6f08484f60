// Shapes, and grids of samples.
#pragma once

#include "core/matrices.h"
#include "geometry/box_tree.h"

namespace treadle {

// The order matters: kinds up to kCapsule are round, those before kPlane are convex, and those after it have
// parts. A cylinder is a hull with a rim, and a height field is a mesh with a grid.
enum ShapeKind : int { kSphere, kCapsule, kBox, kHull, kPlane, kMesh, kCompound };

// Which turns about its centre of mass leave a shape where it is.
enum Symmetry : int { kNoSymmetry, kAxial, kSpherical };

constexpr int kRowsPerEdge = 4;   // its start, its span, and a direction into each of its two faces
constexpr int kMostCorners = 16;  // of a face
constexpr int kRidgeBits = 10;    // see geometry/mesh_triangle.h
constexpr int kSharpestRidge = (1 << kRidgeBits) - 1;
constexpr float kGentlestRidge = 0.052335956f;  // the sine of 3 degrees
constexpr float kMaxLength = 1e9f;

// A convex shape is all that lies within `radius` of a polytope, which may be a point or a segment.
// A plane has one face and no vertices. A mesh has three vertices for each of its faces. A cylinder has the
// segment of its axis, a disc of radius `rim` at each end, and those two as its faces.
struct Polytope {
    const Row* vertices;
    const Row* planes;  // solid where n·x + d < 0
    const Row* edges;
    const int* face_starts;
    const int* face_vertices;  // anticlockwise from outside
    int vertex_count, face_count, edge_count;
    float radius, rim;
    Vec3<float> axis;  // of a capsule or a cylinder, from its first vertex to its second
    float half_height;

    TREADLE_INLINE Vec3<float> vertex(int index) const { return unpack(vertices[index]).xyz; }
    TREADLE_INLINE Vec4<float> plane(int index) const { return unpack(planes[index]); }
    TREADLE_INLINE Vec3<float> edge(int index, int part) const {
        return unpack(edges[kRowsPerEdge * index + part]).xyz;
    }
};

struct HeightSample {
    float height;
    int has_cell;  // whether the cell between it and the next row and column is solid
};

// The samples have a border of one, with no cells. The tree's items are blocks of two by two cells.
struct HeightGrid {
    const HeightSample* samples;  // null for any other shape
    const int* blocks;            // each one's first sample
    int stride;
    float first_x, first_z, spacing_x, spacing_z;
};

// A compound's children are convex. They are in its frame, and have its centre of mass.
struct ShapeRecord {
    Polytope core;
    Row* boxes;  // the BoxTree over a mesh's or a compound's parts
    const ShapeRecord* children;
    HeightGrid grid;
    ShapeKind kind;
    Symmetry symmetry;
    int item_count;   // in the tree
    int number;       // of a child, as the user listed it; -1 for any other shape
    float inner;      // the radius of a ball within it at `middle`; of a compound, its children's least
    float outer;      // the distance from the centre of mass to the farthest surface
    float clearance;  // likewise to the nearest, or zero if that centre is outside
    Vec3<float> centre, middle;
    Vec3<float> low, high;
    Symmetric<float> inertia, inverse_inertia;  // for a mass of 1
    Vec3<float> easiest_axis, hardest_axis;     // the principal axes of the least and the most inertia
    Vec3<float> inverse_moments;                // the inverses of the principal moments, easiest first

    TREADLE_INLINE Box bounds() const { return {low, high}; }
    TREADLE_INLINE BoxTree tree() const { return {boxes, item_count}; }
    TREADLE_INLINE bool has_parts() const { return kind > kPlane; }
    TREADLE_INLINE bool has_volume() const { return kind < kPlane || kind == kCompound; }
    TREADLE_INLINE bool has_corners() const { return (kind == kBox || kind == kHull) && core.rim == 0.0f; }
    // For any part but a compound's child, it is the shape itself.
    TREADLE_INLINE const ShapeRecord& child(int part) const {
        return kind == kCompound ? children[part] : *this;
    }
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
