// How hard a skin is being shaken, and the frequency that its cloth needs for that.
#pragma once

#include "cloth/state.h"

namespace treadle {

// A whip takes a while to run down the cloth, so the agitation outlasts its cause.
TREADLE_INLINE void note_agitation(SkinMotion& motion, float seconds) {
    constexpr float kAveraged = 0.1f, kRemembered = 0.5f;  // seconds
    motion.agitation = maximum(length(motion.second - motion.usual),
                               motion.agitation * (kRemembered / (kRemembered + seconds)));
    motion.usual = lerp(motion.usual, motion.second, seconds / (kAveraged + seconds));
}

// Strain goes with the skin's acceleration over the frequency squared. The steps keep a steady gait at one
// rate, and whole substeps keep the frames even.
TREADLE_INLINE double frequency_for_agitation(float agitation, const ClothSettings& settings, double dt) {
    constexpr float kMostRise = 2.0f, kSteps = 4.0f;
    const float rise = round_down(kSteps * square_root(agitation / settings.calm_speed) + 0.5f) / kSteps;
    if (!(rise > 1.0f)) return settings.frequency;
    const double wanted =
        minimum<double>(settings.frequency * minimum(rise, kMostRise), settings.top_frequency);
    return round_down(wanted * dt + 1e-3) / dt;
}

}  // namespace treadle
