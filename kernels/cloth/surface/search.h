// Within a pair of clusters, finds the pairs of features that may come into contact within a forecast, and
// the edges that cross already.
#pragma once

#include "cloth/surface/clusters.h"
#include "cloth/surface/proximity.h"

namespace treadle {

// Items that wait until there is one for each lane.
template <class Item, int Width>
struct Waiting {
    Item items[Width];
    int count = 0;

    template <class Test>
    TREADLE_INLINE void add(const Item& item, Test test) {
        items[Width > 1 ? count++ : 0] = item;
        if (Width == 1 || count == Width) test(items, (1u << Width) - 1), count = 0;
    }

    // test(items, lanes) gets a bit for each lane that counts.
    template <class Test>
    TREADLE_INLINE void finish(Test test) {
        if constexpr (Width > 1) {
            for (int lane = count; count > 0 && lane < Width; ++lane) items[lane] = items[0];
            if (count > 0) test(items, (1u << count) - 1);
        }
    }
};

struct alignas(16) Candidate {
    int particles[4];
};

// One thread's part.
template <class Lanes>
class FeatureSearch {
    using Real = typename Lanes::Real;

  public:
    TREADLE_INLINE FeatureSearch(const IslandView& view, const Forecast& forecast, bool is_whole,
                                 bool finds_knots)
        : view_(view), forecast_(forecast), is_whole_(is_whole), finds_knots_(finds_knots) {}

    TREADLE_INLINE void visit(Link pair) {
        const Cluster &a = view_.clusters[pair.a], &b = view_.clusters[pair.b];
        // A bit for each column that may meet the other cluster.
        unsigned of_a = ~0u, of_b = ~0u;
        if constexpr (!TREADLE_ON_GPU) {
            constexpr int kOwned = kBoxColumns - kParticleBoxes;
            of_a = columns_meeting(Lanes{}, a, kParticleBoxes, kOwned, load_box(view_.tree, pair.b))
                   << kParticleBoxes;
            of_b = columns_meeting(Lanes{}, b, kParticleBoxes, kOwned, load_box(view_.tree, pair.a))
                   << kParticleBoxes;
        }
        if (pair.a == pair.b) of_b = 0;
        pair_particles(a, b,
                       (of_a >> kParticleBoxes & 0xff) | (of_b >> kParticleBoxes & 0xff) << kClusterSize);
        pair_edges(a, b, of_a >> kEdgeBoxes);
        if (finds_knots_) cross_edges(pair, of_a >> kEdgeBoxes | of_b >> kEdgeBoxes << kClusterEdges);
    }

    TREADLE_INLINE void finish() {
        points_.finish(
            [&](const Candidate* items, unsigned lanes) { test_pairs<false>(*this, items, lanes); });
        edges_.finish([&](const Candidate* items, unsigned lanes) { test_pairs<true>(*this, items, lanes); });
        knots_.finish([&](const Knot* items, unsigned lanes) { test_knots(view_, items, lanes); });
    }

  private:
    TREADLE_INLINE bool is_renewed(int particle) const { return view_.movers[particle].is_renewed; }

    // `rows` has a bit for each of the first's particles, and then for each of the second's.
    TREADLE_INLINE void pair_particles(const Cluster& first, const Cluster& second, unsigned rows) {
        const auto own = [&](int row) -> const Cluster& { return row < kClusterSize ? first : second; };
        const auto other = [&](int row) -> const Cluster& { return row < kClusterSize ? second : first; };
        const auto near = [&](int row) {
            return columns_meeting(Lanes{}, other(row), kFacetBoxes, kClusterSize,
                                   box_of(own(row), kParticleBoxes + row % kClusterSize));
        };
        SearchGroup::for_each_bit(rows, near, [&](int row, int facet) {
            const int particle = own(row).shape.particles[row % kClusterSize];
            const auto [a, b, c] = other(row).shape.facets[facet].corners;
            if ((particle == a) | (particle == b) | (particle == c)) return;
            if (is_whole_ || is_renewed(particle) | is_renewed(a) | is_renewed(b) | is_renewed(c))
                points_.add({particle, a, b, c}, [&](const Candidate* items, unsigned lanes) {
                    test_pairs<false>(*this, items, lanes);
                });
        });
    }

