// A hub is a dynamic body that many smaller ones lie on, such as a deck with its cargo. A colour for each of
// those contacts would solve them one at a time. Instead they share the first colours, and each meets an
// equal share of the hub's mass. What they do to it is summed as integers, and applied after those colours.
// The hub's other constraints come later, and meet all of its mass.
#pragma once

#include "rigid/solver_body.h"

namespace treadle {

constexpr int kSplitColours = 8;
constexpr Bits kSplitMask = (Bits{1} << kSplitColours) - 1;

// A hard landing would sink into a share, and a bounce needs the whole of both bodies.
TREADLE_INLINE bool is_impact(const RigidStep& step, const Manifold& manifold) {
    constexpr float kGentleShare = 0.4f;  // of the speed at which overlaps are undone
    const Body a = body_at(step.scene, manifold.a), b = body_at(step.scene, manifold.b);
    const Vec3<float> velocity = a.velocity - b.velocity - cross(b.spin, a.centre() - b.centre());
    const float gain = length(step.gravity) * step.dt + length(a.turning()) * a.shape().outer;
    const bool is_bouncy = a.record.restitution + b.record.restitution > 0.0f;
    const float least = is_bouncy ? least_bounce(step) : kGentleShare * max_bias_speed(step, manifold.a);
    return gain - dot(velocity, manifold.normal) >= least;
}

// Whether a contact counts towards making its second body a hub. A share would sink into what bears the hub,
// so only what lies on it counts.
TREADLE_INLINE bool is_burden(const RigidStep& step, const Manifold& manifold) {
    constexpr float kLeastSizeRatio = 2.0f, kLeastCosine = 0.5f;
    const BodyRecord &a = step.scene.bodies[manifold.a], &b = step.scene.bodies[manifold.b];
    return b.kind == kDynamic && b.shape->outer > kLeastSizeRatio * a.shape->outer &&
           -dot(manifold.normal, step.gravity) >= kLeastCosine * length(step.gravity) &&
           !is_impact(step, manifold);
}

// For a contact with a hub. A body that far outweighs its share would sink into it.
TREADLE_INLINE bool may_split(const RigidStep& step, const Manifold& manifold) {
    constexpr float kMostShares = 2.0f;
    const float share = step.scene.bodies[manifold.b].mass / step.burdens[manifold.b];
    return is_burden(step, manifold) && step.scene.bodies[manifold.a].mass <= kMostShares * share;
}

// Null if it is not one.
TREADLE_INLINE Hub* hub_of(const RigidStep& step, int slot) {
    const int number = step.body_scratch[slot].hub;
    return number ? step.hubs + number - 1 : nullptr;
}

// For a body that has entered the solver.
TREADLE_INLINE void note_if_hub(const RigidStep& step, int slot) {
    if (step.burdens[slot] < kLeastBurdens || !is_movable(step, slot)) return;
    const int index = add_atomically(step.counters->hubs, 1);
    step.hubs[index] = {slot};
    step.body_scratch[slot].hub = index + 1;
    step.taken_colours[slot] = kSplitMask;
}

TREADLE_INLINE bool is_split(const RigidStep& step, const Manifold& manifold) {
    return manifold.colour >= 0 && manifold.colour < kSplitColours && hub_of(step, manifold.b);
}

// Into how many parts the mass of a manifold's second body is split.
TREADLE_INLINE float shares_of(const RigidStep& step, const Manifold& manifold) {
    return is_split(step, manifold) ? step.burdens[manifold.b] : 1.0f;
}

// What 1 stands for in a hub's sums.
struct SumUnits {
    float linear, angular;
};

TREADLE_INLINE SumUnits kick_units(const RigidStep& step, int slot) {
    const float spin = step.frequency * 0x1p-46f;
    return {spin * step.scene.bodies[slot].shape->outer, spin};
}

TREADLE_INLINE SumUnits warm_units(const RigidStep& step, int slot) {
    const BodyRecord& record = step.scene.bodies[slot];
    const float impulse = kick_units(step, slot).linear * record.mass;
    return {impulse, impulse * record.shape->outer};
}

TREADLE_INLINE void add_to_sums(long long* sums, const Spatial<float>& value, SumUnits units) {
    constexpr float kMostUnits = 0x1p62f;
    const auto add = [](long long* three, Vec3<float> vector) {
        for (int axis = 0; axis < 3; ++axis) {
            const float part = pick(vector, axis);
            if (magnitude(part) < kMostUnits && part != 0.0f)
                add_atomically(three[axis], static_cast<long long>(part));
        }
    };
    add(sums, value.linear * (1.0f / units.linear));
    add(sums + 3, value.angular * (1.0f / units.angular));
}

// Adds the sums to two rows, and clears them.
TREADLE_INLINE void move_sums(long long* sums, SumUnits units, Row* rows) {
    const auto move = [](long long* three, float unit, Row& row) {
        const Vec3<float> sum{float(three[0]), float(three[1]), float(three[2])};
        row = to_row(add_scaled(unpack(row).xyz, sum, unit), row.w);
        three[0] = three[1] = three[2] = 0;
    };
    move(sums, units.linear, rows[0]);
    move(sums + 3, units.angular, rows[1]);
}

// `motion` is the velocity and the spin that a contact has left its share of the hub with.
TREADLE_OUTLINE void kick_hub(const RigidStep& step, int slot, Spatial<float> motion) {
    const Row* rows = rows_of(step, slot);
    const float share = 1.0f / step.burdens[slot];
    const Spatial<float> kick{(motion.linear - unpack(rows[kVelocity]).xyz) * share,
                              (motion.angular - unpack(rows[kSpin]).xyz) * share};
    add_to_sums(hub_of(step, slot)->kicks, kick, kick_units(step, slot));
}

TREADLE_OUTLINE void warm_hub(const RigidStep& step, int slot, Spatial<float> impulse) {
    add_to_sums(hub_of(step, slot)->warm_start, impulse, warm_units(step, slot));
}

// After the split colours.
TREADLE_OUTLINE void settle_hub(const RigidStep& step, int index) {
    static_assert(kSpin == kVelocity + 1);
    Hub& hub = step.hubs[index];
    move_sums(hub.kicks, kick_units(step, hub.slot), rows_of(step, hub.slot) + kVelocity);
    move_sums(hub.warm_start, warm_units(step, hub.slot), warm_rows_of(step, hub.slot));
}

// Calls visit(lane, value) for the lanes that have more than one share.
template <class Lanes, class Real, class Visit>
TREADLE_INLINE void for_each_split(Real shares, const Spatial<Real>& values, Visit visit) {
    Row linear[Lanes::kWidth], angular[Lanes::kWidth];
    Lanes::store_rows(linear, {values.linear, shares});
    Lanes::store_rows(angular, {values.angular, shares});
    TREADLE_ROLLED
    for (int lane = 0; lane < Lanes::kWidth; ++lane) {
        if (linear[lane].w > 1.0f)
            visit(lane, Spatial<float>{unpack(linear[lane]).xyz, unpack(angular[lane]).xyz});
    }
}

}  // namespace treadle
