// Splits, collapses, flips and relaxes towards equal edges (Botsch and Kobbelt 2004, "A remeshing approach
// to multiresolution modeling").
#pragma once

#include "geometry/cpu/remeshing/guide.h"

namespace treadle::cooking {

// 1 if it is equilateral, and 0 if it has no area.
inline double quality_of(const Triangle& t) {
    const double squares = dot(t.b - t.a, t.b - t.a) + dot(t.c - t.b, t.c - t.b) + dot(t.a - t.c, t.a - t.c);
    return ratio_or_zero(6.928203230275509 * length(t.vector_area()), squares);
}

class Remesher {
  public:
    Remesher(Sheet& sheet, double spacing) : sheet_(sheet), spacing_(spacing), guide_(sheet, spacing) {}

    // Leaves the surface, so that folds finer than the spacing average out.
    void smooth() {
        is_guided_ = false;
        for (Vertex& vertex : sheet_.vertices) vertex.size = spacing_ / 2;
        coarsen();
        for (int round = 0; round < kSmoothingRounds; ++round) {
            choose_sizes(spacing_ / 2);
            split_long(), collapse_short(1), flip_edges(false), relax();
            for (int pass = 0; pass < 3; ++pass) fair(0.6), fair(-0.62);  // Taubin's filter
        }
    }

    void remesh() {
        for (Vertex& vertex : sheet_.vertices) vertex.size = spacing_;
        coarsen();
        for (int round = 0; round < kRounds; ++round) {
            if (round > 0) choose_sizes(spacing_);
            split_long(), collapse_short(1), flip_edges(round > 0), relax(), relax();
        }
        for (int round = 0; round < 3; ++round) flip_edges(false), remove_slivers(), relax();
    }

  private:
    static constexpr int kRounds = 8, kSmoothingRounds = 3;
    static constexpr int kMostFaces = 48;  // around a vertex that is edited, which bounds the cost of a fan
    static constexpr double kLong = 4.0 / 3, kShort = 0.75, kFinest = 1.0 / 6;  // shares of the size
    static constexpr double kFair = 0.4, kNoArea = 1e-4;                        // qualities
    static constexpr double kUpright = 0.3;  // the cosine of the most that an edit may tilt a face

    double size_of(int edge) const {
        return (sheet_.vertices[sheet_.starts[edge]].size + sheet_.vertices[sheet_.end(edge)].size) / 2;
    }

    double stretch_of(int edge) const { return length(sheet_.span(edge)) / size_of(edge); }

    // The shortest edges go first, so that a dense mesh coarsens evenly.
    void coarsen() {
        for (const double share : {1.0 / 64, 1.0 / 16, 1.0 / 8, 1.0 / 4, 1.0 / 2}) {
            if (collapse_short(share)) flip_edges(false);
        }
    }

    // Edges are shorter in a strap that is narrower than they are, and grow gradually from there.
    void choose_sizes(double size) {
        auto& vertices = sheet_.vertices;
        for (Vertex& vertex : vertices) vertex.size = size;
        std::vector<int> waiting;
        const auto limit = [&](int vertex, double most) {
            if (most < vertices[vertex].size) vertices[vertex].size = most, waiting.push_back(vertex);
        };
        for (int edge = 0; edge < sheet_.edge_count(); ++edge) {
            const int a = sheet_.starts[edge], b = sheet_.end(edge), c = sheet_.apex(edge);
            if (sheet_.twins[edge] != kNone) continue;
            const double base = length(sheet_.span(edge));
            double most = vertices[a].fixed && vertices[b].fixed ? 2 * base : size;
            if (sheet_.is_on_outline(c) && sheet_.twins[next(edge)] != kNone &&
                sheet_.twins[previous(edge)] != kNone)
                most = std::min(most,
                                2 * ratio_or_zero(2 * length(sheet_.triangle(edge / 3).vector_area()), base));
            for (const int vertex : {a, b}) limit(vertex, std::max(most, kFinest * spacing_));
        }
        for (size_t done = 0; done < waiting.size(); ++done) {
            const int vertex = waiting[done];
            sheet_.neighbours(vertex, [&](int other) {
                limit(other, vertices[vertex].size + 0.5 * length(sheet_.at(other) - sheet_.at(vertex)));
            });
        }
    }

