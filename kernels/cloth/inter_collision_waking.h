// Wakes a cloth when another that touches it moves faster than its sleep speed.
//
// It looks at where they began the frame, since a support may be far away by the end.
#pragma once

#include "cloth/inter_collision_entry.h"

namespace treadle {

// In w is a mover's speed, or minus the speed that wakes a sleeper.
TREADLE_INLINE void place_for_waking(const InterCollision& inter_collision, const FrameInput& frame,
                                     int index) {
    const InterCollisionEntry entry = entry_at(inter_collision, frame, index);
    inter_collision.rows[index] = {};
    if (!entry.takes_part() || !entry.last.status->started) return;
    const Vec3<float> start = entry.position_in(entry.last, inter_collision);
    const float speed = length(entry.position_in(entry.next, inter_collision) - start) / frame.dt;
    inter_collision.rows[index] =
        to_row(start, entry.next.status->asleep ? -entry.cloth.settings.sleep_speed : speed);
}

// It sets a top speed, or the next frame's test could put the cloth to sleep before it has moved.
template <class Team>
TREADLE_INLINE void wake(Team& team, const InterCollisionEntry& entry) {
    ClothStatus& status = *entry.next.status;
    const float speed = entry.cloth.settings.sleep_speed;
    if (!team.exchange(&status.asleep, 0)) return;
    status.quiet_tests = 0;
    status.top_speed_squared = speed * speed;
}

// It reuses the rows and the table of the inter-collision. The table's flags must be clear.
template <class Team>
TREADLE_INLINE void wake_touched(Team& team, const InterCollision& inter_collision, const FrameInput& frame) {
    enum Flag { kAnySleeper, kAnyMover };
    const Entries& entries = inter_collision.entries;
    const float reach = 1.25f * inter_collision.distance;  // at rest, cloths lie the whole distance apart
    const NeighbourTable table(inter_collision.table, entries.count, reach, inter_collision.order);
    team.for_each_single(entries.count, [&](int index) {
        if (index != entries.firsts[entries.owners[index]]) return;
        const InterCollisionEntry first = entry_at(inter_collision, frame, index);
        if (!first.next.status->asleep) table.raise_flag(team, kAnyMover);
        if (first.next.status->asleep && first.cloth.settings.sleep_speed > 0.0f)
            table.raise_flag(team, kAnySleeper);
    });
    team.sync();
    if (!table.flag(kAnySleeper) || !table.flag(kAnyMover)) return;

    team.for_each_single(entries.count, [&](int index) { place_for_waking(inter_collision, frame, index); });
    team.sync();  // and everyone has seen the flags
    table.fill(team, inter_collision.rows, [&](int index) { return inter_collision.rows[index].w > 0.0f; });
    table.for_each_point(team, [&](int index) {
        if (!(inter_collision.rows[index].w < 0.0f)) return;
        const ClothSettings& settings = entry_at(inter_collision, frame, index).cloth.settings;
        const Vec3<float> own = unpack(inter_collision.rows[index]).xyz;
        bool woken = false;
        table.visit_near<1>(own, [&](int other) {
            const Vec4<float> mover = unpack(inter_collision.rows[other]);
            woken |= mover.w > settings.sleep_speed && length(mover.xyz - own) < reach &&
                     collides_with_entry(settings, inter_collision, other);
        });
        if (woken) wake(team, entry_at(inter_collision, frame, index));
    });
}

}  // namespace treadle
