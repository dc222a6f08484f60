// Cloth against cloth.
#include "cloth/inter_collision.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(1024)
    separate_cloths(const __grid_constant__ InterCollision inter_collision,
                    const __grid_constant__ FrameInput frame) {
    extern __shared__ Row local[];
    ManyBlocks team(inter_collision.arrivals, blockIdx.x, inter_collision.members);
    InterCollider(team, inter_collision, frame, inter_collision.scratch ? inter_collision.scratch : local)
        .run();
}
