// A body during the substeps, and the soft constraint that contacts and joints are made of.
#pragma once

#include "physics/rigid/bodies.h"
#include "physics/single_lane.h"

namespace treadle {

// The rows of a body. Shift and turn are since the step began, and inertia is the inverse, in world space.
enum SolverRow { kVelocity, kSpin, kShift, kTurn, kInertiaDiagonal, kInertiaOff, kRotation, kStartCentre };

template <class Real>
struct Mover {
    Vec3<Real> velocity, spin, shift;
    Vec4<Real> turn;
    Real inverse_mass;
    Symmetric<Real> inverse_inertia;

    TREADLE_INLINE void push(Vec3<Real> linear, Vec3<Real> angular) {
        velocity = add_scaled(velocity, linear, inverse_mass);
        spin = spin + inverse_inertia * angular;
    }

    // The change of velocity for each unit of impulse at the centre.
    TREADLE_INLINE Symmetric<Real> inverse_mass_matrix() const {
        return {{inverse_mass, inverse_mass, inverse_mass}, {0.0f, 0.0f, 0.0f}};
    }

    TREADLE_INLINE Vec3<Real> velocity_at(Vec3<Real> arm) const { return velocity + cross(spin, arm); }

    // What the turn has added to a vector that is fixed in the body; with a `sense` of -1, the turn's
    // inverse.
    TREADLE_INLINE Vec3<Real> swing_of(Vec3<Real> vector, float sense = 1.0f) const {
        const Vec3<Real> twice = cross(turn.xyz, vector) * Real(2.0f);
        return add_scaled(cross(turn.xyz, twice), twice, turn.w * Real(sense));
    }
};

// `first_of(lane)` is the first row of each lane's body.
template <class Lanes, class FirstOf>
TREADLE_INLINE Mover<typename Lanes::Real> load_mover(const Row* rows, FirstOf first_of) {
    const auto row = [&](SolverRow which)
                         TREADLE_INLINE_LAMBDA { return Lanes::gather(rows + which, first_of); };
    const auto velocity = row(kVelocity);
    return {velocity.xyz, row(kSpin).xyz, row(kShift).xyz,
            row(kTurn),   velocity.w,     {row(kInertiaDiagonal).xyz, row(kInertiaOff).xyz}};
}

template <class Lanes, class FirstOf, class Real>
TREADLE_INLINE void store_mover(Row* rows, FirstOf first_of, const Mover<Real>& mover) {
    if (!any_positive(mover.inverse_mass)) return;  // many constraints of a colour may share it
    Lanes::scatter(rows + kVelocity, first_of, {mover.velocity, mover.inverse_mass});
    Lanes::scatter(rows + kSpin, first_of, {mover.spin, Real(0.0f)});
}

// A damped spring, taken implicitly: impulse = -mass * firmness * (speed + rate * error) - leak * total.
struct Softness {
    float rate, firmness, leak;
};

TREADLE_INLINE Softness softness(float hertz, float damping_ratio, float duration) {
    const float omega = 6.2831853f * hertz, damping = 2.0f * damping_ratio + duration * omega;
    const float leak = 1.0f / (1.0f + duration * omega * damping);
    return {omega / damping, 1.0f - leak, leak};
}

// The same spring with more damping, so that it pulls at only that `share` of the speed.
TREADLE_INLINE Softness slowed(const Softness& soft, float share) {
    return {soft.rate * share, 1.0f - soft.leak * share, soft.leak * share};
}

constexpr Softness kRigid{0.0f, 1.0f, 0.0f};

enum Phase { kWarmStart, kSolve, kRelax };

// Each substep solves once with springs, moves the bodies, and solves again without, which takes the
// springs' energy back out.
struct Pass {
    Softness soft;
    float frequency;
};

// How fast a body is pushed out of another, or drawn back to its joint: 3 m/s for most bodies on Earth.
TREADLE_INLINE float top_mending_speed(const RigidStep& step, int slot) {
    return maximum(6.0f * step.scene.bodies[slot].shape->inner, 0.3f * length(step.gravity));
}

// A constraint that keeps a gap from going below zero.
template <class Real>
struct OneSided {
    Real kept, mass, bias;

    TREADLE_INLINE Real total(Real before, Real speed) const {
        return maximum(before * kept - mass * (speed + bias), Real(0.0f));
    }
};

// A gap may close in one substep. An overlap is a spring, which undoes it at no more than `top_speed`.
template <class Real>
TREADLE_INLINE OneSided<Real> one_sided(const Pass& pass, Real mass, Real gap, Real top_speed) {
    const Real firmness = select(gap > 0.0f, Real(1.0f), Real(pass.soft.firmness));
    return {firmness, mass * firmness,
            select(gap > 0.0f, gap * pass.frequency, maximum(gap * pass.soft.rate, -top_speed))};
}

}  // namespace treadle
