// The tethers of a torn mesh: the shortest ways to a pin, along edges and across pairs of triangles. Lengths
// are whole numbers meanwhile, so the threads' order changes nothing.
#pragma once

#include "cloth/tearing/mesh.h"

namespace treadle {

class TornTethers {
  public:
    TREADLE_INLINE explicit TornTethers(const TornMesh& mesh)
        : mesh_(mesh),
          count_(mesh.particle_count()),
          step_(mesh.given.fabric.spacing / kStepsPerEdge),
          keys_(reinterpret_cast<Bits*>(mesh.tables.keys)),
          rounds_(mesh.tables.queues + 2 * count_) {}

    // It ends with a barrier.
    template <class Team>
    TREADLE_INLINE void build(const Team& team) const {
        const int ways = team.size > kWays ? kWays : 1;
        int* queued = mesh_.notes.queued;
        if (team.leads()) queued[0] = queued[1] = 0;
        team.sync();
        team.for_each(count_, [&](int particle) {
            const bool is_pin = mesh_.tables.target_rows[particle] >= 0;
            keys_[particle] = is_pin ? ~Bits(particle) : 0, rounds_[particle] = 0;
            if (is_pin) queue(0)[add_atomically(queued[0], 1)] = particle;
        });
        team.sync();
        for (int round = 0; round < count_ && queued[round % 3]; ++round) {
            if (team.leads()) queued[(round + 2) % 3] = 0;
            team.for_each(queued[round % 3] * ways, [&](int index) {
                spread(team, queue(round)[index / ways], index % ways, ways, round + 1);
            });
            team.sync();
        }
        team.for_each(count_, [&](int particle) {
            const Bits key = ~keys_[particle];
            const bool is_tethered = keys_[particle] && mesh_.is_free(particle);
            mesh_.tables.anchors[particle] = is_tethered ? static_cast<int>(key & 0xffffffff) : particle;
            mesh_.tables.tether_lengths[particle] =
                is_tethered ? static_cast<float>(static_cast<unsigned>(key >> 32)) * step_ : kLargestFloat;
        });
        team.sync();
    }

  private:
    static constexpr float kStepsPerEdge = 2048.0f;
    static constexpr int kWays = 18;  // that a large team shares each particle's out in, since few are queued

    TREADLE_INLINE int* queue(int round) const { return mesh_.tables.queues + round % 2 * count_; }

    // A key is the complement of a distance and then its pin, so the greatest is the best.
    template <class Team>
    TREADLE_INLINE void spread(const Team& team, int particle, int way, int ways, int next_round) const {
        const Bits own = keys_[particle];
        const auto reach = [&](int other, float length) {
            const Bits further = Bits(static_cast<unsigned>(length / step_) + 1) << 32;
            if (own <= further || own - further <= keys_[other]) return;
            raise_atomically(keys_[other], own - further);
            if (team.team.exchange(rounds_ + other, next_round) != next_round)
                queue(next_round)[add_atomically(mesh_.notes.queued[next_round % 3], 1)] = other;
        };
        const HalfEdge* edges = mesh_.whole.half_edges;
        const int* starts = mesh_.tables.corner_starts + particle;
        for (const int end = 3 * (starts[1] - starts[0]); way < end; way += ways) {
            const int listed = mesh_.tables.corners[starts[0] + way / 3], corner = listed - listed / 4;
            const int far = next_corner(corner), before = last_corner(corner);
            if (way % 3 == 0) {
                reach(mesh_.particle_at(far), edges[corner].length);
            } else if (way % 3 == 1) {
                reach(mesh_.particle_at(before), edges[before].length);
            } else if (edges[far].across > 0.0f && !mesh_.now.torn[far]) {
                reach(mesh_.particle_at(last_corner(edges[far].opposite)), edges[far].across);
            }
        }
    }

    const TornMesh& mesh_;
    const int count_;
    const float step_;
    Bits* keys_;
    int* rounds_;  // the last for which each particle was queued
};

}  // namespace treadle
