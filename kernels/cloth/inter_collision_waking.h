// Wakes a cloth when another that touches it moves faster than its sleep speed.
//
// It looks at where they began the frame, since a support may be far away by the end.
#pragma once

#include "cloth/inter_collision_entry.h"

namespace treadle {

template <class Team>
class CrowdWaking {
  public:
    // It takes over the crowd's rows and its table, whose flags must be down.
    TREADLE_INLINE CrowdWaking(Team& team, const InterCollision& crowd, const FrameInput& frame)
        : team_(team),
          crowd_(crowd),
          frame_(frame),
          reach_(1.25f * crowd.distance),  // at rest, cloths lie the whole distance apart
          table_(crowd.table, crowd.entries.count, reach_, crowd.order) {}

    TREADLE_INLINE void run() {
        if (!has_sleepers_and_movers()) return;
        team_.for_each_single(crowd_.entries.count, [&](int index) { place(index); });
        team_.sync();  // and everyone has seen the flags
        table_.fill(team_, crowd_.rows, [&](int index) { return crowd_.rows[index].w > 0.0f; });
        table_.for_each_point(team_, [&](int index) {
            if (crowd_.rows[index].w < 0.0f && is_stirred(index)) wake(crowd_entry(crowd_, frame_, index));
        });
    }

  private:
    enum Flag { kAnySleeper, kAnyMover };

    TREADLE_INLINE bool has_sleepers_and_movers() {
        team_.for_each_single(crowd_.entries.count, [&](int index) {
            if (index != crowd_.entries.firsts[crowd_.entries.owners[index]]) return;
            const CrowdEntry first = crowd_entry(crowd_, frame_, index);
            if (!first.next.status->asleep) table_.raise_flag(team_, kAnyMover);
            if (first.next.status->asleep && first.cloth.settings.sleep_speed > 0.0f)
                table_.raise_flag(team_, kAnySleeper);
        });
        team_.sync();
        return table_.flag(kAnySleeper) && table_.flag(kAnyMover);
    }

    // In w is a mover's speed, or minus the speed that wakes a sleeper.
    TREADLE_INLINE void place(int index) {
        const CrowdEntry entry = crowd_entry(crowd_, frame_, index);
        crowd_.rows[index] = {};
        if (!entry.takes_part() || !entry.last.status->started) return;
        const Vec3<float> start = entry.position_in(entry.last, crowd_);
        const float speed = length(entry.position_in(entry.next, crowd_) - start) / frame_.dt;
        crowd_.rows[index] =
            to_row(start, entry.next.status->asleep ? -entry.cloth.settings.sleep_speed : speed);
    }

    TREADLE_INLINE bool is_stirred(int index) const {
        const ClothSettings& settings = crowd_entry(crowd_, frame_, index).cloth.settings;
        const Vec3<float> own = unpack(crowd_.rows[index]).xyz;
        bool stirred = false;
        table_.visit_near<1>(own, [&](int other) {
            const Vec4<float> mover = unpack(crowd_.rows[other]);
            stirred |= mover.w > settings.sleep_speed && length(mover.xyz - own) < reach_ &&
                       collides_with_entry(settings, crowd_, other);
        });
        return stirred;
    }

    // With a speed, or a test in the next frame could find it quiet before it has moved.
    TREADLE_INLINE void wake(const CrowdEntry& entry) {
        ClothStatus& status = *entry.next.status;
        const float speed = entry.cloth.settings.sleep_speed;
        if (!team_.exchange(&status.asleep, 0)) return;
        status.quiet_tests = 0;
        status.top_speed_squared = speed * speed;
    }

    Team& team_;
    const InterCollision& crowd_;
    const FrameInput& frame_;
    const float reach_;
    const NeighbourTable table_;
};

}  // namespace treadle
