// The cloth kernel for AVX2: setup.py enables it for files of this name alone.
#include "cloth/cpu/job.h"

extern "C" void treadle_cloth_avx2(const void* launch, int bundle, int scratch_slot) {
    treadle::run_cloth_bundle<treadle::PackedLanes>(launch, bundle, scratch_slot);
}

extern "C" void treadle_surface_cloths_avx2(const void* launch, int worker, int) {
    treadle::run_surfaces_avx2(launch, worker, treadle::run_surface_stage<treadle::PackedLanes>);
}
