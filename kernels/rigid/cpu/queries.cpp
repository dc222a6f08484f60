// Queries on the host: all of a world's on the CPU, and the small batches of one on a GPU.
#include <cmath>

#include "rigid/cpu/query_tree.h"

using namespace treadle;

namespace {

bool is_within(const double* values, int count, double limit) {
    return std::all_of(values, values + count, [&](double value) { return std::abs(value) <= limit; });
}

// Each row is a point, and then a vector of `kWidth` numbers that is scaled to unit length. Returns false,
// for Python to say why, if a number is out of range or a vector is too short.
template <int kWidth>
bool make_rows(const QueryArguments& given, const double* points, const double* vectors, Query* rows) {
    const int point_step = given.point_bytes > 3 * int(sizeof(double)) ? 3 : 0;
    const int vector_step = given.vector_bytes > kWidth * int(sizeof(double)) ? kWidth : 0;
    for (int index = 0; index < given.count; ++index, points += point_step, vectors += vector_step) {
        if (!is_within(points, 3, kMaxLength) || !is_within(vectors, kWidth, given.limit)) return false;
        double squares = 0.0;
        for (int axis = 0; axis < kWidth; ++axis) squares += vectors[axis] * vectors[axis];
        const double length = std::sqrt(squares);
        if (length < given.shortest) return false;
        const auto unit = [&](int axis) { return axis < kWidth ? float(vectors[axis] / length) : 0.0f; };
        *rows++ = {
            {float(points[0]), float(points[1]), float(points[2])}, 0, {unit(0), unit(1), unit(2), unit(3)}};
    }
    return true;
}

// Returns how many hits there are. If they fit, they are in the order of their queries, and then by `key`.
template <class Find, class Key>
long long list_hits(QueryTree* tree, const QueryBatch* batch, Hit* hits, Find find, Key key) {
    HostBodies bodies(*tree);
    long long count = 0;
    for (int index = 0; index < batch->count; ++index) {
        const long long first = count;
        find(bodies, index, [&](const Hit& hit) {
            if (count < batch->room) hits[count] = hit;
            ++count;
        });
        if (count <= batch->room)
            std::sort(hits + first, hits + count,
                      [&](const Hit& a, const Hit& b) { return key(a) < key(b); });
    }
    return count;
}

}  // namespace

extern "C" int treadle_ray_rows(const QueryArguments* given, const double* origins, const double* directions,
                                Query* rows) {
    return make_rows<3>(*given, origins, directions, rows);
}

extern "C" int treadle_pose_rows(const QueryArguments* given, const double* positions,
                                 const double* rotations, Query* rows) {
    return make_rows<4>(*given, positions, rotations, rows);
}

extern "C" void treadle_update_query_tree(const TreeUpdate* update, const SlotRun* runs) {
    HostBodies(*update->tree).follow(*update, runs);
}

extern "C" void treadle_cast_rays(QueryTree* tree, const QueryBatch* batch, RayHit* hits) {
    HostBodies bodies(*tree);
    for (int index = 0; index < batch->count; ++index) hits[index] = cast_ray(bodies, *batch, index);
}

extern "C" void treadle_cast_shapes(QueryTree* tree, const QueryBatch* batch, RayHit* hits) {
    HostBodies bodies(*tree);
    for (int index = 0; index < batch->count; ++index)
        hits[index] = cast_shape<LoneSearch>(bodies, *batch, index);
}

extern "C" long long treadle_overlap_shapes(QueryTree* tree, const QueryBatch* batch, Hit* hits) {
    const auto find = [&](HostBodies& bodies, int index, auto report) {
        find_overlaps<LoneSearch>(bodies, *batch, index, report);
    };
    return list_hits(tree, batch, hits, find, [](const Hit& hit) { return hit.body; });
}

extern "C" long long treadle_pierce_bodies(QueryTree* tree, const QueryBatch* batch, Hit* hits) {
    const auto find = [&](HostBodies& bodies, int index, auto report) {
        find_all_hits(bodies, *batch, index, report);
    };
    return list_hits(tree, batch, hits, find,
                     [](const Hit& hit) { return std::pair(hit.distance, hit.body); });
}
