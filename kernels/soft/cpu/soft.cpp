// The soft bodies' entry points on the CPU.
#include "core/cpu/team.h"
#include "soft/cpu/cells.h"
#include "soft/frame.h"
#include "soft/normals.h"

using namespace treadle;
using namespace treadle::soft;

struct HostSoftLaunch {
    SoftLaunch launch;
    DeformableFrame frame;
};

namespace {

template <class Lanes>
TREADLE_FLATTEN void strain_with(const Body& body, const Material& material, int member, int members) {
    strain_share<Lanes>(body, material, member, members);
}

TREADLE_FLATTEN void run_job(const HostSoftLaunch& own, int index, StrainShare* strain) {
    const SoftJob job = own.launch.jobs[index];
    const SoftRecord& record = own.launch.records[job.slot];
    ThreadTeam<SingleLane> team(&record.item.work->arrivals, job.member, job.members);
    run_frame(team, record, own.frame, [&](const Body& body, const Material& material) {
        strain(body, material, job.member, job.members);
    });
}

}  // namespace

extern "C" void treadle_step_soft_scalar(const HostSoftLaunch* own, int job, int) {
    run_job(*own, job, strain_with<SingleLane>);
}

extern "C" void treadle_step_soft_simd128(const HostSoftLaunch* own, int job, int) {
    run_job(*own, job, strain_with<PackedLanes>);
}

#if defined(__x86_64__)
extern "C" void treadle_step_soft_avx2(const HostSoftLaunch* own, int job, int) {
    run_job(*own, job, strain_share_avx2);
}

extern "C" void treadle_step_soft_avx512(const HostSoftLaunch* own, int job, int) {
    run_job(*own, job, strain_share_avx512);
}
#endif

extern "C" void treadle_derive_soft_normals(const Derivation* job) {
    for (long long index = 0; index < 1LL * job->count * job->rows; ++index) derive_normal(*job, index);
}
