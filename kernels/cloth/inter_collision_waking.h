// Wakes a cloth when another that touches it moves faster than its sleep speed.
//
// It looks at where they began the frame, since a support may be far away by the end.
#pragma once

#include "cloth/inter_collision_culling.h"

namespace treadle {

// In w is a mover's speed, or minus the speed that wakes a sleeper.
TREADLE_INLINE Row place_for_waking(const InterCollisionScratch& scratch, int index) {
    const InterCollisionEntry entry = scratch.entry_at(index);
    if (!entry.takes_part() || !entry.last.status->started) return {};
    const Vec3<float> start = scratch.position_in(entry.last, entry.vertex);
    const float speed = length(scratch.position_in(entry.next, entry.vertex) - start) / scratch.frame.dt;
    return to_row(start, entry.next.status->asleep ? -entry.cloth.settings.sleep_speed : speed);
}

// It sets a top speed, or the next frame's test could put the cloth to sleep before it has moved.
template <class Team>
TREADLE_INLINE void wake_if_touched(Team& team, const InterCollisionScratch& scratch, int a, int b) {
    const int sleeper = scratch.points[a].w < 0.0f ? a : b, mover = a + b - sleeper;
    const float speed = -scratch.points[sleeper].w;
    if (!(speed > 0.0f && scratch.points[mover].w > speed)) return;
    if (!may_collide(scratch.participant_of(a), scratch.participant_of(b))) return;
    ClothStatus& status = *next_output(scratch.cloth_of(sleeper), scratch.frame).status;
    if (!team.exchange(&status.asleep, 0)) return;
    status.quiet_tests = 0;
    status.top_speed_squared = speed * speed;
}

// The header's flags must be clear.
template <class Team>
TREADLE_INLINE void wake_touched(Team& team, const InterCollisionScratch& scratch, float distance) {
    const float reach = 1.25f * distance;  // at rest, cloths lie the whole distance apart
    InterCollisionHeader& header = *scratch.header;
    team.for_each_single(scratch.entries.cloth_count, [&](int owner) {
        const ClothRecord& cloth = *scratch.entries.cloths[owner];
        const bool asleep = next_output(cloth, scratch.frame).status->asleep;
        if (!asleep) team.exchange(&header.any_mover, 1);
        if (asleep && cloth.settings.sleep_speed > 0.0f) team.exchange(&header.any_sleeper, 1);
    });
    team.sync();
    if (!header.any_sleeper || !header.any_mover) return;

    Culler culler(team, scratch);
    culler.bound(false);
    const int count = culler.choose(reach, 0.0f);
    if (count == 0) return;
    team.for_each_single(count, [&](int item) {
        scratch.points[scratch.candidates[item]] = place_for_waking(scratch, scratch.candidates[item]);
    });
    CandidateSearch search(team, scratch, count, reach);
    search.fill([points = scratch.points](int entry) { return points[entry].w != 0.0f; }, 0);
    search.for_each_pair([&](auto& pairs) {
        pairs.for_each([&](auto, auto own_of, auto other_of, int lanes) {
            for (int lane = 0; lane < lanes; ++lane)
                wake_if_touched(team, scratch, own_of(lane), other_of(lane));
        });
    });
}

}  // namespace treadle
