// How pinned cloth bears a body that is many times its own weight.
//
// A link's force is limited to what moves a particle in one substep, so under such a body the links would
// stretch to many times their length and let it through. Real cloth would pass the load to its pins. So the
// impulse of a strained contact is multiplied for the body, and the pins take the extra part.
#pragma once

#include "cloth/state.h"
#include "geometry/shape.h"

namespace treadle {

// All vectors are in the cloth's frame, and velocities are relative to the particle's nearest pin.
struct Burden {
    Vec3<float> impulse;  // on the body: the velocity that the particle lost
    Vec3<float> point_velocity, centre_velocity, gravity;
};

// The extra multiple of the impulse that the body gets. `most` keeps the body from oscillating.
TREADLE_INLINE float borne_by_pins(const Burden& burden, float spacing, float most, const Clock& clock) {
    constexpr float kEasyStrain = 0.1f;  // of the spacing: a contact this deep counts double
    const Vec3<float> along = unit_or_zero(burden.impulse), up = unit_or_zero(burden.gravity) * -1.0f;
    const float strain = length(burden.impulse) * clock.duration / (kEasyStrain * spacing);
    // The damping below is explicit, and would oscillate if it saturated at less than this speed.
    const float per_slow = ratio_or_zero(clock.frequency, 3.0f * length(burden.gravity));
    // Damping: more force while the cloth stretches, and less while it recovers.
    const float loading = clamp(1.0f - dot(along, burden.point_velocity) * per_slow, 0.0f, 2.0f);
    // Only weight is supported, or hanging cloth would stop a heavy body that hits it from the side.
    const float upholding = maximum(dot(along, up), 0.0f) *
                            clamp(1.0f - dot(up, burden.centre_velocity) * per_slow / 3.0f, 0.0f, 1.0f);
    return minimum(strain * strain, most) * loading * upholding;
}

// The share of a body's mass that lies over one particle, were it spread over half of its box.
TREADLE_INLINE float share_over_particle(const ShapeRecord& shape, float spacing) {
    const Vec3<float> size = shape.high - shape.low;
    return minimum(spacing * spacing / (size.x * size.y + size.y * size.z + size.z * size.x), 0.1f);
}

// Removes the friction on a particle that is more than two spacings deep. Real cloth would have slid off.
// This would stretch far, and throw the body back.
TREADLE_INLINE void free_if_snagged(ParticleState<float>& state, Vec3<float> velocity_before,
                                    Vec3<float> normal, float spacing, const Clock& clock) {
    const Vec3<float> change = state.velocity - velocity_before;
    const float pressed = dot(change, normal);
    if (pressed * clock.duration < 2.0f * spacing) return;
    const Vec3<float> grip = add_scaled(change, normal, -pressed);
    state.velocity = state.velocity - grip;
    state.particle.xyz = add_scaled(state.particle.xyz, grip, -clock.duration);
}

}  // namespace treadle
