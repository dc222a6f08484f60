// A tree of boxes over a list of triangles, which the host has put in an order that keeps neighbours
// together. A box of the lowest level covers eight triangles, and one of each higher level eight boxes.
#pragma once

#include "cloth/state.h"
#include "geometry/box_tree.h"

namespace treadle {

// A box is two rows. The first one's w is how far its corners move in the frame, at most.
struct TriangleTree {
    Track triangles;
    Row* boxes;

    TREADLE_INLINE int count() const { return triangles.rows / 3; }
    TREADLE_INLINE int boxes_in(int level) const {
        return ((count() - 1) >> (kBranchBits * (level + 1))) + 1;
    }
};

// Fits the boxes to all that the triangles sweep through in this frame.
template <class Team>
TREADLE_INLINE void refit(Team& team, const TriangleTree& tree) {
    for (int level = 0, first = 0, below = 0;; below = first, first += tree.boxes_in(level++)) {
        team.for_each_single(tree.boxes_in(level), [&](int index) {
            Box box;
            float travel = 0.0f;
            const int span = level == 0 ? 3 * kBranches : kBranches;
            const int end = level == 0 ? tree.triangles.rows : tree.boxes_in(level - 1);
            for (int item = index * span; item < end && item < (index + 1) * span; ++item) {
                const Vec4<float> a =
                    unpack(level == 0 ? tree.triangles.starts[item] : tree.boxes[2 * (below + item)]);
                const Vec4<float> b =
                    unpack(level == 0 ? tree.triangles.targets[item] : tree.boxes[2 * (below + item) + 1]);
                box.add(a.xyz), box.add(b.xyz);
                travel = maximum(travel, level == 0 ? length(b.xyz - a.xyz) : a.w);
            }
            tree.boxes[2 * (first + index)] = to_row(box.low, travel);
            tree.boxes[2 * (first + index) + 1] = to_row(box.high, 0.0f);
        });
        team.sync();
        if (tree.boxes_in(level) == 1) return;
    }
}

// Walks down the tree from its root, without a stack.
struct TreeWalk {
    int top = 0, level, first = 0, index = 0;

    TREADLE_INLINE explicit TreeWalk(const TriangleTree& tree) {
        while (tree.boxes_in(top) > 1) first += tree.boxes_in(top++);
        level = top;
    }

    TREADLE_INLINE const Row* box(const TriangleTree& tree) const { return tree.boxes + 2 * (first + index); }

    // Calls visit(triangle, near) for those whose box has some `near = near_lanes(box)` that are positive.
    template <class NearLanes, class Visit>
    TREADLE_INLINE void visit_near(const TriangleTree& tree, NearLanes near_lanes, Visit visit) {
        do {
            if (const auto near = near_lanes(load_box(box(tree), 0)); any_positive(near)) {
                if (level > 0) {
                    first -= tree.boxes_in(--level);
                    index *= kBranches;
                    continue;
                }
                for (int item = index * kBranches; item < tree.count() && item < (index + 1) * kBranches;
                     ++item) {
                    visit(item, near);
                }
            }
            while (level < top && (index % kBranches == kBranches - 1 || index + 1 == tree.boxes_in(level))) {
                first += tree.boxes_in(level++);
                index /= kBranches;
            }
            ++index;
        } while (level < top);
    }
};

}  // namespace treadle
