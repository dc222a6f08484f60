// From voxels to cells and nodes. Limbs that pass through one place of the grid each get a cell of their own.
#pragma once

#include <numeric>

#include "core/union_find.h"
#include "soft/cpu/cooking/voxels.h"

namespace treadle::cooking {

// Of the material, in the grid's cells.
struct Moments {
    double volume = 0;
    Point first{}, second{};

    void add(Point centre, Point sides, double weight) {
        const double own = weight * sides.x * sides.y * sides.z;
        add({own, centre * own, (by_axis(centre, centre) + by_axis(sides, sides) * (1.0 / 12)) * own});
    }
    void add(const Moments& other) {
        volume += other.volume, first = first + other.first, second = second + other.second;
    }
};

// The voxels that are connected within one place of the grid.
struct Piece {
    struct Link {
        int piece, side;  // twice the axis, and one more if it leads up
    };

    Place place;
    Bits voxels;
    int owner;  // itself, or the piece that has taken it in
    Moments moments;
    std::vector<Link> links;
    int grown_axes = 0, cell = -1;
};

class Cage {
  public:
    std::vector<Piece> pieces;
    std::vector<int> cells;                   // the pieces that remain
    std::vector<std::array<int, 8>> corners;  // each cell's nodes, with x changing fastest
    std::vector<Place> nodes;

    Cage(const Voxels& voxels, Place size) : voxels_(voxels), size_(size) {
        for_each_place({}, size, [&](Place place) { starts_.push_back(pieces.size()), add_pieces(place); });
        starts_.push_back(pieces.size());
        for (const Slab& slab : voxels.slabs) add_slab(slab);
        for (int piece = 0; piece < count(); ++piece) link(piece);
        for (int round = 0; round < 3; ++round) merge_slivers();
        adopt_crumbs();
        number_nodes();
    }

    // The point is on the mesh.
    int cell_at(Point point) const {
        int piece = piece_at(voxels_.voxel_at(point));
        for (int corner = 0; piece < 0 && corner < 8; ++corner)  // it was rounded into the next voxel
            piece = piece_at(
                voxels_.voxel_at(point + (point_of(corner_of({}, corner)) - Point{0.5, 0.5, 0.5}) * 0.01));
        piece = std::max(piece, 0);
        while (!remains(piece)) piece = pieces[piece].owner;
        return pieces[piece].cell;
    }

    // From 0 to 1 inside the cell.
    Point within(int cell, Point point) const { return point - point_of(pieces[cells[cell]].place); }

    static Point point_of(Place place) { return {double(place[0]), double(place[1]), double(place[2])}; }

  private:
    static constexpr double kSliver = 0.2;  // of a cell
    static constexpr double kCrumb = 0.02;  // of the body
    static constexpr double kVoxel = 1.0 / kVoxelsInCell;
    static constexpr Bits kLowFaces[3] = {0x1111111111111111, 0x000F000F000F000F, 0xFFFF};
    static constexpr int kStrides[3] = {1, 4, 16};

    const Voxels& voxels_;
    const Place size_;
    std::vector<int> starts_;  // each place's first piece

    int count() const { return int(pieces.size()); }
    bool remains(int piece) const { return pieces[piece].owner == piece; }
    static Place corner_of(Place at, int corner) {
        return {at[0] + corner % 2, at[1] + corner / 2 % 2, at[2] + corner / 4};
    }

    template <class Visit>
    void for_each_piece_in(Place place, Visit visit) const {
        if (!is_within(size_, place)) return;
        const int index = index_in(size_, place);
        for (int piece = starts_[index]; piece < starts_[index + 1]; ++piece) visit(piece);
    }

    int piece_at(Place voxel) const {
        const int bit = voxel[0] % 4 + voxel[1] % 4 * 4 + voxel[2] % 4 * 16;
        int found = -1;
        for_each_piece_in({voxel[0] / 4, voxel[1] / 4, voxel[2] / 4}, [&](int piece) {
            if (pieces[piece].voxels >> bit & 1) found = piece;
        });
        return found;
    }

    static Bits flooded(Bits seed, Bits open) {
        for (Bits last = 0; seed != last;) {
            last = seed;
            for (int axis = 0; axis < 3; ++axis)
                seed |= ((seed << kStrides[axis] & ~kLowFaces[axis]) |
                         (seed & ~kLowFaces[axis]) >> kStrides[axis]) &
                        open;
        }
        return seed;
    }

    static Point centre_of(Place voxel) { return (point_of(voxel) + Point{0.5, 0.5, 0.5}) * kVoxel; }

    void add_pieces(Place place) {
        const auto voxel = [&](int bit) {
            return Place{4 * place[0] + bit % 4, 4 * place[1] + bit / 4 % 4, 4 * place[2] + bit / 16};
        };
        Bits open = 0;
        for (int bit = 0; bit < 64; ++bit) open |= Bits(voxels_.is_occupied(voxel(bit))) << bit;
        while (open) {
            Piece piece{place, flooded(open & -open, open), count(), {}, {}};
            for (Bits left = piece.voxels; left; left &= left - 1) {
                const Place at = voxel(lowest_bit(left));
                if (voxels_.is_inside(at)) piece.moments.add(centre_of(at), {kVoxel, kVoxel, kVoxel}, 1);
            }
            open &= ~piece.voxels, pieces.push_back(piece);
        }
    }

