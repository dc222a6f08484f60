// All the substeps of a step, in one cooperative launch.
#include "core/cuda/stamp.cuh"
#include "rigid/cuda/sections.cuh"
#include "rigid/solve.h"

using namespace treadle;

// One block to a multiprocessor, so that it has all the registers.
extern "C" __global__ void __launch_bounds__(kMostInSection, 1) solve_bodies(const RigidStep* given) {
    const WholeLaunch whole;
    const RigidStep& step = stage(given);
    if (!has_room(step)) return;
    ManyBlocks team(&step.counters->arrivals, blockIdx.x, gridDim.x);
    StepSolver<ManyBlocks, FittedGroup, BlockColours>(team, step, BlockColours(step)).run();
}
