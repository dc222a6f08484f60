// The nearest points of a particle and a triangle, or of two edges, and the plane between them.
#pragma once

#include "cloth/surface/island.h"
#include "geometry/segments.h"
#include "geometry/surfaces.h"

namespace treadle {

// A vector for each particle of a pair, relative to the first's, which keeps rounding far below any gap. The
// first two particles are an edge, or the first is alone.
template <class Real>
struct Quartet {
    Vec3<Real> second, third, fourth;

    TREADLE_INLINE Quartet moved(const Quartet& moves, Real share) const {
        return {add_scaled(second, moves.second, share), add_scaled(third, moves.third, share),
                add_scaled(fourth, moves.fourth, share)};
    }

    TREADLE_INLINE Vec3<Real> mixed(const Vec4<Real>& weights) const {
        return add_scaled(add_scaled(second * weights.xyz.y, third, weights.xyz.z), fourth, weights.w);
    }

    // How far all of the first feature is beyond all of the second.
    TREADLE_INLINE Real separation(Vec3<Real> normal, bool are_edges) const {
        const Real own = dot(normal, second), others = maximum(dot(normal, third), dot(normal, fourth));
        return are_edges ? minimum(own, Real(0.0f)) - others : -maximum(own, others);
    }
};

template <class VectorOf>
TREADLE_INLINE auto quartet_of(VectorOf vector_of) {
    const auto first = vector_of(0);
    return Quartet<decltype(first.x)>{vector_of(1) - first, vector_of(2) - first, vector_of(3) - first};
}

// `pairs` has one for each lane.
template <class Lanes, class Pair>
TREADLE_INLINE auto quartet_of(Lanes lanes, const IslandView& view, const Pair* pairs, Row Mover::* row) {
    return quartet_of([&](int which) TREADLE_INLINE_LAMBDA {
        return rows_of(lanes, view.movers, row, [&](int lane) { return pairs[lane].particles[which]; }).xyz;
    });
}

template <class Real>
struct Proximity {
    Vec4<Real> weights;  // those of the second feature are negative
    Vec3<Real> normal;   // zero if they touch
    Real distance;

    // Positive unless it is at an end or a side.
    TREADLE_INLINE Real is_inside(bool are_edges) const {
        const Real product = weights.xyz.x * weights.xyz.y * weights.xyz.z * weights.w;
        return are_edges ? product : -product;
    }
};

template <class Real>
TREADLE_INLINE Proximity<Real> proximity_of(const Quartet<Real>& points, bool are_edges) {
    Vec4<Real> weights;
    if (are_edges) {
        const auto [s, t] = nearest_shares(points.second, points.third, points.fourth - points.third);
        weights = {{1.0f - s, s, t - 1.0f}, -t};
    } else {
        const Vec3<Real> on =
            nearest_weights(Vec3<Real>{0.0f, 0.0f, 0.0f}, points.second, points.third, points.fourth);
        weights = {{1.0f, -on.x, -on.y}, -on.z};
    }
    const Vec3<Real> between = points.mixed(weights);
    const Real distance = length(between);
    return {weights, between * ratio_or_zero(Real(1.0f), distance), distance};
}

// A pair's normal and gap.
template <class Lanes>
TREADLE_INLINE auto planes_of(Lanes lanes, const FeaturePair* pairs) {
    return rows_of(lanes, pairs, &FeaturePair::plane, [](int lane) { return lane; });
}

// Whether `particle` is on its way back through the cloth around `other`. It still collides with other
// layers.
TREADLE_OUTLINE bool goes_back_past(const IslandView& view, int particle, int other) {
    constexpr float kRadius = 2.0f;  // in spacings
    const float radius = kRadius * maximum(view.member_of(particle).cloth.fabric.spacing,
                                           view.member_of(other).cloth.fabric.spacing);
    const Bits* keys = view.courses[particle].crossed;
    const auto is_near = [&](int corner) {
        const Vec3<float> apart =
            unpack(view.courses[corner].rest).xyz - unpack(view.courses[other].rest).xyz;
        return view.movers[corner].member == view.movers[other].member && dot(apart, apart) < radius * radius;
    };
    return is_near(static_cast<int>(keys[0])) || is_near(static_cast<int>(~keys[1]));
}

TREADLE_INLINE bool is_recovering(const IslandView& view, const FeaturePair& pair, bool are_edges) {
    if (view.count(kKnots) == 0) return false;
    const int split = are_edges ? 2 : 1;
    TREADLE_ROLLED
    for (int which = 0; which < 4; ++which) {
        if (!view.movers[pair.particles[which]].is_crossed) continue;
        for (int other = which < split ? split : 0; other < (which < split ? 4 : split); ++other) {
            if (goes_back_past(view, pair.particles[which], pair.particles[other])) return true;
        }
    }
    return false;
}

}  // namespace treadle
