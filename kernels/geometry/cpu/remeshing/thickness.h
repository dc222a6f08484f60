// Reduces a garment that is drawn with thickness to its outer side.
#pragma once

#include <map>
#include <queue>

#include "geometry/cpu/remeshing/pieces.h"
#include "geometry/cpu/triangle_tree.h"

namespace treadle::cooking {

// Rays find pairs of faces that lie back to back. Each face joins the nearest of those seeds, and seeds that
// face alike join up into the two sides.
class Thinning {
  public:
    explicit Thinning(const Sheet& sheet)
        : sheet_(sheet), pieces_(sheet), tree_(points_of(sheet), sheet.faces(), sheet.face_count()) {}

    // Which faces are the inner side or the rim.
    std::vector<char> find_inner() {
        std::vector<char> is_inner(sheet_.face_count());
        find_pairs();
        if (pairs_.empty()) return is_inner;
        grow_cells();
        join_sides();
        choose_inner(is_inner);
        add_rims(is_inner);
        restore_uncovered(is_inner);
        keep_whole(is_inner);
        return is_inner;
    }

  private:
    static constexpr int kMostProbes = 20000;
    // Shares of the square root of a piece's area. A loose lining has to lie closer than an inner side.
    static constexpr double kThickest = 0.08, kFarthestLining = 0.015;
    static constexpr double kLeastPaired = 0.4;            // of a thick piece's area
    static constexpr double kLeastWhole = 0.8;             // of the outer side
    static constexpr double kOpposed = -0.75, kRim = 0.6;  // cosines

    struct Pair {
        int front, back;
    };

    const Point* points_of(const Sheet& sheet) {
        for (const Vertex& vertex : sheet.vertices) points_.push_back(vertex.point);
        return points_.data();
    }

    double area_of(int face) const { return length(sheet_.triangle(face).vector_area()); }

    // The face behind this one, if both are sides of a slab. In a tube, slanted rays meet slanted walls.
    int back_of(int face) const {
        const Triangle triangle = sheet_.triangle(face);
        const Point normal = sheet_.normal(face), along = unit_or_zero(triangle.b - triangle.a);
        const double size = std::sqrt(pieces_.at(face).area);
        // From a little in front, since the two sides may coincide.
        const Point start = triangle.centre() + normal * (1e-5 * size);
        const auto cast = [&](Point slant) {
            const Point direction = slant - normal;
            const auto leaves = [&](int other) {
                return dot(tree_.triangle(other).vector_area(), direction) > 0;
            };
            const auto [hit, depth] = tree_.first_hit(start, direction, kThickest * size, leaves);
            if (hit == kNone || dot(sheet_.normal(hit), normal) > kOpposed) return kNone;
            const bool is_own = pieces_.of_face[hit] == pieces_.of_face[face];
            return is_own || depth < kFarthestLining * std::min(size, std::sqrt(pieces_.at(hit).area))
                       ? hit
                       : kNone;
        };
        const int back = cast({});
        if (back == kNone) return kNone;
        // Beside a rim, only the rays that lead away from it find the other side.
        const Point across = cross(normal, along);
        for (const Point slant : {along, across, (along + across) * 0.7, (along - across) * 0.7}) {
            if (cast(slant) == kNone && cast(slant * -1.0) == kNone) return kNone;
        }
        return back;
    }

    void find_pairs() {
        std::vector<double> probed(pieces_.all.size()), paired(probed);
        double total = 0;
        for (const Piece& piece : pieces_.all) total += piece.area;
        uint32_t random = 1;  // a regular stride could keep to one side
        for (int face = 0; face < sheet_.face_count(); ++face) {
            const int piece = pieces_.of_face[face];
            const double share = std::min(total / kMostProbes, pieces_.all[piece].area / 50);
            random = random * 1664525u + 1013904223u;
            if (area_of(face) <= share * (random / 4294967296.0)) continue;
            const double weight = std::max(area_of(face), share);
            probed[piece] += weight;
            if (const int back = back_of(face); back != kNone)
                paired[piece] += weight, pairs_.push_back({face, back});
        }
        measure_depths();
        const auto is_thin = [&](int face) {
            const int piece = pieces_.of_face[face];
            return is_stuffed(piece) || paired[piece] <= kLeastPaired * probed[piece];
        };
        const auto is_stray = [&](Pair pair) { return is_thin(pair.front) || is_thin(pair.back); };
        pairs_.erase(std::remove_if(pairs_.begin(), pairs_.end(), is_stray), pairs_.end());
    }

