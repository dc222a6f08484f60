// The six axes of a joint: where each is, which way it moves, and what its spring or motor wants. Both joint
// solvers are made of these.
#pragma once

#include "core/angles.h"
#include "rigid/solver_body.h"

namespace treadle {

TREADLE_INLINE bool is_intact(const JointRecord& joint) { return joint.kind != kNoJoint && !joint.broken; }

TREADLE_INLINE bool is_tether(const JointRecord& joint) { return joint.tether.compliance > 0.0f; }

TREADLE_INLINE bool is_holding(const Scene& scene, const JointRecord& joint) {
    const auto is_there = [&](int slot) { return slot == kWorldSlot || scene.bodies[slot].enabled; };
    return is_intact(joint) && is_there(joint.a) && is_there(joint.b);
}

// Each is shifted by the number of an axis.
enum AxisUse : unsigned { kLocks = 1, kLimits = 1 << 6, kDrives = 1 << 12, kRubs = 1 << 18 };

constexpr unsigned kMayBreak = 1 << 24, kIsTether = 1 << 25, kIsRouted = 1 << 26;
constexpr unsigned kSlides = 7, kSwings = 3 << kSwingX, kTurns = 7 << kSwingX;  // sets of axes

TREADLE_INLINE bool locks_all(unsigned uses, unsigned axes) {
    return (uses & axes * kLocks) == axes * kLocks;
}

TREADLE_INLINE unsigned uses_of(const JointRecord& joint) {
    unsigned uses = kMayBreak * (minimum(joint.break_force, joint.break_torque) < kLargestFloat);
    TREADLE_UNROLL
    for (int index = 0; index < kJointAxes; ++index) {
        const JointAxis& axis = joint.axes[index];
        const unsigned free = kLimits * (axis.high < kUnlimited) |
                              kDrives * (axis.most + axis.frequency > 0.0f) | kRubs * (axis.friction > 0.0f);
        uses |= (axis.low == axis.high ? kLocks : free) << index;
    }
    return uses | kIsTether * is_tether(joint);
}

// A position, and the direction in the world whose dot product with a's velocity or spin over b's is its
// rate.
template <class Real>
struct Freedom {
    Vec3<Real> direction;
    Real position;
};

template <class Real>
struct Turning {
    Freedom<Real> axes[3];  // the two swings, and the twist
    Freedom<Real> cone;     // the whole swing

    // The twist wraps opposite `middle`, which is far from both its limits.
    TREADLE_INLINE Turning(const Vec4<Real>& frame_a, const Vec4<Real>& frame_b, Real middle) {
        constexpr float kLeastSine =
            0.1f;  // with its z turned right round, neither swing nor twist has a meaning
        const Vec4<Real> own = compose(inverse(frame_b), frame_a);
        const Vec3<Real> z{0.0f, 0.0f, 1.0f}, tip = rotate(own, z);
        const Real sine = square_root(tip.x * tip.x + tip.y * tip.y), swing = angle_of(sine, tip.z);
        const Vec3<Real> about =
            where_positive<Real>(sine, Vec3<Real>{-tip.y, tip.x, 0.0f} * (1.0f / sine), {1.0f, 0.0f, 0.0f});
        const Real widening = select(swing > kLeastSine, swing / maximum(sine, Real(kLeastSine)), Real(1.0f));
        const Vec3<Real> outward = rotate(frame_b, about),
                         around = rotate(frame_b, cross(tip, about)) * widening;
        axes[0] = {add_scaled(outward * about.x, around, -about.y), swing * about.x};
        axes[1] = {add_scaled(outward * about.y, around, about.x), swing * about.y};
        axes[2] = {rotate(frame_b, tip + z) * (1.0f / maximum(1.0f + tip.z, Real(kLeastSine))),
                   middle + wrapped(2.0f * angle_of(own.xyz.z, own.w) - middle)};
        cone = {outward, swing};
    }
};

// A JointAxis, with a joint in each lane.
template <class Real>
struct AxisSettings {
    Real low, high, friction, target, speed, most, frequency, damping;
};

// Its impulse is the speed that it lacks over its `give`, but no more than `most`.
template <class Real>
struct Drive {
    Real speed, give, most;
};

// How fast a solver can follow a motor to its target: a share of the way each second, and the speed for a
// motor that has none of its own.
template <class Real>
struct Approach {
    Real rate, speed;
};

// For a substep of that `duration`. A spring is explicit where that is stable, since it then loses no energy.
// A motor with a target slows in time to stop there.
template <class Real, class Settings>
TREADLE_INLINE Drive<Real> drive_of(const Settings& axis, Real position, bool wraps, Real mass,
                                    float duration, Approach<Real> approach) {
    constexpr float kLeastImplicit = 1e-3f;  // so that its give is finite
    Real error = select(axis.target < kUnlimited, axis.target, Real(0.0f)) - position;
    if (wraps) error = select(axis.high < kUnlimited, error, wrapped(error));
    const Real rate = kWholeTurn * axis.frequency, step = rate * duration, drag = 2.0f * axis.damping;
    const Real implicit = clamp(8.0f * step * step * step, Real(kLeastImplicit), Real(1.0f));
    const Real resistance = drag + implicit * step;
    const Real limit = select(magnitude(axis.speed) > 0.0f, magnitude(axis.speed), approach.speed);
    const Real top = minimum(limit, square_root(ratio_or_zero(axis.most * magnitude(error), mass)));
    const Real motor = select(axis.target < kUnlimited, clamp(error * approach.rate, -top, top), axis.speed);
    return {
        select(step > 0.0f, (rate * error + drag * axis.speed) / resistance, motor),
        ratio_or_zero(Real(1.0f), mass * step * resistance),
        select(axis.most > 0.0f, axis.most * duration, select(step > 0.0f, Real(kUnlimited), Real(0.0f)))};
}

}  // namespace treadle
