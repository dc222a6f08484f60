// Passes that a team repeats until one changes nothing.
#pragma once

#include "rigid/layout.h"

namespace treadle {

// `last_change` is cleared once a step. After that, each round has a higher number than the one before.
template <class Team>
class Rounds {
  public:
    TREADLE_INLINE Rounds(Team& team, const RigidStep& step) : team_(team), step_(step) {}

    TREADLE_INLINE void note_change() const { step_.counters->last_change = round_; }

    // Ends a round with a barrier. After the last, the team must pass another barrier before it starts anew.
    TREADLE_INLINE bool has_changed() {
        team_.sync();
        return *static_cast<volatile int*>(&step_.counters->last_change) >= round_++;
    }

  private:
    Team& team_;
    const RigidStep& step_;
    int round_ = 1;
};

}  // namespace treadle