    void measure_depths() {
        depths_.resize(pieces_.all.size());
        for (const Pair pair : pairs_) {
            const Foot foot = sheet_.triangle(pair.back).foot_of(sheet_.triangle(pair.front).centre());
            depths_[pieces_.of_face[pair.front]].push_back(length(foot.offset));
        }
        for (auto& own : depths_) std::sort(own.begin(), own.end());
    }

    // The depth that `share` of a piece's pairs are within.
    double depth_of(int piece, double share) const {
        const auto& own = depths_[piece];
        return own.empty() ? 0 : own[size_t(share * own.size())];
    }

    // A pillow is deeper than most garments are thick, and unevenly so.
    bool is_stuffed(int piece) const {
        return depth_of(piece, 0.75) >
               std::max(kThickest / 2 * std::sqrt(pieces_.all[piece].area), 1.5 * depth_of(piece, 0.25));
    }

    // A cell spreads last over faces that turn away from its seed, so that cells meet on the rim.
    void grow_cells() {
        seeds_.assign(sheet_.face_count(), kNone);
        using Offer = std::tuple<double, int, int>;  // the cost, a face and a seed
        std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
        std::vector<double> costs(sheet_.face_count(), INFINITY);
        for (const Pair pair : pairs_) {
            for (const int face : {pair.front, pair.back}) offers.push({costs[face] = -1, face, face});
        }
        while (!offers.empty()) {
            const auto [cost, face, seed] = offers.top();
            offers.pop();
            if (seeds_[face] != kNone) continue;
            seeds_[face] = seed;
            const double size = std::sqrt(pieces_.at(face).area);
            for_each_neighbour(face, [&, seed = seed](int other) {
                if (seeds_[other] != kNone) return;
                const double turn = 1 - dot(sheet_.normal(other), sheet_.normal(seed));
                const double own =
                    turn + length(sheet_.triangle(other).centre() - sheet_.triangle(seed).centre()) / size;
                if (own < costs[other]) offers.push({costs[other] = own, other, seed});
            });
        }
    }

    // Set 2f holds the side of face f, and set 2f + 1 the other side.
    void join_sides() {
        sides_.resize(2 * size_t(sheet_.face_count()));
        std::iota(sides_.begin(), sides_.end(), 0);
        const auto unite = [&](int a, int b) {
            if (root_of(sides_.data(), a) == root_of(sides_.data(), b ^ 1)) return;
            join(sides_.data(), a, b), join(sides_.data(), a ^ 1, b ^ 1);
        };
        std::vector<std::tuple<double, int, int>> links;
        for (const Pair pair : pairs_) links.push_back({-0.9, 2 * pair.front, 2 * pair.back + 1});
        for (int edge = 0; edge < sheet_.edge_count(); ++edge) {
            if (sheet_.twins[edge] < edge) continue;
            const int a = seeds_[edge / 3], b = seeds_[sheet_.twins[edge] / 3];
            if (a != b) links.push_back({-dot(sheet_.normal(a), sheet_.normal(b)), 2 * a, 2 * b});
        }
        std::sort(links.begin(), links.end());
        for (const auto& [turn, a, b] : links) unite(a, b);
    }

    // The outer side faces away from the middle. Of a flat slab, it is the side that comes first.
    void choose_inner(std::vector<char>& is_inner) {
        std::vector<double> bulges(sides_.size());
        const auto side_of = [&](int face) { return root_of(sides_.data(), 2 * seeds_[face]); };
        struct Sums {
            Point moment, vector_area;
            double area, flux;
        };
        std::map<int, Sums> sums;
        for (int face = 0; face < sheet_.face_count(); ++face) {
            if (seeds_[face] == kNone || is_steep(face)) continue;
            const Triangle triangle = sheet_.triangle(face);
            const Point centre = triangle.centre() - points_[0];
            Sums& own = sums[side_of(face)];
            own.area += area_of(face), own.moment = own.moment + centre * area_of(face);
            own.vector_area = own.vector_area + triangle.vector_area(),
            own.flux += dot(triangle.vector_area(), centre);
        }
        for (const auto& [side, own] : sums) {
            const double bulge = own.flux - dot(own.vector_area, own.moment) * ratio_or_zero(1.0, own.area);
            bulges[side] = bulge + (side % 2 ? 0 : 1e-4 * own.area * std::sqrt(own.area));
        }
        for (int face = 0; face < sheet_.face_count(); ++face)
            is_inner[face] = seeds_[face] != kNone && bulges[side_of(face)] < bulges[side_of(face) ^ 1];
    }

