// Bounds the clusters, and finds the pairs of them that have to be searched.
#pragma once

#include "cloth/self_collision.h"
#include "cloth/surface/courses.h"
#include "cloth/surface/search_group.h"
#include "geometry/box_tree.h"

namespace treadle {

// A connected patch cannot pass through itself while all of its normals are within a right angle of one
// direction. Chords stand for angles, of which they fall short by a tenth at the most.
constexpr float kFlatChords = 1.9f, kSafeChords = 2.7f;

template <class Real>
struct Boxes {
    Vec3<Real> low, high;
};

template <class Lanes>
TREADLE_INLINE Boxes<typename Lanes::Real> boxes_of(Lanes lanes, const Cluster& cluster, int column) {
    const auto at = [&](int row) TREADLE_INLINE_LAMBDA { return lanes.load(cluster.boxes[row] + column); };
    return {{at(0), at(1), at(2)}, {at(3), at(4), at(5)}};
}

TREADLE_INLINE Box box_of(const Cluster& cluster, int column) {
    const auto [low, high] = boxes_of(SingleLane{}, cluster, column);
    return {low, high};
}

// A bit for each of `count` columns whose box meets this one.
template <class Lanes>
TREADLE_INLINE unsigned columns_meeting(Lanes lanes, const Cluster& cluster, int first, int count,
                                        const Box& box) {
    using Real = typename Lanes::Real;
    unsigned bits = 0;
    TREADLE_UNROLL_WHOLE
    for (int column = 0; column < count; column += Lanes::kWidth) {
        const Boxes<Real> own = boxes_of(lanes, cluster, first + column);
        const Vec3<Real> overlap =
            least(own.high - broadcast<Real>(box.low), broadcast<Real>(box.high) - own.low);
        bits |= positive_lanes(minimum(overlap.x, minimum(overlap.y, overlap.z))) << column;
    }
    return bits;
}

// A cluster's particle in one of its columns, or -1. A lone particle stands for all three corners.
TREADLE_INLINE int corner_in(const ClusterShape& shape, int column, int corner) {
    if (column >= kEdgeBoxes)
        return corner ? shape.edges[column - kEdgeBoxes].b : shape.edges[column - kEdgeBoxes].a;
    if (column >= kParticleBoxes) return shape.particles[column - kParticleBoxes];
    return shape.facets[column].flags ? shape.facets[column].corners[corner] : -1;
}

template <class Lanes>
class ClusterSearch {
    using Real = typename Lanes::Real;

  public:
    TREADLE_INLINE ClusterSearch(const IslandView& view, const Forecast& forecast, bool is_whole)
        : view_(view), forecast_(forecast), is_whole_(is_whole), tree_{view.tree, view.cluster_count} {}

    // It ends with a barrier.
    template <class Team>
    TREADLE_INLINE void bound_all(Team& team) const {
        for_each_in_groups(team, view_.cluster_count, [&](int index) { bound(index); });
        team.for_each_single(tree_.size_of(0) - view_.cluster_count,
                             [&](int spare) { tree_.store(view_.cluster_count + spare, {}, 0.0f); });
        team.sync();
        if constexpr (TREADLE_ON_GPU) {
            for_each_in_groups(team, bunches(), [&](int bunch) {
                const int first = bunch * kBunch;
                const Box box =
                    SearchGroup::enclose(minimum(kBunch, view_.cluster_count - first),
                                         [&](int index) { return load_box(view_.tree, first + index); });
                if (SearchGroup::leads()) tree_.store(tree_.size_of(0) + bunch, box, 0.0f);
            });
            team.sync();
        } else {
            tree_.fit(team);
        }
    }

