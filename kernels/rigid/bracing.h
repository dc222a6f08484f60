// Bracing handles large mass ratios. A light body that is trapped under a heavy one gets the heavy one's
// inertia, for this step, in the directions in which its supports hold it. That changes no motion, since it
// cannot move that way. But each pass of the solver now halves the heavy body's speed, instead of reducing it
// by the ratio of their masses.
#pragma once

#include "core/search.h"
#include "rigid/integration.h"
#include "rigid/loads.h"

namespace treadle {

TREADLE_INLINE bool is_bouncy(const RigidStep& step, const Thrust& thrust) {
    return step.scene.bodies[thrust.from].restitution + step.scene.bodies[thrust.to].restitution > 0.0f;
}

// A load is a mass.
struct Weight {
    static constexpr float kLeastCosine = 0.9f;
    static constexpr float kImpactFactor = 8.0f;   // an impact has to be stopped at once, even by an equal
    static constexpr float kBounceFactor = 64.0f;  // a bounce has to be as if off the ground behind
    static constexpr float kLeastRatio = 8.0f;     // warm starts cope with a steady load of less

    static TREADLE_INLINE float source(const RigidStep& step, const Thrust& thrust) {
        if (!is_movable(step, thrust.from)) return 0.0f;
        const BodyRecord& record = step.scene.bodies[thrust.from];
        const float approach = step.pair_scratch[thrust.pair].approach;
        const bool is_impact = approach > least_bounce(step);
        const float load = record.mass * (!is_impact                ? 1.0f
                                          : is_bouncy(step, thrust) ? kBounceFactor
                                                                    : kImpactFactor);
        if (is_impact ? !is_felt(step, load, thrust.to)
                      : load <= kLeastRatio * step.scene.bodies[thrust.to].mass)
            return 0.0f;
        const float pushed = record.pushed_at >= step.scene.frame;
        const Vec3<float> gain =
            add_scaled(step.gravity * record.gravity_scale, record.force, pushed / record.mass) * step.dt;
        // Of two bodies that meet, the faster is the load.
        const Vec3<float> both =
            step.scene.next.velocities[thrust.from] + step.scene.next.velocities[thrust.to];
        const float drive = dot(both, thrust.direction) > 0.0f ? approach : minimum(approach, 0.0f);
        return drive + dot(gain, thrust.direction) > 0.2f * length(gain) ? load : 0.0f;
    }

    static TREADLE_INLINE bool is_felt(const RigidStep& step, float load, int slot) {
        return load > 1.5f * step.scene.bodies[slot].mass;
    }

    // It is about as heavy as the load, and stands on something.
    static TREADLE_INLINE bool is_ground(const RigidStep& step, const Thrust& thrust) {
        const float gravity = length(step.gravity);
        return dot(thrust.direction, step.gravity) > kLeastCosine * gravity &&
               magnitude(dot(thrust.direction, step.scene.next.velocities[thrust.to])) <
                   0.5f * gravity * step.dt;
    }

