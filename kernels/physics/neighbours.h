// Pushing apart points that are too near each other, in time linear in their number.
//
// Each bucket of a spatial hash is a linked list, so nothing can overflow. The order within a list differs
// from run to run; pushes are summed as integers, so the result does not.
#pragma once

#include "physics/vec3.h"

namespace treadle {

// Its memory is 2 * count + 8 integers.
class NeighbourTable {
  public:
    TREADLE_INLINE NeighbourTable(int* memory, int count, float distance)
        : next_(memory),
          heads_(memory + count),
          count_(count),
          groups_(count / 8 + 1),
          per_cell_(0.5f / distance) {}

    template <class Team, class TakesPart>
    TREADLE_INLINE void fill(Team& team, const Row* points, TakesPart takes_part) const {
        team.for_each_single(8 * groups_, [&](int bucket) { heads_[bucket] = -1; });
        team.sync();
        team.for_each_single(count_, [&](int index) {
            if (!takes_part(index)) return;
            const Vec3<float> place = unpack(points[index]).xyz * per_cell_;
            next_[index] = team.exchange(heads_ + bucket(cell(place.x), cell(place.y), cell(place.z)), index);
        });
        team.sync();
    }

    // Cells are twice the distance wide, so eight of them hold all of a point's neighbours.
    template <class Visit>
    TREADLE_INLINE void visit_near(Vec3<float> point, Visit visit) const {
        const Vec3<float> place = point * per_cell_;
        const int x = cell(place.x - 0.5f), y = cell(place.y - 0.5f), z = cell(place.z - 0.5f);
        // One loop over all the lists keeps a warp's threads together.
        for (int corner = 0, other = -1;;) {
            while (other < 0) {
                if (corner == 8) return;
                other = heads_[bucket(x + corner / 4, y + corner / 2 % 2, z + corner % 2)];
                ++corner;
            }
            visit(other);
            other = next_[other];
        }
    }

  private:
    static TREADLE_INLINE int cell(float place) {
        return static_cast<int>(round_down(clamp(place, -1e9f, 1e9f)));
    }

    // The low bits are the cell's parity, so neighbouring cells never share a bucket.
    TREADLE_INLINE unsigned bucket(int x, int y, int z) const {
        const unsigned hash =
            unsigned(x >> 1) * 0x9e3779b1u + unsigned(y >> 1) * 0x85ebca77u + unsigned(z >> 1) * 0xc2b2ae3du;
        const unsigned group = static_cast<unsigned long long>(hash) * groups_ >> 32;
        return 8 * group + 4 * (x & 1) + 2 * (y & 1) + (z & 1);
    }

    int *next_, *heads_;
    int count_;
    unsigned groups_;
    float per_cell_;
};

// A point's share of the way out from all others within `distance` for which `collides(other)` holds.
template <class Collides>
TREADLE_INLINE Vec3<float> push_apart(const NeighbourTable& table, const Row* points, int index,
                                      float distance, Collides collides) {
    constexpr float kSteps = 1 << 18;  // of the fixed-point sum, in one distance
    const Vec4<float> own = unpack(points[index]);
    unsigned x = 0, y = 0, z = 0;
    int contacts = 0;
    table.visit_near(own.xyz, [&](int other) {
        const Vec4<float> near = unpack(points[other]);
        const Vec3<float> away = own.xyz - near.xyz;
        const float gap_squared = dot(away, away);
        if (!(gap_squared < distance * distance) || other == index || !collides(other)) return;
        const float gap = square_root(gap_squared);
        const Vec3<float> push =
            away * ratio_or_zero(kSteps * own.w * (distance - gap), distance * gap * (own.w + near.w));
        x += static_cast<int>(push.x), y += static_cast<int>(push.y), z += static_cast<int>(push.z);
        ++contacts;
    });
    // Contacts are solved all at once, and many of them would overshoot.
    const float scale = distance / (kSteps * maximum(1.0f, 0.5f * contacts));
    return {static_cast<int>(x) * scale, static_cast<int>(y) * scale, static_cast<int>(z) * scale};
}

}  // namespace treadle
