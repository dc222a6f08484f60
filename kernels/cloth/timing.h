// The stages and the counts of a cloth frame, as profiles show them. engine/cloth/timing.py describes each.
#pragma once

#include "core/laps.h"

namespace treadle {

enum class ClothStage : int {
    kLoading = kFirstOwnStage,
    kSkinning,
    kMaterial,
    kAir,
    kMotion,
    kLinks,
    kSelfCollision,
    kColliders,
    kInterCollision,
    kSurfaceIslands,
    kSurfaceSearch,
    kSurfaceSolve,
    kSurfaceGuard,
    kViews,
    kGas,
    kTearing
};

enum class ClothCount : int {
    kClothsAwake,
    kParticlesAwake,
    kParticleSubsteps,
    kLinkPasses,
    kColliders,
    kSurfaceSearches,
    kSurfacePairs,
    kSurfaceContacts,
    kSubsteps = kFirstPeak
};

}  // namespace treadle
