// The cloth kernels that run on any processor.
#include "cloth/cpu/job.h"
#include "cloth/inter_collision.h"
#include "cloth/views.h"
#include "core/cpu/pack.h"

using namespace treadle;

extern "C" void treadle_cloth_scalar(const void* launch, int bundle, int seat) {
    run_cloth_bundle<SingleLane>(launch, bundle, seat);
}

extern "C" void treadle_cloth_simd128(const void* launch, int bundle, int seat) {
    run_cloth_bundle<PackedLanes>(launch, bundle, seat);
}

extern "C" void treadle_separate_cloths(const void* arguments, int member, int) {
    const HostInterCollisionLaunch& launch = *static_cast<const HostInterCollisionLaunch*>(arguments);
    ThreadTeam<SingleLane> team(launch.crowd.arrivals, member, launch.crowd.members);
    Crowd(team, launch.crowd, launch.frame).separate();
}

extern "C" void treadle_view_cloths(const ViewRequest* request) {
    for (int index = 0; index < request->cloths * rows_of_view(*request); ++index) {
        request->result[index] = row_of_view(*request, index);
    }
}

extern "C" int treadle_has_avx2() {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx2") != 0;
#else
    return 0;
#endif
}

// VBMI2 is not used. The processors that lack it are those whose clock drops most under AVX-512.
extern "C" int treadle_has_avx512() {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vbmi2");
#else
    return 0;
#endif
}
