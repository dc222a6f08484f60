// Cloths with any features, a team of blocks for each.
#include "cloth/cuda/job.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kTeamBlock)
    simulate_large_full_cloths(const ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    simulate_as_team<kFull>(jobs[blockIdx.x], frame);
}
