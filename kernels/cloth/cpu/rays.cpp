// Casts rays at cloths, for `cloth.cast_rays`. It returns zero if it runs out of memory.
#include <new>
#include <vector>

#include "cloth/cpu/triangle_boxes.h"
#include "core/rotation.h"
#include "geometry/ray.h"

using namespace treadle;

// `hits` has each ray's cloth and its place in `triangles`. A ray that meets nothing nearer than its
// distance changes no result. Directions are of unit length.
extern "C" int treadle_cast_rays_at_cloths(const Vec3<float>* points, int point_count,
                                           const Vec3<double>* origins, const Quaternion* rotations,
                                           int cloth_count, const int (*triangles)[3], int triangle_count,
                                           const Vec3<double>* starts, const Vec3<float>* directions,
                                           int ray_count, int (*hits)[2], float* distances,
                                           Vec3<float>* normals) try {
    std::vector<Row> boxes;
    for (int cloth = 0; cloth < cloth_count; ++cloth, points += point_count) {
        Box bounds;
        for (int index = 0; index < point_count; ++index) bounds.add(points[index]);
        BoxTree tree{};  // built for the first ray that comes near
        for (int index = 0; index < ray_count; ++index) {
            const Vec3<double> arm = starts[index] - origins[cloth];
            Ray ray{unrotate(rotations[cloth], Vec3<float>{float(arm.x), float(arm.y), float(arm.z)}),
                    unrotate(rotations[cloth], directions[index]),
                    distances[index],
                    {}};
            if (!ray.crosses(bounds)) continue;
            if (!tree.boxes) tree = tree_over(points, triangles, triangle_count, boxes);
            tree.walk([&](const Box& box) { return ray.crosses(box); },
                      [&](int triangle) {
                          const int* corners = triangles[triangle];
                          ray.meet_triangle({points[corners[0]], points[corners[1]], points[corners[2]]});
                          if (ray.reach == distances[index]) return;
                          hits[index][0] = cloth, hits[index][1] = triangle;
                          distances[index] = ray.reach + 0.0f;  // never -0
                          normals[index] = rotate(rotations[cloth], ray.normal);
                      });
        }
    }
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
