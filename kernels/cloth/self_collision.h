// Keeps a cloth's own particles apart.
#pragma once

#include "cloth/state.h"
#include "core/single_lane.h"
#include "geometry/spatial_hash.h"

namespace treadle {

TREADLE_INLINE bool in_subset(const ClothRecord& cloth, int index) {
    return cloth.self_collision_subset.rows == 0 || cloth.self_collision_subset.targets[index].x > 0.0f;
}

// Pairs that are nearer than the distance at rest are left alone. The few particles that are squeezed hard,
// as under a pile, get further rounds.
template <class Team>
TREADLE_INLINE void collide_with_itself(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                        float duration, int substep) {
    constexpr int kRounds = NeighbourTable::kFlags / 2;  // each has two flags: touched, and squeezed
    constexpr float kSqueezed = 0.93f;                   // of the distance
    const int count = cloth.fabric.particle_count;
    const float distance = cloth.settings.self_collision_distance;
    if (!(distance > 0.0f)) return;
    const NeighbourTable table(work.table, count, distance, work.order);
    table.fill(team, work.particles, [&](int index) { return in_subset(cloth, index); });
    const auto before = [&](int index) {
        return add_scaled(work.predictions.load<SingleLane>(index), work.velocities.load<SingleLane>(index),
                          -duration);
    };
    for (int round = 0; round < kRounds; ++round) {
        table.for_each_point(team, [&](int index) {
            const auto is_apart_at_rest = [&](int other) {
                const Vec3<float> at_rest =
                    unpack(cloth.pins.rest[index]).xyz - unpack(cloth.pins.rest[other]).xyz;
                return length(at_rest) * cloth.settings.rest_scale >= distance;
            };
            Vec4<float> shift{{}, distance};
            if (round == 0 ? in_subset(cloth, index) : work.spare[index].w < kSqueezed * distance)
                shift = push_apart(table, work.particles, index, distance, is_apart_at_rest, before);
            SingleLane::store_rows(work.spare + index, shift);
            if (shift.w != distance) table.raise_flag(team, 2 * round);
            if (shift.w < kSqueezed * distance) table.raise_flag(team, 2 * round + 1);
        });
        team.sync();
        if (!table.flag(2 * round)) return;
        team.for_each_single(count, [&](int index) {
            const Vec4<float> shift = unpack(work.spare[index]);
            if (shift.w == distance) return;
            const Vec4<float> particle = unpack(work.particles[index]);
            work.particles[index] =
                to_row(add_scaled(particle.xyz, shift.xyz, cloth.settings.self_collision_share), particle.w);
        });
        // Soft self-collision is allowed to overlap.
        if (!table.flag(2 * round + 1) || cloth.settings.self_collision_share < 1.0f) return;
        team.sync();
    }
}

}  // namespace treadle