    bool is_steep(int face) const { return dot(sheet_.normal(face), sheet_.normal(seeds_[face])) < kRim; }

    void add_rims(std::vector<char>& is_inner) const {
        std::vector<int> waiting;
        for (int face = 0; face < sheet_.face_count(); ++face) {
            if (is_inner[face]) waiting.push_back(face);
        }
        while (!waiting.empty()) {
            const int face = waiting.back();
            waiting.pop_back();
            for_each_neighbour(face, [&](int other) {
                if (!is_inner[other] && seeds_[other] != other && is_steep(other))
                    is_inner[other] = true, waiting.push_back(other);
            });
        }
    }

    // A part with no two sides, such as a cord on a thick garment, has nothing else to stand for it.
    void restore_uncovered(std::vector<char>& is_inner) const {
        std::vector<Corners> outer;
        for (int face = 0; face < sheet_.face_count(); ++face) {
            if (!is_inner[face] && seeds_[face] != kNone) outer.push_back(sheet_.faces()[face]);
        }
        if (outer.empty()) return is_inner.assign(is_inner.size(), false);
        const TriangleTree tree(points_.data(), outer.data(), int(outer.size()));
        const auto reach_of = [&](int face) {
            return 2 * depth_of(pieces_.of_face[face], 0.9) + 0.005 * std::sqrt(pieces_.at(face).area);
        };
        std::vector<std::pair<int, int>> restored;  // a face, and the uncovered one that it is near
        int cover = 0;                              // of the last face, and most often of the next
        for (int face = 0; face < sheet_.face_count(); ++face) {
            if (!is_inner[face]) continue;
            const Point centre = sheet_.triangle(face).centre();
            const auto is_covered = [&] {
                return length(tree.triangle(cover).foot_of(centre).offset) <= reach_of(face);
            };
            if (!is_covered()) cover = tree.nearest(centre).face, is_inner[face] = is_covered();
            if (!is_inner[face]) restored.push_back({face, face});
        }
        // The faces between it and the outer side come back too.
        for (size_t done = 0; done < restored.size(); ++done) {
            const int face = restored[done].first, origin = restored[done].second;
            const Point gap = sheet_.triangle(face).foot_of(sheet_.triangle(origin).centre()).offset;
            if (length(gap) > 2 * reach_of(face)) continue;
            for_each_neighbour(face, [&](int other) {
                if (is_inner[other]) is_inner[other] = false, restored.push_back({other, origin});
            });
        }
    }

    // Scraps that come loose go too. The walls of deep pleats also lie back to back, but without half of them
    // the rest falls into strips: then all stays.
    void keep_whole(std::vector<char>& is_inner) const {
        Sheet outer = sheet_;
        outer.remove_faces([&](int face) { return is_inner[face]; });
        const Pieces parts(outer);
        std::vector<double> kept(pieces_.all.size()), largest(kept);
        for (int face = 0, place = 0; face < sheet_.face_count(); ++face) {
            if (is_inner[face]) continue;
            const int piece = pieces_.of_face[face];
            kept[piece] += area_of(face), largest[piece] = std::max(largest[piece], parts.at(place++).area);
        }
        for (int face = 0, place = 0; face < sheet_.face_count(); ++face) {
            const int piece = pieces_.of_face[face];
            const bool goes = is_inner[face] || parts.at(place++).area < largest[piece];
            is_inner[face] = goes && largest[piece] >= kLeastWhole * kept[piece];
        }
    }

    template <class Visit>
    void for_each_neighbour(int face, Visit visit) const {
        for (int edge = 3 * face; edge < 3 * face + 3; ++edge) {
            if (sheet_.twins[edge] != kNone) visit(sheet_.twins[edge] / 3);
        }
    }

    const Sheet& sheet_;
    const Pieces pieces_;
    std::vector<Point> points_;
    const TriangleTree tree_;
    std::vector<Pair> pairs_;
    std::vector<std::vector<double>> depths_;  // of each piece, in order
    std::vector<int> seeds_, sides_;
};

}  // namespace treadle::cooking
