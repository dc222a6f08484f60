// One cloth's mesh as it is torn now, and the sums that its team shares.
#pragma once

#include "cloth/state.h"
#include "cloth/tearing/layout.h"
#include "core/atomics.h"

namespace treadle {

TREADLE_INLINE int next_corner(int corner) { return corner % 3 == 2 ? corner - 2 : corner + 1; }
TREADLE_INLINE int last_corner(int corner) { return corner % 3 == 0 ? corner + 2 : corner - 1; }

// The vertex, below `count`, that one has come from.
TREADLE_INLINE int ancestor_below(int count, int vertex, const AddedVertex* added, int whole_count) {
    while (vertex >= count && vertex >= whole_count) vertex = added[vertex - whole_count].parent;
    return vertex;
}

// An edge, as seen from one of its ends.
struct Spoke {
    int half_edge, other;
};

struct TornMesh {
    const TearRecord& record;
    const ClothRecord& given;
    const WholeMesh& whole;
    const TornTables& tables;
    TearingNotes& notes;
    Topology now;
    ClothOutput last;
    bool has_positions;  // whether `last` has

    TREADLE_INLINE int particle_count() const { return now.status->particle_count; }
    TREADLE_INLINE int triangle_count() const { return whole.corner_count / 3; }
    TREADLE_INLINE int particle_at(int corner) const { return tables.particles[corner]; }
    TREADLE_INLINE bool is_free(int particle) const { return tables.rest[particle].w > 0.0f; }

    TREADLE_INLINE Vec3<float> rest_of(int particle) const { return unpack(tables.rest[particle]).xyz; }

    TREADLE_INLINE Vec3<float> position_of(int particle) const {
        return has_positions ? last.positions[tables.vertex_of_particle[particle]] : rest_of(particle);
    }

    TREADLE_INLINE bool is_open(int half_edge) const {
        return whole.half_edges[half_edge].opposite < 0 || now.torn[half_edge];
    }

    TREADLE_INLINE bool can_tear(int half_edge) const {
        return whole.half_edges[half_edge].can_tear && !now.torn[half_edge];
    }

    TREADLE_INLINE void tear(int half_edge) const {
        now.torn[half_edge] = now.torn[whole.half_edges[half_edge].opposite] = 1;
        raise_atomically(notes.first_torn, ~Bits(half_edge));
    }

    // Of one of the fabric's particles, in their order.
    template <class Visit>
    TREADLE_INLINE void for_each_whole_corner(int source, Visit visit) const {
        for (int slot = whole.corner_starts[source]; slot < whole.corner_starts[source + 1]; ++slot)
            visit(whole.corners[slot]);
    }

    template <class Visit>
    TREADLE_INLINE void for_each_corner(int particle, Visit visit) const {
        for_each_whole_corner(tables.sources[particle], [&](int corner) {
            if (particle_at(corner) == particle) visit(corner);
        });
    }

    // An edge between two of its triangles comes twice.
    template <class Visit>
    TREADLE_INLINE void for_each_spoke(int particle, Visit visit) const {
        for_each_corner(particle, [&](int corner) {
            const int before = last_corner(corner);
            visit(Spoke{corner, particle_at(next_corner(corner))}), visit(Spoke{before, particle_at(before)});
        });
    }
};

// A team whose threads know their places.
template <class Team>
struct RankedTeam {
    Team& team;
    int rank, size;

    TREADLE_INLINE bool leads() const { return rank == 0; }
    TREADLE_INLINE void sync() const { team.sync(); }

    template <class Visit>
    TREADLE_INLINE void for_each(int count, Visit visit) const {
        team.for_each_single(count, visit);
    }

    // Calls place(index, the sum of the sizes before it, its size) for each. It ends with a barrier.
    template <class SizeOf, class Place>
    TREADLE_INLINE void lay_out(const TornTables& tables, int count, SizeOf size_of, Place place) const {
        for_each(count, [&](int index) { tables.keys[index] = size_of(index); });
        sync();
        const int each = (count + size - 1) / size, first = minimum(rank * each, count),
                  end = minimum(first + each, count);
        long long sum = 0;
        for (int index = first; index < end; ++index) sum += tables.keys[index];
        tables.partials[rank] = sum;
        sync();
        sum = 0;
        for (int other = 0; other < rank; ++other) sum += tables.partials[other];
        for (int index = first; index < end; sum += tables.keys[index++])
            place(index, sum, tables.keys[index]);
        sync();
    }
};

}  // namespace treadle
