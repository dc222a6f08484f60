// What holds for the whole of one cloth's frame.
#pragma once

#include "cloth/features.h"
#include "cloth/state.h"

namespace treadle {

// What is decided before a frame begins.
struct Outlook {
    bool woken;
    double frequency;
    double carry;
    float fade;

    TREADLE_INLINE bool has_faded() const { return fade == 1.0f; }
};

// What `begin_frame` finds out.
struct FramePlan {
    Clock clock;
    Features features;
    bool running;
};

}  // namespace treadle
