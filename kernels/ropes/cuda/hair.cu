// Hair on the GPU: a block for each guide, which is one warp for most.
#include "core/cuda/stamp.cuh"
#include "core/cuda/teams.cuh"
#include "ropes/frame.h"
#include "ropes/strands.h"

using namespace treadle;

// With registers for 12 warps, which is about as many as have room in shared memory.
extern "C" __global__ void __launch_bounds__(kMostRopeThreads, 3)
    step_hair(RopeLaunch launch, DeformableFrame frame) {
    extern __shared__ Row fast[];
    const WholeLaunch whole;
    OneBlock team;
    ropes::run_frame<ropes::HairKind>(team, launch.records[launch.slots[blockIdx.x]], frame,
                                      reinterpret_cast<char*>(fast));
}

extern "C" __global__ void draw_strands(Derivation request) {
    WholeGrid().for_each_single(ropes::drawn_points(request),
                                [&](int index) { ropes::draw_strand_point(request, index); });
}
