// Ropes on the GPU: a block for each.
#include "core/cuda/stamp.cuh"
#include "core/cuda/teams.cuh"
#include "ropes/frame.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kMostRopeThreads)
    step_ropes(RopeLaunch launch, DeformableFrame frame) {
    extern __shared__ Row fast[];
    const WholeLaunch whole;
    OneBlock team;
    ropes::run_frame<ropes::RopeKind>(team, launch.records[launch.slots[blockIdx.x]], frame,
                                      reinterpret_cast<char*>(fast));
}
