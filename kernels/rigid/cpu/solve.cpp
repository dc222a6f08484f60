// The rigid solver for any processor.
#include "rigid/cpu/job.h"

using namespace treadle;

extern "C" void treadle_solve_bodies_scalar(const void* step, int member, int) {
    solve_rigid_step<SingleLane>(step, member);
}

extern "C" void treadle_solve_bodies_simd128(const void* step, int member, int) {
    solve_rigid_step<PackedLanes>(step, member);
}
