// What accelerates a cloth in one substep. It is worked out once, for all the particles.
#pragma once

#include "cloth/air.h"

namespace treadle {

// It holds only numbers of type `Given`, which is float, or a pack with a cloth in each lane.
template <class Given>
struct Forces {
    Vec3<Given> uniform;  // gravity, and what the frame's translation adds
    Vec3<Given> spin_change, coriolis_spin;
    Vec3<Given> centrifugal_inertia, angular_inertia, angular_drag;
    Air<Given> air;
};

// All that a basic cloth feels.
struct Gravity {
    Vec3<float> uniform;
};

TREADLE_INLINE Forces<float> forces_in(int substep, const ClothRecord& cloth, const Clock& clock,
                                       const FrameInput& frame) {
    const ClothSettings& settings = cloth.settings;
    const ClothStatus& status = *next_output(cloth, frame).status;
    const FrameMotion motion(status, clock, substep);
    const double time = frame.time + frame.dt - (clock.owed - substep) * clock.duration;
    const Vec3<float> uniform = unrotate(motion.rotation, frame.gravity) * settings.gravity_scale -
                                by_axis(settings.linear_inertia, motion.acceleration) -
                                by_axis(settings.linear_drag, motion.velocity);
    const float turn_squared = clock.duration * clock.duration * dot(motion.spin, motion.spin);
    Air<float> air = air_around(settings, *frame.world, motion, status.to.pose, time);
    if (flutters(cloth, frame)) air.ripples = ripples_in(air.steady, cloth, frame, time);
    return {uniform,
            motion.spin_change,
            motion.spin * (2.0f / (1.0f + turn_squared)),
            settings.centrifugal_inertia,
            settings.angular_inertia,
            settings.angular_drag,
            air};
}

// The Euler, centrifugal and Coriolis forces, and the drag of turning.
template <class Real, class Given>
TREADLE_INLINE Vec3<Real> turning_acceleration(const ParticleState<Real>& state, const Forces<Given>& forces,
                                               float duration) {
    const auto wide = [](const Vec3<Given>& value) TREADLE_INLINE_LAMBDA { return broadcast<Real>(value); };
    const Vec3<Real> spin = wide(forces.air.spin), swing = cross(spin, state.particle.xyz);
    // As a rotation of the velocity: an explicit Coriolis step would add energy.
    const Vec3<Real> midway = add_scaled(state.velocity, cross(state.velocity, spin), Real(duration));
    const Vec3<Real> coriolis = cross(midway, wide(forces.coriolis_spin));
    return by_axis(wide(forces.centrifugal_inertia), coriolis - cross(spin, swing)) -
           by_axis(wide(forces.angular_inertia), cross(wide(forces.spin_change), state.particle.xyz)) -
           by_axis(wide(forces.angular_drag), swing);
}

}  // namespace treadle
