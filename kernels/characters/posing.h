// The three stages that make a bone's matrix: its own transform, its parent's, and its inverse bind matrix.
#pragma once

#include "characters/tracks.h"

namespace treadle {

constexpr int kRowsPerMatrix = 4;
constexpr int kTracksPerBone = 3;

// `second` after `first`.
TREADLE_INLINE Affine compose(const Affine& second, const Affine& first) {
    Affine result;
    TREADLE_UNROLL
    for (int index = 0; index < 3; ++index) {
        const Row row = second.rows[index];
        Vec4<float> sum = {{0.0f, 0.0f, 0.0f}, row.w};
        sum = add_scaled(sum, unpack(first.rows[0]), row.x);
        sum = add_scaled(sum, unpack(first.rows[1]), row.y);
        sum = add_scaled(sum, unpack(first.rows[2]), row.z);
        result.rows[index] = to_row(sum.xyz, sum.w);
    }
    return result;
}

struct BoneTransform {
    Vec3<float> translation;
    Quaternion rotation;
    Vec3<float> scale;

    TREADLE_INLINE Affine matrix() const {
        const Vec3<float> v = rotation.xyz, twice = v * 2.0f, spin = twice * rotation.w,
                          squares = by_axis(v, twice);
        const float xy = v.x * twice.y, xz = v.x * twice.z, yz = v.y * twice.z;
        return {
            {to_row(by_axis({1.0f - squares.y - squares.z, xy - spin.z, xz + spin.y}, scale), translation.x),
             to_row(by_axis({xy + spin.z, 1.0f - squares.x - squares.z, yz - spin.x}, scale), translation.y),
             to_row(by_axis({xz - spin.y, yz + spin.x, 1.0f - squares.x - squares.y}, scale),
                    translation.z)}};
    }
};

// One character's bones, which are worked out where they end up.
struct Posing {
    const PoseRequest& request;
    int character;
    KeySearch search;

    TREADLE_INLINE Row* rows_of(int bone) const {
        return request.result +
               (static_cast<long long>(character) * request.rig.bone_count + bone) * kRowsPerMatrix;
    }

    TREADLE_INLINE Affine load(int bone) const {
        const Row* rows = rows_of(bone);
        return {{rows[0], rows[1], rows[2]}};
    }

    TREADLE_INLINE void store(int bone, const Affine& matrix) const {
        Row* rows = rows_of(bone);
        rows[0] = matrix.rows[0], rows[1] = matrix.rows[1], rows[2] = matrix.rows[2];
    }

    // Each layer is mixed into those before it by its share of their weight so far.
    TREADLE_INLINE BoneTransform blended(int bone) {
        const RigRecord& rig = request.rig;
        BoneTransform sum = {{0.0f, 0.0f, 0.0f}, {{0.0f, 0.0f, 0.0f}, 1.0f}, {1.0f, 1.0f, 1.0f}};
        float total = 0.0f;
        for (int index = 0; index < request.layer_count; ++index) {
            const PoseLayer layer =
                request.layers[static_cast<long long>(character) * request.layer_count + index];
            if (layer.weight == 0.0f) continue;
            const ClipTrack* tracks = rig.tracks + (layer.clip * rig.bone_count + bone) * kTracksPerBone;
            const BoneTransform own = {sample<false>(rig, tracks[0], layer.seconds, search).xyz,
                                       sample<true>(rig, tracks[1], layer.seconds, search),
                                       sample<false>(rig, tracks[2], layer.seconds, search).xyz};
            if (total == 0.0f) {
                sum = own;
            } else {
                const float share = layer.weight / (total + layer.weight);
                sum = {lerp(sum.translation, own.translation, share),
                       slerp(sum.rotation, own.rotation, share), lerp(sum.scale, own.scale, share)};
            }
            total += layer.weight;
        }
        return sum;
    }

    TREADLE_INLINE void place_in_parent(int bone) {
        const RigBone& record = request.rig.bones[bone];
        const Affine own = blended(bone).matrix();
        store(bone, record.has_offset ? compose(record.offset, own) : own);
    }

    // Its parent must have been through this.
    TREADLE_INLINE void place_in_world(int bone) const {
        const int parent = request.rig.bones[bone].parent;
        if (parent >= 0) store(bone, compose(load(parent), load(bone)));
    }

    // Its children must be in the world.
    TREADLE_INLINE void finish(int bone) const {
        store(bone, compose(load(bone), request.rig.bones[bone].inverse_bind));
        rows_of(bone)[3] = {0.0f, 0.0f, 0.0f, 1.0f};
    }
};

}  // namespace treadle
