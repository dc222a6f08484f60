// A polytope can only press on a flat surface with its corners. So of a mesh's flat parts, it needs only the
// triangles near those, however many others it covers.
#pragma once

#include "geometry/ray.h"

namespace treadle {

// Whether the edges of all triangles in a box of a mesh's tree have neighbours in their own plane.
TREADLE_INLINE bool is_flat(const Row* box) { return box[1].w > 0.0f; }

// The lines from a polytope's centre to its corners, in a mesh's frame. A sunken corner's crosses the mesh.
struct Spokes {
    const ShapeRecord& shape;
    Placing placing;
    float reach;  // how far they may move

    TREADLE_INLINE bool come_near(const Box& box) const {
        const Box near = box.grown(reach);
        const Vec3<float> centre = placing.place(shape.middle);
        TREADLE_ROLLED
        for (int corner = 0; corner < shape.core.vertex_count; ++corner) {
            const Vec3<float> span = placing.turn(shape.core.vertex(corner) - shape.middle);
            if (Ray{centre, span, 1.0f}.crosses(near)) return true;
        }
        return false;
    }
};

}  // namespace treadle
