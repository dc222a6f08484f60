// Cloths with any features, a team of blocks for each.
#include "cuda/cloth_job.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kTeamBlock)
    simulate_large_elaborate_cloths(const ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    simulate_as_team<true>(jobs[blockIdx.x], frame);
}
