// The nearest point of a mesh to each of many. The entry point returns zero if it runs out of memory.
#include "geometry/cpu/triangle_tree.h"

using namespace treadle::cooking;

extern "C" int treadle_nearest_on_mesh(const Point* points, int count, const Point* vertices,
                                       const Corners* faces, int face_count, int* nearest,
                                       std::array<double, 3>* weights, double* distances) try {
    const TriangleTree tree(vertices, faces, face_count);
    for (int index = 0; index < count; ++index) {
        nearest[index] = tree.nearest(points[index]).face;
        const Foot foot = tree.triangle(nearest[index]).foot_of(points[index]);
        weights[index] = foot.weights, distances[index] = length(foot.offset);
    }
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
