// The clusters of a torn surface. Facets beside a tear come to own more, and a cluster that has no room for
// that breaks into shards, which go after the fabric's clusters.
#pragma once

#include "cloth/tearing/mesh.h"

namespace treadle {

class TornClusters {
  public:
    TREADLE_INLINE explicit TornClusters(const TornMesh& mesh)
        : mesh_(mesh),
          whole_(mesh.record.clusters),
          count_(mesh.given.clusters.count),
          is_torn_(mesh.tables.roots) {}

    // It ends with a barrier.
    template <class Team>
    TREADLE_INLINE void build(const Team& team) const {
        team.lay_out(
            mesh_.tables, count_, [&](int cluster) { return plan(cluster); },
            [&](int cluster, long long before, long long shards) {
                const int first = count_ + static_cast<int>(before);
                store(cluster, cluster, 0, shards ? kFacetsPerShard : kClusterSize);
                for (int shard = 0; shard < shards; ++shard)
                    store(first + shard, cluster, (shard + 1) * kFacetsPerShard, kFacetsPerShard);
                if (cluster == count_ - 1) mesh_.notes.cluster_count = first + static_cast<int>(shards);
            });
    }

  private:
    TREADLE_INLINE int triangle_of(int cluster, int slot) const {
        return whole_.triangles[kClusterSize * cluster + slot];
    }
    TREADLE_INLINE bool was_owner(int corner) const {
        return whole_.flags[corner / 3] & kOwnsCorner << corner % 3;
    }

    // A copy that the fabric's owner does not have is owned by its first corner.
    TREADLE_INLINE int flags_of(int triangle) const {
        int flags = whole_.flags[triangle];
        for (int which = 0; which < 3; ++which) {
            const int corner = 3 * triangle + which;
            int owner = -1;
            mesh_.for_each_corner(mesh_.particle_at(corner), [&](int other) {
                if (owner < 0 || was_owner(other)) owner = other;
            });
            if (owner == corner) flags |= kOwnsCorner << which;
            if (mesh_.now.torn[corner]) flags |= kOwnsSide << which;
        }
        return flags;
    }

    // Returns how many shards it needs besides itself.
    TREADLE_INLINE int plan(int cluster) const {
        int facets = 0, particles = 0, edges = 0;
        is_torn_[cluster] = 0;
        for (; facets < kClusterSize && triangle_of(cluster, facets) >= 0; ++facets) {
            const int triangle = triangle_of(cluster, facets), flags = flags_of(triangle);
            particles += count_bits(flags & 7 * kOwnsCorner), edges += count_bits(flags & 7 * kOwnsSide);
            for (int corner = 3 * triangle; corner < 3 * triangle + 3; ++corner)
                is_torn_[cluster] |=
                    mesh_.now.torn[corner] || mesh_.particle_at(corner) != mesh_.whole.particles[corner];
            is_torn_[cluster] |= flags != whole_.flags[triangle];
        }
        return particles > kClusterSize || edges > kClusterEdges ? (facets - 1) / kFacetsPerShard : 0;
    }

    // One beside a tear has no neighbours, since flat ones could still overlap.
    TREADLE_INLINE void store(int place, int cluster, int first, int most) const {
        ClusterShape& shape = mesh_.tables.shapes[place];
        for (int& particle : shape.particles) particle = -1;
        for (Link& edge : shape.edges) edge = {-1, -1};
        for (int slot = 0, particles = 0, edges = 0; slot < kClusterSize; ++slot) {
            const int triangle = slot < most ? triangle_of(cluster, first + slot) : -1;
            const Corners at = mesh_.tables.triangles[triangle < 0 ? triangle_of(cluster, first) : triangle];
            const Facet& facet =
                shape.facets[slot] = {{at.a, at.b, at.c}, triangle < 0 ? 0 : flags_of(triangle)};
            for (int which = 0; which < 3; ++which) {
                if (facet.flags & kOwnsCorner << which) shape.particles[particles++] = facet.corners[which];
                if (facet.flags & kOwnsSide << which)
                    shape.edges[edges++] = {facet.corners[which], facet.corners[(which + 1) % 3]};
            }
        }
        for (int slot = 0; slot < kClusterNeighbours; ++slot) {
            const int other = mesh_.given.clusters.neighbours[kClusterNeighbours * cluster + slot];
            mesh_.tables.neighbours[kClusterNeighbours * place + slot] =
                other < 0 || is_torn_[cluster] || is_torn_[other] ? -1 : other;
        }
    }

    const TornMesh& mesh_;
    const WholeClusters& whole_;
    const int count_;
    int* is_torn_;  // by cluster
};

}  // namespace treadle
