// A cloth's working state, which lives for one frame, and its clock.
#pragma once

#include "physics/cloth_layout.h"
#include "physics/contact.h"

namespace treadle {

// A vector per particle, stored as all x, all y, all z.
struct Columns {
    float* values;
    int count;

    template <class Lanes>
    TREADLE_INLINE Vec3<typename Lanes::Real> load(int index) const {
        const float* x = values + index;
        return {Lanes::load(x), Lanes::load(x + count), Lanes::load(x + 2 * count)};
    }

    template <class Lanes>
    TREADLE_INLINE void store(int index, Vec3<typename Lanes::Real> value) const {
        float* x = values + index;
        Lanes::store(x, value.x);
        Lanes::store(x + count, value.y);
        Lanes::store(x + 2 * count, value.z);
    }
};

struct WorkingState {
    Row* particles;
    Columns velocities;
    Columns predictions;  // where each particle was before this substep's constraints moved it
};

// `motion` has room for two vectors a particle.
TREADLE_INLINE WorkingState working_state(Row* particles, Row* motion, int count) {
    float* values = reinterpret_cast<float*>(motion);
    return {particles, {values, count}, {values + 3 * count, count}};
}

// Times within the frame are counted in substeps.
struct Clock {
    int substeps;
    double carry;
    float owed;         // from the end of the last substep to the end of this frame
    float frame_share;  // 1 / owed
    float duration;     // of one substep, in seconds
    float frequency;
};

TREADLE_INLINE Clock tick(const ClothRecord& cloth, double carry, double dt) {
    // Without the slack, a dt that was rounded down would turn 5 substeps into 4.
    constexpr double kSlack = 1e-3;
    const double owed = cloth.enabled ? carry + dt * cloth.frequency : 0.0;
    Clock clock;
    clock.substeps = static_cast<int>(owed + kSlack);
    clock.carry = cloth.enabled ? owed - clock.substeps : carry;
    clock.owed = static_cast<float>(owed);
    clock.frame_share = ratio_or_zero(1.0f, clock.owed);
    clock.duration = static_cast<float>(1.0 / cloth.frequency);
    clock.frequency = static_cast<float>(cloth.frequency);
    return clock;
}

// A value on its way to a target, at the end of a substep. It gets there when the frame ends, which may be
// between substeps: dividing by their count instead would jerk it about under uneven frames.
TREADLE_INLINE Moving<float> blend(Row start, Row target, const Clock& clock, int substep) {
    const Vec4<float> change = (unpack(target) - unpack(start)) * clock.frame_share;
    return {add_scaled(unpack(target), change, static_cast<float>(substep + 1) - clock.owed), change};
}

}  // namespace treadle
