// Passes that a team repeats until one changes nothing.
#pragma once

#include "rigid/layout.h"

namespace treadle {

// `last_change` is cleared once a step. After that, each round has a higher number than the one before.
template <class Team>
struct Rounds {
    Team& team;
    const RigidStep& step;
    int round = 1;

    TREADLE_INLINE void note_change() const { step.counters->last_change = round; }

    // Ends a round with a barrier. After the last, the team must pass another barrier before it starts anew.
    TREADLE_INLINE bool has_changed() {
        team.sync();
        return *static_cast<volatile int*>(&step.counters->last_change) >= round++;
    }
};

}  // namespace treadle