    TREADLE_INLINE void pair_edges(const Cluster& own, const Cluster& other, unsigned rows) {
        const auto near = [&](int row) {
            return (&own == &other ? ~1u << row : ~0u) &
                   columns_meeting(Lanes{}, other, kEdgeBoxes, kClusterEdges, box_of(own, kEdgeBoxes + row));
        };
        SearchGroup::for_each_bit(rows, near, [&](int row, int edge) {
            const auto [p, q] = own.shape.edges[row];
            const auto [r, s] = other.shape.edges[edge];
            if ((p == r) | (p == s) | (q == r) | (q == s)) return;
            if (is_whole_ || is_renewed(p) | is_renewed(q) | is_renewed(r) | is_renewed(s))
                edges_.add({p, q, r, s}, [&](const Candidate* items, unsigned lanes) {
                    test_pairs<true>(*this, items, lanes);
                });
        });
    }

    // `rows` has a bit for each of the first's edges, and then for each of the second's.
    TREADLE_INLINE void cross_edges(Link pair, unsigned rows) {
        const auto own = [&](int row) { return row < kClusterEdges ? pair.a : pair.b; };
        const auto other = [&](int row) -> const Cluster& {
            return view_.clusters[pair.a + pair.b - own(row)];
        };
        const auto ends = [&](int row) { return view_.clusters[own(row)].shape.edges[row % kClusterEdges]; };
        const auto near = [&](int row) {
            if (!(view_.clusters[own(row)].boxes[0][kEdgeBoxes + row % kClusterEdges] < kLargestFloat))
                return 0u;
            Box box;  // as it is now, and narrowed by some of the facets' margins
            box.add(view_.start(ends(row).a)), box.add(view_.start(ends(row).b));
            return columns_meeting(
                Lanes{}, other(row), kFacetBoxes, kClusterSize,
                box.grown(-0.5f * view_.courses[other(row).shape.facets[0].corners[0]].rest.w));
        };
        SearchGroup::for_each_bit(rows, near, [&](int row, int facet) {
            const auto [p, q] = ends(row);
            const auto [a, b, c] = other(row).shape.facets[facet].corners;
            if ((p == a) | (p == b) | (p == c) | (q == a) | (q == b) | (q == c)) return;
            knots_.add({{p, q}, {a, b, c}, own(row) * kClusterEdges + row % kClusterEdges, kUndecided},
                       [&](const Knot* items, unsigned lanes) { test_knots(view_, items, lanes); });
        });
    }

    TREADLE_OUTLINE_ON_CPU void test_knots(const IslandView& view, const Knot* knots, unsigned lanes) {
        const auto at = [&](auto particle_of) TREADLE_INLINE_LAMBDA {
            return rows_of(Lanes{}, view.movers, &Mover::start, particle_of).xyz;
        };
        const auto end = [&](int which) TREADLE_INLINE_LAMBDA {
            return at([&](int lane) { return knots[lane].ends[which]; });
        };
        const auto corner = [&](int which) TREADLE_INLINE_LAMBDA {
            return at([&](int lane) { return knots[lane].corners[which]; });
        };
        view.append_lanes(kKnots,
                          lanes & positive_lanes(pierces(end(0), end(1), corner(0), corner(1), corner(2))),
                          [&](int lane, int place) { view.knots[place] = knots[lane]; });
    }

