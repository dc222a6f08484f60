// Level of detail: far from the viewpoint, a skinned cloth fades to plain skinning.
#pragma once

#include "cloth/homes.h"
#include "cloth/local_frame.h"

namespace treadle {

constexpr float kFadeSeconds = 1.0f;

// It is measured from the skin, which the simulation cannot move.
TREADLE_OUTLINE bool is_far(const ClothRecord& cloth, const WorldRecord& world) {
    const Pose& pose = cloth.settings.pose;
    const Vec3<float> middle = skinned_middle(cloth, cloth.bones.targets);
    const Pose eye{{world.viewpoint[0], world.viewpoint[1], world.viewpoint[2]}, {}};
    return length(seen_from(eye, pose, middle)) > cloth.settings.detail_distance;
}

// As of the end of this frame. Every thread of the team computes the same.
TREADLE_INLINE float fade_of(const ClothRecord& cloth, const FrameInput& frame) {
    if (!cloth.skin.bones) return 0.0f;
    const ClothStatus& last = *last_output(cloth, frame).status;
    const int commands = commands_of(cloth, frame);
    const bool has_failed = last.failed && !(commands & kPositionsPlaced);
    if (!cloth.settings.enabled || has_failed || (commands & kSleep)) return last.fade;
    const bool fades = frame.world->has_viewpoint && !cloth.attachments.rows && is_far(cloth, *frame.world);
    if (!last.started || (commands & kTeleport)) return fades;
    const float change = static_cast<float>(frame.dt) / kFadeSeconds;
    return clamp(last.fade + (fades ? change : -change), 0.0f, 1.0f);
}

// What a frame leaves of the particles' motion relative to the skin. The rate of decay rises smoothly from
// zero to infinity, so neither end of a fade has a jolt, and nor has its reversal.
TREADLE_INLINE float kept_by_fade(float fade, double dt) {
    constexpr float kRate = 2.0f / kFadeSeconds;
    const float squared = (1.0f - fade) * (1.0f - fade);
    return squared / (squared + kRate * static_cast<float>(dt) * fade);
}

template <class Real>
TREADLE_INLINE void draw_to_home(ParticleState<Real>& state, const Path<Real>& home, Real kept,
                                 const Clock& clock) {
    const Vec3<Real> velocity = home.change * Real(clock.frequency);
    state.particle.xyz = add_scaled(home.target.xyz, state.particle.xyz - home.target.xyz, kept);
    state.velocity = add_scaled(velocity, state.velocity - velocity, kept);
}

// The whole frame of a cloth that has faded. `per_second` turns each particle's move into its velocity.
template <class Team>
TREADLE_INLINE void follow_skin(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                float per_second) {
    team.for_each(0, cloth.fabric.particle_count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        using Real = typename decltype(lanes)::Real;
        const Vec4<Real> last = lanes.load_rows(work.particles + index);
        const Vec3<Real> home = find_home(lanes, cloth, &Track::targets, index).xyz;
        store_state<decltype(lanes)>(work, index, {{home, last.w}, (home - last.xyz) * Real(per_second)});
    });
}

}  // namespace treadle