    Vertex middle_of(int edge) {
        const Vertex &a = sheet_.vertices[sheet_.starts[edge]], &b = sheet_.vertices[sheet_.end(edge)];
        Vertex middle{(a.point + b.point) * 0.5};
        middle.size = size_of(edge), middle.home = a.home;
        if (sheet_.twins[edge] == kNone) {
            const Point point = middle.point;
            guide_.slide(middle, a, b, 0.5);
            middle.point = point;
        }
        return middle;
    }

    // Splits only the longest edge of a face, which makes no angle much worse.
    void split_long() {
        for (bool any = true; any;) {
            std::vector<std::pair<double, int>> edges;
            for (int edge = 0; edge < sheet_.edge_count(); ++edge) {
                if (sheet_.leads(edge) && stretch_of(edge) > kLong)
                    edges.push_back({-length(sheet_.span(edge)), edge});
            }
            std::sort(edges.begin(), edges.end());
            any = !edges.empty();
            for (const auto& [rank, edge] : edges) {
                if (-rank < -0.7 * edges[0].first) break;
                if (stretch_of(edge) <= kLong) continue;
                Vertex middle = middle_of(edge);
                // Only its home moves, since halves that are no shorter would be split for ever.
                Vertex landed = middle;
                if (is_guided_ && middle.outline == kNone) guide_.project(landed), middle.home = landed.home;
                sheet_.split(edge, middle);
            }
            if (any) flip_edges(false);
        }
    }

    bool collapse_short(double share) {
        bool any = false;
        for (int pass = 0; pass < 8; ++pass) {
            std::vector<char> touched(sheet_.vertices.size());
            int count = 0;
            for (int edge = 0; edge < sheet_.edge_count(); ++edge) {
                if (!sheet_.leads(edge)) continue;
                const int a = sheet_.starts[edge], b = sheet_.end(edge);
                if (touched[a] || touched[b] || stretch_of(edge) >= kShort * share) continue;
                if (try_collapse(edge, false)) touched[a] = touched[b] = true, ++count;
            }
            if (count) sheet_.compact(), any = true;
            if (count <= sheet_.vertex_count() / 200) break;
        }
        return any;
    }

    void remove_slivers() {
        for (int edge = 0; edge < sheet_.edge_count(); ++edge) {
            if (sheet_.starts[edge] != kNone && quality_of(sheet_.triangle(edge / 3)) < kFair)
                try_collapse(edge, true);
        }
        sheet_.compact();
    }

    bool keeps_topology(int edge) {
        const int a = sheet_.starts[edge], b = sheet_.end(edge), twin = sheet_.twins[edge];
        if (twin != kNone && sheet_.is_on_outline(a) && sheet_.is_on_outline(b)) return false;
        for (const int side : {edge, twin}) {
            if (side != kNone && sheet_.twins[next(side)] == kNone && sheet_.twins[previous(side)] == kNone)
                return false;
        }
        ring_.clear();
        if (!sheet_.neighbours(a, [&](int other) { ring_.push_back(other); }, kMostFaces)) return false;
        int shared = 0, count = 0;
        const auto compare = [&](int other) {
            ++count, shared += int(std::count(ring_.begin(), ring_.end(), other));
        };
        if (!sheet_.neighbours(b, compare, kMostFaces)) return false;
        const bool is_tetrahedron = twin != kNone && count == 3 && ring_.size() == 3;
        return shared == (twin == kNone ? 1 : 2) && !is_tetrahedron;
    }

    // To the middle of the edge if it can, or else to an end. A sliver's edge has to leave better faces.
    bool try_collapse(int edge, bool is_sliver) {
        const int a = sheet_.starts[edge], b = sheet_.end(edge);
        const auto may_move = [&](int vertex) {
            return !sheet_.vertices[vertex].fixed &&
                   (sheet_.twins[edge] == kNone || !sheet_.is_on_outline(vertex));
        };
        const auto accept = [&](Vertex merged) {
            if (!suits(edge, merged, is_sliver) || !keeps_topology(edge)) return false;
            merged.edge = sheet_.vertices[b].edge;
            sheet_.vertices[b] = merged;
            sheet_.collapse(edge);
            return true;
        };
        return (may_move(a) && may_move(b) && accept(middle_of(edge))) ||
               (may_move(a) && accept(sheet_.vertices[b])) || (may_move(b) && accept(sheet_.vertices[a]));
    }

