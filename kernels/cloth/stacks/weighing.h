// What a stack's members make of it, and the forces between them. All is for one thread.
#pragma once

#include "cloth/stacks/supports.h"

namespace treadle {

// Calls visit(slot, body).
template <class Visit>
TREADLE_INLINE void for_each_member(const Stack& stack, const FrameInput& frame, Visit visit) {
    TREADLE_ROLLED
    for (int which = 0; which < stack.count; ++which)
        visit(stack.members[which], frame.proxies[stack.members[which]]);
}

TREADLE_INLINE void weigh_members(Stack& stack, const StackedBody* bodies, const FrameInput& frame) {
    const Vec3<float> origin = frame.proxies[stack.members[0]].centre;
    Vec3<float> moment{};
    for_each_member(stack, frame, [&](int slot, const BodyProxy& body) {
        const float mass = 1.0f / body.inverse_mass;
        stack.box.add(box_of(body));
        stack.mass += mass, moment = add_scaled(moment, body.centre - origin, mass);
        stack.inertia = stack.inertia + scaled(inertia_of(body) + inertia_at(body.centre - origin), mass);
        stack.is_propped |= bodies[slot].is_propped;
    });
    const Vec3<float> arm = moment * (1.0f / stack.mass);
    stack.centre = origin + arm, stack.inertia = stack.inertia + scaled(inertia_at(arm), -stack.mass);
}

// The lightest foot sets how fast the forces between members may change.
TREADLE_INLINE void weigh_feet(Stack& stack, StackedBody* bodies, const FrameInput& frame) {
    constexpr float kJolt = 0.3f;        // of its weight, in a frame
    constexpr float kUnevenness = 1.5f;  // the greatest support's share, in even ones
    const Vec3<float> down = unit_or_zero(frame.gravity);
    const auto [x, y, z] = stack.inertia.diagonal;
    const float tallness = (0.5f * (x + y + z) - dot(down, stack.inertia * down)) / stack.mass;
    float feet = 0.0f, lightest = stack.mass, least_steady = stack.mass;
    for_each_member(stack, frame, [&](int slot, const BodyProxy& body) {
        if (bodies[slot].is_upper) return;
        const float mass = 1.0f / body.inverse_mass, height = dot(body.centre - stack.centre, down);
        const float own = smallest(body.shape->inertia.diagonal);
        feet += 1.0f, lightest = minimum(lightest, mass);
        least_steady = minimum(least_steady, mass * own / (own + tallness + height * height));
    });
    stack.pressing = kJolt * feet * lightest / stack.mass;
    stack.steadying = kJolt * feet * least_steady / stack.mass;
    const float burden = stack.mass / maximum(maximum(feet, 1.0f), stack.supports / kUnevenness);
    for_each_member(stack, frame, [&](int slot, const BodyProxy&) {
        bodies[slot].burden = bodies[slot].is_upper ? minimum(burden, lightest) : burden;
    });
}

// A light foot soon takes the speed of what is on it. A heavy body that lands would drive it right into the
// gas before that knew.
TREADLE_INLINE void foresee_blow(Stack& stack, const StackedBody* bodies, const FrameInput& frame) {
    Spatial<float> momenta{};
    float waits = 0.0f, weights = 0.0f;
    for_each_member(stack, frame, [&](int slot, const BodyProxy& body) {
        Vec3<float> closing{};
        for (int layer = 0, at = slot; layer < kMostLayers && bodies[at].is_upper;
             ++layer, at = bodies[at].lower)
            closing = closing + bodies[at].closing;
        momenta = momenta + momenta_of(body, stack, {closing, {}});
        const float weight = length(closing) / body.inverse_mass;
        waits += bodies[slot].wait * weight, weights += weight;
    });
    stack.blow = motion_from(momenta, stack.mass, stack.turning), stack.wait = ratio_or_zero(waits, weights);
}

// Only an eased part of what the gases ask sets the forces between members. This carries on the rest of the
// last frame's.
TREADLE_INLINE void keep_pressing(const Stack& stack, const StackedBody* bodies, const FrameInput& frame) {
    constexpr float kMost = 1.5f;  // weights, on an upper one. Whatever else pushes a member would add up
    const auto kept_by = [&](const BodyProxy& body) {
        const Spatial<float> drift = Spatial<float>{body.drift, body.spin_drift} * body.is_supported;
        return eased(drift, stack, frame.gravity) - drift;
    };
    Spatial<float> momenta{};
    for_each_member(stack, frame, [&](int, const BodyProxy& body) {
        momenta = momenta + momenta_of(body, stack, kept_by(body));
    });
    const Spatial<float> whole = motion_from(momenta, stack.mass, stack.inertia);
    const float most = kMost * length(frame.gravity);
    float greatest = most;
    for_each_member(stack, frame, [&](int slot, const BodyProxy& body) {
        const Spatial<float> own = kept_by(body) - motion_of(body, stack, whole);
        if (bodies[slot].is_upper)
            greatest =
                maximum(greatest, maximum(length(own.linear), length(own.angular) * body.shape->inner));
    });
    for_each_member(stack, frame, [&](int slot, const BodyProxy& body) {
        const Spatial<float> own = (kept_by(body) - motion_of(body, stack, whole)) * (most / greatest);
        add_change(own, own * 0.5f, 1.0f, frame.impulses[slot]);
    });
}

}  // namespace treadle
