// The cloth kernels that run on any processor.
#include "host/cloth_job.h"
#include "host/pack.h"

using namespace treadle;

extern "C" void treadle_cloth_scalar(const void* launch, int job, int seat) {
    run_cloth_job<SingleLane>(launch, job, seat);
}

extern "C" void treadle_cloth_simd128(const void* launch, int job, int seat) {
    run_cloth_job<PackedLanes>(launch, job, seat);
}

extern "C" int treadle_has_avx2() {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx2") != 0;
#else
    return 0;
#endif
}
