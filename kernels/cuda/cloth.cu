// The cloth solver's GPU entry points. Each block takes one job and runs every substep of the frame.
#include "cuda/teams.cuh"
#include "physics/cloth_frame.h"

using namespace treadle;

// The record is read in every phase, and from shared memory that costs the least.
__device__ const ClothRecord& stage(const ClothRecord* cloth) {
    __shared__ ClothRecord staged;
    for (int word = threadIdx.x; word < sizeof(ClothRecord) / sizeof(int); word += blockDim.x) {
        reinterpret_cast<int*>(&staged)[word] = reinterpret_cast<const int*>(cloth)[word];
    }
    __syncthreads();
    return staged;
}

extern "C" __global__ void __launch_bounds__(1024)
    simulate_small_cloths(const ClothJob* jobs, FrameInput frame) {
    extern __shared__ Row local[];
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    const int count = cloth.fabric.particle_count;
    OneBlock team;
    // A call for each residence, so that each is compiled for the memory that it uses.
    switch (job.residence) {
        case kEverythingLocal:
            return simulate_cloth(team, cloth, working_state(local, local + count, count), frame);
        case kPositionsLocal:
            return simulate_cloth(team, cloth, working_state(local, job.scratch, count), frame);
        case kNothingLocal:
            return simulate_cloth(team, cloth, working_state(job.scratch, job.scratch + count, count), frame);
    }
}

extern "C" __global__ void __launch_bounds__(1024)
    simulate_large_cloths(const ClothJob* jobs, FrameInput frame) {
    const ClothJob& job = jobs[blockIdx.x];
    const ClothRecord& cloth = stage(job.cloth);
    const int count = cloth.fabric.particle_count;
    ManyBlocks team(job);
    simulate_cloth(team, cloth, working_state(job.scratch, job.scratch + count, count), frame);
}
