// The stages and the counts of a rope frame, as profiles show them. engine/ropes/timing.py describes each.
#pragma once

#include "core/laps.h"

namespace treadle {

enum class RopeStage : int { kRopes = kFirstOwnStage, kHair, kSearch };

enum class RopeCount : int { kPointsAwake, kSolves };

}  // namespace treadle
