// The cells' damping suits the body's own vibrations. Rolling and rocking are far slower, and what ends them
// is the loss where it is pressed. That acts like friction, against its spin over what bears it.
#pragma once

#include "soft/contact_sums.h"
#include "soft/motion.h"

namespace treadle::soft {

constexpr float kRollingArm = 0.2f;  // in radii of gyration, for a damping ratio of 1
constexpr float kFading = 4.0f;

// The mean spin of what bears it, and their forces over its mass. It ends with a barrier.
template <class Team>
TREADLE_INLINE Vec4<float> support_of(Team& team, const Body& body, const DeformableFrame& frame,
                                      float mass) {
    const Vec4<float> sum = sum_contacts(team, body, [&](const StoredContact& stored) {
        const ObstacleContact& contact = stored.contact;
        if (contact.inverse_mass > 0.0f && body.stands[contact.obstacle].name == 0.0f) return Vec4<float>{};
        const float load = stored.force / mass;
        return Vec4<float>{frame.proxies[contact.slot].spin * load, load};
    });
    return {sum.xyz * ratio_or_zero(1.0f, sum.w), sum.w};
}

// After the last substep. It ends with a barrier.
template <class Team>
TREADLE_INLINE void resist_rolling(Team& team, const Body& body, const SoftRecord& record,
                                   const DeformableFrame& frame, Vector first_spin,
                                   const WholeMotion& whole) {
    const Vec4<float> support = support_of(team, body, frame, record.density * body.volume);
    const Vector spin = whole.spin - support.xyz, axis = unit_or_zero(spin);
    const float load = maximum(support.w, 0.0f), gyration = square_root(dot(axis, whole.inertia * axis));
    // At speed, the cells' damping does as much.
    const float slowness = ratio_or_zero(load, load + kFading * dot(spin, spin) * gyration);
    const float slowing = ratio_or_zero(kRollingArm * record.damping_ratio * load * slowness, gyration);
    // A spin that it has only gained in this frame may be undone by a load that it cannot see.
    const float lasting = maximum(dot(first_spin - support.xyz, axis), 0.0f);
    const Vector lost = no_longer_than(spin, minimum(slowing * frame.dt, lasting));
    team.for_each_single(body.node_count, [&](int node) {
        const Vector arm = xyz(body.positions[node]) - whole.centre;
        body.velocities[node] = to_row(xyz(body.velocities[node]) - cross(lost, arm), 0.0f);
    });
    team.sync();
}

}  // namespace treadle::soft
