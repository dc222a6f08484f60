// Which voxels a mesh encloses, even if it leaks, overlaps itself or is wound either way.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "geometry/cpu/triangle.h"

namespace treadle::cooking {

using Place = std::array<int, 3>;

constexpr int kVoxelsInCell = 4;  // along each axis, so that a cell's voxels are the bits of a word

inline int index_in(Place size, Place at) { return (at[2] * size[1] + at[1]) * size[0] + at[0]; }

inline bool is_within(Place size, Place at) {
    for (int axis = 0; axis < 3; ++axis) {
        if (at[axis] < 0 || at[axis] >= size[axis]) return false;
    }
    return true;
}

inline Place stepped(Place at, int axis, int step) { return at[axis] += step, at; }

template <class Visit>
void for_each_place(Place low, Place high, Visit visit) {
    for (int z = low[2]; z < high[2]; ++z) {
        for (int y = low[1]; y < high[1]; ++y) {
            for (int x = low[0]; x < high[0]; ++x) visit(Place{x, y, z});
        }
    }
}

// What to add to a voxel that the surface cuts, which otherwise counts as full or empty by its centre.
struct Slab {
    Place voxel;
    int axis;
    double from, to, weight;  // along the axis, in voxels
};

// Lines along each axis vote on the voxels that they pass. One that has met a hole abstains.
class Voxels {
  public:
    const Place size;
    std::vector<Slab> slabs;

    // The triangles are measured in cells.
    Voxels(const std::vector<Triangle>& triangles, Place cells)
        : size{cells[0] * kVoxelsInCell, cells[1] * kVoxelsInCell, cells[2] * kVoxelsInCell},
          votes_(size[0] * size[1] * size[2]),
          flags_(votes_.size()) {
        for (int axis = 0; axis < 3; ++axis) scan(triangles, axis);
        for_each_place({}, size, [&](Place at) { flags_[index_in(size, at)] = wins(at) ? kInside : 0; });
        for (const Triangle& triangle : triangles) touch(triangle);
    }

    Place voxel_at(Point point) const {
        Place at;
        for (int axis = 0; axis < 3; ++axis)
            at[axis] = int(clamp(pick(point, axis) * kVoxelsInCell, 0.0, size[axis] - 1.0));
        return at;
    }

    bool is_inside(Place at) const { return flags_[index_in(size, at)] & kInside; }
    // Inside, or near the surface: a limb that is thinner than a voxel still holds together.
    bool is_occupied(Place at) const { return flags_[index_in(size, at)]; }

    bool encloses(Point point) const {
        const auto along = [](double cells) { return int(std::floor(cells * kVoxelsInCell)); };
        const Place at{along(point.x), along(point.y), along(point.z)};
        return is_within(size, at) && is_inside(at);
    }

  private:
    static constexpr char kInside = 1, kTouched = 2;
    // Lines run just off the centres, where the edges of a regular mesh would lie.
    static constexpr double kAcross = 0.5000123, kUp = 0.4999929;

    struct Crossing {
        int line;
        double along, facing;  // the normal's component

        bool operator<(const Crossing& other) const {
            return std::tie(line, along, facing) < std::tie(other.line, other.along, other.facing);
        }
    };

    std::vector<signed char> votes_;
    std::vector<char> flags_;

    void add_crossings(const Triangle& triangle, int axis, std::vector<Crossing>& crossings) const {
        const int across = (axis + 1) % 3, up = (axis + 2) % 3;
        const auto turned = [&](Point p) {
            return Point{pick(p, across), pick(p, up), pick(p, axis)} * double(kVoxelsInCell);
        };
        const Triangle t{turned(triangle.a), turned(triangle.b), turned(triangle.c)};
        const Point low = least(t.a, least(t.b, t.c)), high = greatest(t.a, greatest(t.b, t.c));
        for (int v = std::max(0, int(std::ceil(low.y - kUp))); v < size[up] && v + kUp <= high.y; ++v) {
            for (int u = std::max(0, int(std::ceil(low.x - kAcross)));
                 u < size[across] && u + kAcross <= high.x; ++u) {
                const double reach = t.reach_of({u + kAcross, v + kUp, -1}, {0, 0, 1});
                if (std::isinf(reach)) continue;
                crossings.push_back({v * size[across] + u, reach - 1, unit_or_zero(t.vector_area()).z});
            }
        }
    }

