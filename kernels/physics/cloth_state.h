// A cloth's working state, which lives for one frame, and its clock.
#pragma once

#include "physics/cloth_layout.h"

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

struct Clock {
    int substeps;
    double carry;
    float duration;  // of one substep
    float frequency;
    float frame_share;  // of one substep
};

TREADLE_INLINE Clock tick(const ClothRecord& cloth, double carry, double dt) {
    // Without the slack, a dt that was rounded down would turn 5 substeps into 4.
    constexpr double kSlack = 1e-3;
    const double owed = cloth.enabled ? carry + dt * cloth.frequency : carry;
    const int substeps = cloth.enabled ? static_cast<int>(owed + kSlack) : 0;
    return {substeps, owed - substeps, static_cast<float>(1.0 / cloth.frequency),
            static_cast<float>(cloth.frequency), ratio_or_zero(1.0f, static_cast<float>(substeps))};
}

}  // namespace treadle
