// Behind the bodies' frame, for one thread. A holder that its tether has jerked did not move as the rope's
// copy of it did. What the rope did to that copy would land on the body after it has turned back, and add
// energy.
#pragma once

#include "ropes/tethers.h"

namespace treadle::ropes {

// The share of the tethers' pull on a holder that the rope did not expect.
TREADLE_INLINE float surprise_at(const DeformableRecord& item, const RopeFollowing& input, int slot) {
    constexpr float kTrifle = 5.0f;  // as an acceleration
    float expected = ratio_or_zero(kTrifle, input.proxies[slot].inverse_mass), unexpected = 0.0f;
    for (int end = 0; end < 2 * item.span_count; ++end) {
        const Span& span = item.spans[end / 2];
        const Attachment& attachment = item.attachments[item.attachment_at(end % 2 ? span.last : span.first)];
        const TetherPull& tether = input.pulls[span.joint];
        const int own = end_at(span, end % 2) == kEndB;
        if (attachment.kind != kOnBody || attachment.holder != slot || tether.expected[own] < 0.0f) continue;
        expected += minimum(tether.mean[own], tether.expected[own]);
        unexpected += magnitude(tether.mean[own] - tether.expected[own]);
    }
    const float ratio = minimum(ratio_or_zero(unexpected, expected), 1e3f);
    return ratio * ratio / (1.0f + ratio * ratio);
}

// The share of a load that has come too suddenly. A rope that snags on a corner gives such jolts, and where a
// tether stands by it need not.
TREADLE_INLINE float jolt_in(const BodyLoad& load, const PushedBody& copy) {
    constexpr float kMostGain = 15.0f;  // of acceleration, in a frame
    const float most = length(copy.last_linear) + kMostGain;
    return copy.is_backed ? 1.0f - most / maximum(length(load.linear), most) : 0.0f;
}

// Takes those shares of what it has handed over back.
TREADLE_INLINE void withdraw_from_jerked(const DeformableRecord& item, const RopeFollowing& input) {
    constexpr float kLeast = 1e-3f;
    const DeformableOutput& next = next_output(item, input.frame);
    const int loads = minimum(next.status->load_count, item.load_room);
    // The loads are in the order of the copies, in which holders come first.
    for (int index = 0, place = 0; index < item.work->pushed_count && place < loads; ++index) {
        const PushedBody& copy = item.work->pushed[index];
        if (!copy.holds) return;
        if (next.loads[place].slot != copy.slot) continue;
        BodyLoad& load = next.loads[place++];
        const float share = maximum(surprise_at(item, input, copy.slot), jolt_in(load, copy));
        if (share < kLeast) continue;
        const BodyDelta& given = copy.delta;
        add_impulse({{},
                     given.velocity * -share,
                     given.spin * -share,
                     given.shift * -share,
                     given.turn * -share,
                     given.seconds},
                    input.impulses[copy.slot]);
        load.linear = load.linear * (1.0f - share), load.angular = load.angular * (1.0f - share);
    }
}

}  // namespace treadle::ropes
