// Counts the edges that pass through triangles, for `cloth.crossings`. It returns zero if it runs out of
// memory.
#include <new>
#include <vector>

#include "cloth/cpu/triangle_boxes.h"
#include "cloth/layout.h"
#include "geometry/segments.h"

using namespace treadle;

// Adds to each edge's place in `counts`. Near `triangles` are near in their list.
extern "C" int treadle_count_crossings(const Vec3<float>* points, const Link* edges, int edge_count,
                                       const int (*triangles)[3], int triangle_count, int* counts) try {
    std::vector<Row> boxes;
    const BoxTree tree = tree_over(points, triangles, triangle_count, boxes);
    const auto at = [&](int index) {
        return Vec3<double>{points[index].x, points[index].y, points[index].z};
    };
    for (const Link* edge = edges; edge < edges + edge_count; ++edge) {
        Box box;
        box.add(points[edge->a]), box.add(points[edge->b]);
        tree.walk_meeting(box, [&](int index) {
            const auto [a, b, c] = triangles[index];
            const auto is_corner = [&, a = a, b = b, c = c](int end) {
                return end == a || end == b || end == c;
            };
            counts[edge - edges] += !is_corner(edge->a) && !is_corner(edge->b) &&
                                    pierces(at(edge->a), at(edge->b), at(a), at(b), at(c)) > 0.0;
        });
    }
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
