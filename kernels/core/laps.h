// Splits a launch's measured time between stages, and counts its work, while a profile asks for that.
//
//   Lap lap(stage)         the rest of the scope is that stage's, or until lap.next(stage)
//   Lap lap(stage, outer)  the same, inside a lap of `outer`
//   WholeLaunch whole      around all the laps. What they leave is the stage's that the launch was given
//   take_laps(false)       leaves this CPU thread or GPU block out. Never inside a lap
//   tally(count, value)    adds to a count, or raises one from kFirstPeak on
//   is_timed()             for counts that take work
#pragma once

#ifdef __CUDACC__
#include "core/cuda/laps.cuh"
#else
#include "core/cpu/laps.h"
#endif
