// The stages of a substep that join particles: links, hinges and self-collision.
#pragma once

#include "physics/cloth_state.h"
#include "physics/constraints.h"
#include "physics/neighbours.h"
#include "physics/single_lane.h"

namespace treadle {

template <class Links, class Error>
struct Strands {
    Links pairs;
    Error error;
};

template <class Links, class Error>
TREADLE_INLINE Strands<Links, Error> strands(Links pairs, Error error) {
    return {pairs, error};
}

// `load(lanes, link)` gives the Strands, whose `error` says what to take off their lengths.
template <class Team, class Load>
TREADLE_INLINE void solve_links(Team& team, const FabricRecord& fabric, Row* particles, int kind, Load load) {
    const auto solve = [&](auto lanes, const auto& item) {
        const auto first = [&](int lane) { return item.pairs.lanes[lane].a; };
        const auto second = [&](int lane) { return item.pairs.lanes[lane].b; };
        auto a = lanes.gather(particles, first), b = lanes.gather(particles, second);
        solve_distance(a, b, item.error);
        lanes.scatter(particles, first, a);
        lanes.scatter(particles, second, b);
    };
    team.for_each_colour(fabric.colour_starts + fabric.first_colours[kind],
                         fabric.first_colours[kind + 1] - fabric.first_colours[kind], load, solve);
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
TREADLE_INLINE void solve_springs(Team& team, const ClothRecord& cloth, Row* particles) {
    const Link* links = cloth.fabric.links;
    const float* rest_lengths = cloth.fabric.rest_lengths;
    [[maybe_unused]] const ShortLink* short_links = cloth.fabric.short_links;
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
        const float share = cloth.settings.shares[kind];
        if (share == 0.0f) continue;
        if constexpr (Team::kTakesShortLinks) {
            if (short_links) {  // they leave more of the cache, and take one load
                solve_links(team, cloth.fabric, particles, kind, [&](auto, int index) {
                    const ShortLink link = short_links[index];
                    return strands(SingleLane::Links{{{link.a, link.b}}},
                                   SpringError<float>{link.rest_length, share});
                });
                continue;
            }
        }
        solve_links(team, cloth.fabric, particles, kind, [&](auto lanes, int index) {
            using Error = SpringError<typename decltype(lanes)::Real>;
            return strands(lanes.load_links(links + index), Error{lanes.load(rest_lengths + index), share});
        });
    }
}

constexpr float kNoStretchLimit = 1000.0f;

TREADLE_INLINE bool has_material(const ClothRecord& cloth) {
    const ClothSettings& settings = cloth.settings;
    return cloth.fabric.link_stiffness || settings.rest_scale != 1.0f || settings.compression_limit > 0.0f ||
           settings.stretch_limit < kNoStretchLimit;
}

template <class Team>
TREADLE_INLINE void solve_material(Team& team, const ClothRecord& cloth, Row* particles) {
    const ClothSettings& settings = cloth.settings;
    const FabricRecord& fabric = cloth.fabric;
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
        const float share = settings.shares[kind];
        if (share == 0.0f && kind != kStretch) continue;
        const float shortest = kind == kStretch ? settings.compression_limit : 0.0f;
        const float longest = kind == kStretch ? settings.stretch_limit : kNoStretchLimit;
        solve_links(team, fabric, particles, kind, [&](auto lanes, int index) {
            using Real = typename decltype(lanes)::Real;
            Real own_share = share;
            if (fabric.link_stiffness) {
                // Two springs in a row: the kind's, and the link's own.
                const Real link = lanes.load(fabric.link_stiffness + index);
                const Real strength = link * settings.link_strength;
                own_share = ratio_or_zero(strength * share, strength + (Real(1.0f) - link) * share);
            }
            const Real rest = lanes.load(fabric.rest_lengths + index) * settings.rest_scale;
            return strands(lanes.load_links(fabric.links + index),
                           LimitedError<Real>{{rest, own_share}, shortest, longest});
        });
    }
}

template <class Team>
TREADLE_INLINE void solve_hinges(Team& team, const ClothRecord& cloth, Row* particles) {
    const HingesRecord& record = cloth.hinges;
    for (int colour = 0; colour < record.colours; ++colour) {
        const int first = record.colour_starts[colour];
        team.for_each_single(record.colour_starts[colour + 1] - first, [&](int offset) {
            const Corners hinge = record.hinges[first + offset];
            const float* rest = record.rest_angles + 2 * (first + offset);
            Vec4<float> a = unpack(particles[hinge.a]), b = unpack(particles[hinge.b]),
                        c = unpack(particles[hinge.c]), d = unpack(particles[hinge.d]);
            solve_hinge(a, b, c, d, rest[0], rest[1], cloth.settings.angle_share);
            SingleLane::store_rows(particles + hinge.a, a);
            SingleLane::store_rows(particles + hinge.b, b);
            SingleLane::store_rows(particles + hinge.c, c);
            SingleLane::store_rows(particles + hinge.d, d);
        });
        team.sync();
    }
}

TREADLE_INLINE bool in_subset(const ClothRecord& cloth, int index) {
    return cloth.self_collision_subset.rows == 0 || cloth.self_collision_subset.targets[index].x > 0.0f;
}

// Pairs that are nearer than the distance at rest are left alone. The few particles that are squeezed hard,
// as under a pile, get further rounds.
template <class Team>
TREADLE_INLINE void collide_with_itself(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                        float duration) {
    constexpr int kRounds = 4;
    constexpr float kSqueezed = 0.93f;  // of the distance
    const int count = cloth.fabric.particle_count;
    const float distance = cloth.settings.self_collision_distance;
    const NeighbourTable table(work.table, count, distance, work.order);
    table.fill(team, work.particles, [&](int index) { return in_subset(cloth, index); });
    const auto before = [&](int index) {
        return add_scaled(work.predictions.load<SingleLane>(index), work.velocities.load<SingleLane>(index),
                          -duration);
    };
    for (int round = 0; round < kRounds; ++round) {
        table.for_each_point(team, [&](int index) {
            Vec4<float> push{{}, distance};
            if (round == 0 ? in_subset(cloth, index) : work.spare[index].w < kSqueezed * distance) {
                push = push_apart(
                    table, work.particles, index, distance,
                    [&](int other) {
                        const Vec3<float> at_rest =
                            unpack(cloth.pins.rest[index]).xyz - unpack(cloth.pins.rest[other]).xyz;
                        return length(at_rest) * cloth.settings.rest_scale >= distance;
                    },
                    before);
            }
            SingleLane::store_rows(work.spare + index, push);
        });
        team.sync();
        team.for_each_single(count, [&](int index) {
            const Vec4<float> push = unpack(work.spare[index]);
            if (push.w == distance) return;
            const Vec4<float> particle = unpack(work.particles[index]);
            work.particles[index] =
                to_row(add_scaled(particle.xyz, push.xyz, cloth.settings.self_collision_share), particle.w);
        });
        if (cloth.settings.self_collision_share < 1.0f) return;  // a spring is meant to give
        team.sync();
    }
}

}  // namespace treadle
