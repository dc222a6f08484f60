// The cloth kernel for AVX-512.
#include "cloth/cpu/job.h"

using namespace treadle;

extern "C" void treadle_cloth_avx2(const void* launch, int bundle, int scratch_slot);

// A bundle that fits in eight lanes is faster there.
extern "C" void treadle_cloth_avx512(const void* launch, int bundle, int scratch_slot) {
    const int cloths = static_cast<const HostClothLaunch*>(launch)->bundles[bundle].jobs;
    if (cloths > 1 && cloths <= 8) return treadle_cloth_avx2(launch, bundle, scratch_slot);
    run_cloth_bundle<PackedLanes>(launch, bundle, scratch_slot);
}

extern "C" void treadle_surface_cloths_avx512(const void* launch, int worker, int) {
    run_surfaces_avx2(launch, worker, run_surface_stage<PackedLanes>);
}