    // Lists the cluster's pairs with others, unless they find those themselves.
    TREADLE_INLINE void pair(int index, Thinning thinning) const {
        Cluster& cluster = view_.clusters[index];
        if (!cluster.is_renewed) return;
        const SurfaceMember& member = view_.member(cluster.member);
        const Vec4<float> cone = unpack(cluster.cone);
        const int* listed =
            member.cloth.clusters.neighbours + kClusterNeighbours * (index - member.first_cluster);
        int flat[kClusterNeighbours];
        float widest = -kLargestFloat;
        bool has_fold = false;  // beside it, which could lay one flat neighbour over another
        TREADLE_UNROLL_WHOLE
        for (int slot = 0; slot < kClusterNeighbours; ++slot) {
            flat[slot] = -1;
            if (listed[slot] < 0) continue;
            const Vec4<float> other = unpack(view_.clusters[listed[slot] + member.first_cluster].cone);
            const float chords = (cone.w + other.w) + length(cone.xyz - other.xyz);
            if (chords < kFlatChords)
                flat[slot] = listed[slot] + member.first_cluster, widest = maximum(widest, chords);
            has_fold |= !(chords < kFlatChords);
        }
        if (SearchGroup::leads()) cluster.widest_cone = cone.w + 0.5f * (kSafeChords - widest);
        const auto visit = [&](int other) {
            int is_flat = 0;
            TREADLE_UNROLL_WHOLE
            for (int slot = 0; slot < kClusterNeighbours; ++slot) is_flat |= flat[slot] == other;
            if ((is_flat && !has_fold) || (other < index && view_.clusters[other].is_renewed)) return;
            const Link both{minimum(index, other), maximum(index, other)};
            if (thinning.keeps(both.a, both.b) &&
                may_collide(member.cloth, view_.member(view_.clusters[other].member).cloth))
                view_.append(kClusterPairs, view_.cluster_pairs, both);
        };
        const Box box = load_box(view_.tree, index);
        const int least = is_whole_ ? index : 0;
        if constexpr (TREADLE_ON_GPU) {
            const auto meets = [&](int bunch) {
                return (bunch + 1) * kBunch > least &&
                       box.meets(load_box(view_.tree, tree_.size_of(0) + bunch));
            };
            SearchGroup::for_each_child<kBunch>(bunches(), meets, [&](int other) {
                if (other < view_.cluster_count && box.meets(load_box(view_.tree, other))) visit(other);
            });
        } else if (!view_.overflows(kClusterPairs)) {
            tree_.walk_meeting(box, visit, float(least));
        }
    }

  private:
    // A GPU's tree has one level above the clusters, since each level would cost a barrier and a wait.
    static constexpr int kBunch = 32;

    TREADLE_INLINE int bunches() const { return (view_.cluster_count + kBunch - 1) / kBunch; }

    TREADLE_INLINE bool has_renewed(const Cluster& cluster) const {
        bool has = false;
        for (const Facet& facet : cluster.shape.facets) {
            for (const int corner : facet.corners) has |= view_.movers[corner].is_renewed;
        }
        return has;
    }

