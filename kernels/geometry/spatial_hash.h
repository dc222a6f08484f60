// Pushing apart points that are too near each other, in time linear in their number.
//
// Each bucket of a spatial hash is a linked list, so nothing can overflow. The order within a list differs
// from run to run; pushes are summed as integers, so the result does not.
#pragma once

#include "core/vec3.h"

namespace treadle {

// Its memory is 2 * count + 16 integers. A large set comes with an `order` that keeps near points together.
class NeighbourTable {
  public:
    static constexpr int kFlags = 8;  // for the team's own use; `fill` clears them

    TREADLE_INLINE NeighbourTable(int* memory, int count, float distance, const int* order)
        : order_(order),
          next_(memory),
          heads_(memory + count + kFlags),
          count_(count),
          groups_(count / 8 + 1),
          per_cell_(0.5f / distance) {}

    template <class Team, class Body>
    TREADLE_INLINE void for_each_point(Team& team, Body body) const {
        team.for_each_single(count_, [&](int slot) { body(order_ ? order_[slot] : slot); });
    }

    template <class Team, class TakesPart>
    TREADLE_INLINE void fill(Team& team, const Row* points, TakesPart takes_part) const {
        team.for_each_single(kFlags + 8 * groups_, [&](int slot) { heads_[slot - kFlags] = -1; });
        team.sync();
        for_each_point(team, [&](int index) {
            if (!takes_part(index)) return;
            const Vec3<float> place = unpack(points[index]).xyz * per_cell_;
            next_[index] = team.exchange(heads_ + bucket(cell(place.x), cell(place.y), cell(place.z)), index);
        });
        team.sync();
    }

    TREADLE_INLINE bool flag(int which) const { return heads_[which - kFlags] == 0; }

    template <class Team>
    TREADLE_INLINE void raise_flag(Team& team, int which) const {
        team.exchange(heads_ + which - kFlags, 0);
    }

    // Cells are twice the distance wide, so eight of them hold all of a point's neighbours.
    template <int Unrolled, class Visit>
    TREADLE_INLINE void visit_near(Vec3<float> point, Visit visit) const {
        const Vec3<float> place = point * per_cell_;
        const int x = cell(place.x - 0.5f), y = cell(place.y - 0.5f), z = cell(place.z - 0.5f);
        // Of two cells in a row, the odd one has the hash of the first, and the even one of the second.
        const Hashes odd = hashes(x, y, z), even = hashes(x + 1, y + 1, z + 1);
#ifdef __CUDACC__
#pragma unroll Unrolled
#endif
        for (int parity = 0; parity < 8; ++parity) {
            const unsigned hash =
                (parity & 4 ? odd.x : even.x) + (parity & 2 ? odd.y : even.y) + (parity & 1 ? odd.z : even.z);
            for (int other = heads_[bucket(hash, parity)], next; other >= 0; other = next) {
                next = next_[other];
                visit(other);
            }
        }
    }

  private:
    static TREADLE_INLINE int cell(float place) {
        return static_cast<int>(round_down(clamp(place, -1e9f, 1e9f)));
    }

    using Hashes = Vec3<unsigned>;

    static TREADLE_INLINE Hashes hashes(int x, int y, int z) {
        return {unsigned(x >> 1) * 0x9e3779b1u, unsigned(y >> 1) * 0x85ebca77u,
                unsigned(z >> 1) * 0xc2b2ae3du};
    }

    // The low bits are the cell's parity, so neighbouring cells never share a bucket.
    TREADLE_INLINE int bucket(unsigned hash, int parity) const {
        return 8 * static_cast<int>(static_cast<unsigned long long>(hash) * groups_ >> 32) + parity;
    }

    TREADLE_INLINE int bucket(int x, int y, int z) const {
        const Hashes parts = hashes(x, y, z);
        return bucket(parts.x + parts.y + parts.z, 4 * (x & 1) + 2 * (y & 1) + (z & 1));
    }

    const int* order_;
    int *next_, *heads_;
    int count_;
    unsigned groups_;
    float per_cell_;
};

// A point's share of the displacement that separates it from all others within `distance` for which
// `collides(other)` holds. In w is the least gap to any of them. A pair separates along the direction between
// its `before(point)` positions, so that a point that has just passed another goes back.
template <class Collides, class Before>
TREADLE_INLINE Vec4<float> push_apart(const NeighbourTable& table, const Row* points, int index,
                                      float distance, Collides collides, Before before) {
    constexpr float kSteps = 1 << 18;  // of the fixed-point sum, in one distance
    const Vec4<float> own = unpack(points[index]);
    const auto is_near = [&](int other) {
        const Vec3<float> away = own.xyz - unpack(points[other]).xyz;
        return dot(away, away) < distance * distance && other != index;
    };
    // Most points have none, which a far smaller loop can tell.
    int near_count = 0;
    table.visit_near<8>(own.xyz, [&](int other) { near_count += is_near(other); });
    if (near_count == 0) return {{}, distance};
    unsigned x = 0, y = 0, z = 0;
    int contacts = 0;
    float least_gap = distance;
    table.visit_near<1>(own.xyz, [&](int other) {
        if (!is_near(other) || !collides(other)) return;
        const Vec4<float> near = unpack(points[other]);
        const Vec3<float> away = own.xyz - near.xyz;
        const Vec3<float> side = unit_or_zero(before(index) - before(other));
        const float gap = dot(away, side);
        const Vec3<float> push =
            side * ratio_or_zero(kSteps * own.w * (distance - gap), distance * (own.w + near.w));
        x += static_cast<int>(push.x), y += static_cast<int>(push.y), z += static_cast<int>(push.z);
        ++contacts;
        least_gap = minimum(least_gap, gap);
    });
    // Contacts are solved all at once, and many of them would overshoot.
    const float scale = distance / (kSteps * maximum(1.0f, 0.25f * contacts));
    return {{static_cast<int>(x) * scale, static_cast<int>(y) * scale, static_cast<int>(z) * scale},
            least_gap};
}

}  // namespace treadle
