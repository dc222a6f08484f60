// A body that cannot move along, or turn about, some of the world's axes. There it is made very heavy, and
// what little it still gains is taken away.
#pragma once

#include "rigid/solver_body.h"

namespace treadle {

// For a dynamic body whose rows are filled.
TREADLE_OUTLINE void enter_locks(const Body& body, Row* rows) {
    constexpr float kGive = 1e-5f;  // the share of an inverse mass that stays, so that it can be inverted
    const Vec3<float> held = body.record.lock_position, unturned = body.record.lock_rotation;
    if (count_of(unturned) > 0.0f) {
        const auto [diagonal, off] = locked_inverse_inertia(body);
        const float give = kGive * body.shape().inverse_moments.z * body.inverse_mass();
        rows[kInertiaDiagonal] = to_row(add_scaled(diagonal, unturned, give), 0.0f);
        rows[kInertiaOff] = to_row(off, 0.0f), rows[kShift].w = kSpinsSteadily;
    }
    // With two axes locked, it is heavy every way, and the brace undoes that along the third.
    Vec3<float> brace = held * square_root(1.0f - kGive);
    if (count_of(held) > 1.0f) {
        rows[kVelocity].w *= kGive;
        brace = unlocked({1.0f, 1.0f, 1.0f}, held) * square_root(1.0f / kGive - 1.0f);
    }
    store_brace(rows, brace);
    rows[kStartCentre].w = 1.0f;
}

TREADLE_INLINE void obey_locks(const BodyRecord& record, Vec3<float>& velocity, Vec3<float>& spin) {
    velocity = unlocked(velocity, record.lock_position), spin = unlocked(spin, record.lock_rotation);
}

}  // namespace treadle
