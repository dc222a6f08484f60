// What makes cloth follow a character: pin targets, a skin, and spheres to stay in or out of.
#pragma once

#include "cloth/constraints.h"
#include "cloth/state.h"

namespace treadle {

// One bone's matrix applied to a point (w = 1) or a direction (w = 0). With no bones, the rest pose.
TREADLE_INLINE Vec3<float> by_bone(const Track& bones, int bone, Vec4<float> vector, Moment moment) {
    if (bones.rows == 0) return vector.xyz;
    const auto axis = [&](int row) {
        const Vec4<float> weights = moment.of(bones, kRowsPerBone * bone + row).now;
        return multiply_add(weights.w, vector.w, dot(weights.xyz, vector.xyz));
    };
    return {axis(0), axis(1), axis(2)};
}

TREADLE_INLINE Vec3<float> skinned(const ClothRecord& cloth, int index, Vec4<float> vector, Moment moment) {
    Vec3<float> sum{};
    // The heaviest weight comes first.
    for (int slot = kInfluences * index; slot < kInfluences * (index + 1) && cloth.skin.weights[slot] > 0.0f;
         ++slot) {
        sum = add_scaled(sum, by_bone(cloth.bones, cloth.skin.bones[slot], vector, moment),
                         cloth.skin.weights[slot]);
    }
    return sum;
}

TREADLE_INLINE Vec3<float> skinned_position(const ClothRecord& cloth, int index, Moment moment) {
    return skinned(cloth, index, {unpack(cloth.pins.rest[index]).xyz, 1.0f}, moment);
}

TREADLE_INLINE float travel_radius(const ClothSettings& settings, float given) {
    return maximum(multiply_add(given, settings.motion_scale, settings.motion_bias), 0.0f);
}

TREADLE_INLINE bool has_guides(const ClothRecord& cloth) {
    return cloth.skin.bones || cloth.pin_targets.rows || cloth.motion_constraints.rows ||
           cloth.separation_constraints.rows;
}

// Whether a pin target, the skin or a motion constraint fixes a particle's position, and if so, where.
TREADLE_INLINE bool find_hold(const ClothRecord& cloth, int index, Moment moment, Vec3<float>& place) {
    const int row = cloth.pins.target_rows[index];
    if (row >= 0 && cloth.pin_targets.rows) {
        place = moment.of(cloth.pin_targets, row).now.xyz;
        return true;
    }
    if (cloth.skin.bones && (row >= 0 || (cloth.skin.travel &&
                                          travel_radius(cloth.settings, cloth.skin.travel[index]) == 0.0f))) {
        place = skinned_position(cloth, index, moment);
        return true;
    }
    if (cloth.motion_constraints.rows == 0) return false;
    const Vec4<float> sphere = moment.of(cloth.motion_constraints, index).now;
    place = sphere.xyz;
    return travel_radius(cloth.settings, sphere.w) == 0.0f;
}

// The limits on travel come last, so that they are never exceeded.
TREADLE_INLINE Vec3<float> within_limits(const ClothRecord& cloth, int index, Moment moment,
                                         Vec3<float> position) {
    const ClothSettings& settings = cloth.settings;
    if (cloth.separation_constraints.rows) {
        const Vec4<float> sphere = moment.of(cloth.separation_constraints, index).now;
        position = keep_outside(position, sphere.xyz, sphere.w);
    }
    if (cloth.skin.travel || cloth.skin.backstops) {
        const Vec3<float> home = skinned_position(cloth, index, moment);
        if (cloth.skin.backstops) {
            const Vec4<float> stop = unpack(cloth.skin.backstops[index]);
            const Vec3<float> normal = unit_or_zero(skinned(cloth, index, {stop.xyz, 0.0f}, moment));
            const float radius = cloth.skin.backstop_radius;
            position = keep_outside(position, add_scaled(home, normal, -(stop.w + radius)), radius);
        }
        if (cloth.skin.travel) {
            position = keep_inside(position, home, travel_radius(settings, cloth.skin.travel[index]),
                                   settings.motion_share);
        }
    }
    if (cloth.motion_constraints.rows) {
        const Vec4<float> sphere = moment.of(cloth.motion_constraints, index).now;
        position =
            keep_inside(position, sphere.xyz, travel_radius(settings, sphere.w), settings.motion_share);
    }
    return position;
}

}  // namespace treadle
