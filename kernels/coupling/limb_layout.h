// Characters' bones and flesh, as kinematic colliders that follow the bodies' in a list of proxies.
#pragma once

#include "coupling/layout.h"

namespace treadle {

constexpr int kLimbBlock = 128;

// A shape on a bone, in the rig's rest pose. A rig's first limbs are its bones, which nothing touches.
struct alignas(16) Limb {
    Quaternion rotation;
    Vec3<float> centre;
    int bone;
    const ShapeRecord* shape;
    int is_solid;
};

// How a limb was put elsewhere since the last frame, by a teleport or a cut.
struct alignas(16) LimbJump {
    Quaternion turn;
    Vec3<float> from, to;
    int has_jumped;
    int is_halted;  // whether what it carries comes to rest
};

struct PosedCharacter {
    const void* record;  // of what has its pose
    const Limb* limbs;
    int first, count;  // among all the limbs
};

struct LimbLaunch {
    const PosedCharacter* characters;
    BodyProxy* proxies;  // room for `first_slot` bodies, and then the limbs
    LimbJump* jumps;
    int character_count, first_slot;
};

}  // namespace treadle
