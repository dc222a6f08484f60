// A rope that cuts itself.
#pragma once

#include "ropes/rod.h"

namespace treadle::ropes {

// For one thread, whenever the frame's tensions have changed. Only the most loaded segment breaks in a frame,
// or a taut rope would fall to bits.
TREADLE_INLINE void break_weakest(const RopeRecord& record, const DeformableFrame& frame) {
    if (!(record.breaking_tension > 0.0f)) return;
    const DeformableOutput &last = last_output(record.item, frame), &next = next_output(record.item, frame);
    float* tensions = next.extra<float>(kTensions);
    int* cuts = next.extra<int>(kCuts);
    int weakest = 0;
    TREADLE_ROLLED
    for (int index = 0; index < record.item.point_count - 1; ++index) {
        if (cuts[index] && !last.extra<int>(kCuts)[index]) return;
        weakest = tensions[index] > tensions[weakest] ? index : weakest;
    }
    if (!(tensions[weakest] > record.breaking_tension)) return;
    cuts[weakest] = 1, tensions[weakest] = 0.0f;
    if (record.item.span_count) frame.alarms[kTetherLost] = 1;
}

}  // namespace treadle::ropes
