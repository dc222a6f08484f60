// Surface contact, on any processor.
#include "cloth/cpu/surface_threads.h"

void treadle::run_surfaces_scalar(const void* launch, int worker, HostSurfaceStage run_stage) {
    run_surface_cloths<SingleLane>(launch, worker, run_stage);
}

void treadle::run_surfaces_simd128(const void* launch, int worker, HostSurfaceStage run_stage) {
    run_surface_cloths<PackedLanes>(launch, worker, run_stage);
}
