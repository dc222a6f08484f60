// A team of one thread, on either device. core/cpu/team.h says what a team provides.
#pragma once

#include "core/real.h"

namespace treadle {

struct LoneTeam {
    static TREADLE_INLINE bool leads() { return true; }
    static TREADLE_INLINE void sync() {}
    static TREADLE_INLINE void lower(float& target, float value) { target = minimum(value, target); }
    static TREADLE_INLINE void raise(float& target, float value) { target = maximum(value, target); }
    static TREADLE_INLINE void raise_alone(float& target, float value) { raise(target, value); }

    template <class Visit>
    static TREADLE_INLINE void for_each_single(int end, Visit visit) {
        for (int index = 0; index < end; ++index) visit(index);
    }
};

}  // namespace treadle
