// Whether an item runs in a frame, or sleeps.
#pragma once

#include "deformable/pushed_body.h"

namespace treadle {

TREADLE_INLINE Box last_bounds(const DeformableRecord& item, const DeformableFrame& frame) {
    const DeformableStatus& last = *last_output(item, frame).status;
    return Box{last.low, last.high}.grown(item.radius);
}

TREADLE_INLINE bool can_run(const DeformableRecord& item, const DeformableFrame& frame) {
    return item.enabled && !last_output(item, frame).status->failed;
}

TREADLE_INLINE bool collides(const DeformableRecord& item, const BodyProxy& body) {
    return (item.collision_group & body.mask) && (body.group & item.collision_mask);
}

TREADLE_INLINE bool is_near_vacated(const Box& box, const Row* vacated) {
    const float margin = 0.01f * length(box.half());
    for (int row = 1; vacated && row <= static_cast<int>(vacated[0].x); ++row) {
        const Vec4<float> ball = unpack(vacated[row]);
        if (reaches(ball.xyz, ball.w + margin, box) > 0.0f) return true;
    }
    return false;
}

// Calls visit(attachment, slot) once for each body that holds the item.
template <class Visit>
TREADLE_INLINE void for_each_holder(const DeformableRecord& item, const DeformableFrame& frame, Visit visit) {
    for (int index = 0; index < item.attachment_count; ++index) {
        const Attachment& attachment = item.attachments[index];
        if (!attachment.holds) continue;
        if (const int slot = body_holding(attachment, frame); slot >= 0) visit(attachment, slot);
    }
}

// Calls visit(load) for those of the last frame.
template <class Visit>
TREADLE_INLINE void for_each_load(const DeformableRecord& item, const DeformableFrame& frame, Visit visit) {
    const DeformableOutput& last = last_output(item, frame);
    for (int index = 0; index < minimum(last.status->load_count, item.load_room); ++index) {
        const BodyLoad& load = last.loads[index];
        if (load.slot < frame.body_count && frame.proxies[load.slot].inverse_mass > 0.0f) visit(load);
    }
}

TREADLE_INLINE void add_steps(long long* steps, const BodyLoad& load) {
    const float rates[6] = {load.linear.x,  load.linear.y,  load.linear.z,
                            load.angular.x, load.angular.y, load.angular.z};
    for (int part = 0; part < 6; ++part)
        add_atomically(steps[part], static_cast<long long>(clamp(rates[part], -1e9f, 1e9f) * kImpulseSteps));
}

// Without its loads, what a sleeping item bears would wake and fall.
TREADLE_INLINE void keep_loads(const DeformableRecord& item, const DeformableFrame& frame) {
    const DeformableOutput& next = next_output(item, frame);
    int count = 0;
    for_each_load(item, frame, [&](const BodyLoad& load) {
        next.loads[count++] = load;
        add_steps(frame.impulses[load.slot].steps, load),
            add_steps(frame.impulses[load.slot].steps + 6, load);
    });
    next.status->load_count = count;
}

// Starts the next status, and returns whether the item runs. A body that is awake only puts off its sleep, so
// that it can sleep as soon as the body does, before a tremor of its load wakes that again.
TREADLE_INLINE bool decide_activity(const DeformableRecord& item, const DeformableFrame& frame,
                                    bool is_changed, bool is_disturbed) {
    const DeformableStatus last = *last_output(item, frame).status;
    DeformableStatus& next = *next_output(item, frame).status;
    const bool is_quiet = !is_changed && last.top_speed_squared < item.sleep_speed * item.sleep_speed &&
                          last.load_count <= item.load_room;
    const float still_for = is_quiet ? minimum(last.still_for + frame.dt, item.sleep_time) : 0.0f;
    const bool is_able = can_run(item, frame),
               is_asleep = is_able && is_quiet && !is_disturbed && still_for >= item.sleep_time;
    if (is_able && !is_asleep) {
        const Box empty;
        next = {empty.low, empty.high, 0.0f, still_for};
        return true;
    }
    next = {last.low,  last.high,   is_asleep ? 0.0f : last.top_speed_squared,    still_for,
            is_asleep, last.failed, minimum(last.idle_frames + 1, kSettledFrames)};
    if (is_asleep) keep_loads(item, frame);
    return false;
}

}  // namespace treadle
