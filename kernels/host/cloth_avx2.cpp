// The cloth kernel for AVX2: setup.py enables it for files of this name alone.
#include "host/cloth_job.h"
#include "host/pack.h"

extern "C" void treadle_cloth_avx2(const void* launch, int bundle, int seat) {
    treadle::run_cloth_bundle<treadle::PackedLanes>(launch, bundle, seat);
}
