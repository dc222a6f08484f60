// Bodies that a gas bears while others hold them. It is too stiff for the lag with which cloth learns of
// those, so its copy of such a body falls freely.
//
// Impulses reach a body as kicks between frames, which a light one at the bottom of a stack would take alone.
// So its copy moves as the whole stack would, and each body of that gets its own part of the change.
#pragma once

#include "cloth/nearby_bodies.h"

namespace treadle {

constexpr float kSupports = 4.0f;  // that a body is taken to have, if it has more than one

// Of a unit mass at the end of `arm`.
TREADLE_INLINE Symmetric<float> inertia_at(Vec3<float> arm) {
    const auto [squares, products] = outer(arm, arm);
    return {{squares.y + squares.z, squares.x + squares.z, squares.x + squares.y}, products * -1.0f};
}

// In the world's axes, for a unit mass.
TREADLE_INLINE Symmetric<float> inertia_of(const BodyProxy& body) {
    return rotate(body.rotation, body.shape->inertia);
}

TREADLE_INLINE bool is_over(Vec3<float> point, const Box& box, Vec3<float> down) {
    const Vec3<float> level = add_scaled(point, down, dot(box.middle() - point, down));
    return box.contains({level, level});
}

// Calls visit(body, slot, its mass in the bottom one's) for those that meet the stack's box, and may lie on
// that one alone.
template <class Visit>
TREADLE_INLINE void for_each_stacked(const Stack& stack, const FrameInput& frame, Visit visit) {
    const BodyProxy& bottom = frame.proxies[stack.slot];
    const Vec3<float> down = unit_or_zero(frame.gravity);
    TREADLE_ROLLED
    for (int slot = 0; slot < frame.body_count; ++slot) {
        const BodyProxy& body = frame.proxies[slot];
        const Box own = load_box(body.box, 0);
        if (stack.box.meets(own) && body.inverse_mass > 0.0f && body.is_supported && body.group &&
            dot(bottom.centre - own.middle(), down) > dot(own.half(), absolute(down)) &&
            is_over(body.centre, load_box(bottom.box, 0), down))
            visit(body, slot, bottom.inverse_mass / body.inverse_mass);
    }
}

// Grows its box, layer by layer.
TREADLE_INLINE void find_layers(Stack& stack, const FrameInput& frame) {
    constexpr int kMostLayers = 16;
    TREADLE_ROLLED
    for (int layer = 0, last = 0; layer < kMostLayers; ++layer) {
        Box grown = stack.box;
        int count = 0;
        for_each_stacked(stack, frame, [&](const BodyProxy& body, int, float) {
            grown.add(load_box(body.box, 0)), ++count;
        });
        if (count == last) return;
        stack.box = grown, last = count;
    }
}

// Boxes only tell what may lie on a body. It does if more than the body's weight is being held up, or if it
// rises or falls. One that has bounced clear of the gas is still pressed together. With no stack, the mass
// is 1.
TREADLE_OUTLINE Stack stack_on(int slot, bool is_borne, const FrameInput& frame) {
    constexpr float kLeastLoad = 1.2f;  // weights
    const BodyProxy& bottom = frame.proxies[slot];
    Stack stack{load_box(bottom.box, 0), inertia_of(bottom), {}, 1.0f, slot};
    const float weight = dot(frame.gravity, frame.gravity), own = dot(bottom.drift, frame.gravity);
    if (!bottom.is_supported || (!is_borne && !(own > kLeastLoad * weight))) return stack;
    find_layers(stack, frame);
    float mass = 1.0f, held = own, falling = 0.0f;
    Vec3<float> moment{};
    Symmetric<float> inertia = stack.inertia;
    for_each_stacked(stack, frame, [&](const BodyProxy& body, int, float share) {
        const Vec3<float> arm = body.centre - bottom.centre;
        mass += share, moment = add_scaled(moment, arm, share);
        held += share * dot(body.drift, frame.gravity), falling += share * dot(body.velocity, frame.gravity);
        inertia = inertia + scaled(inertia_of(body) + inertia_at(arm), share);
    });
    const bool moves = magnitude(falling) > (mass - 1.0f) * weight * static_cast<float>(frame.dt);
    if (is_borne ? !moves && !(maximum(held, own) > kLeastLoad * weight) : held > 0.5f * own) return stack;
    stack.mass = mass, stack.arm = moment * (1.0f / mass);
    stack.inertia = inertia + scaled(inertia_at(stack.arm), -mass);
    return stack;
}

// A gas that is under a stack, but not under its centre of mass, is one of several supports. Were each to
// stop all of it, they would throw it. So its copy does not turn, and gives way as it would to one of four.
TREADLE_INLINE void share_support(Stack& stack, const Box& gas, const FrameInput& frame) {
    const BodyProxy& bottom = frame.proxies[stack.slot];
    const Vec3<float> down = unit_or_zero(frame.gravity), centre = bottom.centre + stack.arm,
                      arm = gas.middle() - centre;
    if (!(dot(gas.middle() - bottom.centre, down) > 0.0f) || is_over(centre, gas, down) ||
        !is_over(gas.middle(), load_box(bottom.box, 0), down))
        return;
    const Vec3<float> lever = cross(arm, down);
    // Supports lie around it, so little more than half of their leverage resists any one tilt.
    constexpr float kAboutOneAxis = 0.6f;
    stack.mobility =
        kSupports * maximum(1.0f / stack.mass, kAboutOneAxis * dot(lever, solve(stack.inertia, lever)));
}

// For one thread, once the borne bodies are known.
TREADLE_OUTLINE void list_stacks(const ClothRecord& cloth, NearbyBodies nearby, const FrameInput& frame) {
    const ClothStatus& last = *last_output(cloth, frame).status;
    const Box gas =
        last.started
            ? placing(last.to.pose.rotation, to_world(last.to.pose, {})).place(Box{last.low, last.high})
            : nearby.box();
    Stacks& stacks = *cloth.gas.stacks;
    stacks.count = 0;
    nearby.for_each([&](int slot) {
        if (stacks.count == kMostStacks || frame.proxies[slot].inverse_mass == 0.0f) return;
        Stack stack = stack_on(slot, nearby.is_borne(slot), frame);
        if (nearby.is_borne(slot)) share_support(stack, gas, frame);
        if (stack.mass > 1.0f || stack.mobility > 0.0f)
            stacks.all[stacks.count++] = stack, nearby.mark_borne(slot);
    });
}

TREADLE_INLINE Stack* find_stack(Stacks& stacks, int slot) {
    TREADLE_ROLLED
    for (int index = 0; index < stacks.count; ++index) {
        if (stacks.all[index].slot == slot) return stacks.all + index;
    }
    return nullptr;
}

// Adds the difference between a free fall and the body's drift, unless something unknown weighs on it.
TREADLE_INLINE void add_free_fall(BodyDelta& delta, const BodyProxy& body, const Stack* stack, float seconds,
                                  float fall) {
    constexpr float kLoaded = 2.5f;  // times its weight
    const float load = stack ? 0.0f : ratio_or_zero(length(body.drift), length(body.free_fall));
    const float share = clamp(kLoaded - load, 0.0f, 1.0f) * body.is_supported;
    const Vec3<float> rest = (body.free_fall - body.drift) * share, spin = body.spin_drift * -share;
    delta.velocity = add_scaled(delta.velocity, rest, seconds),
    delta.shift = add_scaled(delta.shift, rest, fall);
    delta.spin = add_scaled(delta.spin, spin, seconds), delta.turn = add_scaled(delta.turn, spin, fall);
}

// Velocities or accelerations, or their momenta in the bottom body's mass. All are about that one's centre.
struct StackMotion {
    Vec3<float> linear, angular;

