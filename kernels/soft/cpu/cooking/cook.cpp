// From a surface mesh to a soft body's cage. The entry points return zero if they run out of memory.
#include "soft/cpu/cooking/hide.h"

using namespace treadle::cooking;

namespace {

std::vector<Triangle> triangles_of(const Point* points, const Corners* faces, int count) {
    std::vector<Triangle> triangles;
    for (const Corners* face = faces; face < faces + count; ++face)
        triangles.push_back({points[(*face)[0]], points[(*face)[1]], points[(*face)[2]]});
    return triangles;
}

struct Cooked {
    const Voxels voxels;
    const Cage cage;
    const Hide hide;

    Cooked(const Point* points, int count, const Corners* faces, int face_count, Place size)
        : voxels(triangles_of(points, faces, face_count), size),
          cage(voxels, size),
          hide({points, points + count}, {faces, faces + face_count}, voxels, cage) {}
};

}  // namespace

// The points are measured in cells, of which the grid has `size`. `counts` gets the numbers of cells, of
// nodes, and of the hide's points and faces.
extern "C" int treadle_cook_cage(const Point* points, int count, const Corners* faces, int face_count,
                                 const Place* size, Cooked** result, int* counts) try {
    const Cooked* cooked = *result = new Cooked(points, count, faces, face_count, *size);
    counts[0] = cooked->cage.cells.size(), counts[1] = cooked->cage.nodes.size();
    counts[2] = cooked->hide.points.size(), counts[3] = cooked->hide.faces.size();
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}

extern "C" int treadle_read_cage(Cooked** result, std::array<int, 8>* corners, Moments* moments, Place* nodes,
                                 Point* hide_points, Corners* hide_faces, double* depths) {
    const auto& [voxels, cage, hide] = **result;
    std::copy(cage.corners.begin(), cage.corners.end(), corners);
    for (const int piece : cage.cells) *moments++ = cage.pieces[piece].moments;
    std::copy(cage.nodes.begin(), cage.nodes.end(), nodes);
    std::copy(hide.points.begin(), hide.points.end(), hide_points);
    std::copy(hide.faces.begin(), hide.faces.end(), hide_faces);
    std::copy(hide.depths.begin(), hide.depths.end(), depths);
    return 1;
}

// The points are on the mesh.
extern "C" int treadle_find_cells(Cooked** result, const Point* points, int count, int* cells) {
    for (int point = 0; point < count; ++point) cells[point] = (*result)->cage.cell_at(points[point]);
    return 1;
}

extern "C" int treadle_free_cage(Cooked** result) {
    delete *result;
    return 1;
}
