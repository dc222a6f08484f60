// The stages and the counts of a rigid frame, as profiles show them. engine/rigid/timing.py describes each.
#pragma once

#include "core/laps.h"

namespace treadle {

enum class RigidStage : int {
    kLoading = kFirstOwnStage,
    kBroadPhase,
    kControllers,
    kVehicles,
    kNarrowPhase,
    kIslands,
    kSolve,
    kJoints,
    kFastPairs,
    kBounces,
    kFinishing,
    kSensors
};

enum class RigidCount : int { kBodiesAwake, kPairs, kPairsAwake, kContacts, kJointsAwake };

}  // namespace treadle
