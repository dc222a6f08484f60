// How a gas moves its copies of the bodies that it bears. It is too stiff for the lag with which cloth learns
// of what else holds them, so the copies fall freely.
#pragma once

#include "cloth/nearby_bodies.h"
#include "cloth/stacks/motion.h"

namespace treadle {

// Adds the difference between a free fall and the body's drift, unless something unknown weighs on it.
TREADLE_INLINE void add_free_fall(BodyDelta& delta, const BodyProxy& body, bool is_load_known, float seconds,
                                  float fall) {
    constexpr float kLoaded = 2.5f;  // times its weight
    const float load = is_load_known ? 0.0f : ratio_or_zero(length(body.drift), length(body.free_fall));
    const float share = clamp(kLoaded - load, 0.0f, 1.0f) * body.is_supported;
    const Vec3<float> rest = (body.free_fall - body.drift) * share, spin = body.spin_drift * -share;
    delta.velocity = add_scaled(delta.velocity, rest, seconds),
    delta.shift = add_scaled(delta.shift, rest, fall);
    delta.spin = add_scaled(delta.spin, spin, seconds), delta.turn = add_scaled(delta.turn, spin, fall);
}

TREADLE_INLINE bool is_member(const Bearings& bearings, const Bearing& bearing, int slot) {
    return bearings.bodies[slot].stack == bearing.stack->members[0];
}

TREADLE_INLINE bool is_in_stack(const Bearings& bearings, int slot) {
    TREADLE_ROLLED
    for (int index = 0; index < bearings.count; ++index) {
        if (is_member(bearings, bearings.all[index], slot)) return true;
    }
    return false;
}

TREADLE_INLINE float sum_in(const BodyDelta& delta, int part) {
    return static_cast<float>(delta.sums[part]) * (1.0f / kDeltaSteps);
}

// What the contacts would have done to a member alone. Its sums of impulses run on through the frame.
TREADLE_INLINE Spatial<float> asked_of(const BodyDelta& delta, const BodyProxy& body) {
    const Vec3<float> moment{sum_in(delta, 3), sum_in(delta, 4), sum_in(delta, 5)};
    return {{sum_in(delta, 0), sum_in(delta, 1), sum_in(delta, 2)},
            rotate(body.rotation, body.shape->inverse_inertia) * moment};
}

// In place of `integrate_delta`, for all members that are near.
TREADLE_OUTLINE void move_stack(Bearings& bearings, int index, NearbyBodies nearby, const FrameInput& frame,
                                float duration) {
    Bearing& bearing = bearings.all[index];
    const Stack& stack = *bearing.stack;
    const auto for_each_member = [&](auto visit) {
        nearby.for_each([&](int slot) {
            if (is_member(bearings, bearing, slot)) visit(nearby.delta(slot), frame.proxies[slot]);
        });
    };
    Spatial<float> asked{};
    float skin = 0.0f;
    for_each_member([&](const BodyDelta& delta, const BodyProxy& body) {
        asked = asked + momenta_of(body, stack, asked_of(delta, body));
        skin += sum_in(delta, 7) / body.inverse_mass;
    });
    // As for any cloth that outweighs a body.
    const Spatial<float> gain =
        (asked - bearing.asked) * (1.0f / maximum(1.0f, skin / (bearing.share * stack.mass)));
    bearing.moved = bearing.moved + (bearing.given + gain * 0.5f) * duration;
    bearing.asked = asked, bearing.given = bearing.given + gain;
    const Spatial<float> replica = motion_from({gain.linear, gain.angular - cross(bearing.arm, gain.linear)},
                                               stack.mass, stack.inertia) *
                                   (1.0f / bearing.share);
    for_each_member([&](BodyDelta& delta, const BodyProxy& body) {
        add_free_fall(delta, body, stack.count > 1 || bearings.bodies[stack.members[0]].is_uncovered,
                      duration, 0.0f);
        delta.velocity = add_scaled(delta.velocity, body.free_fall,
                                    maximum(bearing.weight / bearing.share - 1.0f, 0.0f) * duration);
        if (delta.seconds <= stack.wait && stack.wait < delta.seconds + duration) {
            delta.velocity = delta.velocity + stack.blow.at(body.centre - stack.centre);
            delta.spin = delta.spin + stack.blow.angular;
        }
        delta.velocity = delta.velocity + replica.at(body.centre - stack.centre - bearing.arm);
        delta.spin = delta.spin + replica.angular;
        delta.shift = add_scaled(delta.shift, delta.velocity, duration);
        delta.turn = add_scaled(delta.turn, delta.spin, duration);
        delta.seconds += duration, delta.fall += delta.seconds * duration;
        delta.sums[6] = delta.sums[7] = 0;
    });
}

// In place of `add_impulse`. Each member gets its part of the stack's change, and the eased forces between
// them.
TREADLE_OUTLINE void push_stack(const Bearings& bearings, int index, NearbyBodies nearby,
                                const FrameInput& frame, float seconds) {
    const Bearing& bearing = bearings.all[index];
    const Stack& stack = *bearing.stack;
    Spatial<float> direct{};
    nearby.for_each([&](int slot) {
        if (stack.count == 1 || !is_member(bearings, bearing, slot)) return;
        const BodyProxy& body = frame.proxies[slot];
        const Spatial<float> own = eased(asked_of(nearby.delta(slot), body), stack, frame.gravity);
        add_change(own, own * (0.5f * seconds), seconds, frame.impulses[slot]);
        direct = direct + momenta_of(body, stack, own);
    });
    const Spatial<float> taken = motion_from(direct, stack.mass, stack.inertia);
    const Spatial<float> gain = motion_from(bearing.given, stack.mass, stack.turning) - taken,
                         move =
                             motion_from(bearing.moved, stack.mass, stack.turning) - taken * (0.5f * seconds);
    TREADLE_ROLLED
    for (int which = 0; which < stack.count; ++which) {
        const int slot = stack.members[which];
        const BodyProxy& body = frame.proxies[slot];
        add_change(motion_of(body, stack, gain), motion_of(body, stack, move), seconds, frame.impulses[slot]);
    }
}

}  // namespace treadle
