// From a drawn garment to a cloth mesh. The entry points return zero if they run out of memory.
#include <memory>

#include "geometry/cpu/remeshing/remesher.h"
#include "geometry/cpu/remeshing/thickness.h"

using namespace treadle::cooking;

namespace {

// Whether much of it is drawn finely enough to have folds that the spacing cannot follow.
bool is_detailed(const Sheet& sheet, double spacing) {
    double fine = 0, total = 0;
    for (int face = 0; face < sheet.face_count(); ++face) {
        const double area = length(sheet.triangle(face).vector_area());
        bool is_folded = false;
        for (int edge = 3 * face; edge < 3 * face + 3; ++edge) {
            const int twin = sheet.twins[edge];
            if (twin == kNone) continue;
            const double width = treadle::ratio_or_zero(2 * area, length(sheet.span(edge)));
            is_folded |=
                width < spacing && length(sheet.normal(face) - sheet.normal(twin / 3)) * spacing > width;
        }
        total += area, fine += is_folded ? area : 0;
    }
    return fine > 0.1 * total;
}

}  // namespace

// `result` is for treadle_take_sheet, and `counts` gets its numbers of vertices and faces.
extern "C" int treadle_remesh(const Point* points, int count, const Corners* faces, int face_count,
                              double spacing, Sheet** result, int* counts) try {
    auto sheet = std::make_unique<Sheet>(joined(points, count, faces, face_count));
    const std::vector<char> is_inner = Thinning(*sheet).find_inner();
    sheet->remove_faces([&](int face) { return is_inner[face]; });
    remove_trimmings(*sheet, spacing);
    fill_pinholes(*sheet, spacing);
    choose_stitches(*sheet, count, spacing);
    if (is_detailed(*sheet, spacing)) Remesher(*sheet, spacing).smooth();
    Remesher(*sheet, spacing).remesh();
    separate_doubled_edges(*sheet);
    counts[0] = sheet->vertex_count(), counts[1] = sheet->face_count();
    *result = sheet.release();
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}

// Frees the sheet. Vertices that are stitched together have the same source, and the others have -1.
extern "C" int treadle_take_sheet(Sheet** result, Point* points, int* sources, int* corners) {
    const std::unique_ptr<Sheet> sheet(*result);
    for (const Vertex& vertex : sheet->vertices) *points++ = vertex.point, *sources++ = vertex.source;
    std::copy(sheet->starts.begin(), sheet->starts.end(), corners);
    return 1;
}
