// Picks the nodes that long links join, and finds those links (see engine/cloth/cooking/long_links.py).
//
// Distances are counted in links, since each link stretches alike whatever its length. Nodes are `stride`
// apart along the mesh's threads, so that on a mesh of quads their links follow the weave.
#include <cstdint>
#include <limits>

#include "cloth/cpu/cook_paths.h"
#include "cloth/layout.h"

namespace {

using treadle::FollowedNodes;
using treadle::kNodesPerParticle;

constexpr int kWholeWeight = 255;
constexpr int kMostNodes = 65535;

// The nodes that are nearest to a particle, in order, with one more than it follows.
struct Nearest {
    static constexpr uint16_t kFar = std::numeric_limits<uint16_t>::max();

    struct Entry {
        uint16_t node = 0, hops = kFar;
    };

    std::array<Entry, kNodesPerParticle + 1> entries;

    void add(Entry entry) {
        for (Entry& kept : entries) {
            if (entry.hops < kept.hops) std::swap(entry, kept);
        }
    }

    int hops() const { return entries[0].hops; }
};

// Where a walk along sides ends.
struct Thread {
    int end, hops;
    double length;
};

class Nodes {
  public:
    // `sides` are the stretch links, and `mesh` has the diagonals of quads too.
    Nodes(const Point* points, int count, const Graph& sides, const Graph& mesh, int stride)
        : points_(points),
          sides_(sides),
          mesh_(mesh),
          stride_(stride),
          nearest_(count),
          seen_by_(count, kNone) {
        // Pins are most often at corners and along edges, whose particles have the fewest links.
        constexpr int kMostAtCorner = 3, kMostOnEdge = 5;
        for (const int most : {kMostAtCorner, kMostOnEdge, count}) {
            for (int point = 0; point < count; ++point) {
                const int links = mesh.at(point).size();
                if (links > 0 && links <= most && is_clear(point, stride)) grow_from(point);
            }
        }
    }

    const std::vector<int>& particles() const { return particles_; }
    const Nearest& nearest(int point) const { return nearest_[point]; }

    template <class Body>
    void for_each_thread(int point, Body body) const {
        for (const int next : sides_.at(point)) body(follow_thread(point, next));
    }

  private:
    static constexpr double kStraightEnough = 0.7;  // a cosine

    bool is_clear(int point, int hops) const { return 4 * nearest_[point].hops() >= 3 * hops; }

    void grow_from(int seed) {
        size_t node = particles_.size();
        for (add(seed); node < particles_.size(); ++node) {
            for_each_thread(particles_[node], [&](Thread thread) {
                if (4 * thread.hops >= stride_ && is_clear(thread.end, thread.hops)) add(thread.end);
            });
        }
    }

    Thread follow_thread(int from, int at) const {
        Point heading = points_[at] - points_[from];
        Thread thread{at, 1, std::sqrt(dot(heading, heading))};
        for (double last = thread.length; thread.hops < stride_; ++thread.hops, thread.length += last) {
            const Point here = points_[thread.end];
            double best = kStraightEnough * last;
            int straightest = kNone;
            for (const int next : sides_.at(thread.end)) {
                const Point step = points_[next] - here;
                const double along = dot(step, heading) / std::sqrt(dot(step, step));
                if (along > best) best = along, straightest = next;
            }
            if (straightest == kNone) break;
            thread.end = straightest, heading = points_[straightest] - here;
            last = std::sqrt(dot(heading, heading));
        }
        return thread;
    }

    // Tells all particles within a stride of the new node.
    void add(int particle) {
        const int node = particles_.size();
        if (node == kMostNodes) return;
        particles_.push_back(particle);
        reached_.assign(1, particle), seen_by_[particle] = node;
        size_t index = 0;
        for (int hops = 0; hops < stride_; ++hops) {
            for (const size_t end = reached_.size(); index < end; ++index) {
                nearest_[reached_[index]].add({uint16_t(node), uint16_t(hops)});
                for (const int next : mesh_.at(reached_[index])) {
                    if (seen_by_[next] != node) seen_by_[next] = node, reached_.push_back(next);
                }
            }
        }
    }

