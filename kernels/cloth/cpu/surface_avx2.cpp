// Surface contact for AVX2, and for AVX-512 too: a cluster has only eight facets.
#include "cloth/cpu/surface_threads.h"

void treadle::run_surfaces_avx2(const void* launch, int worker, HostSurfaceStage run_stage) {
    run_surface_cloths<PackedLanes>(launch, worker, run_stage);
}