    TREADLE_INLINE void bound_columns(Cluster& cluster, int column) const {
        const Lanes lanes;
        const SurfaceMember& member = view_.member(cluster.member);
        const Track& subset = member.cloth.self_collision_subset;
        Boxes<Real> boxes{broadcast<Real>(Box{}.low), broadcast<Real>(Box{}.high)};
        const Boxes<Real> empty = boxes;
        Real takes_part = 1.0f;
        const int corners = column >= kEdgeBoxes ? 2 : column >= kParticleBoxes ? 1 : 3;
        TREADLE_ROLLED
        for (int corner = 0; corner < corners; ++corner) {
            int particles[Lanes::kWidth];
            takes_part = takes_part * lanes.by_lane([&](int lane) {
                const int particle = corner_in(cluster.shape, column + lane, corner);
                particles[lane] = maximum(particle, 0);
                return float(particle >= 0 && in_subset(subset, particle - member.first_particle));
            });
            const auto own = [&](int lane) { return particles[lane]; };
            const Vec3<Real> origin = rows_of(lanes, view_.courses, &Course::origin, own).xyz;
            const Vec4<Real> drift = rows_of(lanes, view_.courses, &Course::drift, own);
            const Vec3<Real> travel = drift.xyz - broadcast<Real>(forecast_.common),
                             margin{drift.w, drift.w, drift.w};
            const Vec3<Real> from = add_scaled(origin, travel, Real(forecast_.now)),
                             to = add_scaled(origin, travel, Real(forecast_.horizon));
            boxes = {least(boxes.low, least(from, to) - margin),
                     greatest(boxes.high, greatest(from, to) + margin)};
        }
        const Vec3<Real> low = where_positive(takes_part, boxes.low, empty.low),
                         high = where_positive(takes_part, boxes.high, empty.high);
        const auto store = [&](int row, Real value)
                               TREADLE_INLINE_LAMBDA { lanes.store(cluster.boxes[row] + column, value); };
        store(0, low.x), store(1, low.y), store(2, low.z), store(3, high.x), store(4, high.y),
            store(5, high.z);
    }

    TREADLE_INLINE void bound(int index) const {
        Cluster& cluster = view_.clusters[index];
        const bool is_renewed = is_whole_ || has_renewed(cluster);
        if (SearchGroup::leads()) cluster.is_renewed = is_renewed;
        if (!is_renewed) return;
        SearchGroup::for_each(0, kBoxColumns / Lanes::kWidth,
                              [&](int pack) { bound_columns(cluster, pack * Lanes::kWidth); });
        const bool has_subset = view_.member(cluster.member).cloth.self_collision_subset.rows;
        const Box all = SearchGroup::enclose(has_subset ? kBoxColumns : kClusterSize,
                                             [&](int column) { return box_of(cluster, column); });
        if (!SearchGroup::leads()) return;
        tree_.store(index, all, float(index));
        if (is_whole_) find_cone(cluster);
    }

    // It covers both ends of this substep, so that a fold that closes within it is searched.
    TREADLE_INLINE void find_cone(Cluster& cluster) const {
        constexpr int kPacks = kClusterSize / Lanes::kWidth;
        const Lanes lanes;
        Vec3<Real> normals[kPacks][2];
        Vec3<float> sum{};
        TREADLE_UNROLL_WHOLE
        for (int pack = 0; pack < kPacks; ++pack) {
            const Facet* facets = cluster.shape.facets + pack * Lanes::kWidth;
            TREADLE_UNROLL
            for (int time = 0; time < 2; ++time) {
                normals[pack][time] = unit_or_zero(normal_of([&](int corner) TREADLE_INLINE_LAMBDA {
                    const auto own = [&](int lane) { return facets[lane].corners[corner]; };
                    return add_scaled(rows_of(lanes, view_.courses, &Course::origin, own).xyz,
                                      rows_of(lanes, view_.courses, &Course::drift, own).xyz, Real(time));
                }));
            }
            for (int lane = 0; lane < Lanes::kWidth; ++lane) sum = sum + lane_of(normals[pack][0], lane);
        }
        const Vec3<float> axis = unit_or_zero(sum);
        Real cosines = 1.0f;
        TREADLE_UNROLL_WHOLE
        for (int pack = 0; pack < kPacks; ++pack)
            cosines = minimum(cosines, minimum(dot(broadcast<Real>(axis), normals[pack][0]),
                                               dot(broadcast<Real>(axis), normals[pack][1])));
        float least_cosine = 1.0f;
        for (int lane = 0; lane < Lanes::kWidth; ++lane)
            least_cosine = minimum(least_cosine, lane_of(cosines, lane));
        cluster.cone = to_row(axis, square_root(2.0f - 2.0f * least_cosine));
    }

    const IslandView& view_;
    const Forecast forecast_;
    const bool is_whole_;
    const BoxTree tree_;
};

}  // namespace treadle