    const Point* points_;
    const Graph &sides_, &mesh_;
    int stride_;
    std::vector<Nearest> nearest_;
    std::vector<int> seen_by_, particles_, reached_;
};

using Weights = std::array<int, kNodesPerParticle>;

// A weight is whole at its node, and falls to zero where the node ceases to be among the nearest.
Weights weigh(const Nearest& nearest, int stride) {
    const int limit = std::min<int>(stride, nearest.entries.back().hops);
    float shares[kNodesPerParticle], total = 0;
    for (int slot = 0; slot < kNodesPerParticle; ++slot) {
        const int hops = nearest.entries[slot].hops;
        total += shares[slot] = hops < limit && nearest.hops() > 0 ? float(limit - hops) / hops : 0;
    }
    Weights weights{nearest.hops() < stride ? kWholeWeight : 0};
    for (int slot = 1; slot < kNodesPerParticle && total > 0; ++slot)
        weights[0] -= weights[slot] = int(kWholeWeight * shares[slot] / total + 0.5f);
    return weights;
}

// In the nodes' order, so that all particles that follow the same ones list them alike.
FollowedNodes packed(const Nearest& nearest, const Weights& weights) {
    std::array<std::pair<unsigned, unsigned>, kNodesPerParticle> slots{};
    for (int slot = 0; slot < kNodesPerParticle; ++slot) {
        if (weights[slot] > 0) slots[slot] = {nearest.entries[slot].node, weights[slot]};
    }
    std::sort(slots.begin(), slots.end());
    FollowedNodes followed{};
    for (int slot = 0; slot < kNodesPerParticle; ++slot) {
        followed.nodes[slot / 2] |= slots[slot].first << 16 * (slot % 2);
        followed.weights |= slots[slot].second << 8 * slot;
    }
    return followed;
}

struct Candidate {
    int other;      // the later node
    double thread;  // the length of the one that joins them, if any
};

// For each node, the later ones that share a particle or a thread with it.
std::vector<std::vector<Candidate>> find_candidates(const Nodes& nodes, int count) {
    std::vector<std::vector<Candidate>> found(nodes.particles().size());
    const auto offer = [&](int a, int b, double thread) {
        for (Candidate& known : found[std::min(a, b)]) {
            if (known.other == std::max(a, b)) return void(known.thread = std::min(known.thread, thread));
        }
        found[std::min(a, b)].push_back({std::max(a, b), thread});
    };
    for (int point = 0; point < count; ++point) {
        const auto& entries = nodes.nearest(point).entries;
        for (int slot = 1; slot < kNodesPerParticle && entries[slot].hops < entries.back().hops; ++slot)
            offer(entries[0].node, entries[slot].node, kEndless);
    }
    for (int node = 0; node < int(found.size()); ++node) {
        nodes.for_each_thread(nodes.particles()[node], [&](Thread thread) {
            const auto [other, hops] = nodes.nearest(thread.end).entries[0];
            if (hops == 0 && other != node) offer(node, other, thread.length);
        });
    }
    return found;
}

}  // namespace

// `pairs` has the rigid links: `diagonal_count` across quads, and then the sides. The results are those of
// FoundNodes in engine/cloth/cooking/native.py, and the numbers of nodes and links. There is room for `count`
// of each. Returns zero if it runs out of memory.
extern "C" int treadle_find_nodes(const Point* points, int count, const Triangle* triangles,
                                  int triangle_count, const Pair* pairs, int pair_count, int diagonal_count,
                                  int stride, int* node_particles, FollowedNodes* followed, Pair* links,
                                  double* paths, bool* on_weave, int* counts) try {
    const Graph mesh(pairs, pair_count, count);
    const Graph sides(pairs + diagonal_count, pair_count - diagonal_count, count);
    const Nodes nodes(points, count, sides, mesh, stride);
    const std::vector<int>& particles = nodes.particles();
    counts[0] = std::copy(particles.begin(), particles.end(), node_particles) - node_particles;
    for (int point = 0; point < count; ++point)
        followed[point] = packed(nodes.nearest(point), weigh(nodes.nearest(point), stride));

    const Surface surface(points, count, triangles, triangle_count);
    const Slicer slicer(surface, points, sides, mesh, stride);
    const auto candidates = find_candidates(nodes, count);
    for (int node = 0; node < int(particles.size()); ++node) {
        for (const auto [other, thread] : candidates[node]) {
            const Path path = slicer.between(particles[node], particles[other]);
            const double square = std::min(path.length, thread);
            if (square == kEndless || counts[1] == count) continue;
            const bool can_shear = path.can_shear || path.length == kEndless;
            *paths++ = square, *paths++ = can_shear ? thread : square, *on_weave++ = can_shear;
            links[counts[1]++] = {node, other};
        }
    }
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
