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
        for (Vertex& vertex : sheet_.vertices) vertex.size = spacing_ / 2;
        coarsen();
        for (int round = 0; round < kSmoothingRounds; ++round) {
            choose_sizes(spacing_ / 2);
            split_long(), collapse_short(1), flip_edges(false), relax();
            is_guided_ = false;
            for (int pass = 0; pass < 4; ++pass) fair();
        }
    }

    void remesh() {
        for (Vertex& vertex : sheet_.vertices) vertex.size = spacing_;
        coarsen();
        for (int round = 0; round < kRounds; ++round) {
            // A regular lattice can settle anywhere between long and short, unless those limits lean against
            // it.
            if (round > 0)
                choose_sizes(spacing_ * (round < kRounds - 2 ? clamp(1 / mean_stretch(), 0.88, 1.12) : 1));
            split_long(), collapse_short(1), flip_edges(round > 0), relax(), relax();
        }
        for (int round = 0; round < 3; ++round) flip_edges(false), remove_slivers(), relax();
        trim_slivers();
    }

  private:
    static constexpr int kRounds = 8, kSmoothingRounds = 4;
    static constexpr int kMostFaces = 48;  // around a vertex that is edited, which bounds the cost of a fan
    static constexpr double kLong = 4.0 / 3, kShort = 0.75, kFinest = 1.0 / 6;  // shares of the size
    static constexpr double kFair = 0.4, kNoArea = 1e-4;                        // qualities
    static constexpr double kCreased = 0.75, kShut = 0.3;                       // flatnesses
    static constexpr double kUpright = 0.3;  // the cosine of the most that an edit may tilt a face

    double size_of(int edge) const {
        return (sheet_.vertices[sheet_.starts[edge]].size + sheet_.vertices[sheet_.end(edge)].size) / 2;
    }

    double stretch_of(int edge) const { return length(sheet_.span(edge)) / size_of(edge); }

    double mean_stretch() const {
        double sum = 0;
        for (int edge = 0; edge < sheet_.edge_count(); ++edge) sum += stretch_of(edge);
        return sum / sheet_.edge_count();
    }

    // 1 where the faces around a vertex lie in a plane, and 0 where they are folded shut.
    double flatness_of(int vertex) const {
        Point sum{};
        double area = 0;
        const auto add = [&](int edge) {
            const Point own = sheet_.triangle(edge / 3).vector_area();
            sum = sum + own, area += length(own);
        };
        sheet_.around(vertex, add, kMostFaces);
        return area > 0 ? length(sum) / area : 1;
    }

    // The shortest edges go first, so that a dense mesh coarsens evenly.
    void coarsen() {
        for (const double share : {1.0 / 64, 1.0 / 16, 1.0 / 8, 1.0 / 4, 1.0 / 2}) {
            if (collapse_short(share)) flip_edges(false);
        }
    }

    // Edges are shorter in a strap or a tube that is narrower than they are, and grow gradually from there.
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
        const std::vector<Point> normals = vertex_normals();
        for (int edge = 0; edge < sheet_.edge_count(); ++edge) {
            const int a = sheet_.starts[edge], b = sheet_.end(edge);
            // Three edges around a tube are as few as it can have.
            if (sheet_.twins[edge] != kNone && dot(normals[a], normals[b]) < 0 && shared_neighbours(a, b) > 2)
                limit(a, std::max(1.5 * length(sheet_.span(edge)), kFinest * spacing_));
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

    // Those that stick out of the outline, or lie along it, can go without changing it much.
    void trim_slivers() {
        std::vector<char> touched(sheet_.vertices.size());
        sheet_.remove_faces([&](int face) {
            if (quality_of(sheet_.triangle(face)) >= kFair) return false;
            for (int edge = 3 * face; edge < 3 * face + 3; ++edge) {
                const int start = sheet_.starts[edge];
                const bool is_ear = sheet_.twins[edge] == kNone && sheet_.twins[previous(edge)] == kNone;
                if (sheet_.twins[next(edge)] != kNone) {
                    if (is_ear && sheet_.vertices[start].source == kNone && !touched[sheet_.end(edge)]) {
                        touched[sheet_.apex(edge)] = true;
                        return true;
                    }
                } else if (!sheet_.is_on_outline(start) && !touched[start] && sheet_.angle(edge) > kPi / 2) {
                    touched[start] = true;
                    return true;
                }
            }
            return false;
        });
    }

    bool keeps_topology(int edge) {
        const int a = sheet_.starts[edge], b = sheet_.end(edge), twin = sheet_.twins[edge];
        if (twin != kNone && sheet_.is_on_outline(a) && sheet_.is_on_outline(b)) return false;
        for (const int side : {edge, twin}) {
            if (side != kNone && sheet_.twins[next(side)] == kNone && sheet_.twins[previous(side)] == kNone)
                return false;
        }
        const auto has_three = [&](int vertex) {
            return !sheet_.is_on_outline(vertex) && sheet_.around(vertex, [](int) {}, 3);
        };
        return shared_neighbours(a, b) == (twin == kNone ? 1 : 2) && !(has_three(a) && has_three(b));
    }

    // Or kNone, if either has too many to compare.
    int shared_neighbours(int a, int b) const {
        int ring[kMostFaces + 1], count = 0, shared = 0;
        const auto compare = [&](int other) { shared += int(std::count(ring, ring + count, other)); };
        return sheet_.neighbours(
                   a, [&](int other) { ring[count++] = other; }, kMostFaces) &&
                       sheet_.neighbours(b, compare, kMostFaces)
                   ? shared
                   : kNone;
    }

    // To the middle of the edge if it can, or else to an end. A sliver's edge has to leave better faces.
    bool try_collapse(int edge, bool is_sliver) {
        const int a = sheet_.starts[edge], b = sheet_.end(edge);
        // A crease would wear away if it moved to flatter vertices.
        const double flatness[2] = {flatness_of(a), flatness_of(b)};
        const auto may_move = [&](int vertex) {
            const bool is_sharper = std::min(flatness[vertex == a], kCreased) > flatness[vertex == b] + 0.1;
            return !sheet_.vertices[vertex].fixed &&
                   (sheet_.twins[edge] == kNone ||
                    (!sheet_.is_on_outline(vertex) &&
                     (!is_sharper || is_sliver || sheet_.is_on_outline(a + b - vertex))));
        };
        const auto accept = [&](Vertex merged) {
            if (!suits(edge, merged, is_sliver) || !keeps_topology(edge)) return false;
            merged.edge = sheet_.vertices[b].edge;
            sheet_.vertices[b] = merged;
            sheet_.collapse(edge);
            return true;
        };
        const auto landed = [&](Vertex middle) {
            if (is_guided_ && middle.outline == kNone) guide_.project(middle);
            return middle;
        };
        return (may_move(a) && may_move(b) && accept(landed(middle_of(edge)))) ||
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
        if (gain <= 0 && across > std::max(length(pb - pa), kLong * size)) return false;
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
                double weights = 0, area = 0;
                sheet_.around(index, [&](int edge) {
                    const Triangle triangle = sheet_.triangle(edge / 3);
                    const double size = size_of(next(edge)),
                                 weight = length(triangle.vector_area()) / (size * size);
                    sum = sum + (triangle.centre() - moved.point) * weight, weights += weight;
                    normal = normal + triangle.vector_area(), area += length(triangle.vector_area());
                });
                Point step = sum * ratio_or_zero(1.5, weights);
                if (length(normal) < kCreased * area) {
                    const Point crease = crease_at(index);
                    step = crease * dot(step, crease);
                }
                normal = unit_or_zero(normal);
                moved.point = moved.point + step - normal * dot(step, normal);
                if (is_guided_) guide_.project(moved);
            }
            if (may_move(index, moved.point)) sheet_.vertices[index] = moved;
        }
    }

    // The line through the ends of the two sharpest edges of a vertex, or zero if they turn a corner.
    Point crease_at(int vertex) const {
        std::pair<double, int> first{INFINITY, kNone}, second = first;
        sheet_.around(vertex, [&](int edge) {
            const std::pair own{dot(sheet_.normal(edge / 3), sheet_.normal(sheet_.twins[edge] / 3)), edge};
            second = std::min(second, std::max(first, own)), first = std::min(first, own);
        });
        if (second.second == kNone) return {};
        const Point a = unit_or_zero(sheet_.span(first.second)), b = unit_or_zero(sheet_.span(second.second));
        return dot(a, b) < -0.7 ? unit_or_zero(a - b) : Point{};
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

    // Moves each vertex along its normal until it bulges as its neighbours do. A tube keeps its girth.
    void fair() {
        constexpr double kRate = 0.4;
        std::vector<Point> normals = vertex_normals();
        const auto mean_around = [&](int vertex, auto value_at) {
            if (sheet_.is_on_outline(vertex))
                return (value_at(sheet_.end(sheet_.vertices[vertex].edge)) +
                        value_at(sheet_.before(vertex))) /
                       2;
            double sum = 0, count = 0;
            sheet_.neighbours(vertex, [&](int other) { sum += value_at(other), ++count; });
            return sum / count;
        };
        std::vector<double> bulges(normals.size());
        std::vector<char> is_shut(normals.size());
        for (int index = 0; index < sheet_.vertex_count(); ++index) {
            is_shut[index] = flatness_of(index) < kShut;
            if (sheet_.vertices[index].fixed) continue;
            bulges[index] = mean_around(
                index, [&](int other) { return dot(sheet_.at(index) - sheet_.at(other), normals[index]); });
        }
        for (int index = 0; index < sheet_.vertex_count(); ++index) {
            // Narrow parts keep their shape, and so does a fold that is shut, as at a hem.
            if (sheet_.vertices[index].fixed || sheet_.vertices[index].size < spacing_ / 2 || is_shut[index])
                continue;
            const double excess =
                bulges[index] - mean_around(index, [&](int other) { return bulges[other]; });
            sheet_.vertices[index].point = sheet_.at(index) - normals[index] * (kRate * excess);
        }
    }

    std::vector<Point> vertex_normals() const {
        std::vector<Point> normals(sheet_.vertices.size());
        for (int face = 0; face < sheet_.face_count(); ++face) {
            const Point area = sheet_.triangle(face).vector_area();
            for (const int vertex : sheet_.faces()[face]) normals[vertex] = normals[vertex] + area;
        }
        for (Point& normal : normals) normal = unit_or_zero(normal);
        return normals;
    }

    Sheet& sheet_;
    const double spacing_;
    Guide guide_;
    bool is_guided_ = true;
    std::vector<int> excess_;  // how many more neighbours each vertex has than it should
};

}  // namespace treadle::cooking
