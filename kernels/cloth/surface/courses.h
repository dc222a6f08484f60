// What has been searched holds for as long as every particle stays near the straight course that it was
// given, and every cluster's normals near its cone. A particle that strays gets a new course, and only its
// own pairs are searched for again.
#pragma once

#include "cloth/surface/island.h"

namespace treadle {

// Times are in substeps since the last whole search.
struct Forecast {
    int first;  // the substep of that search
    int horizon, now;
    Vec3<float> common;  // the part of the drifts that the boxes leave out
    bool is_narrow;      // since there was no room for a wider one
};

// How far a particle may stray, in spacings. More means more pairs, and less means more searches.
constexpr float kLeastSlack = 0.06f, kMostSlack = 0.3f;

TREADLE_INLINE void set_course(const IslandView& view, const Forecast& forecast, int index, Vec3<float> drift,
                               float slack) {
    const SurfaceMember& member = view.member_of(index);
    const float spacing = member.cloth.fabric.spacing;
    slack = clamp(slack, kLeastSlack * spacing, (forecast.is_narrow ? kLeastSlack : kMostSlack) * spacing);
    view.courses[index].origin = to_row(add_scaled(view.start(index), drift, float(-forecast.now)), slack);
    view.courses[index].drift = to_row(drift, slack + 0.5f * kContactReach * member.gap);
    view.courses[index].nearest = 0;
}

// Each particle's drift is its move in this substep if that is `known`, and otherwise in the last.
template <class Team>
TREADLE_INLINE Forecast set_courses(Team& team, const IslandView& view, int substep, bool known,
                                    bool is_narrow) {
    constexpr float kLongestCourse = 2.0f;  // in spacings
    constexpr float kSlackPerTravel = 0.15f;
    Island& island = *view.island;
    const auto drift_of = [&](int index) {
        return unpack(known ? view.movers[index].move : view.courses[index].last_move).xyz;
    };
    Box drifts;
    team.for_each_single(view.particles, [&](int index) { drifts.add(drift_of(index)); });
    merge_box(team, drifts, island.drifts.low, island.drifts.high);
    team.sync();
    const float lasting = is_narrow ? 0.0f : kLongestCourse * island.spacing / largest(island.drifts.half());
    const int left = view.clock.substeps - substep;
    const Forecast forecast{substep, lasting < left ? maximum(static_cast<int>(lasting), 1) : left, 0,
                            island.drifts.middle(), is_narrow};
    team.for_each_single(view.particles, [&](int index) {
        const Vec3<float> drift = drift_of(index);
        const float speed = minimum(length(drift), length(drift - forecast.common));
        set_course(view, forecast, index, drift,
                   kLeastSlack * island.spacing + kSlackPerTravel * speed * forecast.horizon);
        view.movers[index].is_renewed = true;
    });
    team.sync();
    if (team.leads()) island.drifts = {};
    return forecast;
}

// The square of how far from its course each lane's particle ends the substep.
template <class Lanes>
TREADLE_INLINE auto miss_of(Lanes lanes, const IslandView& view, const Forecast& forecast, int index) {
    using Real = typename Lanes::Real;
    const auto own = [&](int lane) { return index + lane; };
    const Vec3<Real> since = rows_of(lanes, view.movers, &Mover::start, own).xyz -
                             rows_of(lanes, view.courses, &Course::origin, own).xyz;
    const Vec3<Real> miss =
        add_scaled(since + rows_of(lanes, view.movers, &Mover::move, own).xyz,
                   rows_of(lanes, view.courses, &Course::drift, own).xyz, Real(-1.0f - forecast.now));
    return dot(miss, miss);
}

// Those that are about to stray are taken too.
template <class Team>
TREADLE_INLINE void renew_courses(Team& team, const IslandView& view, const Forecast& forecast) {
    constexpr float kSoon = 0.7f;
    team.for_each_single(view.particles, [&](int index) {
        Mover& mover = view.movers[index];
        const float slack = view.courses[index].origin.w;
        mover.is_renewed = miss_of(SingleLane{}, view, forecast, index) > kSoon * kSoon * slack * slack;
        if (mover.is_renewed) set_course(view, forecast, index, unpack(mover.move).xyz, 3.0f * slack);
    });
    team.sync();
}

template <class PointOf>
TREADLE_INLINE auto normal_of(PointOf corner_at) {
    const auto first = corner_at(0);
    return cross(corner_at(1) - first, corner_at(2) - first);
}

TREADLE_INLINE Vec3<float> starting_normal(const IslandView& view, const int* corners) {
    return normal_of([&](int corner) { return view.start(corners[corner]); });
}

// The unit normal of one of the particle's triangles.
TREADLE_INLINE Vec3<float> normal_at(const IslandView& view, int particle) {
    const SurfaceMember& member = view.member_of(particle);
    const FacesRecord& faces = member.cloth.faces;
    const int first = member.first_particle;
    const Corners at = faces.triangles[faces.corners[faces.corner_starts[particle - first]] / 4];
    const int corners[3] = {first + at.a, first + at.b, first + at.c};
    return unit_or_zero(starting_normal(view, corners));
}

// Positive if the normal of a lane's facet has, by the end of the substep.
template <class Lanes>
TREADLE_INLINE auto leaves_cone(Lanes lanes, const IslandView& view, int index) {
    using Real = typename Lanes::Real;
    const Cluster& cluster = view.clusters[unsigned(index) / kClusterSize];
    const Facet* facets = &view.facet(index);
    const Vec3<Real> normal = normal_of([&](int corner) TREADLE_INLINE_LAMBDA {
        const auto own = [&](int lane) { return facets[lane].corners[corner]; };
        return rows_of(lanes, view.movers, &Mover::start, own).xyz +
               rows_of(lanes, view.movers, &Mover::move, own).xyz;
    });
    const float widest = minimum(cluster.widest_cone, 2.5f), least_cosine = 1.0f - 0.5f * widest * widest;
    const Real along = dot(normal, broadcast<Real>(unpack(cluster.cone).xyz));
    return least_cosine * magnitude(least_cosine) * dot(normal, normal) - along * magnitude(along);
}

}  // namespace treadle
