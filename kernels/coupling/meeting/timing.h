// The stages and the counts of a meeting, as profiles show them. engine/core/meeting_timing.py describes
// each.
#pragma once

#include "core/laps.h"

namespace treadle {

enum class MeetingStage : int { kHandOver = kFirstOwnStage, kSearch, kSubsteps };

enum class MeetingCount : int { kMeetingSubsteps, kMeetingPoints = kFirstPeak, kMeetingPairs };

}  // namespace treadle