    bool suits(int edge, const Vertex& merged, bool is_sliver) const {
        const int a = sheet_.starts[edge], b = sheet_.end(edge);
        double before = 1, after = 1;
        bool is_short = true;
        Point mean{}, tilted[2 * kMostFaces];
        int tilted_count = 0;
        const auto measure = [&](int own) {
            const int left = sheet_.end(own), right = sheet_.apex(own);
            const Triangle old{sheet_.at(sheet_.starts[own]), sheet_.at(left), sheet_.at(right)},
                made{merged.point, old.b, old.c};
            const double quality = quality_of(old);
            before = std::min(before, quality), mean = mean + old.vector_area();
            if (left == a || left == b || right == a || right == b) return;
            after = std::min(after, quality_of(made));
            const double most = (is_sliver ? 1.5 : kLong) * (merged.size + sheet_.vertices[left].size) / 2;
            is_short &= length(old.b - made.a) <=
                        std::max(most, length(old.b - old.a) +
                                           0.1 * most * (length(sheet_.span(edge)) < 0.25 * most));
            const Point normal = unit_or_zero(made.vector_area());
            if (quality < kNoArea || dot(normal, unit_or_zero(old.vector_area())) < kUpright)
                tilted[tilted_count++] = normal;
        };
        if (!sheet_.around(a, measure, kMostFaces) || !is_short || !sheet_.around(b, measure, kMostFaces))
            return false;
        if (!is_short || (is_sliver ? after <= before : after < std::min(before, kFair) / 2)) return false;
        mean = unit_or_zero(mean);
        return std::all_of(tilted, tilted + tilted_count,
                           [&](Point normal) { return dot(normal, mean) > kUpright; });
    }

    // Towards six edges at a vertex, or else towards better faces.
    void flip_edges(bool by_valence) {
        excess_.assign(sheet_.vertices.size(), -6);
        for (int edge = 0; edge < sheet_.edge_count(); ++edge)
            excess_[sheet_.starts[edge]] += sheet_.twins[edge] == kNone ? 4 : 1;
        std::vector<int> edges, again;
        for (int edge = 0; edge < sheet_.edge_count(); ++edge) {
            if (sheet_.twins[edge] > edge) edges.push_back(edge);
        }
        for (int pass = 0; pass < 6; ++pass, edges.swap(again), again.clear()) {
            for (const int edge : edges) {
                const int twin = sheet_.twins[edge];
                if (twin != kNone && try_flip(edge, by_valence))
                    again.insert(again.end(), {edge, twin, previous(edge), previous(twin)});
            }
        }
    }

    bool try_flip(int edge, bool by_valence) {
        const int a = sheet_.starts[edge], b = sheet_.end(edge), c = sheet_.apex(edge),
                  d = sheet_.apex(sheet_.twins[edge]);
        const int gain = by_valence ? excess_[a] + excess_[b] - excess_[c] - excess_[d] - 2 : 0;
        const Point pa = sheet_.at(a), pb = sheet_.at(b), pc = sheet_.at(c), pd = sheet_.at(d);
        if (c == d || (gain <= 0 && dot(pa - pc, pb - pc) > 0 && dot(pa - pd, pb - pd) > 0)) return false;
        const Triangle old[2] = {{pa, pb, pc}, {pb, pa, pd}}, made[2] = {{pa, pd, pc}, {pb, pc, pd}};
        const double before = std::min(quality_of(old[0]), quality_of(old[1]));
        const double after = std::min(quality_of(made[0]), quality_of(made[1]));
        if (gain > 0 ? after < std::min(before, kFair)
                     : after <= 1.001 * before || (gain < 0 && before > kFair))
            return false;
        // A longer edge than this would be split again.
        const double across = length(pd - pc), size = (sheet_.vertices[c].size + sheet_.vertices[d].size) / 2;
        if (gain <= 0 && across > length(pb - pa)) return false;
        const Point first = unit_or_zero(made[0].vector_area()), second = unit_or_zero(made[1].vector_area());
        const Point mean = unit_or_zero(old[0].vector_area() + old[1].vector_area());
        if (std::min(dot(first, mean), dot(second, mean)) < 2 * kUpright) return false;
        // The new edge may not leave the old one far behind, as it would across a crease.
        if (std::abs(dot(pc - pa, unit_or_zero(cross(pb - pa, pd - pc)))) > 0.25 * size) return false;
        const int few = excess_[c] < excess_[d] ? c : d;
        bool exists = false;
        if (!sheet_.neighbours(few, [&](int other) { exists |= other == c + d - few; }, kMostFaces) || exists)
            return false;
        sheet_.flip(edge);
        --excess_[a], --excess_[b], ++excess_[c], ++excess_[d];
        return true;
    }

