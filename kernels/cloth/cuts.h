// A cut is a jump of the pose, as when a clip starts or loops. Felt as motion, it would whip the cloth. It
// shows in the speed of two probes on the skin, and the cloth then jumps with the first one's bone. The other
// bones still sweep to their places, so that limbs stay on their side of it, but the velocities that it gains
// in that frame are dropped.
#pragma once

#include "cloth/agitation.h"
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
TREADLE_INLINE SkinMotion motion_of_skin(const ClothRecord& cloth, const Placing& jump,
                                         const SkinMotion& last, float seconds) {
    const auto velocity_of = [&](int probe) {
        const auto place = [&](const Row* bones) {
            return placing_of_bone(bones, cloth.skin.probe_bones[probe]).place(cloth.skin.probes[probe]);
        };
        return (place(cloth.bones.targets) - place(cloth.bones.starts)) * (1.0f / seconds);
    };
    SkinMotion now = last;
    now.first = velocity_of(0), now.second = velocity_of(1);
    const float gain =
        maximum(length(now.first) - length(last.first), length(now.second) - length(last.second));
    now.is_cut = cloth.settings.cut_speed > 0.0f && gain > cloth.settings.cut_speed && !last.is_cut &&
                 keeps_volume(jump);
    if (now.is_cut) now.first = last.first, now.second = last.second;
    note_agitation(now, seconds);
    return now;
}

// A skinned pose far from rest has limbs through the cloth, and layers through each other. So a cloth that
// follows cuts starts from rest, with a cut to the pose.
TREADLE_INLINE bool starts_from_rest(const ClothRecord& cloth, const FrameInput& frame) {
    return cloth.settings.cut_speed > 0.0f && (commands_of(cloth, frame) & kDress);
}

// For a frame with substeps, after a barrier that makes the particles visible. It ends with one.
template <class Team>
TREADLE_OUTLINE void watch_skin(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                const FrameInput& frame, float seconds) {
    const ClothOutput next = next_output(cloth, frame);
    const bool is_from_rest = starts_from_rest(cloth, frame);
    const auto start_of = [&](int bone) {
        return is_from_rest ? Placing{unit_along(0), unit_along(1), unit_along(2), {}}
                            : placing_of_bone(cloth.bones.starts, bone);
    };
    const int root = cloth.skin.probe_bones[0];
    Placing jump = placing_between(start_of(root), placing_of_bone(cloth.bones.targets, root));
    const SkinMotion motion =
        is_from_rest ? SkinMotion{{}, {}, {}, 0.0f, keeps_volume(jump)}
                     : motion_of_skin(cloth, jump, last_output(cloth, frame).status->skin, seconds);
    if (team.leads()) next.status->skin = motion;
    team.sync();
    if (!motion.is_cut) return;

    jump.origin = add_scaled(jump.origin, motion.first, -seconds);  // the bone goes on at its old velocity
    team.for_each_single(cloth.bones.rows / kRowsPerBone, [&](int bone) {
        const Placing own = start_of(bone);
        store_bone(cloth.bones.starts, bone,
                   {jump.turn(own.x), jump.turn(own.y), jump.turn(own.z), jump.place(own.origin)});
    });
    team.for_each_single(cloth.fabric.particle_count, [&](int index) {
        ParticleState<float> state = load_state<SingleLane>(work, index);
        state.particle.xyz =
            jump.place(is_from_rest ? unpack(cloth.pins.rest[index]).xyz : state.particle.xyz);
        if (!is_from_rest) state.velocity = motion.first + jump.turn(state.velocity - motion.first);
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
