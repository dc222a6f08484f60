// A cut is a jump of the pose, as when a clip starts or loops. Felt as motion, it would whip the cloth. It
// shows in the speed of two probes on the skin, and the cloth then jumps with the first one's bone. The other
// bones still sweep to their places, so that limbs stay on their side of it, but the velocities that it gains
// in that frame are dropped.
#pragma once

#include "cloth/homes.h"
#include "core/matrices.h"

namespace treadle {

TREADLE_INLINE Placing placing_of_bone(const Row* bones, int bone) {
    const Row x = bones[kRowsPerBone * bone], y = bones[kRowsPerBone * bone + 1],
              z = bones[kRowsPerBone * bone + 2];
    return {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}, {x.w, y.w, z.w}};
}

TREADLE_INLINE void store_bone(Row* bones, int bone, const Placing& own) {
    TREADLE_UNROLL
    for (int axis = 0; axis < 3; ++axis)
        bones[kRowsPerBone * bone + axis] = {pick(own.x, axis), pick(own.y, axis), pick(own.z, axis),
                                             pick(own.origin, axis)};
}

// What takes one bone's matrix to another, either of which may scale and shear.
TREADLE_INLINE Placing placing_between(const Placing& from, const Placing& to) {
    const float per_volume = 1.0f / dot(from.x, cross(from.y, from.z));
    const Placing dual{cross(from.y, from.z) * per_volume,
                       cross(from.z, from.x) * per_volume,
                       cross(from.x, from.y) * per_volume,
                       {}};
    const auto carry = [&](Vec3<float> vector) { return to.turn(dual.unturn(vector)); };
    return {carry(unit_along(0)), carry(unit_along(1)), carry(unit_along(2)), to.origin - carry(from.origin)};
}

TREADLE_INLINE bool keeps_volume(const Placing& jump) {
    const float volume = dot(jump.x, cross(jump.y, jump.z));
    return volume > 0.5f && volume < 2.0f;
}

// The next frame after a cut is never one, so a real burst of speed is only felt a frame late.
TREADLE_INLINE SkinMotion motion_of_skin(const ClothRecord& cloth, const Placing& from, const Placing& to,
                                         const SkinMotion& last, float seconds) {
    const auto velocity_of = [&](int probe) {
        const auto place = [&](const Row* bones) {
            return placing_of_bone(bones, cloth.skin.probe_bones[probe]).place(cloth.skin.probes[probe]);
        };
        return (place(cloth.bones.targets) - place(cloth.bones.starts)) * (1.0f / seconds);
    };
    const SkinMotion now{velocity_of(0), velocity_of(1), 0};
    const float gain =
        maximum(length(now.first) - length(last.first), length(now.second) - length(last.second));
    const bool is_cut =
        !last.is_cut && gain > cloth.settings.cut_speed && keeps_volume(placing_between(from, to));
    return is_cut ? SkinMotion{last.first, last.second, 1} : now;
}

// For a frame with substeps, after a barrier that makes the particles visible. It ends with one.
template <class Team>
TREADLE_OUTLINE void follow_cut(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                const FrameInput& frame, float seconds) {
    const ClothOutput next = next_output(cloth, frame);
    const Placing from = placing_of_bone(cloth.bones.starts, cloth.skin.probe_bones[0]),
                  to = placing_of_bone(cloth.bones.targets, cloth.skin.probe_bones[0]);
    const SkinMotion motion =
        motion_of_skin(cloth, from, to, last_output(cloth, frame).status->skin, seconds);
    if (team.leads()) next.status->skin = motion;
    team.sync();
    if (!motion.is_cut) return;

    // The bone goes on at its old velocity through the frame.
    Placing jump = placing_between(from, to);
    jump.origin = add_scaled(jump.origin, motion.first, -seconds);
    team.for_each_single(cloth.bones.rows / kRowsPerBone, [&](int bone) {
        const Placing own = placing_of_bone(cloth.bones.starts, bone);
        store_bone(cloth.bones.starts, bone,
                   {jump.turn(own.x), jump.turn(own.y), jump.turn(own.z), jump.place(own.origin)});
    });
    team.for_each_single(cloth.fabric.particle_count, [&](int index) {
        ParticleState<float> state = load_state<SingleLane>(work, index);
        state.particle.xyz = jump.place(state.particle.xyz);
        state.velocity = motion.first + jump.turn(state.velocity - motion.first);
        store_state<SingleLane>(work, index, state);
        next.velocities[cloth.fabric.vertex_of_particle[index]] = state.velocity;  // until the frame ends
    });
    team.sync();
}

// It ends with a barrier.
template <class Team>
TREADLE_INLINE void drop_gains_of_cut(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                      ClothOutput next) {
    team.for_each_single(cloth.fabric.particle_count, [&](int index) {
        work.velocities.store<SingleLane>(index, next.velocities[cloth.fabric.vertex_of_particle[index]]);
    });
    team.sync();
}

}  // namespace treadle
