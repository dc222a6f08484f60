// A rope that cuts itself.
#pragma once

#include "ropes/rod.h"

namespace treadle::ropes {

// For one thread, once the frame is written. Returns whether it has cut it. Only the most loaded segment
// breaks in a frame, or a taut rope would fall to bits.
TREADLE_INLINE bool break_weakest(const RopeRecord& record, const DeformableOutput& next) {
    if (!(record.breaking_tension > 0.0f)) return false;
    float* tensions = next.extra<float>(kTensions);
    int weakest = 0;
    TREADLE_ROLLED
    for (int index = 1; index < record.item.point_count - 1; ++index)
        weakest = tensions[index] > tensions[weakest] ? index : weakest;
    if (!(tensions[weakest] > record.breaking_tension)) return false;
    next.extra<int>(kCuts)[weakest] = 1, tensions[weakest] = 0.0f;
    return true;
}

}  // namespace treadle::ropes