    // Lists those that no plane keeps apart.
    template <bool AreEdges>
    TREADLE_OUTLINE_ON_CPU void test_pairs(const FeatureSearch& self, const Candidate* items,
                                           unsigned lanes) {
        const IslandView& view = self.view_;
        const auto row_of = [&](Row Course::* row, int which) TREADLE_INLINE_LAMBDA {
            return rows_of(Lanes{}, view.courses, row,
                           [&](int lane) { return items[lane].particles[which]; });
        };
        Real margins[4];
        const Quartet<Real> origins =
            quartet_of([&](int which) TREADLE_INLINE_LAMBDA { return row_of(&Course::origin, which).xyz; });
        const Quartet<Real> drifts = quartet_of([&](int which) TREADLE_INLINE_LAMBDA {
            const Vec4<Real> drift = row_of(&Course::drift, which);
            margins[which] = drift.w;
            return drift.xyz;
        });
        const Proximity<Real> near = proximity_of(origins.moved(drifts, Real(self.forecast_.now)), AreEdges);
        const Real nearest =
            minimum(near.distance,
                    origins.moved(drifts, Real(self.forecast_.horizon)).separation(near.normal, AreEdges));
        const Real margin = AreEdges ? maximum(margins[0], margins[1]) + maximum(margins[2], margins[3])
                                     : margins[0] + maximum(margins[1], maximum(margins[2], margins[3]));
        if (!(lanes &= positive_lanes(margin - nearest))) return;
        const Real widest = 0.5f * (row_of(&Course::rest, 0).w + row_of(&Course::rest, 3).w);
        const Real gap = gap_of<AreEdges>(view, items, widest);
        lanes &= positive_lanes(margin - nearest - kContactReach * (widest - gap));
        view.append_lanes(list_of(AreEdges), lanes, [&](int lane, int place) {
            FeaturePair& pair = view.pairs(AreEdges)[place];
            memcpy(pair.particles, items + lane, sizeof(Candidate));
            pair.plane = to_row(lane_of(near.normal, lane), lane_of(gap, lane));
        });
        lanes &= !AreEdges && self.finds_knots_ && view.island->has_layers
                     ? positive_lanes(near.is_inside(false))
                     : 0;
        for (; lanes; lanes &= lanes - 1) check_layers(view, items[lowest_bit(lanes)].particles);
    }

    // Features of one cloth that are near at rest keep less, or thick cloth would push itself apart.
    template <bool AreEdges>
    TREADLE_INLINE static Real gap_of(const IslandView& view, const Candidate* items, Real widest) {
        const auto is_within = [&](int lane) {
            return float(view.movers[items[lane].particles[0]].member ==
                         view.movers[items[lane].particles[3]].member);
        };
        const Real within = Lanes::by_lane(is_within);
        if (!any_positive(within)) return widest;
        const Quartet<Real> rest = quartet_of([&](int which) TREADLE_INLINE_LAMBDA {
            return rows_of(Lanes{}, view.courses, &Course::rest,
                           [&](int lane) { return items[lane].particles[which]; })
                .xyz;
        });
        return select(within > 0.0f,
                      clamp(0.35f * proximity_of(rest, AreEdges).distance, 0.1f * widest, widest), widest);
    }

    // Where two garments face the same way, the higher layer belongs in front.
    TREADLE_INLINE static void check_layers(const IslandView& view, const int* particles) {
        const ClothRecord &cloth = view.member_of(particles[0]).cloth,
                          &other = view.member_of(particles[1]).cloth;
        if (cloth.settings.layer == other.settings.layer) return;
        const Vec3<float> normal = unit_or_zero(starting_normal(view, particles + 1));
        const float agreement =
            dot(normal, normal_at(view, particles[0])) * cloth.clusters.outward * other.clusters.outward;
        const float wanted =
            cloth.settings.layer > other.settings.layer ? other.clusters.outward : -other.clusters.outward;
        if (agreement > 0.7f &&
            wanted * dot(normal, view.start(particles[0]) - view.start(particles[1])) <= 0.0f)
            view.append(kKnots, view.knots,
                        Knot{{particles[0], particles[0]},
                             {particles[1], particles[2], particles[3]},
                             -1,
                             kThroughFace,
                             normal * wanted});
    }

    const IslandView& view_;
    const Forecast forecast_;
    const bool is_whole_, finds_knots_;
    Waiting<Candidate, Lanes::kWidth> points_, edges_;
    Waiting<Knot, Lanes::kWidth> knots_;
};

}  // namespace treadle
