// The stages of a substep that treat each particle on its own.
#pragma once

#include "physics/cloth_state.h"
#include "physics/constraints.h"
#include "physics/contact.h"

namespace treadle {

template <class Real>
struct ParticleState {
    Vec4<Real> particle;
    Vec3<Real> velocity;
};

// Starts a substep: gravity, damping, free flight and the tether.
template <class Lanes, class Real>
TREADLE_INLINE void predict(ParticleState<Real>& state, const ClothRecord& cloth, const WorkingState& work,
                            const Clock& clock, Vec3<float> gravity, int index) {
    const Real free_time = select(state.particle.w > 0.0f, Real(clock.duration), Real(0.0f));
    Vec3<Real>& position = state.particle.xyz;
    state.velocity =
        add_scaled(state.velocity * Real(cloth.velocity_kept), broadcast<Real>(gravity), free_time);
    position = add_scaled(position, state.velocity, free_time);
    work.predictions.store<Lanes>(index, position);
    if (cloth.tethers) {
        const int* anchors = cloth.fabric.anchors + index;
        const Vec4<Real> anchor = Lanes::gather(cloth.fabric.rest, [&](int lane) { return anchors[lane]; });
        position = solve_tether(position, anchor.xyz, Lanes::load(cloth.fabric.tether_lengths + index));
    }
}

TREADLE_INLINE Moving<float> collider_at(const ColliderList& list, int row, const Clock& clock, int substep) {
    return blend(list.starts[row], list.targets[row], clock, substep);
}

template <class Real>
TREADLE_INLINE void collide(ParticleState<Real>& state, const ClothRecord& cloth, const Clock& clock,
                            int substep) {
    Vec3<Real>& position = state.particle.xyz;
    const auto respond = [&](Contact<Real> contact) {
        const Real depth = maximum(contact.depth + cloth.thickness, Real(0.0f));
        contact.depth = select(state.particle.w > 0.0f, depth, Real(0.0f));
        if (any_positive(contact.depth)) {
            resolve_contact<Real>(position, state.velocity, contact, cloth.friction, clock.duration,
                                  clock.frequency);
        }
    };
    for (int row = 0; row < cloth.spheres.rows; ++row) {
        const Moving<float> sphere = collider_at(cloth.spheres, row, clock, substep);
        respond(sphere_contact(position, {broadcast<Real>(sphere.now), broadcast<Real>(sphere.change)}));
    }
    for (int row = 0; row < cloth.capsules.rows; row += 2) {
        const Moving<float> a = collider_at(cloth.capsules, row, clock, substep);
        const Moving<float> b = collider_at(cloth.capsules, row + 1, clock, substep);
        respond(sphere_contact(position, nearest_sphere(position, a, b)));
    }
    // Planes go last, so that nothing pushes cloth through the floor.
    for (int row = 0; row < cloth.planes.rows; ++row) {
        respond(plane_contact(position, collider_at(cloth.planes, row, clock, substep)));
    }
}

// Ends a substep. The constraints' corrections are added to the stored velocity: taken as a difference of
// float32 positions instead, gravity would vanish far from the origin.
template <class Lanes, class Real>
TREADLE_INLINE void settle(ParticleState<Real>& state, const ClothRecord& cloth, const WorkingState& work,
                           const Clock& clock, int substep, int index) {
    const Vec3<Real> correction = state.particle.xyz - work.predictions.load<Lanes>(index);
    state.velocity = add_scaled(state.velocity, correction, Real(clock.frequency));
    collide(state, cloth, clock, substep);
}

}  // namespace treadle