    TREADLE_INLINE Vec3<float> at(Vec3<float> arm) const { return linear + cross(angular, arm); }

    // Adds the momenta of a body that has that motion.
    TREADLE_INLINE void add(const BodyProxy& body, Vec3<float> arm, float mass, const StackMotion& own) {
        linear = add_scaled(linear, own.linear, mass);
        angular = add_scaled(angular, inertia_of(body) * own.angular + cross(arm, own.linear), mass);
    }
};

TREADLE_INLINE StackMotion motion_from(const StackMotion& momenta, const Stack& stack) {
    const Vec3<float> spin = solve(stack.inertia, momenta.angular - cross(stack.arm, momenta.linear));
    return {momenta.linear * (1.0f / stack.mass) - cross(spin, stack.arm), spin};
}

// Comes before `integrate_delta`, and takes a stack's sums from it.
TREADLE_OUTLINE void bear_by_gas(BodyDelta& delta, const BodyProxy& body, Stack* stack, float duration) {
    add_free_fall(delta, body, stack, duration, 0.0f);
    if (!stack) return;
    const auto sum = [&](int part) { return static_cast<float>(delta.sums[part]) * (1.0f / kDeltaSteps); };
    const StackMotion gain = motion_from({{sum(0), sum(1), sum(2)}, {sum(3), sum(4), sum(5)}}, *stack);
    // As for any cloth that outweighs a body.
    const float kept = 1.0f / maximum(maximum(1.0f, sum(7) / stack->mass), sum(6) * stack->mobility);
    if (stack->mobility > 0.0f) {
        const Vec3<float> velocity = stack->velocity, spin = stack->spin;
        stack->velocity = add_scaled(velocity, gain.linear, kept),
        stack->spin = add_scaled(spin, gain.angular, kept);
        stack->shift = add_scaled(stack->shift, velocity + stack->velocity, 0.5f * duration);
        stack->turn = add_scaled(stack->turn, spin + stack->spin, 0.5f * duration);
        const float weight = stack->mass * stack->mobility / kSupports;  // its share's, in the copy's own
        delta.velocity = add_scaled(
            add_scaled(delta.velocity, Vec3<float>{sum(0), sum(1), sum(2)}, stack->mobility * kept),
            body.free_fall, (weight - 1.0f) * duration);
    } else {
        delta.velocity = add_scaled(delta.velocity, gain.linear, kept);
        delta.spin = add_scaled(delta.spin, gain.angular, kept);
    }
    for (long long& steps : delta.sums) steps = 0;
}

// Several cloths may bear one stack, and whichever comes first gives the part that is the same for all.
TREADLE_INLINE bool claim_stack(const FrameInput& frame, int slot) {
    const int seen = *static_cast<volatile int*>(frame.claims + slot);
    return seen != frame.ticket && swap_if_equal(frame.claims[slot], seen, frame.ticket) == seen;
}

TREADLE_INLINE void add_steady(Vec3<float> linear, Vec3<float> angular, Impulse& impulse) {
    add_impulse({{}, linear, angular, linear * 0.5f, angular * 0.5f, 1.0f}, impulse);
}

// Each body is being held up directly, but they must come to press on each other, or there would be no
// friction. A sudden change in that would part them, so it starts from the last frame's, and only gains a
// little.
TREADLE_INLINE void press_together(const Stack& stack, const FrameInput& frame) {
    // The share of the others' pushes that the bottom one feels of that gain: downwards, and in other ways.
    constexpr float kPressing = 0.3f, kSteadying = 0.25f;
    constexpr float kMost = 1.5f;  // weights
    const BodyProxy& bottom = frame.proxies[stack.slot];
    StackMotion drifts{}, borne{};
    drifts.add(bottom, {}, 1.0f, {bottom.drift, bottom.spin_drift});
    for_each_stacked(stack, frame, [&](const BodyProxy& body, int, float mass) {
        drifts.add(body, body.centre - bottom.centre, mass, {body.drift, body.spin_drift});
    });
    const StackMotion whole = motion_from(drifts, stack);
    const Vec3<float> down = unit_or_zero(frame.gravity);
    const float pressing = kPressing / stack.mass,
                steadying = kSteadying * minimum(1.0f / stack.mass, smallest(inertia_of(bottom).diagonal) /
                                                                        largest(stack.inertia.diagonal));
    const float kept = 1.0f - steadying, most = kMost * length(frame.gravity);
    for_each_stacked(stack, frame, [&](const BodyProxy& body, int slot, float mass) {
        const Vec3<float> arm = body.centre - bottom.centre;
        const StackMotion own{
            no_longer_than(add_scaled(add_scaled(whole.at(arm), body.drift, -kept), down,
                                      (pressing - steadying) * dot(body.drift, down)),
                           most),
            no_longer_than(add_scaled(whole.angular, body.spin_drift, -kept), most / body.shape->inner)};
        add_steady(own.linear, own.angular, frame.impulses[slot]);
        borne.add(body, arm, -mass, own);
    });
    add_steady(borne.linear, rotate(bottom.rotation, bottom.shape->inverse_inertia) * borne.angular,
               frame.impulses[stack.slot]);
}

// Comes before `add_impulse`.
TREADLE_OUTLINE void share_with_stack(BodyDelta& delta, int slot, const Stack* stack,
                                      const FrameInput& frame) {
    const BodyProxy& bottom = frame.proxies[slot];
    add_free_fall(delta, bottom, stack, -delta.seconds, -delta.fall);
    if (!stack) return;
    if (stack->mobility > 0.0f)
        delta = {{}, stack->velocity, stack->spin, stack->shift, stack->turn, delta.seconds};
    if (stack->mass == 1.0f) return;
    for_each_stacked(*stack, frame, [&](const BodyProxy& body, int other, float) {
        const Vec3<float> arm = body.centre - bottom.centre;
        add_impulse({{},
                     delta.velocity + cross(delta.spin, arm),
                     delta.spin,
                     delta.shift + cross(delta.turn, arm),
                     delta.turn,
                     delta.seconds},
                    frame.impulses[other]);
    });
    if (claim_stack(frame, slot)) press_together(*stack, frame);
}

}  // namespace treadle
