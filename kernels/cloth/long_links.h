// Long links, which carry a load across a fine mesh in far fewer substeps than its own links need.
// engine/cloth/cooking/long_links.py says how they are made.
//
// A node is a weighted mean of the particles around it, and a long link limits the distance between two.
// Particles follow the nodes by the same weights. With any other mean, even one over every fourth particle,
// the links would do work on the cloth, and a hammock would flutter for ever.
#pragma once

#include "cloth/links.h"
#include "core/ordered_sums.h"

namespace treadle {

TREADLE_INLINE Row* node_means(const LongLinksRecord& record) { return record.rows; }
TREADLE_INLINE Row* node_shifts(const LongLinksRecord& record) { return record.rows + record.node_count; }
TREADLE_INLINE Row* patch_sums(const LongLinksRecord& record) { return record.rows + 2 * record.node_count; }

TREADLE_INLINE float weight_in(unsigned weights, int slot) { return float(weights >> 8 * slot & 0xff); }

// A patch's particles follow the same nodes, so each is read only once.
template <class Team>
TREADLE_INLINE void sum_patches(Team& team, const LongLinksRecord& record, const Row* particles) {
    constexpr int kParts = 8;
    const auto add = [&](int, int index, Vec4<float>* sums) TREADLE_INLINE_LAMBDA {
        const PatchMember member = record.members[index];
        const Vec4<float> particle = unpack(particles[member.particle]);
        TREADLE_UNROLL
        for (int slot = 0; slot < kNodesPerParticle; ++slot)
            sums[slot] = add_scaled(sums[slot], particle, weight_in(member.weights, slot));
    };
    const auto store = [&](int patch, const Vec4<float>* sums) TREADLE_INLINE_LAMBDA {
        TREADLE_UNROLL
        for (int slot = 0; slot < kNodesPerParticle; ++slot)
            SingleLane::store_rows(patch_sums(record) + kNodesPerParticle * patch + slot, sums[slot]);
    };
    for_each_sum<kParts, kNodesPerParticle>(team, record.patch_starts, record.patch_count, add, store);
}

template <class Team>
TREADLE_INLINE void find_means(Team& team, const LongLinksRecord& record, bool shears) {
    constexpr int kParts = 16;
    const auto add = [&](int node, int index, Vec4<float>* mean) TREADLE_INLINE_LAMBDA {
        *mean =
            add_scaled(*mean, unpack(patch_sums(record)[record.parts[index]]), record.nodes[node].per_weight);
    };
    const auto store = [&](int node, const Vec4<float>* mean) TREADLE_INLINE_LAMBDA {
        node_means(record)[node] = to_row(mean->xyz, mean->w * record.nodes[node].mobilities[shears]);
    };
    for_each_sum<kParts, 1>(team, record.part_starts, record.node_count, add, store);
}

template <class Team>
TREADLE_INLINE void find_shifts(Team& team, const LongLinksRecord& record, bool shears, float scale,
                                int iterations) {
    constexpr int kParts = 8;
    const auto add = [&](int node, int index, Vec4<float>* sum) TREADLE_INLINE_LAMBDA {
        const LongLink& link = record.links[index];
        const Vec4<float> own = unpack(node_means(record)[node]),
                          other = unpack(node_means(record)[link.other]);
        const Vec3<float> span = other.xyz - own.xyz;
        const auto excess = [&](float distance) {
            return maximum(distance - link.lengths[shears] * scale, 0.0f);
        };
        sum->xyz = add_scaled(sum->xyz, span, pull_between(length(span), own.w + other.w, excess));
    };
    // More passes over the short links remove more of the same error, and the two must not overshoot.
    const auto store = [&](int node, const Vec4<float>* sum) TREADLE_INLINE_LAMBDA {
        node_shifts(record)[node] = to_row(sum->xyz * (record.nodes[node].gain / iterations), 0.0f);
    };
    for_each_sum<kParts, 1>(team, record.link_starts, record.node_count, add, store);
}

// Works out how far each node must move, for all its links at once. `particles` may change after the call,
// but the shifts may only be read after the team's next barrier.
template <class Team>
TREADLE_INLINE void solve_long_links(Team& team, const ClothRecord& cloth, const Row* particles) {
    const ClothSettings& settings = cloth.settings;
    const bool is_rigid = settings.shares[kStretch] == 1.0f;
    const bool shears = !is_rigid || settings.shares[kShear] < 1.0f;
    const float scale = settings.rest_scale * (is_rigid ? 1.0f : settings.stretch_limit);
    sum_patches(team, cloth.long_links, particles);
    team.sync();
    find_means(team, cloth.long_links, shears);
    team.sync();
    find_shifts(team, cloth.long_links, shears, scale, settings.iterations);
}

TREADLE_INLINE Row following_nodes(Row row, FollowedNodes followed, const Row* shifts) {
    Vec4<float> shift{};
    TREADLE_UNROLL
    for (int slot = 0; slot < kNodesPerParticle; ++slot) {
        const unsigned node = followed.nodes[slot / 2] >> 16 * (slot % 2) & 0xffff;
        shift = add_scaled(shift, unpack(shifts[node]), weight_in(followed.weights, slot));
    }
    const Vec4<float> particle = unpack(row);
    const Vec4<float> moved = add_scaled(particle, shift, particle.w);
    return to_row(moved.xyz, moved.w);
}

template <class Team>
TREADLE_INLINE void follow_nodes(Team& team, const ClothRecord& cloth, Row* particles) {
    const FollowedNodes* followed = cloth.long_links.followed;
    const Row* shifts = node_shifts(cloth.long_links);
    team.for_each_single(cloth.fabric.particle_count, [=](int index) {
        particles[index] = following_nodes(particles[index], followed[index], shifts);
    });
    team.sync();
}

}  // namespace treadle
