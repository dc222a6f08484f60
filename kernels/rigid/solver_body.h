// A body during the substeps, and the soft constraint that contacts and joints are made of.
#pragma once

#include "core/single_lane.h"
#include "core/spatial.h"
#include "rigid/bodies.h"

namespace treadle {

// The rows of a body. Shift and turn are since the step began, and inertia is the inverse, in world space.
// The w of the spin and of the inertia hold the `brace`. That of the start's centre is 1 if it has a lock.
enum SolverRow { kVelocity, kSpin, kShift, kTurn, kInertiaDiagonal, kInertiaOff, kRotation, kStartCentre };

// The w of a body's shift says how it is integrated. It is zero for a body that does not move in this step,
// and kHeld for one that is stopped for the rest of it.
constexpr float kHeld = 0.5f, kSpinsSteadily = 1.0f, kTumbles = 2.0f;

// What a turn adds to a vector; with a `sense` of -1, what its inverse does.
template <class Real>
TREADLE_INLINE Vec3<Real> swing_of(const Vec4<Real>& turn, Vec3<Real> vector, float sense = 1.0f) {
    const Vec3<Real> twice = cross(turn.xyz, vector) * Real(2.0f);
    return add_scaled(cross(turn.xyz, twice), twice, turn.w * Real(sense));
}

template <class Real>
struct SolverBody {
    Vec3<Real> velocity, spin, shift;
    Vec4<Real> turn;
    Real inverse_mass;
    Symmetric<Real> inverse_inertia;
    // Along it, the inverse mass is scaled by 1 + sense |brace|^2. The sense is -1 for a brace that is no
    // longer than 1, and else 1: see rigid/bracing.h and rigid/locks.h.
    Vec3<Real> brace;
    Real sense;

    TREADLE_INLINE Vec3<Real> unbraced(Vec3<Real> vector) const {
        return add_scaled(vector, brace, sense * dot(brace, vector));
    }

    TREADLE_INLINE void apply_impulse(Vec3<Real> linear, Vec3<Real> angular) {
        velocity = add_scaled(velocity, unbraced(linear), inverse_mass);
        spin = spin + inverse_inertia * angular;
    }

    // The change of velocity for each unit of impulse at the centre.
    TREADLE_INLINE Symmetric<Real> inverse_mass_matrix() const {
        const Vec3<Real> less = brace * (sense * inverse_mass);
        return {by_axis(less, brace) + Vec3<Real>{inverse_mass, inverse_mass, inverse_mass},
                {less.y * brace.z, less.x * brace.z, less.x * brace.y}};
    }

    TREADLE_INLINE Vec3<Real> velocity_at(Vec3<Real> arm) const { return velocity + cross(spin, arm); }
};

TREADLE_INLINE Row* rows_of(const RigidStep& step, int slot) {
    return step.solver_bodies + kRowsPerSolverBody * slot;
}

TREADLE_INLINE void store_brace(Row* rows, Vec3<float> brace) {
    rows[kSpin].w = brace.x, rows[kInertiaDiagonal].w = brace.y, rows[kInertiaOff].w = brace.z;
}

// The inverse of an inertia to which `moment` is added about the unit `axis`.
TREADLE_INLINE Symmetric<float> with_moment(const Symmetric<float>& inverse, Vec3<float> axis, float moment) {
    const Vec3<float> turn = inverse * axis, less = turn * (-moment / (1.0f + moment * dot(axis, turn)));
    return inverse + outer(less, turn);
}

// The sum of the impulses that a body's contacts start the next substep with, and of their moments.
TREADLE_INLINE Row* warm_rows_of(const RigidStep& step, int slot) {
    return step.warm_rows + kWarmRowsPerBody * slot;
}

TREADLE_INLINE void clear_warm_start(const RigidStep& step, int slot) {
    warm_rows_of(step, slot)[0] = warm_rows_of(step, slot)[1] = {};
}

// Whether impulses move it: it is dynamic and awake.
TREADLE_INLINE bool is_movable(const RigidStep& step, int slot) {
    return rows_of(step, slot)[kVelocity].w > 0.0f;
}

TREADLE_INLINE bool has_locks(const Row* rows) { return rows[kStartCentre].w > 0.0f; }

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
TREADLE_INLINE SolverBody<typename Lanes::Real> load_bodies_at(const Row* rows, FirstOf first_of) {
    const auto row = [&](SolverRow which)
                         TREADLE_INLINE_LAMBDA { return Lanes::gather(rows + which, first_of); };
    const auto velocity = row(kVelocity), spin = row(kSpin), diagonal = row(kInertiaDiagonal),
               off = row(kInertiaOff);
    using Real = typename Lanes::Real;
    const Vec3<Real> shift = row(kShift).xyz, brace{spin.w, diagonal.w, off.w};
    const Real sense = select(dot(brace, brace) > 2.0f, Real(1.0f), Real(-1.0f));
    return {velocity.xyz, spin.xyz, shift, row(kTurn), velocity.w, {diagonal.xyz, off.xyz}, brace, sense};
}

// Stores two rows in the lanes where `moves` is positive. An immovable body is shared by many constraints of
// a colour, so it must not change, even to NaN.
template <class Lanes, class FirstOf, class Real>
TREADLE_INLINE void store_if_movable(Row* rows, FirstOf first_of, Real moves, Vec4<Real> first,
                                     Vec4<Real> second) {
    if (!any_positive(moves)) return;
    if (any_positive(select(moves > 0.0f, Real(0.0f), Real(1.0f)))) {
        first = where_positive(moves, first, Lanes::gather(rows, first_of));
        second = where_positive(moves, second, Lanes::gather(rows + 1, first_of));
    }
    Lanes::scatter(rows, first_of, first), Lanes::scatter(rows + 1, first_of, second);
}

template <class Lanes, class FirstOf, class Real>
TREADLE_INLINE void store_bodies_at(Row* rows, FirstOf first_of, const SolverBody<Real>& body) {
    store_if_movable<Lanes>(rows + kVelocity, first_of, body.inverse_mass,
                            Vec4<Real>{body.velocity, body.inverse_mass},
                            Vec4<Real>{body.spin, body.brace.x});
}

TREADLE_INLINE SolverBody<float> load_solver_body(const Row* rows) {
    return load_bodies_at<SingleLane>(rows, [](int) { return 0; });
}

TREADLE_INLINE void store_solver_body(Row* rows, const SolverBody<float>& body) {
    store_bodies_at<SingleLane>(rows, [](int) { return 0; }, body);
}

template <class Lanes>
struct BodySlots {
    int of[Lanes::kWidth];

