// What a cloth uses in one frame. Stages are compiled for a mask of features, and test at run time for those
// that the mask has.
#pragma once

#include "core/platform.h"

namespace treadle {

using Features = unsigned;

constexpr Features kMovingFrame = 1 << 0;  // only in masks: any frame but the world's, or scaled gravity
constexpr Features kTurningFrame = 1 << 1;
constexpr Features kAir = 1 << 2;
constexpr Features kGusts = 1 << 3;
constexpr Features kLift = 1 << 4;
constexpr Features kWindField = 1 << 5;
constexpr Features kAccelerations = 1 << 6;
constexpr Features kHomes = 1 << 7;  // a skin or pin targets
constexpr Features kMotionSpheres = 1 << 8;
constexpr Features kSeparationSpheres = 1 << 9;
constexpr Features kCapsuleBounds = 1 << 10;
constexpr Features kCulledColliders = 1 << 11;
constexpr Features kContactMass = 1 << 12;
constexpr Features kSolids =
    1 << 13;  // convexes, triangles and distance fields; in masks, bodies' shapes too
constexpr Features kBodies = 1 << 14;  // some are near
constexpr Features kAttachments = 1 << 15;
constexpr Features kPushes = 1 << 16;
constexpr Features kLiveAnchors = 1 << 17;  // tethers must wait for their pins to be placed
constexpr Features kIterations = 1 << 18;
constexpr Features kHinges = 1 << 19;
constexpr Features kSelfCollision = 1 << 20;
constexpr Features kVirtualParticles = 1 << 21;
constexpr Features kLongLinks = 1 << 22;
constexpr Features kFlutter = 1 << 23;
constexpr Features kMaterial = 1 << 24;
constexpr Features kSurface = 1 << 25;  // cloth/surface/ makes all of its contacts
constexpr Features kSkinnedBody = 1 << 26;
constexpr Features kGas = 1 << 27;

constexpr Features kInnerForces = kMaterial | kGas;
constexpr Features kGuides = kHomes | kMotionSpheres | kSeparationSpheres;
// Their stages need a barrier of the whole team.
constexpr Features kShared = kPushes | kLiveAnchors | kIterations | kHinges | kSelfCollision |
                             kVirtualParticles | kInnerForces | kSurface;

// The masks.
constexpr Features kBasic = 0;
constexpr Features kWindy = kMovingFrame | kTurningFrame | kAir | kGusts | kLift | kFlutter;
constexpr Features kDressed = kWindy | kHomes | kCapsuleBounds | kIterations | kHinges | kSelfCollision;
constexpr Features kFull = ~kBasic;

// For a stage whose mask is known.
template <Features Mask>
struct Using {
    Features features;

    TREADLE_INLINE bool any(Features wanted) const { return features & Mask & wanted; }
};

}  // namespace treadle
