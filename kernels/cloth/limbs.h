// Ahead of a frame, works out how the bones that a garment has been given will move in it, for other solvers.
#pragma once

#include "cloth/cuts.h"
#include "cloth/local_frame.h"
#include "coupling/limb_layout.h"

namespace treadle {

// Of a matrix that may also scale.
TREADLE_INLINE Quaternion rotation_of(const Placing& matrix) {
    const Vec3<float> x = unit_or_zero(matrix.x), z = unit_or_zero(cross(x, matrix.y)), y = cross(z, x);
    const Quaternion choices[4] = {{{1.0f + x.x - y.y - z.z, x.y + y.x, z.x + x.z}, y.z - z.y},
                                   {{x.y + y.x, 1.0f - x.x + y.y - z.z, y.z + z.y}, z.x - x.z},
                                   {{z.x + x.z, y.z + z.y, 1.0f - x.x - y.y + z.z}, x.y - y.x},
                                   {{y.z - z.y, z.x - x.z, x.y - y.x}, 1.0f + x.x + y.y + z.z}};
    Quaternion best = choices[3];
    for (int which = 0; which < 3; ++which)
        best = dot(choices[which], choices[which]) > dot(best, best) ? choices[which] : best;
    return normalised(best);
}

struct LimbPose {
    Vec3<float> centre;
    Quaternion rotation;
};

// `back` is how far the bone is from its target towards its start.
TREADLE_INLINE LimbPose pose_of(const Limb& limb, const ClothRecord& cloth, const Pose& pose, float back) {
    LimbPose own{limb.centre, {{}, 1.0f}};
    if (limb.bone < cloth.bones.rows / kRowsPerBone) {
        const Placing start = placing_of_bone(cloth.bones.starts, limb.bone),
                      target = placing_of_bone(cloth.bones.targets, limb.bone);
        own = {lerp(target.place(limb.centre), start.place(limb.centre), back),
               between(rotation_of(target), rotation_of(start), back)};
    }
    return {to_world(pose, own.centre), compose(pose.rotation, compose(own.rotation, limb.rotation))};
}

// As `watch_skin` will find.
TREADLE_INLINE bool will_be_cut(const ClothRecord& cloth, const ClothStatus& last, float seconds) {
    if (!cloth.skin.bones || !cloth.bones.rows) return false;
    const int root = cloth.skin.probe_bones[0];
    const Placing jump = placing_between(placing_of_bone(cloth.bones.starts, root),
                                         placing_of_bone(cloth.bones.targets, root));
    return motion_of_skin(cloth, jump, last.skin, seconds).is_cut;
}

TREADLE_INLINE void pose_limb(const Limb& limb, const ClothRecord& cloth, const FrameInput& frame,
                              BodyProxy& proxy, LimbJump& jump) {
    const ClothStatus& last = *last_output(cloth, frame).status;
    const ClothSettings& settings = cloth.settings;
    const int commands = commands_of(cloth, frame);
    const float dt = static_cast<float>(frame.dt);
    const float seconds = dt + (last.started ? static_cast<float>(last.carry / settings.frequency) : 0.0f);
    const LimbPose after = pose_of(limb, cloth, settings.pose, 0.0f);
    const LimbPose was = last.started ? pose_of(limb, cloth, last.to.pose, dt / seconds) : after;
    LimbPose before = was;
    jump = {};
    if (last.started && ((commands & (kTeleport | kDress)) || will_be_cut(cloth, last, seconds))) {
        const bool is_halted = commands & (kHalt | kDress);
        const Vec3<float> velocity = unrotate(last.to.pose.rotation, last.to.velocity) + last.skin.first;
        before = {add_scaled(after.centre, rotate(settings.pose.rotation, velocity), is_halted ? 0.0f : -dt),
                  after.rotation};
        jump = {compose(before.rotation, inverse(was.rotation)), was.centre, before.centre, 1, is_halted};
    }
    proxy = {{},
             before.rotation,
             limb.shape,
             before.centre,
             (after.centre - before.centre) * (1.0f / dt),
             turn_of(compose(after.rotation, inverse(before.rotation))) * (1.0f / dt)};
    const Box path{least(before.centre, after.centre), greatest(before.centre, after.centre)};
    store_box(proxy.box, 0, path.grown(limb.shape->outer));
    if (limb.is_solid) proxy.group = settings.collision_group, proxy.mask = settings.collision_mask;
    const float turned = 1.0f - magnitude(dot(before.rotation, after.rotation));
    proxy.moving = jump.has_jumped || dot(proxy.velocity, proxy.velocity) > 0.0f || turned > 1e-6f;
}

// The last team copies the bodies.
template <class Team>
TREADLE_INLINE void pose_limbs_of(Team& team, const LimbLaunch& launch, int index, const FrameInput& frame) {
    if (index < launch.character_count) {
        const PosedCharacter& character = launch.characters[index];
        team.for_each_single(character.count, [&](int limb) {
            pose_limb(character.limbs[limb], *static_cast<const ClothRecord*>(character.record), frame,
                      launch.proxies[launch.first_slot + character.first + limb],
                      launch.jumps[character.first + limb]);
        });
        return;
    }
    team.for_each_single(launch.first_slot, [&](int slot) {
        BodyProxy& proxy = launch.proxies[slot];
        if (slot < frame.body_count) {
            proxy = frame.proxies[slot];
        } else {
            proxy = {}, store_box(proxy.box, 0, Box{});
        }
    });
}

}  // namespace treadle
