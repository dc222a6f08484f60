// The parts of a shape that has a tree: a mesh's triangles, a height field's, or a compound's children.
#pragma once

#include "geometry/shape.h"

namespace treadle {

constexpr int kWhole = -1;  // the only part of a convex shape or a plane

struct Face {
    Vec3<float> a, b, c;

    TREADLE_INLINE Vec3<float> normal() const { return cross(b - a, c - a); }  // twice its area long

    TREADLE_INLINE Box bounds() const {
        Box box{a, a};
        box.add(b), box.add(c);
        return box;
    }
};

TREADLE_INLINE Face face_at(const Row* corners) {
    return {unpack(corners[0]).xyz, unpack(corners[1]).xyz, unpack(corners[2]).xyz};
}

// Half a cell of a height field. The first half has its right angle at the cell's own sample, and the second,
// whose `sense` is -1, at the opposite one. From there its corners go along z and along x.
struct GridTriangle {
    int cell, corner, sense;

    TREADLE_INLINE GridTriangle(const HeightGrid& grid, int part)
        : cell(grid.blocks[part >> kBranchBits] + (part >> 2 & 1) * grid.stride + (part >> 1 & 1)),
          corner(cell + (part & 1) * (grid.stride + 1)),
          sense(part & 1 ? -1 : 1) {}
};

TREADLE_INLINE Vec3<float> grid_point(const HeightGrid& grid, int sample) {
    const int row = sample / grid.stride, column = sample - row * grid.stride;
    return {grid.first_x + column * grid.spacing_x, grid.samples[sample].height,
            grid.first_z + row * grid.spacing_z};
}

TREADLE_OUTLINE Face grid_face(const HeightGrid& grid, int part) {
    const GridTriangle own(grid, part);
    return {grid_point(grid, own.corner), grid_point(grid, own.corner + own.sense * grid.stride),
            grid_point(grid, own.corner + own.sense)};
}

TREADLE_INLINE Face face_of(const ShapeRecord& mesh, int part) {
    return mesh.grid.samples ? grid_face(mesh.grid, part) : face_at(mesh.core.vertices + 3 * part);
}

// Empty for a hole.
TREADLE_OUTLINE Box grid_box(const HeightGrid& grid, int part) {
    return grid.samples[GridTriangle(grid, part).cell].has_cell ? grid_face(grid, part).bounds() : Box{};
}

TREADLE_INLINE Box part_box(const ShapeRecord& shape, int part) {
    return shape.grid.samples ? grid_box(shape.grid, part) : load_box(shape.boxes, part);
}

// Calls visit(part) for those of one of the tree's items whose box passes `test`, as the item's has.
template <class Test, class Visit>
TREADLE_INLINE void visit_item(const ShapeRecord& shape, int item, Test test, Visit visit) {
    const int count = shape.grid.samples ? kBranches : 1;
    TREADLE_ROLLED
    for (int part = item * count; part < (item + 1) * count; ++part) {
        if (count == 1 || test(grid_box(shape.grid, part))) visit(part);
    }
}

// Calls visit(part), in order, for those whose box passes `test`.
template <class Test, class Visit>
TREADLE_INLINE void walk_parts(const ShapeRecord& shape, Test test, Visit visit) {
    shape.tree().walk(test, [&](int item) TREADLE_INLINE_LAMBDA { visit_item(shape, item, test, visit); });
}

template <class Group = LoneGroup, class Visit>
TREADLE_INLINE void walk_parts_meeting(const ShapeRecord& shape, const Box& box, Visit visit) {
    shape.tree().template walk_meeting<Group>(box, [&](int item) TREADLE_INLINE_LAMBDA {
        visit_item(shape, item, [&](const Box& other) { return box.meets(other); }, visit);
    });
}

// Calls visit(part) for each convex part of a shape that has a volume.
template <class Visit>
TREADLE_INLINE void for_each_convex(const ShapeRecord& shape, Visit visit) {
    const bool is_compound = shape.kind == kCompound;
    TREADLE_ROLLED
    for (int part = is_compound ? 0 : kWhole, end = is_compound ? shape.item_count : 0; part < end; ++part)
        visit(part);
}

}  // namespace treadle
