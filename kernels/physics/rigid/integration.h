// A body's own motion through a step.
#pragma once

#include "physics/rigid/islands.h"
#include "physics/rigid/solver_body.h"

namespace treadle {

TREADLE_INLINE void store_inertia(Row* rows, const Symmetric<float>& inverse_inertia) {
    rows[kInertiaDiagonal] = to_row(inverse_inertia.diagonal, 0.0f),
    rows[kInertiaOff] = to_row(inverse_inertia.off, 0.0f);
}

TREADLE_INLINE bool turns_alike_every_way(const ShapeRecord& shape) {
    const auto [diagonal, off] = shape.inertia;
    return diagonal.x == diagonal.y && diagonal.y == diagonal.z && dot(off, off) == 0.0f;
}

// A sleeping body is left as immovable as a static one. The w of the shift says whether the body moves at
// all.
TREADLE_INLINE void enter_solver(const RigidStep& step, int slot) {
    Row* rows = step.solver_bodies + kRowsPerSolverBody * slot;
    step.taken_colours[slot] = step.bids[slot] = 0;
    rows[kVelocity] = rows[kSpin] = rows[kShift] = rows[kTurn] = rows[kInertiaDiagonal] =
        rows[kInertiaOff] = {};
    rows[kRotation] = {0.0f, 0.0f, 0.0f, 1.0f}, rows[kStartCentre] = {};
    if (!step.scene.bodies[slot].shape) return;
    const Body body = body_at(step.scene, slot);
    BodyStatus& status = step.scene.next.status[slot];
    const bool is_dynamic = body.record.kind == kDynamic;
    status.asleep = is_dynamic ? step.may_sleep && !step.awake[root_of(step.parents, slot)] : is_still(body);
    rows[kRotation] = to_row(body.rotation.xyz, body.rotation.w),
    rows[kStartCentre] = to_row(body.centre(), 0.0f);
    if (status.asleep) return;
    status.supported = 0;
    rows[kVelocity] = to_row(body.velocity, body.inverse_mass()), rows[kSpin] = to_row(body.spin, 0.0f);
    rows[kShift].w = 1.0f;
    store_inertia(rows, body.inverse_inertia(body.rotation));
}

TREADLE_INLINE void accelerate(const RigidStep& step, int slot, float duration) {
    constexpr float kTopSpeed = 1e6f;
    Row* rows = step.solver_bodies + kRowsPerSolverBody * slot;
    if (rows[kVelocity].w == 0.0f) return;
    const BodyRecord& record = step.scene.bodies[slot];
    const BodyStatus& status = step.scene.next.status[slot];
    Mover<float> mover = load_mover<SingleLane>(rows, [](int) { return 0; });
    mover.velocity = add_scaled(mover.velocity * (1.0f / (1.0f + duration * record.linear_damping)),
                                add_scaled(status.push, step.gravity, record.gravity_scale), duration);
    mover.spin = add_scaled(mover.spin * (1.0f / (1.0f + duration * record.angular_damping)),
                            status.spin_push, duration);
    if (record.pushed_at >= step.scene.frame) mover.push(record.force * duration, record.torque * duration);
    const auto limited = [](Vec3<float> vector, float most) {
        return dot(vector, vector) > most * most ? vector * (most / length(vector)) : vector;
    };
    // No more than a radian in a substep.
    rows[kVelocity] = to_row(limited(mover.velocity, kTopSpeed), mover.inverse_mass),
    rows[kSpin] = to_row(limited(mover.spin, step.frequency), 0.0f);
}

// Turns at the midpoint's angular velocity, and keeps the angular momentum exactly.
TREADLE_INLINE void tumble(const ShapeRecord& shape, Row* rows, float duration) {
    const Quaternion rotation = unpack(rows[kRotation]);
    const Vec3<float> spin = unrotate(rotation, unpack(rows[kSpin]).xyz), momentum = shape.inertia * spin;
    Vec3<float> midway = spin;
    for (int guess = 0; guess < 2; ++guess)
        midway = shape.inverse_inertia * add_scaled(momentum, cross(momentum, midway), 0.5f * duration);
    const Quaternion turn = rotation_by(midway * duration), turned = normalised(compose(rotation, turn));
    rows[kRotation] = to_row(turned.xyz, turned.w);
    rows[kSpin] = to_row(rotate(turned, shape.inverse_inertia * unrotate(turn, momentum)), 0.0f);
    store_inertia(rows, rotate(turned, scaled(shape.inverse_inertia, rows[kVelocity].w)));
}

TREADLE_INLINE void advance(const RigidStep& step, int slot, float duration) {
    Row* rows = step.solver_bodies + kRowsPerSolverBody * slot;
    if (rows[kShift].w == 0.0f) return;
    const Vec3<float> turn = unpack(rows[kSpin]).xyz * duration;
    rows[kShift] = to_row(add_scaled(unpack(rows[kShift]).xyz, unpack(rows[kVelocity]).xyz, duration), 1.0f);
    rows[kTurn] = to_row(unpack(rows[kTurn]).xyz + turn, 0.0f);
    const ShapeRecord& shape = *step.scene.bodies[slot].shape;
    if (rows[kVelocity].w > 0.0f && !turns_alike_every_way(shape)) return tumble(shape, rows, duration);
    const Quaternion turned = normalised(compose(rotation_by(turn), unpack(rows[kRotation])));
    rows[kRotation] = to_row(turned.xyz, turned.w);
}

TREADLE_INLINE void leave_solver(const RigidStep& step, int slot) {
    if (!step.scene.bodies[slot].shape) return;
    const Row* rows = step.solver_bodies + kRowsPerSolverBody * slot;
    Body body = body_at(step.scene, slot);
    BodyStatus& status = step.scene.next.status[slot];
    const Quaternion rotation = unpack(rows[kRotation]);
    const Vec3<float> shift = unpack(rows[kShift]).xyz, centre = body.shape().centre;
    body.position = body.position + (shift + (rotate(body.rotation, centre) - rotate(rotation, centre)));
    body.rotation = rotation, body.velocity = unpack(rows[kVelocity]).xyz,
    body.spin = unpack(rows[kSpin]).xyz;
    if (status.steered && step.is_last)
        body.position = body.record.target_position, body.rotation = body.record.target_rotation;
    store_body(step.scene, slot, body);
    if (status.asleep || body.record.kind != kDynamic) return;
    if (step.taken_colours[slot]) status.supported = 1;
    // A body that is being pushed out of another moves with no velocity.
    const float outer = body.shape().outer;
    const float speed =
        maximum(length(body.velocity) + length(body.spin) * outer, 0.5f * length(shift) / step.dt);
    status.still_for = speed < body.record.sleep_speed ? status.still_for + step.dt : 0.0f;
}

}  // namespace treadle
