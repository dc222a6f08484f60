// A body's own motion through a step.
#pragma once

#include "rigid/backstop.h"
#include "rigid/driver_loads.h"
#include "rigid/islands.h"
#include "rigid/locks.h"
#include "rigid/riders.h"
#include "rigid/tumbling.h"

namespace treadle {

TREADLE_INLINE void store_inertia(Row* rows, const Symmetric<float>& inverse_inertia) {
    rows[kInertiaDiagonal] = to_row(inverse_inertia.diagonal, 0.0f),
    rows[kInertiaOff] = to_row(inverse_inertia.off, 0.0f);
}

TREADLE_INLINE bool turns_alike_every_way(const ShapeRecord& shape) {
    const auto [diagonal, off] = shape.inertia;
    return diagonal.x == diagonal.y && diagonal.y == diagonal.z && dot(off, off) == 0.0f;
}

// A sleeping body is left as immovable as a static one.
TREADLE_INLINE void enter_solver(const RigidStep& step, int slot) {
    Row* rows = rows_of(step, slot);
    step.taken_colours[slot] = step.bids[slot] = 0, step.body_scratch[slot] = {};
    clear_warm_start(step, slot);
    rows[kVelocity] = rows[kSpin] = rows[kShift] = rows[kInertiaDiagonal] = rows[kInertiaOff] = {};
    rows[kRotation] = rows[kTurn] = {0.0f, 0.0f, 0.0f, 1.0f}, rows[kStartCentre] = {};
    if (!step.scene.bodies[slot].shape) return;
    const Body body = body_at(step.scene, slot);
    BodyStatus& status = step.scene.next.status[slot];
    const bool is_dynamic = body.record.kind == kDynamic;
    status.asleep =
        status.failed || !body.record.enabled ||
        (is_dynamic ? step.may_sleep && !step.awake[root_of(step.parents, slot)] : is_still(body));
    rows[kRotation] = to_row(body.rotation.xyz, body.rotation.w),
    rows[kStartCentre] = to_row(body.centre(), 0.0f);
    if (status.asleep) return;
    status.supported = 0, status.hook = kWorldSlot;
    if (step.index == 0) status.hanging = {};
    const float own = 1.0f - status.ballast;
    rows[kVelocity] = to_row(body.velocity, body.inverse_mass() * own), rows[kSpin] = to_row(body.spin, 0.0f);
    rows[kShift].w = is_dynamic && !turns_alike_every_way(body.shape()) ? kTumbles : kSpinsSteadily;
    store_inertia(rows, scaled(body.inverse_inertia(body.rotation), own));
    if (is_dynamic && is_locked(body.record)) enter_locks(body, rows);
    if (is_ridden(step, slot)) take_riders(step, slot);
}

// Starts a substep with the body's own forces, and with its contacts' warm start.
TREADLE_INLINE void accelerate(const RigidStep& step, int slot, float duration) {
    constexpr float kTopSpeed = 1e6f;
    Row* rows = rows_of(step, slot);
    if (rows[kVelocity].w == 0.0f) return;
    const Spatial<float> warm_start{unpack(warm_rows_of(step, slot)[0]).xyz,
                                    unpack(warm_rows_of(step, slot)[1]).xyz};
    const BodyRecord& record = step.scene.bodies[slot];
    const BodyStatus& status = step.scene.next.status[slot];
    SolverBody<float> body = load_solver_body(rows);
    const Vec3<float> falling =
        add_scaled(status.push, step.gravity, record.gravity_scale * (1.0f - status.ballast));
    const bool has_riders = is_ridden(step, slot);
    const float own_time = has_riders ? 0.0f : duration;
    body.velocity = add_scaled(body.velocity * (1.0f / (1.0f + duration * record.linear_damping)),
                               has_locks(rows) ? falling : body.unbraced(falling), own_time);
    body.spin = add_scaled(body.spin * (1.0f / (1.0f + duration * record.angular_damping)), status.spin_push,
                           own_time);
    if (has_riders) {
        const Spatial<float> forces = ridden_forces(step, slot);
        body.apply_impulse(forces.linear * duration, forces.angular * duration);
    }
    if (record.pushed_at >= step.scene.frame)
        body.apply_impulse(record.force * duration, record.torque * duration);
    if (step.loads) {
        const Spatial<float> load = take_loads(step.loads[slot], record.mass, duration);
        body.apply_impulse(load.linear, load.angular);
    }
    if (has_locks(rows)) obey_locks(record, body.velocity, body.spin);
    // No more than a radian in a substep.
    body.velocity = no_longer_than(body.velocity, kTopSpeed),
    body.spin = no_longer_than(body.spin, step.frequency);
    body.apply_impulse(warm_start.linear, warm_start.angular);
    store_solver_body(rows, body);
    clear_warm_start(step, slot);
}

// The bodies from slot `first` on, one to a lane.
template <class Lanes>
TREADLE_INLINE void advance(const RigidStep& step, int first, float duration) {
    using Real = typename Lanes::Real;
    Row* rows = rows_of(step, first);
    const auto first_of = [](int lane) { return kRowsPerSolverBody * lane; };
    const auto row = [&](SolverRow which)
                         TREADLE_INLINE_LAMBDA { return Lanes::gather(rows + which, first_of); };
    const Vec4<Real> shift = row(kShift);
    const Real manner = shift.w;
    if (!any_positive(manner)) return;
    const Vec3<Real> velocity = row(kVelocity).xyz;
    const Real moving_time = select(manner > kHeld, Real(duration), Real(0.0f));
    Lanes::scatter(rows + kShift, first_of, {add_scaled(shift.xyz, velocity, moving_time), manner});

    const auto spun = [&](int, Quaternion from, Vec4<float> spin) {
        return normalised(compose(rotation_by(spin.xyz * duration), from));
    };
    const auto since_start = [&](int lane, Quaternion now) {
        // Float by float, since a copy of the whole struct would keep the lanes from being vectorised.
        const Quaternion& start = step.scene.next.rotations[first + lane];
        return compose(now, inverse({{start.xyz.x, start.xyz.y, start.xyz.z}, start.w}));
    };
    const Real steadily = select(manner < kTumbles, manner - kHeld, Real(0.0f));
    Vec4<Real> rotation = row(kRotation);
    if (any_positive(steadily))
        rotation = where_positive(steadily, lane_by_lane(spun, rotation, row(kSpin)), rotation);
    if (any_positive(manner - kSpinsSteadily))
        rotation = tumble<Lanes>(step, first, rotation, shift, duration);
    const Vec4<Real> no_turn{{0.0f, 0.0f, 0.0f}, 1.0f};
    const Vec4<Real> turn = where_positive(manner, lane_by_lane(since_start, rotation), no_turn);
    Lanes::scatter(rows + kRotation, first_of, rotation), Lanes::scatter(rows + kTurn, first_of, turn);
}

TREADLE_INLINE bool was_failed(const Scene& scene, int slot) {
    return scene.last.status[slot].failed && scene.bodies[slot].position_at < scene.frame;
}

// For rigid/sensors.h, in rows that the substeps have finished with.
TREADLE_INLINE void keep_start(const RigidStep& step, int slot, const Body& start) {
    warm_rows_of(step, slot)[0] = to_row(start.rotation.xyz, start.rotation.w);
    warm_rows_of(step, slot)[1] = to_row(start.velocity, 0.0f);
}

TREADLE_INLINE void leave_solver(const RigidStep& step, int slot) {
    if (!is_present(step.scene.bodies[slot]) || step.scene.bodies[slot].kind == kStatic) return;
    const Row* rows = rows_of(step, slot);
    Body start = body_at(step.scene, slot);
    BodyStatus& status = step.scene.next.status[slot];
    Vec3<float> shift = unpack(rows[kShift]).xyz;
    Body body{start.record, shift, unpack(rows[kRotation]), unpack(rows[kVelocity]).xyz,
              unpack(rows[kSpin]).xyz};
    if (step.has_sensors) keep_start(step, slot, start);
    if (status.failed || !is_finite(body) || !is_in_range(start.position + shift)) {
        if (step.is_last && !was_failed(step.scene, slot)) step.counters->outcome.failures = 1;
        stop_failed(start, status);
        return store_body(step.scene, slot, start);
    }
    if (is_movable(step, slot)) apply_backstop(step, slot, start.velocity * step.dt, shift, body.velocity);
    if (has_locks(rows)) {
        obey_locks(body.record, body.velocity, body.spin);
        shift = unlocked(shift, body.record.lock_position);
        if (count_of(body.record.lock_rotation) == 3.0f) body.rotation = start.rotation;
    }
    const Vec3<float> centre = body.shape().centre;
    body.position =
        start.position + (shift + (rotate(start.rotation, centre) - rotate(body.rotation, centre)));
    if (status.steered && step.is_last)
        body.position = body.record.target_position, body.rotation = body.record.target_rotation;
    store_body(step.scene, slot, body);
    if (status.asleep || body.record.kind != kDynamic) return;
    if (step.taken_colours[slot] || body.record.vehicle) status.supported = 1;
    // A body that is being pushed out of another moves with no velocity.
    const float outer = body.shape().outer;
    const float speed =
        maximum(length(body.velocity) + length(body.spin) * outer, 0.5f * length(shift) / step.dt);
    status.still_for = speed < body.record.sleep_speed ? status.still_for + step.dt : 0.0f;
}

}  // namespace treadle