    // Gives each lane's first row, where a body has `count`.
    TREADLE_INLINE auto rows(int count) const {
        return [this, count](int lane) { return count * of[lane]; };
    }
};

template <class Lanes>
TREADLE_INLINE Spatial<typename Lanes::Real> load_warm_start(const RigidStep& step,
                                                             const BodySlots<Lanes>& slots) {
    return {Lanes::gather(step.warm_rows, slots.rows(kWarmRowsPerBody)).xyz,
            Lanes::gather(step.warm_rows + 1, slots.rows(kWarmRowsPerBody)).xyz};
}

// Stores `sum` with `added`, in the lanes where `moves` is positive.
template <class Lanes, class Real>
TREADLE_INLINE void store_warm_start(const RigidStep& step, const BodySlots<Lanes>& slots, Real moves,
                                     const Spatial<Real>& sum, const Spatial<Real>& added) {
    store_if_movable<Lanes>(step.warm_rows, slots.rows(kWarmRowsPerBody), moves,
                            Vec4<Real>{sum.linear + added.linear, 0.0f},
                            Vec4<Real>{sum.angular + added.angular, 0.0f});
}

// A soft constraint, which is an implicit damped spring: impulse = -mass * mass_scale * (speed + bias_rate *
// error) - impulse_scale * total.
struct Softness {
    float bias_rate, mass_scale, impulse_scale;
};

TREADLE_INLINE Softness softness(float hertz, float damping_ratio, float duration) {
    const float omega = 6.2831853f * hertz, damping = 2.0f * damping_ratio + duration * omega;
    const float impulse_scale = 1.0f / (1.0f + duration * omega * damping);
    return {omega / damping, 1.0f - impulse_scale, impulse_scale};
}

constexpr Softness kRigid{0.0f, 1.0f, 0.0f};

enum Phase { kWarmStart, kSolve, kRelax };

// Each substep solves once with soft constraints and bias, moves the bodies, and then relaxes: it solves
// again with no bias, which removes the energy that the bias added.
struct Pass {
    Softness soft;
    float frequency;
};

// How fast a body is pushed out of another, or drawn back to its joint: 3 m/s for most bodies on Earth.
TREADLE_INLINE float max_bias_speed(const RigidStep& step, int slot) {
    return maximum(6.0f * step.scene.bodies[slot].shape->inner, 0.3f * length(step.gravity));
}

// Contacts that close faster than this bounce: half a metre a second on Earth.
TREADLE_INLINE float least_bounce(const RigidStep& step) { return 0.05f * length(step.gravity); }

// A constraint that keeps a gap from going below zero.
template <class Real>
struct OneSided {
    Real kept, mass, bias;

    TREADLE_INLINE Real total(Real before, Real speed) const {
        return maximum(before * kept - mass * (speed + bias), Real(0.0f));
    }
};

// A gap may close in one substep. An overlap is soft, and is removed at no more than `top_speed`.
template <class Real>
TREADLE_INLINE OneSided<Real> one_sided(const Pass& pass, Real mass, Real gap, Real top_speed) {
    const Real mass_scale = select(gap > 0.0f, Real(1.0f), Real(pass.soft.mass_scale));
    return {mass_scale, mass * mass_scale,
            select(gap > 0.0f, gap * pass.frequency, maximum(gap * pass.soft.bias_rate, -top_speed))};
}

}  // namespace treadle
