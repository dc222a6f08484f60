// The rigid solver for AVX2.
#include "rigid/cpu/job.h"

extern "C" void treadle_solve_bodies_avx2(const void* step, int member, int) {
    treadle::solve_rigid_step<treadle::PackedLanes>(step, member);
}
