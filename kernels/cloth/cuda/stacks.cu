// The search for stacks on a GPU, by one block.
#include "cloth/stacks/search.h"
#include "core/cuda/teams.cuh"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kStackBlock)
    find_stacks(const ClothRecord* const* gases, long long count, const __grid_constant__ StackMemory memory,
                const __grid_constant__ FrameInput frame) {
    OneBlock team;
    StackSearch<OneBlock>(team, gases, static_cast<int>(count), memory, frame).run();
}
