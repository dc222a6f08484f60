// A tree over the triangles of a finished frame, for what the host asks about it.
#pragma once

#include <vector>

#include "core/cpu/team.h"
#include "geometry/box_tree.h"

namespace treadle {

// Near `triangles` are near in their list. The tree lives in `boxes`.
inline BoxTree tree_over(const Vec3<float>* points, const int (*triangles)[3], int count,
                         std::vector<Row>& boxes) {
    boxes.resize(2 * (2 * size_t(count) + kBranches * kBranches));
    const BoxTree tree{boxes.data(), count};
    for (int index = 0; index < tree.size_of(0); ++index) {
        Box box;
        for (int corner = 0; corner < 3 && index < count; ++corner) box.add(points[triangles[index][corner]]);
        tree.store(index, box, 0.0f);
    }
    ThreadTeam<SingleLane> alone(nullptr, 0, 1);
    tree.fit(alone);
    return tree;
}

}  // namespace treadle
