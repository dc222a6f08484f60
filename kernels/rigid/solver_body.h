// A body during the substeps, and the soft constraint that contacts and joints are made of.
#pragma once

#include "core/by_lane.h"
#include "core/single_lane.h"
#include "rigid/bodies.h"

namespace treadle {

// The rows of a body. Shift and turn are since the step began, and inertia is the inverse, in world space.
// The w of the spin and of the inertia hold the brace.
enum SolverRow { kVelocity, kSpin, kShift, kTurn, kInertiaDiagonal, kInertiaOff, kRotation, kStartCentre };

// The w of a body's shift says how it moves. It is zero if it does not in this step, and kHeld if it no
// longer does.
constexpr float kHeld = 0.5f, kSpinsSteadily = 1.0f, kTumbles = 2.0f;

// What a turn adds to a vector; with a `sense` of -1, what its inverse does.
template <class Real>
TREADLE_INLINE Vec3<Real> swing_of(const Vec4<Real>& turn, Vec3<Real> vector, float sense = 1.0f) {
    const Vec3<Real> twice = cross(turn.xyz, vector) * Real(2.0f);
    return add_scaled(cross(turn.xyz, twice), twice, turn.w * Real(sense));
}

template <class Real>
struct Mover {
    Vec3<Real> velocity, spin, shift;
    Vec4<Real> turn;
    Real inverse_mass;
    Symmetric<Real> inverse_inertia;
    Vec3<Real> brace;  // along it, the inverse mass is less by the share of its squared length: see bracing.h

    TREADLE_INLINE Vec3<Real> unbraced(Vec3<Real> vector) const {
        return add_scaled(vector, brace, -dot(brace, vector));
    }

    TREADLE_INLINE void push(Vec3<Real> linear, Vec3<Real> angular) {
        velocity = add_scaled(velocity, unbraced(linear), inverse_mass);
        spin = spin + inverse_inertia * angular;
    }

    // The change of velocity for each unit of impulse at the centre.
    TREADLE_INLINE Symmetric<Real> inverse_mass_matrix() const {
        const Vec3<Real> less = brace * -inverse_mass;
        return {by_axis(less, brace) + Vec3<Real>{inverse_mass, inverse_mass, inverse_mass},
                {less.y * brace.z, less.x * brace.z, less.x * brace.y}};
    }

    TREADLE_INLINE Vec3<Real> velocity_at(Vec3<Real> arm) const { return velocity + cross(spin, arm); }
};

TREADLE_INLINE Row* rows_of(const RigidStep& step, int slot) {
    return step.solver_bodies + kRowsPerSolverBody * slot;
}

// Whether impulses move it: it is dynamic and awake.
TREADLE_INLINE bool is_movable(const RigidStep& step, int slot) {
    return rows_of(step, slot)[kVelocity].w > 0.0f;
}

// Where the substeps so far have taken it.
TREADLE_INLINE Body body_in_solver(const RigidStep& step, int slot) {
    const Row* rows = rows_of(step, slot);
    const BodyRecord& record = step.scene.bodies[slot];
    const Quaternion rotation = unpack(rows[kRotation]);
    const Vec3<float> centre = unpack(rows[kStartCentre]).xyz + unpack(rows[kShift]).xyz;
    return {record, centre - rotate(rotation, record.shape->centre), rotation, unpack(rows[kVelocity]).xyz,
            unpack(rows[kSpin]).xyz};
}

// `first_of(lane)` is the first row of each lane's body.
template <class Lanes, class FirstOf>
TREADLE_INLINE Mover<typename Lanes::Real> load_mover(const Row* rows, FirstOf first_of) {
    const auto row = [&](SolverRow which)
                         TREADLE_INLINE_LAMBDA { return Lanes::gather(rows + which, first_of); };
    const auto velocity = row(kVelocity), spin = row(kSpin), diagonal = row(kInertiaDiagonal),
               off = row(kInertiaOff);
    return {velocity.xyz,
            spin.xyz,
            row(kShift).xyz,
            row(kTurn),
            velocity.w,
            {diagonal.xyz, off.xyz},
            {spin.w, diagonal.w, off.w}};
}

// An immovable body is shared by many constraints of a colour. It must not change, not even by zero times
// NaN.
template <class Lanes, class FirstOf, class Real>
TREADLE_INLINE void store_mover(Row* rows, FirstOf first_of, const Mover<Real>& mover) {
    if (!any_positive(mover.inverse_mass)) return;
    const bool is_mixed = any_positive(select(mover.inverse_mass > 0.0f, Real(0.0f), Real(1.0f)));
    const auto store = [&](SolverRow which, Vec4<Real> value) TREADLE_INLINE_LAMBDA {
        if (is_mixed)
            value = where_positive(mover.inverse_mass, value, Lanes::gather(rows + which, first_of));
        Lanes::scatter(rows + which, first_of, value);
    };
    store(kVelocity, {mover.velocity, mover.inverse_mass}), store(kSpin, {mover.spin, mover.brace.x});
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
