// Wakes a cloth when another that touches it moves faster than its sleep speed.
//
// It looks at where they began the frame, since a support may be far away by the end.
#pragma once

#include "cloth/inter_collision_entry.h"

namespace treadle {

template <class Team>
class InterCollisionWaking {
  public:
    // It reuses the rows and the table of the inter-collision. The table's flags must be clear.
    TREADLE_INLINE InterCollisionWaking(Team& team, const InterCollision& inter_collision,
                                        const FrameInput& frame)
        : team_(team),
          inter_collision_(inter_collision),
          frame_(frame),
          reach_(1.25f * inter_collision.distance),  // at rest, cloths lie the whole distance apart
          table_(inter_collision.table, inter_collision.entries.count, reach_, inter_collision.order) {}

    TREADLE_INLINE void run() {
        if (!has_sleepers_and_movers()) return;
        team_.for_each_single(inter_collision_.entries.count, [&](int index) { place(index); });
        team_.sync();  // and everyone has seen the flags
        table_.fill(team_, inter_collision_.rows,
                    [&](int index) { return inter_collision_.rows[index].w > 0.0f; });
        table_.for_each_point(team_, [&](int index) {
            if (inter_collision_.rows[index].w < 0.0f && is_woken(index))
                wake(entry_at(inter_collision_, frame_, index));
        });
    }

  private:
    enum Flag { kAnySleeper, kAnyMover };

    TREADLE_INLINE bool has_sleepers_and_movers() {
        team_.for_each_single(inter_collision_.entries.count, [&](int index) {
            if (index != inter_collision_.entries.firsts[inter_collision_.entries.owners[index]]) return;
            const InterCollisionEntry first = entry_at(inter_collision_, frame_, index);
            if (!first.next.status->asleep) table_.raise_flag(team_, kAnyMover);
            if (first.next.status->asleep && first.cloth.settings.sleep_speed > 0.0f)
                table_.raise_flag(team_, kAnySleeper);
        });
        team_.sync();
        return table_.flag(kAnySleeper) && table_.flag(kAnyMover);
    }

    // In w is a mover's speed, or minus the speed that wakes a sleeper.
    TREADLE_INLINE void place(int index) {
        const InterCollisionEntry entry = entry_at(inter_collision_, frame_, index);
        inter_collision_.rows[index] = {};
        if (!entry.takes_part() || !entry.last.status->started) return;
        const Vec3<float> start = entry.position_in(entry.last, inter_collision_);
        const float speed = length(entry.position_in(entry.next, inter_collision_) - start) / frame_.dt;
        inter_collision_.rows[index] =
            to_row(start, entry.next.status->asleep ? -entry.cloth.settings.sleep_speed : speed);
    }

    TREADLE_INLINE bool is_woken(int index) const {
        const ClothSettings& settings = entry_at(inter_collision_, frame_, index).cloth.settings;
        const Vec3<float> own = unpack(inter_collision_.rows[index]).xyz;
        bool woken = false;
        table_.visit_near<1>(own, [&](int other) {
            const Vec4<float> mover = unpack(inter_collision_.rows[other]);
            woken |= mover.w > settings.sleep_speed && length(mover.xyz - own) < reach_ &&
                     collides_with_entry(settings, inter_collision_, other);
        });
        return woken;
    }

    // It sets a top speed, or the next frame's test could put the cloth to sleep before it has moved.
    TREADLE_INLINE void wake(const InterCollisionEntry& entry) {
        ClothStatus& status = *entry.next.status;
        const float speed = entry.cloth.settings.sleep_speed;
        if (!team_.exchange(&status.asleep, 0)) return;
        status.quiet_tests = 0;
        status.top_speed_squared = speed * speed;
    }

    Team& team_;
    const InterCollision& inter_collision_;
    const FrameInput& frame_;
    const float reach_;
    const NeighbourTable table_;
};

}  // namespace treadle