    // Moves each vertex within the surface to the middle of its faces.
    void relax() {
        for (int index = 0; index < sheet_.vertex_count(); ++index) {
            Vertex moved = sheet_.vertices[index];
            if (moved.fixed) continue;
            if (sheet_.is_on_outline(index)) {
                const Vertex &from = sheet_.vertices[sheet_.before(index)],
                             &to = sheet_.vertices[sheet_.end(moved.edge)];
                guide_.slide(moved, from, to,
                             (from.size + moved.size) / (from.size + 2 * moved.size + to.size));
                if (!is_guided_) {
                    const Point tangent = unit_or_zero(to.point - from.point), point = sheet_.at(index);
                    moved.point = point + tangent * dot((from.point + to.point) * 0.5 - point, tangent);
                }
            } else {
                Point sum{}, normal{};
                double weights = 0;
                sheet_.around(index, [&](int edge) {
                    const Triangle triangle = sheet_.triangle(edge / 3);
                    const double size = size_of(next(edge)),
                                 weight = length(triangle.vector_area()) / (size * size);
                    sum = sum + (triangle.centre() - moved.point) * weight, weights += weight;
                    normal = normal + triangle.vector_area();
                });
                const Point step = sum * ratio_or_zero(1.5, weights);
                normal = unit_or_zero(normal);
                moved.point = moved.point + step - normal * dot(step, normal);
                if (is_guided_) guide_.project(moved);
            }
            if (may_move(index, moved.point)) sheet_.vertices[index] = moved;
        }
    }

    bool may_move(int vertex, Point point) const {
        double before = 1, after = 1;
        bool is_upright = true;
        sheet_.around(vertex, [&](int edge) {
            const Triangle old{sheet_.at(vertex), sheet_.at(sheet_.end(edge)), sheet_.at(sheet_.apex(edge))},
                made{point, old.b, old.c};
            const double quality = quality_of(old);
            before = std::min(before, quality), after = std::min(after, quality_of(made));
            is_upright &= quality < kNoArea || dot(old.vector_area(), made.vector_area()) > 0;
        });
        return is_upright && after >= std::min(before, kFair);
    }

    // Moves each vertex along its normal, by `share` of the way to its neighbours.
    void fair(double share) {
        std::vector<Point> steps(sheet_.vertices.size());
        for (int index = 0; index < sheet_.vertex_count(); ++index) {
            const Vertex& vertex = sheet_.vertices[index];
            if (vertex.fixed) continue;
            Point sum{}, normal{};
            int count = 0;
            sheet_.around(index, [&](int edge) {
                sum = sum + sheet_.span(edge), normal = normal + sheet_.triangle(edge / 3).vector_area(),
                ++count;
            });
            if (sheet_.is_on_outline(index))
                sum = sheet_.span(vertex.edge) + sheet_.at(sheet_.before(index)) - vertex.point, count = 2;
            normal = unit_or_zero(normal);
            steps[index] = normal * (dot(sum, normal) * share / count);
        }
        for (int index = 0; index < sheet_.vertex_count(); ++index)
            sheet_.vertices[index].point = sheet_.at(index) + steps[index];
    }

    Sheet& sheet_;
    const double spacing_;
    Guide guide_;
    bool is_guided_ = true;
    std::vector<int> ring_, excess_;  // the neighbours of a vertex; how many more each has than it should
};

}  // namespace treadle::cooking
