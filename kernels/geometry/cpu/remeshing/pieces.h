// The connected pieces of a sheet, and what is too small to be cloth.
#pragma once

#include <set>

#include "core/union_find.h"
#include "geometry/cpu/remeshing/joining.h"

namespace treadle::cooking {

struct Piece {
    double area = 0, outline = 0;
    Bounds bounds;
};

struct Pieces {
    std::vector<Piece> all;
    std::vector<int> of_face;

    explicit Pieces(const Sheet& sheet) : of_face(sheet.face_count()) {
        std::vector<int> parents(sheet.face_count());
        std::iota(parents.begin(), parents.end(), 0);
        for (int edge = 0; edge < sheet.edge_count(); ++edge) {
            if (sheet.twins[edge] > edge) join(parents.data(), edge / 3, sheet.twins[edge] / 3);
        }
        for (int face = 0; face < sheet.face_count(); ++face) {
            const int root = root_of(parents.data(), face);
            if (root == face) all.emplace_back();
            Piece& piece = all[of_face[face] = root == face ? int(all.size()) - 1 : of_face[root]];
            piece.area += length(sheet.triangle(face).vector_area());
            for (int edge = 3 * face; edge < 3 * face + 3; ++edge) {
                piece.bounds.add(sheet.at(sheet.starts[edge]));
                if (sheet.twins[edge] == kNone) piece.outline += length(sheet.span(edge));
            }
        }
    }

    const Piece& at(int face) const { return all[of_face[face]]; }
};

// Buttons, buckles and cords: pieces with little area that are also short, or too thin to mesh around.
inline void remove_trimmings(Sheet& sheet, double spacing) {
    constexpr double kLittleArea = 0.1, kShort = 0.15;  // of the largest piece's
    const Pieces pieces(sheet);
    const Piece& largest = *std::max_element(pieces.all.begin(), pieces.all.end(),
                                             [](auto& a, auto& b) { return a.area < b.area; });
    const double least_length = std::max(kShort * largest.bounds.diagonal(), 3 * spacing);
    sheet.remove_faces([&](int face) {
        const Piece& piece = pieces.at(face);
        const double across = piece.bounds.diagonal();
        const bool is_cord = piece.outline < across && piece.area < 2 * spacing * across;
        const bool is_line = piece.area < 1e-3 * spacing * across;
        return piece.area < kLittleArea * largest.area && (across < least_length || is_cord || is_line);
    });
}

// Closes the holes that are less than two spacings around, and the ends of the very thinnest tubes.
inline void fill_pinholes(Sheet& sheet, double spacing) {
    const Pieces pieces(sheet);
    std::vector<std::vector<int>> holes;
    sheet.for_each_outline([&](const std::vector<int>& loop) {
        double around = 0;
        Point opening{}, facing{};
        for (const int edge : loop) {
            const double span = length(sheet.span(edge));
            around += span, facing = facing + sheet.normal(edge / 3) * span;
            opening = opening +
                      cross(sheet.span(edge), sheet.at(sheet.starts[edge]) - sheet.at(sheet.starts[loop[0]]));
        }
        const bool is_hole = dot(unit_or_zero(opening), facing) > 0.3 * around;
        if (around < (is_hole ? 2 : 0.5) * spacing && pieces.at(loop[0] / 3).area > 4 * spacing * spacing)
            holes.push_back(loop);
    });
    for (const auto& loop : holes) {
        Vertex middle{};
        for (const int edge : loop)
            middle.point = middle.point + sheet.at(sheet.starts[edge]) * (1.0 / loop.size());
        const int first = sheet.edge_count(), count = int(loop.size());
        middle.edge = first + 2;
        sheet.vertices.push_back(middle);
        for (const int edge : loop)
            sheet.link(edge, sheet.add_face(sheet.end(edge), sheet.starts[edge], sheet.vertex_count() - 1));
        for (int index = 0; index < count; ++index)
            sheet.link(first + 3 * index + 2, first + 3 * ((index + 1) % count) + 1);
    }
}

// Where sheets share input vertices, as at a strap sewn onto the middle of a panel, some of those are fixed
// to be shared again. They lie far enough apart that no edge joins two. All others lose their source.
inline void choose_stitches(Sheet& sheet, int sources, double spacing) {
    constexpr double kStitchInSpacings = 2;
    std::vector<int> uses(sources);
    for (const Vertex& vertex : sheet.vertices) {
        if (vertex.source != kNone) ++uses[vertex.source];
    }
    std::vector<char> is_stitch(sources);
    std::set<std::array<double, 3>> taken;  // cells
    for (const Vertex& vertex : sheet.vertices) {
        if (vertex.source == kNone || uses[vertex.source] < 2) continue;
        const Point place = vertex.point * (1 / (kStitchInSpacings * spacing));
        const double x = std::floor(place.x), y = std::floor(place.y), z = std::floor(place.z);
        bool is_clear = true;
        for (int cell = 0; cell < 27; ++cell)
            is_clear &= !taken.count({x + cell % 3 - 1, y + cell / 3 % 3 - 1, z + cell / 9 - 1});
        if (is_clear) taken.insert({x, y, z}), is_stitch[vertex.source] = true;
    }
    for (Vertex& vertex : sheet.vertices) {
        vertex.fixed = vertex.source != kNone && is_stitch[vertex.source];
        if (!vertex.fixed) vertex.source = kNone;
    }
}

// Undoes the stitches, and splits the edges, that would leave two edges between the same vertices.
inline void separate_doubled_edges(Sheet& sheet) {
    std::set<std::pair<int, int>> reached;  // a source, and a neighbour of one of its vertices
    for (int index = 0; index < sheet.vertex_count(); ++index) {
        int& source = sheet.vertices[index].source;
        if (source == kNone) continue;
        bool clashes = false;
        sheet.neighbours(index, [&](int other) {
            clashes |= sheet.vertices[other].source != kNone || reached.count({source, other});
        });
        if (clashes)
            source = kNone;
        else
            sheet.neighbours(index, [&](int other) { reached.insert({source, other}); });
    }
    for (int vertex = 0, count = sheet.vertex_count(); vertex < count; ++vertex) {
        std::vector<std::pair<int, int>> edges;  // the other end, and the half-edge
        sheet.around(vertex, [&](int edge) {
            edges.push_back({sheet.end(edge), edge});
            if (sheet.twins[previous(edge)] == kNone) edges.push_back({sheet.apex(edge), previous(edge)});
        });
        std::sort(edges.begin(), edges.end());
        const auto twice =
            std::adjacent_find(edges.begin(), edges.end(), [](auto a, auto b) { return a.first == b.first; });
        if (twice == edges.end()) continue;
        sheet.split(twice->second, {(sheet.at(vertex) + sheet.at(twice->first)) * 0.5});
    }
}

}  // namespace treadle::cooking
