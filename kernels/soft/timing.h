// The stages and the counts of the soft bodies' frame, as profiles show them. engine/soft/timing.py describes
// each.
#pragma once

#include "core/laps.h"

namespace treadle {

enum class SoftStage : int { kLoading = kFirstOwnStage, kCells, kNodes, kScouting, kContacts, kSelfSearch };

enum class SoftCount : int { kSubsteps = kFirstPeak };

}  // namespace treadle
