// Cloths with any features, a block for each.
#include "cuda/cloth_job.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024)
    simulate_small_elaborate_cloths(const ClothJob* jobs, const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    const Seat seat(jobs[blockIdx.x]);
    const ClothJob job = seat.job();
    const ClothRecord& cloth = stage(job.cloth);
    OneBlock team;
    simulate_cloth<true>(team, cloth, state_of(job, job.residence, local, cloth.fabric.particle_count),
                         frame);
}