    void scan(const std::vector<Triangle>& triangles, int axis) {
        std::vector<Crossing> crossings;
        for (const Triangle& triangle : triangles) add_crossings(triangle, axis, crossings);
        std::sort(crossings.begin(), crossings.end());
        const int across = (axis + 1) % 3, up = (axis + 2) % 3;
        const Crossing *next = crossings.data(), *const end = next + crossings.size();
        for (int line = 0; line < size[across] * size[up]; ++line) {
            const Crossing* first = next;
            while (next < end && next->line == line) ++next;
            Place at{};
            at[across] = line % size[across], at[up] = line / size[across];
            if ((next - first) % 2 == 0) vote(at, axis, first, next);
        }
    }

    // By the winding number, or by parity if the faces that the line meets disagree.
    void vote(Place at, int axis, const Crossing* first, const Crossing* end) {
        const auto sense = [](const Crossing* crossing) { return crossing->facing > 0 ? 1 : -1; };
        int total = 0, winding = 0;
        for (const Crossing* each = first; each < end; ++each) total += sense(each);
        const auto vote_until = [&](double along) {
            for (; at[axis] < size[axis] && at[axis] + 0.5 < along; ++at[axis])
                votes_[index_in(size, at)] += winding ? 1 : -1;
        };
        for (const Crossing* each = first; each < end; ++each) {
            vote_until(each->along);
            const bool was_inside = winding;
            winding = total ? !winding : winding + sense(each);
            if (was_inside != bool(winding)) add_slab(at, axis, *each, was_inside ? -1 : 1);
        }
        vote_until(INFINITY);
    }

    // The three axes share each piece of the surface by the squares of its normal.
    void add_slab(Place at, int axis, const Crossing& crossing, int entering) {
        const double along = clamp(crossing.along, 0.0, double(size[axis])), counted = at[axis];
        at[axis] = std::min(int(along), size[axis] - 1);
        slabs.push_back({at, axis, along, counted, entering * crossing.facing * crossing.facing});
    }

    bool wins(Place at) const {
        int votes = votes_[index_in(size, at)];
        if (votes) return votes > 0;
        for (int side = 0; side < 6; ++side) {
            const Place other = stepped(at, side / 2, side % 2 * 2 - 1);
            if (is_within(size, other)) votes += votes_[index_in(size, other)];
        }
        return votes > 0;
    }

    void touch(const Triangle& t) {
        const Place low = voxel_at(least(t.a, least(t.b, t.c)));
        Place high = voxel_at(greatest(t.a, greatest(t.b, t.c)));
        int long_sides = 0, wide_sides = 0;
        for (int axis = 0; axis < 3; ++axis)
            ++high[axis], long_sides += high[axis] - low[axis] > 2, wide_sides += high[axis] - low[axis] > 1;
        if (long_sides == 0 || wide_sides == 1)
            return for_each_place(low, high, [&](Place at) { flags_[index_in(size, at)] |= kTouched; });
        const double ab = dot(t.b - t.a, t.b - t.a), bc = dot(t.c - t.b, t.c - t.b),
                     ca = dot(t.a - t.c, t.a - t.c);
        const auto [a, b, c] = ab >= bc && ab >= ca ? t
                               : bc >= ca           ? Triangle{t.b, t.c, t.a}
                                                    : Triangle{t.c, t.a, t.b};
        touch({a, (a + b) * 0.5, c}), touch({(a + b) * 0.5, b, c});
    }
};

}  // namespace treadle::cooking
