// Small jobs before and after a frame, each for many cloths at once.
#pragma once

#include "cloth/views.h"

namespace treadle {

constexpr int kUpkeepBlock = 512;  // the cloths or rows of one GPU block, or of one job on the CPU

// The cloth already has room for the world's rows.
TREADLE_INLINE void count_colliders_of(ClothRecord& cloth, const Colliders& world) {
    const auto count = [&](Track Colliders::* kind) {
        (cloth.active.*kind).rows = (cloth.own.*kind).rows + (world.*kind).rows;
    };
    count(&Colliders::spheres), count(&Colliders::capsules), count(&Colliders::planes);
    count(&Colliders::convexes), count(&Colliders::triangles), count(&Colliders::fields);
    cloth.active.capsules.rows += cloth.skin.capsule_rows;
}

struct ViewPiece {
    int view;  // it has two requests, one for each side of the outputs
    int first_row;
};

// Of the output that `frame` has written.
TREADLE_INLINE const ViewRequest& request_of(const ViewRequest* requests, ViewPiece piece,
                                             const FrameInput& frame) {
    return requests[2 * piece.view + (~frame.number & 1)];
}

}  // namespace treadle
