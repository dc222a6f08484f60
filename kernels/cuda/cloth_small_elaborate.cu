// Cloths with any features, a block for each.
#include "cuda/cloth_job.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(ESB)
    simulate_small_elaborate_cloths(ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    const Seat seat(jobs[blockIdx.x]);
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    OneBlock team;
    simulate_cloth<true>(team, cloth, state_of(job, job.residence, local, cloth.fabric.particle_count),
                         frame);
}
