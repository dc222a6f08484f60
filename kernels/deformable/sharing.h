// Several items that push one body, each in a frame of its own. With the whole body before it, each of four
// ropes would bear all of a crate's weight.
//
// So each takes an even part of the mass, and expects the others to push as they did in the last frame. Their
// copies then end up a little apart, which leaves gaps at the holds. If closing those gave the body velocity,
// the expectations would build on it and grow, so they are eased shut: see `gap_left`.
#pragma once

#include "deformable/activity.h"

namespace treadle {

TREADLE_INLINE bool pushes(const DeformableRecord& item, const BodyProxy& body) {
    return item.pushes_bodies && body.inverse_mass > 0.0f;
}

TREADLE_INLINE BodyLoad last_load_on(const DeformableRecord& item, const DeformableFrame& frame, int slot) {
    BodyLoad found{{}, {}, -1, 0};
    for_each_load(item, frame, [&](const BodyLoad& load) {
        if (load.slot == slot) found = load;
    });
    return found;
}

TREADLE_INLINE void tally_load(const DeformableFrame& frame, const BodyLoad& load) {
    BodyTally& tally = frame.tallies[load.slot];
    add_steps(tally.steps, load);
    add_atomically(tally.sizes, static_cast<long long>(minimum(length(load.linear), 1e9f) * kImpulseSteps));
    add_atomically(tally.items, 1);
}

// For an item that has a copy of the body. Returns whether it is a newcomer.
TREADLE_INLINE bool tally_sharer(const DeformableRecord& item, const DeformableFrame& frame, int slot,
                                 int holds) {
    if (const BodyLoad load = last_load_on(item, frame, slot); load.slot >= 0)
        return tally_load(frame, load), false;
    if (holds) return add_atomically(frame.tallies[slot].items, 1), false;
    if (!last_bounds(item, frame).meets(load_box(frame.proxies[slot].box, 0))) return false;
    return add_atomically(frame.tallies[slot].newcomers, 1), true;
}

// A tether's pull holds a body in line like a spring, which over a frame is as good as inertia. That, and the
// span's own mass, count for more at a long arm.
TREADLE_INLINE void tally_spans(const DeformableRecord& item, const DeformableFrame& frame) {
    constexpr float kMost = 1e6f;  // or the sums could overflow
    for (int end = 0; frame.pulls && end < 2 * item.span_count; ++end) {
        const Span& span = item.spans[end / 2];
        const int held = item.attachment_at(end % 2 ? span.last : span.first);
        const int slot = held < 0 ? -1 : body_holding(item.attachments[held], frame);
        if (slot < 0) continue;
        const BodyProxy& body = frame.proxies[slot];
        const auto add = [&](long long& sum, float mass) {
            add_atomically(sum,
                           static_cast<long long>(minimum(mass * body.inverse_mass, kMost) * kImpulseSteps));
        };
        const float arm = length(item.attachments[held].place - body.shape->centre),
                    turning = arm * body.shape->inverse_moments.x,
                    pull = maximum(frame.pulls[span.joint].expected[end % 2 != span.is_swapped], 0.0f);
        BodyTally& tally = frame.tallies[slot];
        add(tally.stiffening, pull * (1.0f / span.rest_length + turning) * frame.dt * frame.dt);
        add(tally.span_masses, span.mass * (1.0f + arm * turning));
        add_atomically(tally.spans, 1);
    }
}

// A light body that is pulled opposite ways would be thrown by the least mistake. This multiplies its
// inertia.
TREADLE_INLINE float ballast_for(const BodyProxy& body, const BodyTally& tally, float dt) {
    constexpr float kMostThrow = 0.1f;  // of its size, in a frame
    if (body.is_supported) return 1.0f + float(tally.stiffening) * (1.0f / kImpulseSteps);
    const float opposed = float(tally.sizes) * (1.0f / kImpulseSteps) - length(rate_in(tally.steps));
    return maximum(1.0f, opposed * dt * dt / (kMostThrow * body.shape->outer));
}

// A rope cannot push, so it eases no more of a gap than its load can bring to rest. A far wider one is
// rushed, unless another item would rush it back.
TREADLE_INLINE void plan_closing(PushedBody& copy, const DeformableRecord& item,
                                 const DeformableFrame& frame) {
    constexpr float kCaution = 0.5f, kMostFrames = 40.0f, kRushed = 0.5f;
    const BodyProxy& body = frame.proxies[copy.slot];
    copy.eased = 1.0f, copy.rushed = 0.0f;
    for_each_holder(item, frame, [&](const Attachment& attachment, int slot) {
        if (slot != copy.slot) return;
        const Vec3<float> arm = rotate(body.rotation, attachment.place - body.shape->centre);
        const Vec3<float> apart = last_output(item, frame).positions[attachment.point] - (body.centre + arm);
        const float gap = magnitude(dot(apart, unit_or_zero(copy.last_linear)));
        const float braking = copy.sharers * length(copy.last_linear + cross(copy.last_angular, arm));
        const float room = kCaution * 0.5f * braking * frame.dt * frame.dt;
        if (gap > room)
            copy.eased = room / gap,
            copy.rushed =
                copy.ballast > 1.0f ? 0.0f : kRushed * maximum(0.0f, 1.0f - kMostFrames * copy.eased);
    });
}

// Once all have been tallied.
TREADLE_INLINE void make_copy(const DeformableRecord& item, const DeformableFrame& frame,
                              const NearBody& near) {
    constexpr int kMostNewcomers = 4;  // the others are likely to be bystanders
    const BodyProxy& body = frame.proxies[near.slot];
    const BodyTally& tally = frame.tallies[near.slot];
    const BodyLoad own = last_load_on(item, frame, near.slot);
    PushedBody copy{};
    copy.slot = near.slot, copy.holds = item.work->pushed[near.pushed].holds,
    copy.last_contacts = own.contacts;
    copy.last_linear = own.linear, copy.last_angular = own.angular;
    const bool is_counted = own.slot >= 0 || copy.holds;
    const float sharers = static_cast<float>(
        tally.items + (is_counted ? 0 : minimum(tally.newcomers + !near.is_newcomer, kMostNewcomers)));
    copy.ballast = is_counted ? ballast_for(body, tally, frame.dt) : 1.0f;
    copy.sharers = sharers / copy.ballast, copy.rushed = 1.0f;
    if (copy.holds && sharers > 1.0f) plan_closing(copy, item, frame);
    const float trust = (copy.holds && sharers > 1.0f ? 1.0f - copy.rushed : 1.0f) / copy.ballast;
    copy.drift = add_scaled(body.drift * (1.0f / copy.ballast),
                            add_scaled(rate_in(tally.steps), own.linear, -sharers), trust);
    copy.spin_drift =
        add_scaled(body.spin_drift, add_scaled(rate_in(tally.steps + 3), own.angular, -sharers), trust);
    if (copy.holds && body.is_supported && body.moving && !is_tethered(copy, body)) {
        // Its supports may cancel the last pull, or it may slide. Trusting them wholly would shake a towed
        // body.
        constexpr float kDoubt = 0.6f;
        copy.drift = add_scaled(copy.drift, body.drift, -kDoubt);
        copy.spin_drift = add_scaled(copy.spin_drift, body.spin_drift, -kDoubt);
    }
    item.work->pushed[near.pushed] = copy;
}

}  // namespace treadle