    void add_slab(const Slab& slab) {
        const int piece = piece_at(slab.voxel);
        if (piece < 0) return;
        const Point along = point_of(stepped({}, slab.axis, 1)) * kVoxel;
        pieces[piece].moments.add(
            centre_of(slab.voxel) + along * ((slab.from + slab.to) / 2 - slab.voxel[slab.axis] - 0.5),
            Point{kVoxel, kVoxel, kVoxel} + along * (slab.to - slab.from - 1), slab.weight);
    }

    void link(int piece) {
        for (int axis = 0; axis < 3; ++axis) {
            const Bits face = pieces[piece].voxels >> 3 * kStrides[axis] & kLowFaces[axis];
            for_each_piece_in(stepped(pieces[piece].place, axis, 1), [&](int other) {
                if (!(face & pieces[other].voxels)) return;
                pieces[piece].links.push_back({other, 2 * axis + 1}),
                    pieces[other].links.push_back({piece, 2 * axis});
            });
        }
    }

    template <class Test>
    bool has_link(int piece, Test test) const {
        return std::any_of(pieces[piece].links.begin(), pieces[piece].links.end(),
                           [&](Piece::Link link) { return remains(link.piece) && test(link); });
    }

    // Whether each of its other neighbours still reaches `target`, around the other side of a square.
    bool may_merge(int piece, Piece::Link target) const {
        if (pieces[piece].grown_axes >> target.side / 2 & 1) return false;
        return !has_link(piece, [&](Piece::Link other) {
            return other.piece != target.piece && !has_link(other.piece, [&](Piece::Link around) {
                       return around.side == target.side && around.piece != piece &&
                              has_link(around.piece,
                                       [&](Piece::Link last) { return last.piece == target.piece; });
                   });
        });
    }

    void merge(int piece, int owner) {
        pieces[piece].owner = owner, pieces[owner].moments.add(pieces[piece].moments);
    }

    // A cell with little in it would have nodes that nothing holds, so a fuller neighbour takes that on.
    void merge_slivers() {
        const auto volume = [&](int piece) { return pieces[piece].moments.volume; };
        std::vector<std::pair<double, int>> slivers;
        for (int piece = 0; piece < count(); ++piece) {
            if (remains(piece) && volume(piece) < kSliver) slivers.push_back({volume(piece), piece});
        }
        std::sort(slivers.begin(), slivers.end());
        for (const auto& sliver : slivers) {
            const int piece = sliver.second;
            Piece::Link best{-1, 0};
            double most = 1.5 * volume(piece);
            for (const Piece::Link link : pieces[piece].links) {
                if (remains(link.piece) && volume(link.piece) > most && may_merge(piece, link))
                    best = link, most = volume(link.piece);
            }
            if (best.piece < 0 || volume(piece) >= kSliver) continue;
            merge(piece, best.piece);
            pieces[best.piece].grown_axes |= pieces[piece].grown_axes | 1 << best.side / 2;
        }
    }

    // Small parts that lie just off the body, such as eyes, go with it.
    void adopt_crumbs() {
        std::vector<int> parts(count());
        std::iota(parts.begin(), parts.end(), 0);
        for (int piece = 0; piece < count(); ++piece) {
            for (const Piece::Link link : pieces[piece].links) join(parts.data(), piece, link.piece);
        }
        std::vector<double> volumes(count());
        double total = 0;
        for (int piece = 0; piece < count(); ++piece) {
            const double own = remains(piece) ? pieces[piece].moments.volume : 0;
            volumes[root_of(parts.data(), piece)] += own, total += own;
        }
        const auto is_crumb = [&](int piece) {
            return volumes[root_of(parts.data(), piece)] < kCrumb * total;
        };
        for (int piece = 0; piece < count(); ++piece) {
            if (!remains(piece) || !is_crumb(piece)) continue;
            const Place at = pieces[piece].place;
            std::pair<double, int> nearest{INFINITY, -1};
            for_each_place(
                {at[0] - 2, at[1] - 2, at[2] - 2}, {at[0] + 3, at[1] + 3, at[2] + 3}, [&](Place place) {
                    for_each_piece_in(place, [&](int other) {
                        if (remains(other) && !is_crumb(other))
                            nearest = std::min(nearest, {length(point_of(place) - point_of(at)), other});
                    });
                });
            if (nearest.second >= 0) merge(piece, nearest.second);
        }
    }

    void number_nodes() {
        std::vector<int> shared(8 * count()), numbers(8 * count(), -1);
        std::iota(shared.begin(), shared.end(), 0);
        for (int piece = 0; piece < count(); ++piece) {
            for (const auto [other, side] : pieces[piece].links) {
                const int bit = 1 << side / 2;
                for (int corner = 0; corner < 8; ++corner) {
                    if (side % 2 && corner & bit)
                        join(shared.data(), 8 * piece + corner, 8 * other + corner - bit);
                }
            }
        }
        for (int piece = 0; piece < count(); ++piece) {
            if (!remains(piece)) continue;
            pieces[piece].cell = cells.size(), cells.push_back(piece), corners.emplace_back();
            for (int corner = 0; corner < 8; ++corner) {
                int& number = numbers[root_of(shared.data(), 8 * piece + corner)];
                if (number < 0)
                    number = nodes.size(), nodes.push_back(corner_of(pieces[piece].place, corner));
                corners.back()[corner] = number;
            }
        }
    }
};

}  // namespace treadle::cooking