    // A body that is loaded outside its supports tips, and must do so with its own inertia.
    static TREADLE_INLINE Bits reach(const RigidStep& step, const Thrust& load, const Thrust& support) {
        const ShapeRecord& shape = *step.scene.bodies[support.from].shape;
        if (shape.symmetry == kSpherical && !is_movable(step, support.to)) return kSurrounded;
        Vec4<float> sum{};
        visit_engaged(step, load.pair,
                      [&](Vec3<float> point) { sum = add_scaled(sum, {point, 1.0f}, 1.0f); });
        const Vec3<float> x = any_perpendicular(load.direction), y = cross(load.direction, x);
        const float margin = 0.1f * shape.outer + 0.5f * shape.core.radius;
        Bits bits = 0;
        visit_engaged(step, support.pair, [&](Vec3<float> point) {
            constexpr float kCosine = 0.92387953f, kSine = 0.38268343f;  // of a sixteenth of a turn
            const Vec3<float> arm = add_scaled(point, sum.xyz, -1.0f / sum.w);
            float along = dot(arm, x), across = dot(arm, y);
            TREADLE_ROLLED
            for (int bit = 0; bit < 16; ++bit) {
                bits |= Bits{along >= -margin} << bit;
                const float turned = along * kCosine + across * kSine;
                across = across * kCosine - along * kSine, along = turned;
            }
        });
        return bits;
    }
};

constexpr float kMostBracing = 1e4f;  // in its own masses. More would be lost to rounding

// Along the support's normal. Returns the mass that it then has, or 0 if it is left as it is.
TREADLE_INLINE float brace_along(const RigidStep& step, const Thrust& support, float wanted) {
    const BodyRecord& record = step.scene.bodies[support.from];
    if (has_locks(rows_of(step, support.from))) return 0.0f;  // they have taken its brace
    // Adding inertia to a moving body would add energy, unless the support stops it.
    const float approach = step.pair_scratch[support.pair].approach, slow = least_bounce(step);
    if (approach < -slow || (is_bouncy(step, support) && approach > slow)) return 0.0f;
    const float mass = minimum(wanted, kMostBracing * record.mass);
    store_brace(rows_of(step, support.from), support.direction * square_root(1.0f - record.mass / mass));
    return mass;
}

TREADLE_OUTLINE void brace(const RigidStep& step, int slot) {
    const BodyScratch& scratch = step.body_scratch[slot];
    const Thrust support = thrust_of(step, scratch.support), load = thrust_of(step, scratch.loads[0]);
    const float mass = brace_along(step, support, value_of(scratch.loads[0]));
    if (mass == 0.0f) return;

    const Body body = body_at(step.scene, slot);
    const Vec3<float> normal = support.direction;
    const float slow = least_bounce(step);
    Row* rows = rows_of(step, slot);
    Symmetric<float> inverse{unpack(rows[kInertiaDiagonal]).xyz, unpack(rows[kInertiaOff]).xyz};
    const ShapeRecord& shape = body.shape();
    const float arm = shape.outer - shape.core.radius, tilting = length(cross(body.turning(), normal)) * arm;
    if (shape.symmetry != kSpherical && tilting <= maximum(slow, step.pair_scratch[load.pair].approach)) {
        // A capsule stays free to roll, as does a cylinder on its side.
        const Vec3<float> across = cross(rotate(body.rotation, Vec3<float>{0.0f, 1.0f, 0.0f}), normal);
        const bool rolls = shape.symmetry == kAxial && (shape.kind == kCapsule || dot(across, across) > 0.5f);
        const Vec3<float> axis = rolls ? across : any_perpendicular(normal);
        const float moment = (mass - body.record.mass) * dot(axis, axis) * shape.inertia.diagonal.x;
        inverse = with_moment(inverse, unit_or_zero(axis), moment);
        if (!rolls) inverse = with_moment(inverse, cross(normal, axis), moment);
    }
    rows[kShift].w = kSpinsSteadily;
    rows[kInertiaDiagonal] = to_row(inverse.diagonal, rows[kInertiaDiagonal].w),
    rows[kInertiaOff] = to_row(inverse.off, rows[kInertiaOff].w);
}

// A light body that bears a heavy assembly through its joints, as a wheel does. It can leave the ground, so
// it gets only as much of that inertia as the solver needs.
TREADLE_OUTLINE void brace_if_bearing(const RigidStep& step, int node) {
    constexpr float kShare = 1.0f / 32;
    const int slot = step.joint_plan.nodes[node].body;
    const float wanted = kShare * step.joint_plan.set_masses[step.joint_plan.nodes[node].set];
    if (!is_movable(step, slot) || !Weight::is_felt(step, wanted, slot) ||
        is_trapped(step.body_scratch[slot]))
        return;
    const int first = step.after.firsts[slot];
    const Best nearest = LoneSearch::best(step.after.firsts[slot + 1] - first, [&](int offset) {
        const PairScratch& scratch = step.pair_scratch[first + offset];
        return scratch.near_static && scratch.engaged ? -scratch.gap : -kLargestFloat;
    });
    if (nearest.score > -kLargestFloat)
        brace_along(step, thrust_at(step, 2 * (first + nearest.index) + 1), wanted);
}

}  // namespace treadle
