// The start and the end of an item's frame. A solver's kernel runs after the survey, and is:
//
//     if (!begin_frame(team, item, frame)) return carry_over(team, item, frame, which, count);  // each extra
//     Obstacles obstacles(item, frame, substeps_of(item, frame));
//     for (int substep = 0; substep < obstacles.substeps(); ++substep) {
//         obstacles.begin_substep(team, substep);
//         ...  // hold and pull; then, last, the contacts
//     }
//     ...  // write all of next_output(item, frame), but for its status and loads
//     end_frame(team, obstacles);
//
// Every thread of the team makes each of these calls. They use its leads, for_each_single, sync, lower and
// raise. Nothing may write to the last output.
#pragma once

#include "deformable/obstacles.h"

namespace treadle {

constexpr float kMostItemSpeed = 1e12f;

TREADLE_INLINE int substeps_of(const DeformableRecord& item, const DeformableFrame& frame) {
    constexpr float kSlack = 1e-3f;  // so that rounding adds none
    return maximum(1, static_cast<int>(frame.dt * item.frequency - kSlack) + 1);
}

// Whether an item that does not run has yet to bring its last output over to the next.
TREADLE_INLINE bool must_carry_over(const DeformableRecord& item, const DeformableFrame& frame) {
    return last_output(item, frame).status->idle_frames < kSettledFrames;
}

// For an item that does not run: keeps one of its extras, which has `count` of `Value`.
template <class Value, class Team>
TREADLE_INLINE void carry_over(Team& team, const DeformableRecord& item, const DeformableFrame& frame,
                               int which, int count) {
    if (!must_carry_over(item, frame)) return;
    const Value* last = last_output(item, frame).extra<Value>(which);
    Value* next = next_output(item, frame).extra<Value>(which);
    team.for_each_single(count, [&](int index) { next[index] = last[index]; });
}

// False if the item sleeps, has failed or is disabled. It has no barrier.
template <class Team>
TREADLE_INLINE bool begin_frame(Team& team, const DeformableRecord& item, const DeformableFrame& frame) {
    if (item.work->is_running) return true;
    if (!must_carry_over(item, frame)) return false;
    const DeformableOutput &last = last_output(item, frame), &next = next_output(item, frame);
    const bool is_asleep = next.status->asleep;
    team.for_each_single(item.point_count, [&](int point) {
        next.positions[point] = last.positions[point];
        next.velocities[point] = is_asleep ? Vec3<float>{} : last.velocities[point];
    });
    return false;
}

// By its bits, which fast maths cannot reason away.
TREADLE_INLINE bool is_below(float value, float limit) {
    return (bits_of(value) & 0x7fffffffu) < bits_of(limit);
}

// An item that has turned non-finite stays where it was. Its extras are void until it is reset.
template <class Team>
TREADLE_INLINE void stop_item(Team& team, const DeformableRecord& item, const DeformableFrame& frame) {
    const DeformableOutput &last = last_output(item, frame), &next = next_output(item, frame);
    team.for_each_single(item.point_count, [&](int point) {
        next.positions[point] = last.positions[point], next.velocities[point] = {};
    });
    if (!team.leads()) return;
    next.status->low = last.status->low, next.status->high = last.status->high;
    next.status->top_speed_squared = 0.0f;
    frame.alarms[kItemFailed] = 1;
}

// It starts with a barrier. Works out the status, and hands the bodies their impulses.
template <class Team>
TREADLE_INLINE void end_frame(Team& team, Obstacles& obstacles) {
    const DeformableRecord& item = obstacles.item();
    const DeformableOutput& next = next_output(item, obstacles.frame());
    DeformableStatus& status = *next.status;
    team.sync();
    Box box;
    float top = 0.0f;
    team.for_each_single(item.point_count, [&](int point) {
        const Vec3<float> position = next.positions[point], velocity = next.velocities[point];
        const float squared = dot(velocity, velocity);
        if (is_below(dot(position, position), 12.0f * kMaxLength * kMaxLength) &&
            is_below(squared, kMostItemSpeed * kMostItemSpeed)) {
            box.add(position), top = maximum(top, squared);
        } else {
            set_bits_atomically(status.failed, 1);
        }
    });
    merge_box(team, box, status.low, status.high);
    team.raise(status.top_speed_squared, top);
    team.sync();
    if (status.failed) return stop_item(team, item, obstacles.frame());
    obstacles.hand_over(team);
}

}  // namespace treadle
