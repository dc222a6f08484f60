// A soft body's forces on what it rides come a frame late, which a light plank could not follow. So it lends
// that body its inertia, along gravity and against turning: see soft/stands.h. Like a brace, that lasts a
// step.
#pragma once

#include "rigid/solver_body.h"

namespace treadle {

TREADLE_INLINE bool is_ridden(const RigidStep& step, int slot) {
    const BodyStatus& status = step.scene.next.status[slot];
    return dot(status.push, status.push) > 0.0f && step.scene.last.impulses[slot].lent_mass > 0;
}

// Adds to the inertia in its rows.
TREADLE_OUTLINE void take_riders_moment(const RigidStep& step, int slot) {
    Row* rows = rows_of(step, slot);
    const BodyRecord& record = step.scene.bodies[slot];
    const float share = float(step.scene.last.impulses[slot].lent_moment) * (1.0f / kImpulseSteps);
    const float moment = maximum(share, 0.0f) * record.mass * record.shape->outer * record.shape->outer;
    Symmetric<float> inverse{unpack(rows[kInertiaDiagonal]).xyz, unpack(rows[kInertiaOff]).xyz};
    TREADLE_ROLLED
    for (int axis = 0; axis < 3; ++axis) inverse = with_moment(inverse, unit_along(axis), moment);
    rows[kInertiaDiagonal] = to_row(inverse.diagonal, rows[kInertiaDiagonal].w);
    rows[kInertiaOff] = to_row(inverse.off, rows[kInertiaOff].w), rows[kShift].w = kSpinsSteadily;
}

// It takes the brace of a single lock, which `obey_locks` still keeps.
TREADLE_OUTLINE void take_riders(const RigidStep& step, int slot) {
    Row* rows = rows_of(step, slot);
    take_riders_moment(step, slot);
    const float share = float(step.scene.last.impulses[slot].lent_mass) * (1.0f / kImpulseSteps);
    const Vec3<float> locks = step.scene.bodies[slot].lock_position,
                      down = unit_or_zero(unlocked(step.gravity, locks));
    if (dot(down, down) == 0.0f) return;
    if (count_of(locks) > 1.0f) {
        rows[kVelocity].w /= 1.0f + share;
        return;
    }
    store_brace(rows, down * square_root(share / (1.0f + share)));
}

// Its own accelerations are shared with the lent inertia.
TREADLE_OUTLINE Spatial<float> ridden_forces(const RigidStep& step, int slot) {
    const BodyRecord& record = step.scene.bodies[slot];
    const BodyStatus& status = step.scene.next.status[slot];
    const Quaternion rotation = unpack(rows_of(step, slot)[kRotation]);
    const float own = 1.0f - status.ballast, mass = record.mass / own;
    return {add_scaled(status.push, step.gravity, record.gravity_scale * own) * mass,
            rotate(rotation, record.shape->inertia * unrotate(rotation, status.spin_push)) * mass};
}

}  // namespace treadle
