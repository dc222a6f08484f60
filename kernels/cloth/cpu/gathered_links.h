// Links of one cloth, a link in each lane.
#pragma once

#include <climits>

#include "cloth/links.h"
#include "core/cpu/pack.h"
#include "core/cpu/team.h"

namespace treadle {
namespace {  // compiled once for each instruction set

// `solve_distance` as a pipeline of two packs: one is moved and stored while the next waits for its square
// root and its division. They must share no particle.
template <class Lanes, class ErrorOf>
TREADLE_INLINE void solve_packs(Lanes lanes, const LinkTable& table, Row* particles, ptrdiff_t first,
                                ptrdiff_t packs, ErrorOf error_of) {
    using Real = typename Lanes::Real;
    struct Ends {
        Vec4<Real> a, b;
    };
    const auto gather = [&](ptrdiff_t index, Ends& ends) TREADLE_INLINE_LAMBDA {
        const Link* links = table.links + index;
        assign(ends.a, lanes.gather(particles, [&](int lane) { return links[lane].a; }));
        assign(ends.b, lanes.gather(particles, [&](int lane) { return links[lane].b; }));
    };
    const auto scatter = [&](ptrdiff_t index, const Ends& ends) TREADLE_INLINE_LAMBDA {
        const Link* links = table.links + index;
        lanes.scatter(particles, [&](int lane) { return links[lane].a; }, ends.a);
        lanes.scatter(particles, [&](int lane) { return links[lane].b; }, ends.b);
    };
    const auto pull_of = [&](ptrdiff_t index, const Ends& ends, Real distance) TREADLE_INLINE_LAMBDA {
        return pull_between(distance, ends.a.w + ends.b.w,
                            error_of(lanes, index, lanes.load(table.rest_lengths + index)));
    };
    const ptrdiff_t last = first + (packs - 1) * Lanes::kWidth;
    Ends older, newer;
    gather(first, older);
    Real pull = pull_of(first, older, length(older.b.xyz - older.a.xyz));
    for (ptrdiff_t index = first; index < last; index += Lanes::kWidth) {
        gather(index + Lanes::kWidth, newer);
        pull_together(older.a, older.b, older.b.xyz - older.a.xyz, pull);
        const Real distance = length(newer.b.xyz - newer.a.xyz);
        scatter(index, older);
        pull = pull_of(index + Lanes::kWidth, newer, distance);
        assign(older.a, newer.a), assign(older.b, newer.b);
    }
    pull_together(older.a, older.b, older.b.xyz - older.a.xyz, pull);
    scatter(last, older);
}

// CPU threads take this overload.
template <class Lanes, class ErrorOf>
TREADLE_INLINE void solve_kind(ThreadTeam<Lanes>& team, const ClothRecord& cloth, const LinkTable& table,
                               Row* particles, int kind, ErrorOf error_of) {
    const auto solve = [&](auto lanes, int first, int packs) TREADLE_INLINE_LAMBDA {
        solve_packs(lanes, table, particles, first, packs, error_of);
    };
    for (int colour = cloth.fabric.first_colours[kind]; colour < cloth.fabric.first_colours[kind + 1];
         ++colour) {
        team.for_each_chunk(table.colour_starts[colour], table.colour_starts[colour + 1], INT_MAX, solve);
        team.sync();
    }
}

}  // namespace
}  // namespace treadle
