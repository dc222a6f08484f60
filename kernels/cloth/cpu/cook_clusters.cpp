// Groups a mesh's triangles into small connected clusters.
#include <new>
#include <vector>

#include "cloth/layout.h"

using namespace treadle;

namespace {

using Point = Vec3<double>;

struct Mesh {
    const int* corners;
    const int* edges;   // by half-edge, numbered from zero
    const int* beside;  // the triangle beyond each half-edge, or -1
    const Point* centres;
};

class Grower {
  public:
    Grower(Mesh mesh, int count, int particles, int* cluster_of)
        : mesh_(mesh), cluster_of_(cluster_of), has_owner_(particles), edge_has_owner_(3 * size_t(count)) {}

    void grow(int seed, int cluster, int* flags) {
        members_.clear();
        int particles = 0, edges = 0;
        for (int next = seed; next >= 0 && members_.size() < kClusterSize; next = nearest_beside()) {
            const int owned = unowned_parts(next);
            particles += count_bits(owned & 7 * kOwnsCorner), edges += count_bits(owned & 7 * kOwnsSide);
            if (particles > kClusterSize || edges > kClusterEdges) return;
            for (int half = 3 * next; half < 3 * next + 3; ++half)
                has_owner_[mesh_.corners[half]] = edge_has_owner_[mesh_.edges[half]] = true;
            members_.push_back(next), cluster_of_[next] = cluster, flags[next] = owned | kIsPresent;
        }
    }

  private:
    int unowned_parts(int triangle) const {
        int owned = 0;
        for (int which = 0; which < 3; ++which) {
            if (!has_owner_[mesh_.corners[3 * triangle + which]]) owned |= kOwnsCorner << which;
            if (!edge_has_owner_[mesh_.edges[3 * triangle + which]]) owned |= kOwnsSide << which;
        }
        return owned;
    }

    // The free triangle beside the cluster that is nearest to the mean of its centres, or -1.
    int nearest_beside() const {
        Point sum{};
        for (const int member : members_) sum = sum + mesh_.centres[member];
        const Point mean = sum * (1.0 / members_.size());
        int best = -1;
        double least = 0.0;
        for (const int member : members_) {
            for (int half = 3 * member; half < 3 * member + 3; ++half) {
                const int other = mesh_.beside[half];
                if (other < 0 || cluster_of_[other] >= 0) continue;
                const Point offset = mesh_.centres[other] - mean;
                if (best < 0 || dot(offset, offset) < least) best = other, least = dot(offset, offset);
            }
        }
        return best;
    }

    Mesh mesh_;
    int* cluster_of_;
    std::vector<bool> has_owner_, edge_has_owner_;
    std::vector<int> members_;
};

}  // namespace

// `cluster_of` starts at -1. It returns zero if it runs out of memory.
extern "C" int treadle_find_clusters(const int* seeds, int count, int particles, const int* corners,
                                     const int* edges, const int* beside, const Point* centres,
                                     int* cluster_of, int* flags) try {
    Grower grower({corners, edges, beside, centres}, count, particles, cluster_of);
    for (int place = 0, clusters = 0; place < count; ++place) {
        if (cluster_of[seeds[place]] < 0) grower.grow(seeds[place], clusters++, flags);
    }
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
