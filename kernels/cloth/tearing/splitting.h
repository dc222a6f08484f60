// Gives a particle of its own to each set of triangles that torn edges have parted from the others around
// one.
#pragma once

#include "cloth/tearing/mesh.h"
#include "core/union_find.h"

namespace treadle {

// The corners around one of the fabric's particles, which only one thread touches.
class Fan {
  public:
    TREADLE_INLINE Fan(const TornMesh& mesh, int source) : mesh_(mesh), source_(source) {}

    // Returns how many vertices it needs, in the upper half, and how many particles.
    TREADLE_INLINE long long plan() const {
        bool is_torn = false;
        for_each(
            [&](int corner) { is_torn |= mesh_.now.torn[corner] || mesh_.now.torn[last_corner(corner)]; });
        if (!is_torn) return 0;
        int* roots = mesh_.tables.roots;
        for_each([&](int corner) { roots[corner] = corner; });
        for_each([&](int corner) { join_across(corner, corner), join_across(corner, last_corner(corner)); });
        for_each([&](int corner) { roots[corner] = root_of(roots, corner); });
        long long needed = 0;
        for_each([&](int corner) {
            if (leaves(corner))
                needed += (first_like(corner) == corner ? 1ll << 32 : 0) + (roots[corner] == corner);
        });
        return needed;
    }

    // After `plan`. The numbers are the first that it may take.
    TREADLE_INLINE void split(int vertex, int particle) const {
        const int whole_count = mesh_.given.fabric.vertex_count;
        const int* roots = mesh_.tables.roots;
        int* vertices = mesh_.now.vertices;
        for_each([&](int root) {
            if (roots[root] != root || !leaves(root)) return;
            const int first = vertex;
            for_each([&](int corner) {
                if (roots[corner] != root) return;
                int copy = first;
                while (copy < vertex && mesh_.now.added[copy - whole_count].parent != vertices[corner])
                    ++copy;
                if (copy == vertex) add(vertex++, {vertices[corner], particle});
                vertices[corner] = copy;
            });
            ++particle;
        });
    }

  private:
    template <class Visit>
    TREADLE_INLINE void for_each(Visit visit) const {
        mesh_.for_each_whole_corner(source_, visit);
    }

    TREADLE_INLINE void join_across(int corner, int half_edge) const {
        if (mesh_.is_open(half_edge)) return;
        const int opposite = mesh_.whole.half_edges[half_edge].opposite;
        join(mesh_.tables.roots, corner,
             mesh_.whole.particles[opposite] == source_ ? opposite : next_corner(opposite));
    }

    // The set that has a particle's first corner keeps it.
    TREADLE_INLINE bool leaves(int corner) const {
        int first = -1;
        for_each([&](int other) {
            if (first < 0 && mesh_.particle_at(other) == mesh_.particle_at(corner)) first = other;
        });
        return mesh_.tables.roots[corner] != mesh_.tables.roots[first];
    }

    // The first corner of its set that has its vertex. At a seam, a particle has several.
    TREADLE_INLINE int first_like(int corner) const {
        int first = -1;
        for_each([&](int other) {
            if (first < 0 && mesh_.tables.roots[other] == mesh_.tables.roots[corner] &&
                mesh_.now.vertices[other] == mesh_.now.vertices[corner])
                first = other;
        });
        return first;
    }

    // The frame starts from the last one's output, where no triangle has that row.
    TREADLE_INLINE void add(int vertex, AddedVertex added) const {
        mesh_.now.added[vertex - mesh_.given.fabric.vertex_count] = added;
        mesh_.last.positions[vertex] = mesh_.last.positions[added.parent];
        mesh_.last.velocities[vertex] = mesh_.last.velocities[added.parent];
    }

    const TornMesh& mesh_;
    const int source_;
};

// Those for which there are no spare vertices left stay whole. It ends with a barrier.
template <class Team>
TREADLE_INLINE void split_fans(const Team& team, const TornMesh& mesh) {
    const TearStatus before = *mesh.now.status;
    team.lay_out(
        mesh.tables, mesh.given.fabric.particle_count, [&](int source) { return Fan(mesh, source).plan(); },
        [&](int source, long long first, long long size) {
            if (!size || before.vertex_count + ((first + size) >> 32) > mesh.record.capacity) return;
            Fan(mesh, source)
                .split(before.vertex_count + static_cast<int>(first >> 32),
                       before.particle_count + static_cast<int>(first & 0xffffffff));
            raise_atomically(mesh.notes.fitted, first + size);
        });
    if (team.leads()) {
        const Bits fitted = mesh.notes.fitted;
        TearStatus& status = *mesh.now.status;
        status.vertex_count += static_cast<int>(fitted >> 32);
        status.particle_count += static_cast<int>(fitted & 0xffffffff);
        ++status.version, status.is_torn = 1;
    }
    team.sync();
}

}  // namespace treadle
