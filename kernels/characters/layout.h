// What Python and the posing kernel share.
#pragma once

#include "core/vec3.h"

namespace treadle {

constexpr int kPoseBlock = 64;

enum class Interpolation : int { kStep, kLinear, kCubicSpline };

// The top three rows of a 4 by 4 matrix that acts on column vectors.
struct Affine {
    Row rows[3];
};

struct RigBone {
    Affine offset;        // from the space that its tracks are in to its parent's, through any still nodes
    Affine inverse_bind;  // from the world at rest to its own space
    int parent;           // an earlier bone, or -1
    int depth;            // how many bones are above it
    int has_offset;       // or else that is the identity
};

// One bone's translation, rotation or scale through one clip. A spline's key has three values: the tangent
// in, the value and the tangent out. A track of one key is never a spline.
struct alignas(16) ClipTrack {
    int first_time, first_value, keys;
    Interpolation interpolation;
};

struct RigRecord {
    const RigBone* bones;
    const ClipTrack* tracks;  // by clip, then by bone: translation, rotation, scale
    const float* times;
    const Row* values;
    int bone_count;
    int depth;  // the greatest of any bone
};

struct PoseLayer {
    int clip;
    float seconds;  // from the clip's start, after any looping
    float weight;   // a character's sum to 1
};

struct PoseRequest {
    RigRecord rig;
    const PoseLayer* layers;  // (characters, layer_count)
    Row* result;              // (characters, bone_count, 4), which is also the working memory
    int characters, layer_count;
};

}  // namespace treadle
