// The cloth kernels that run on any processor.
#include "cloth/cpu/job.h"
#include "cloth/views.h"

using namespace treadle;

extern "C" void treadle_cloth_scalar(const void* launch, int bundle, int scratch_slot) {
    run_cloth_bundle<SingleLane>(launch, bundle, scratch_slot);
}

extern "C" void treadle_cloth_simd128(const void* launch, int bundle, int scratch_slot) {
    run_cloth_bundle<PackedLanes>(launch, bundle, scratch_slot);
}

extern "C" void treadle_surface_cloths_scalar(const void* launch, int worker, int) {
    run_surfaces_scalar(launch, worker, run_surface_stage<SingleLane>);
}

extern "C" void treadle_surface_cloths_simd128(const void* launch, int worker, int) {
    run_surfaces_simd128(launch, worker, run_surface_stage<PackedLanes>);
}

extern "C" void treadle_view_cloths(const ViewRequest* request) {
    for (int index = 0; index < request->cloths * rows_of_view(*request); ++index) {
        request->result[index] = row_of_view(*request, index);
    }
}
