// The stages of a substep that join particles: links and hinges.
#pragma once

#include "cloth/constraints.h"
#include "cloth/state.h"
#include "core/single_lane.h"

namespace treadle {

// The links of a whole fabric, or of one tile.
struct LinkTable {
    const Link* links;
    const float* rest_lengths;
    const ShortLink* short_links;
    const float* link_stiffness;
    const int* colour_starts;
};

TREADLE_INLINE LinkTable links_of(const FabricRecord& fabric) {
    return {fabric.links, fabric.rest_lengths, fabric.short_links, fabric.link_stiffness,
            fabric.colour_starts};
}

TREADLE_INLINE Link ends_of(Link link) { return link; }
TREADLE_INLINE Link ends_of(unsigned ends) { return {int(ends & 0xffff), int(ends >> 16)}; }

template <class Links, class Error>
struct LoadedLink {
    Links ends;
    Error error;
};

template <class Links, class Error>
LoadedLink(Links, Error) -> LoadedLink<Links, Error>;

// `error_of(lanes, link, rest_length)` gives a function from a length to its correction. CPU teams have
// overloads of their own.
template <class Team, class ErrorOf>
TREADLE_INLINE void solve_kind(Team& team, const ClothRecord& cloth, const LinkTable& table, Row* particles,
                               int kind, ErrorOf error_of) {
    const auto solve = [&](auto lanes, const auto& item) {
        const auto first = [&](int) { return ends_of(item.ends).a; };
        const auto second = [&](int) { return ends_of(item.ends).b; };
        auto a = lanes.gather(particles, first), b = lanes.gather(particles, second);
        solve_distance(a, b, item.error);
        lanes.scatter(particles, first, a);
        lanes.scatter(particles, second, b);
    };
    const int* firsts = cloth.fabric.first_colours + kind;
    const auto solve_all = [&](auto load) {
        for_each_colour(team, table.colour_starts + firsts[0], firsts[1] - firsts[0], load, solve);
    };
    if constexpr (Team::kIsOneBlock) {
        if (table.short_links) {  // smaller in the cache, and read in one load
            return solve_all([&](auto lanes, int index) {
                const ShortLink link = table.short_links[index];
                return LoadedLink{link.ends, error_of(lanes, index, link.rest_length)};
            });
        }
    }
    solve_all([&](auto lanes, int index) {
        return LoadedLink{table.links[index], error_of(lanes, index, lanes.load(table.rest_lengths + index))};
    });
}

template <class Real>
struct SpringError {
    Real rest, share;

    TREADLE_INLINE Real operator()(Real distance) const { return share * (distance - rest); }
};

// A spring that turns rigid outside a range of lengths.
template <class Real>
struct LimitedError {
    SpringError<Real> spring;
    float shortest, longest;  // as shares of the rest length

    TREADLE_INLINE Real operator()(Real distance) const {
        return clamp(spring(distance), distance - spring.rest * longest, distance - spring.rest * shortest);
    }
};

template <class Team>
TREADLE_INLINE void solve_springs(Team& team, const ClothRecord& cloth, const LinkTable& table,
                                  Row* particles) {
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
        const float share = cloth.settings.shares[kind];
        if (share == 0.0f) continue;
        solve_kind(team, cloth, table, particles, kind,
                   [&](auto, int, auto rest) { return SpringError<decltype(rest)>{rest, share}; });
    }
}

constexpr float kNoStretchLimit = 1000.0f;

TREADLE_INLINE bool has_uneven_links(const ClothRecord& cloth) {
    const ClothSettings& settings = cloth.settings;
    return cloth.fabric.link_stiffness || settings.rest_scale != 1.0f || settings.compression_limit > 0.0f ||
           settings.stretch_limit < kNoStretchLimit;
}

template <class Team>
TREADLE_INLINE void solve_uneven_links(Team& team, const ClothRecord& cloth, const LinkTable& table,
                                       Row* particles) {
    const ClothSettings& settings = cloth.settings;
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
        const float share = settings.shares[kind];
        if (share == 0.0f && kind != kStretch) continue;
        const float shortest = kind == kStretch ? settings.compression_limit : 0.0f;
        const float longest = kind == kStretch ? settings.stretch_limit : kNoStretchLimit;
        solve_kind(team, cloth, table, particles, kind, [&](auto lanes, int index, auto rest) {
            using Real = decltype(rest);
            Real own_share = share;
            if (table.link_stiffness) {
                // Two springs in series: the kind's, and the link's own.
                const Real link = lanes.load(table.link_stiffness + index);
                const Real strength = link * settings.link_strength;
                own_share = ratio_or_zero(strength * share, strength + (Real(1.0f) - link) * share);
            }
            return LimitedError<Real>{{rest * settings.rest_scale, own_share}, shortest, longest};
        });
    }
}

// One pass over any links.
template <class Team>
TREADLE_INLINE void solve_links(Team& team, const ClothRecord& cloth, const LinkTable& table,
                                Row* particles) {
    has_uneven_links(cloth) ? solve_uneven_links(team, cloth, table, particles)
                            : solve_springs(team, cloth, table, particles);
}

template <class Team>
TREADLE_INLINE void solve_hinges(Team& team, const ClothRecord& cloth, Row* particles) {
    const HingesRecord& record = cloth.hinges;
    for (int colour = 0; colour < record.colours; ++colour) {
        const int* starts = record.colour_starts + colour;
        team.for_each(starts[0], starts[1], [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            const auto index_of = [&](int Corners::* corner) {
                return [=, hinges = record.hinges + index](int lane) { return hinges[lane].*corner; };
            };
            const auto rest = [&](int part) TREADLE_INLINE_LAMBDA {
                return lanes.by_lane([&](int lane) { return record.rest_angles[2 * (index + lane) + part]; });
            };
            auto a = lanes.gather(particles, index_of(&Corners::a)),
                 b = lanes.gather(particles, index_of(&Corners::b));
            auto c = lanes.gather(particles, index_of(&Corners::c)),
                 d = lanes.gather(particles, index_of(&Corners::d));
            solve_hinge(a, b, c, d, rest(0), rest(1), cloth.settings.angle_share);
            lanes.scatter(particles, index_of(&Corners::a), a),
                lanes.scatter(particles, index_of(&Corners::b), b);
            lanes.scatter(particles, index_of(&Corners::c), c),
                lanes.scatter(particles, index_of(&Corners::d), d);
        });
        team.sync();
    }
}

}  // namespace treadle
