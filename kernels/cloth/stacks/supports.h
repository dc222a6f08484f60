// The gases under a stack. Were each to stop all of it, they would throw it. So they split its mass as they
// do its weight, and each bears a replica that is centred over itself.
#pragma once

#include "cloth/local_frame.h"
#include "cloth/stacks/motion.h"

namespace treadle {

// Of a unit mass at the end of `arm`.
TREADLE_INLINE Symmetric<float> inertia_at(Vec3<float> arm) {
    const auto [squares, products] = outer(arm, arm);
    return {{squares.y + squares.z, squares.x + squares.z, squares.x + squares.y}, products * -1.0f};
}

TREADLE_INLINE Box box_of(const BodyProxy& body) { return load_box(body.box, 0); }
TREADLE_INLINE Box overlap_of(const Box& a, const Box& b) {
    return {greatest(a.low, b.low), least(a.high, b.high)};
}

TREADLE_INLINE GasPlace place_of_gas(const ClothRecord& cloth, const FrameInput& frame) {
    const ClothStatus& last = *last_output(cloth, frame).status;
    const ClothSettings& settings = cloth.settings;
    if (!cloth.gas.rows || !last.started || last.failed || !settings.enabled) return {};
    const Box box =
        placing(last.to.pose.rotation, to_world(last.to.pose, {})).place(Box{last.low, last.high});
    const float margin =
        0.5f * minimum(radius_of(cloth.gas) * settings.extent * settings.rest_scale, smallest(box.half()));
    return {box.grown(-margin), box.grown(margin), settings.collision_group, settings.collision_mask};
}

TREADLE_INLINE bool is_beneath(const GasPlace& gas, const BodyProxy& body, Vec3<float> down) {
    const Box box = box_of(body);
    if (!gas.reach.meets(box) || !(gas.group & body.mask) || !(body.group & gas.mask)) return false;
    const float depth = dot(gas.core.middle() - body.centre, down) + dot(gas.core.half(), absolute(down));
    const Vec3<float> floor =
        least(greatest(add_scaled(body.centre, down, depth), gas.core.low), gas.core.high);
    const Vec3<float> level = add_scaled(floor, down, dot(box.middle() - floor, down));
    return depth > 0.0f && box.contains({level, level});
}

TREADLE_INLINE bool supports(const GasPlace& gas, const Stack& stack, const FrameInput& frame) {
    if (!gas.reach.meets(stack.box)) return false;
    const Vec3<float> down = unit_or_zero(frame.gravity);
    TREADLE_ROLLED
    for (int which = 0; which < stack.count; ++which) {
        if (is_beneath(gas, frame.proxies[stack.members[which]], down)) return true;
    }
    return false;
}

// To where a gas bears it, level with its centre.
TREADLE_INLINE Vec3<float> arm_to(const GasPlace& gas, const Stack& stack, Vec3<float> down) {
    const Vec3<float> arm = overlap_of(gas.core, stack.box).middle() - stack.centre;
    return add_scaled(arm, down, -dot(arm, down));
}

// Their shares follow the lever rule, by least squares. The stack turns with the inertia of all its replicas.
TREADLE_INLINE void find_supports(Stack& stack, const GasPlace* gases, int count, const FrameInput& frame) {
    constexpr float kLeastSpread = 0.05f;  // of its size. Supports that are in a line cannot resist a roll
    const Vec3<float> down = unit_or_zero(frame.gravity);
    Vec3<float> sum{};
    Symmetric<float> spread{};
    TREADLE_ROLLED
    for (int index = 0; index < count; ++index) {
        if (!supports(gases[index], stack, frame)) continue;
        const Vec3<float> arm = arm_to(gases[index], stack, down);
        sum = sum + arm, spread = spread + inertia_at(arm), ++stack.supports;
    }
    stack.turning = stack.inertia;
    const float each = ratio_or_zero(1.0f, float(stack.supports));
    stack.middle = sum * each;
    spread = scaled(spread, each) + scaled(inertia_at(stack.middle), -1.0f);
    const float slack = kLeastSpread * kLeastSpread * dot(stack.box.half(), stack.box.half());
    stack.slope =
        cross(down, solve(spread + Symmetric<float>{{slack, slack, slack}, {}}, cross(down, stack.middle)));
    stack.overhang = stack.slope * slack;
    stack.turning = stack.inertia + scaled(spread, stack.mass);
}

// The share of its weight that is left for the gases, if a prop is at its far end from them.
TREADLE_INLINE float share_beside_prop(const Stack& stack) {
    const float near = length(stack.middle);
    const Vec3<float> away = unit_or_zero(stack.middle) * -1.0f;
    const float far = dot(stack.box.middle() - stack.centre, away) + dot(stack.box.half(), absolute(away));
    return near > 0.0f ? far / (near + far) : 1.0f;
}

// Bodies run a frame on the gases' last pushes, and are corrected by the difference. What a prop has absorbed
// of those comes back in that, and would grow unless the gases stop under half of the stack at a time.
TREADLE_INLINE Bearing bearing_of(const GasPlace& gas, const Stack& stack, const FrameInput& frame) {
    constexpr float kLeastShare = 0.2f;  // of an even one
    constexpr float kBesideProp = 0.35f;
    const float stopped = stack.is_propped ? kBesideProp : 1.0f;
    if (!supports(gas, stack, frame)) return {&stack, {}, stopped, 0.0f};
    if (stack.supports == 1 && !stack.is_propped) return {&stack, {}, 1.0f, 1.0f};
    const Vec3<float> arm = arm_to(gas, stack, unit_or_zero(frame.gravity));
    const float lever =
        stack.is_propped ? share_beside_prop(stack) : 1.0f + dot(arm - stack.middle, stack.slope);
    const float weight = minimum(maximum(lever, kLeastShare) / stack.supports, 1.0f);
    return {&stack, stack.is_propped ? arm : arm + stack.overhang, weight * stopped, weight};
}

}  // namespace treadle
