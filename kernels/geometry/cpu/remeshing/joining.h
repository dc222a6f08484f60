// From welded triangles, however they meet, to sheets.
#pragma once

#include <numeric>
#include <tuple>

#include "geometry/cpu/remeshing/sheet.h"

namespace treadle::cooking {

// The half-edges, listed by the two vertices that they join.
class EdgeIndex {
  public:
    using Entry = std::pair<int, int>;  // the higher vertex, and the half-edge
    using Run = std::pair<const Entry*, const Entry*>;

    explicit EdgeIndex(const Sheet& sheet)
        : firsts_(sheet.vertices.size() + 1), entries_(sheet.starts.size()) {
        const auto ends = [&](int edge) { return std::minmax({sheet.starts[edge], sheet.end(edge)}); };
        for (int edge = 0; edge < sheet.edge_count(); ++edge) ++firsts_[ends(edge).first];
        std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
        for (int edge = 0; edge < sheet.edge_count(); ++edge)
            entries_[--firsts_[ends(edge).first]] = {ends(edge).second, edge};
        for (int vertex = 0; vertex < sheet.vertex_count(); ++vertex)
            std::sort(entries_.begin() + firsts_[vertex], entries_.begin() + firsts_[vertex + 1]);
    }

    Run between(int a, int b) const {
        if (a > b) std::swap(a, b);
        return std::equal_range(entries_.data() + firsts_[a], entries_.data() + firsts_[a + 1], Entry{b, 0},
                                [](Entry x, Entry y) { return x.first < y.first; });
    }

    // Calls visit(run) for each edge.
    template <class Visit>
    void for_each(Visit visit) const {
        for (int vertex = 0; vertex + 1 < int(firsts_.size()); ++vertex) {
            for (int index = firsts_[vertex]; index < firsts_[vertex + 1];) {
                const Run run = between(vertex, entries_[index].first);
                index += int(run.second - run.first);
                visit(run);
            }
        }
    }

  private:
    std::vector<int> firsts_;
    std::vector<Entry> entries_;
};

// -1 if the faces of two half-edges continue each other in a plane, and 1 if they are folded shut.
inline double fold_between(const Sheet& sheet, int edge, int other) {
    const double agreement = dot(sheet.normal(edge / 3), sheet.normal(other / 3));
    return sheet.starts[edge] == sheet.starts[other] ? agreement : -agreement;
}

// The back of a quad may be split along the other diagonal, and so repeat neither triangle of the front.
inline std::vector<char> backs_of_quads(const Sheet& sheet, const EdgeIndex& index) {
    std::vector<char> is_back(sheet.face_count());
    const auto is_diagonal = [&](EdgeIndex::Run run) {
        return run.second - run.first == 2 &&
               fold_between(sheet, run.first[0].second, run.first[1].second) < 0;
    };
    index.for_each([&](EdgeIndex::Run run) {
        if (run.second - run.first != 2) return;
        const int edge = run.first[0].second, twin = run.first[1].second;
        const EdgeIndex::Run other = index.between(sheet.apex(edge), sheet.apex(twin));
        if (!is_diagonal(other) || !is_diagonal(run) || other.first->second > edge) return;
        if (std::minmax({sheet.apex(other.first[0].second), sheet.apex(other.first[1].second)}) ==
            std::minmax({sheet.starts[edge], sheet.end(edge)}))
            is_back[edge / 3] = is_back[twin / 3] = true;
    });
    return is_back;
}

// Where more than two faces share an edge, the two that continue each other best are joined.
inline void pair_half_edges(Sheet& sheet, const EdgeIndex& index, const std::vector<char>& left_out) {
    constexpr size_t kMostAtEdge = 8;
    std::vector<int> edges;
    index.for_each([&](EdgeIndex::Run run) {
        edges.clear();
        for (auto* entry = run.first; entry != run.second && edges.size() < kMostAtEdge; ++entry) {
            if (!left_out[entry->second / 3]) edges.push_back(entry->second);
        }
        if (edges.size() < 2) return;
        if (edges.size() == 2) return sheet.link(edges[0], edges[1]);
        std::tuple<double, int, int> best{INFINITY, 0, 0};
        for (const int a : edges) {
            for (const int b : edges) {
                if (a < b) best = std::min(best, {fold_between(sheet, a, b), a, b});
            }
        }
        sheet.link(std::get<1>(best), std::get<2>(best));
    });
}

inline void turn_over(Sheet& sheet, int face) {
    const int edge = 3 * face, first = sheet.twins[edge], last = sheet.twins[edge + 2];
    std::swap(sheet.starts[edge + 1], sheet.starts[edge + 2]);
    sheet.link(edge, last), sheet.link(edge + 2, first);
}

// Winds each piece as most of its area is, or outwards if it is closed. One with a single side is cut.
inline void wind_alike(Sheet& sheet) {
    std::vector<char> seen(sheet.face_count()), turned(sheet.face_count());
    std::vector<int> piece;
    for (int first = 0; first < sheet.face_count(); ++first) {
        if (seen[first]) continue;
        piece = {first}, seen[first] = true;
        const Point origin = sheet.triangle(first).a;
        double agreement = 0, volume = 0;
        bool is_closed = true;
        for (size_t done = 0; done < piece.size(); ++done) {
            const int face = piece[done];
            const Triangle triangle = sheet.triangle(face);
            agreement += length(triangle.vector_area()) * (turned[face] ? -1 : 1);
            volume += dot(triangle.vector_area(), triangle.a - origin);
            for (int edge = 3 * face; edge < 3 * face + 3; ++edge) {
                const int twin = sheet.twins[edge];
                is_closed &= twin != kNone;
                if (twin == kNone) continue;
                const bool clashes = sheet.starts[twin] == sheet.starts[edge];
                if (!seen[twin / 3]) {
                    seen[twin / 3] = true, turned[twin / 3] = clashes, piece.push_back(twin / 3);
                    if (clashes) turn_over(sheet, twin / 3);
                } else if (clashes) {
                    sheet.twins[edge] = sheet.twins[twin] = kNone;
                }
            }
        }
        if ((is_closed ? volume : agreement) >= 0) continue;
        for (const int face : piece) turn_over(sheet, face);
    }
}

// No two faces have the same vertices, and none has one twice.
inline Sheet joined(const Point* points, int count, const Corners* faces, int face_count) {
    Sheet sheet;
    for (int vertex = 0; vertex < count; ++vertex) sheet.vertices.push_back({points[vertex], kNone, vertex});
    for (int face = 0; face < face_count; ++face)
        sheet.add_face(faces[face][0], faces[face][1], faces[face][2]);
    const EdgeIndex index(sheet);
    const std::vector<char> is_back = backs_of_quads(sheet, index);
    pair_half_edges(sheet, index, is_back);
    wind_alike(sheet);
    if (!sheet.remove_faces([&](int face) { return is_back[face]; })) sheet.compact();
    return sheet;
}

}  // namespace treadle::cooking
