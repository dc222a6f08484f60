// Before a solver's kernel: decides which items run, and finds the bodies near them.
//
// Items look for bodies in bunches, and bodies are boxed by 64 slots, so that few pairs are tested.
#pragma once

#include "deformable/near_bodies.h"

namespace treadle {

TREADLE_INLINE int words_in(const DeformableFrame& frame) { return (frame.body_count + 63) / 64; }

TREADLE_INLINE const DeformableRecord& record_at(const SurveyLaunch& launch, int slot) {
    return *reinterpret_cast<const DeformableRecord*>(launch.records +
                                                      static_cast<long long>(slot) * launch.record_bytes);
}

// The first launch. It also clears the tallies.
TREADLE_INLINE void box_bodies(const SurveyLaunch& launch, const DeformableFrame& frame, int word) {
    BodyWord boxes;
    for (int slot = 64 * word; slot < minimum(64 * word + 64, frame.body_count); ++slot) {
        const BodyProxy& body = frame.proxies[slot];
        frame.tallies[slot] = {};
        if (!body.shape) continue;
        boxes.all.add(solid_box(body));
        if (body.moving) boxes.moving.add(solid_box(body));
    }
    launch.words[word] = boxes;
}

// Where it may get to by itself.
TREADLE_INLINE Box close_reach(const DeformableRecord& item, const DeformableFrame& frame) {
    const float speed = square_root(last_output(item, frame).status->top_speed_squared),
                gain = length(frame.gravity) * magnitude(item.gravity_scale) * frame.dt;
    return last_bounds(item, frame).grown((2.0f * speed + gain) * frame.dt);
}

// And if it springs back, or something drives it at `speed`.
TREADLE_INLINE Box wide_reach(const Box& close, float speed, float dt) {
    return close.grown(0.5f * length(close.half()) + 2.0f * speed * dt);
}

TREADLE_INLINE float speed_within(const BodyProxy& body, const Box& box) {
    const float arm = minimum(body.shape->outer, length(box.middle() - body.centre) + length(box.half()));
    return length(body.velocity) + length(body.spin) * arm;
}

TREADLE_INLINE float speed_of_holders(const DeformableRecord& item, const DeformableFrame& frame) {
    float speed = 0.0f;
    for (int index = 0; index < item.attachment_count; ++index) {
        const Attachment& attachment = item.attachments[index];
        if (attachment.kind == kOnTarget)
            speed = maximum(
                speed,
                length(attachment.place - last_output(item, frame).positions[attachment.point]) / frame.dt);
    }
    for_each_holder(item, frame, [&](const Attachment&, int slot) {
        speed = maximum(speed, speed_within(frame.proxies[slot], last_bounds(item, frame)));
    });
    return speed;
}

// Sets the bits of the bodies that meet a box. Returns the greatest speed among this thread's.
template <class Team>
TREADLE_INLINE float find_bodies(Team& team, const SurveyLaunch& launch, const DeformableFrame& frame,
                                 const Box& box, bool only_moving, Bits* found) {
    float speed = 0.0f;
    team.for_each_single(words_in(frame), [&](int word) {
        Bits bits = 0;
        if (box.meets(only_moving ? launch.words[word].moving : launch.words[word].all)) {
            for (int slot = 64 * word; slot < minimum(64 * word + 64, frame.body_count); ++slot) {
                const BodyProxy& body = frame.proxies[slot];
                if (!body.shape || (only_moving && !body.moving) || !box.meets(solid_box(body))) continue;
                bits |= Bits{1} << slot % 64;
                speed = maximum(speed, speed_within(body, box));
            }
        }
        found[word] = bits;
    });
    return speed;
}

// `moving` has the bits of the moving bodies near its bunch.
TREADLE_INLINE bool is_near_motion(const DeformableRecord& item, const DeformableFrame& frame,
                                   const Bits* moving) {
    const Box box = close_reach(item, frame);
    bool is_so = false;
    for_each_holder(item, frame,
                    [&](const Attachment&, int slot) { is_so |= frame.proxies[slot].moving != 0; });
    if (is_so) return true;
    for_each_found(moving, frame, [&](int slot) {
        is_so |= collides(item, frame.proxies[slot]) && may_meet(box, frame.proxies[slot]);
    });
    return is_so;
}

// The second.
template <class Team>
TREADLE_INLINE void survey_bunch(Team& team, const SurveyLaunch& launch, const DeformableFrame& frame,
                                 int index) {
    Bunch& bunch = launch.bunches[index];
    Bits* found = launch.found + static_cast<long long>(index) * launch.word_room;
    const auto for_each_item = [&](auto visit) {
        team.for_each_single(bunch.count,
                             [&](int member) { visit(record_at(launch, bunch.first + member)); });
    };
    if (team.leads()) bunch.box = {}, bunch.speed = 0.0f, bunch.is_active = 0;
    team.sync();
    Box own;
    for_each_item([&](const DeformableRecord& item) { own.add(close_reach(item, frame)); });
    merge_box(team, own, bunch.box.low, bunch.box.high);
    team.sync();
    const Box box = bunch.box;
    float speed = find_bodies(team, launch, frame, box, true, found);
    team.sync();
    for_each_item([&](const DeformableRecord& item) {
        DeformableWork& work = *item.work;
        work.arrivals = 0, work.near_count = work.pushed_count = 0;
        work.reach = last_bounds(item, frame);
        const bool is_changed = item.woken_at >= frame.number || frame.world_changed ||
                                is_near_vacated(close_reach(item, frame), frame.vacated);
        work.is_disturbed = is_changed || is_near_motion(item, frame, found);
        work.is_running = decide_activity(item, frame, is_changed, work.is_disturbed);
        if (item.span_count) tally_spans(item, frame);
        if (!work.is_running) {
            if (can_run(item, frame))
                for_each_load(item, frame, [&](const BodyLoad& load) { tally_load(frame, load); });
            return;
        }
        set_bits_atomically(bunch.is_active, 1);
        speed = maximum(speed, speed_of_holders(item, frame));
    });
    team.raise(bunch.speed, speed);
    team.sync();
    if (!bunch.is_active) return;
    find_bodies(team, launch, frame, wide_reach(box, bunch.speed, frame.dt), false, found);
    team.sync();
    for_each_item([&](const DeformableRecord& item) {
        if (!item.work->is_running) return;
        const Box close = close_reach(item, frame);
        item.work->reach = wide_reach(close, bunch.speed, frame.dt);
        if (frame.body_count) list_near_bodies(item, frame, found, close);
    });
}

// The third.
template <class Team>
TREADLE_INLINE void copy_bodies(Team& team, const SurveyLaunch& launch, const DeformableFrame& frame,
                                int index) {
    const Bunch& bunch = launch.bunches[index];
    if (!bunch.is_active) return;
    team.for_each_single(bunch.count, [&](int member) {
        const DeformableRecord& item = record_at(launch, bunch.first + member);
        for (int place = 0; place < item.work->near_count; ++place) {
            if (const NearBody near = item.work->near[place]; near.pushed >= 0) make_copy(item, frame, near);
        }
    });
}

}  // namespace treadle
