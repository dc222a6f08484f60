// All the substeps of a step, in one cooperative launch.
#include "rigid/cuda/team.cuh"
#include "rigid/solve.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(256) solve_bodies(const RigidStep* given) {
    const RigidStep& step = stage(given);
    ManyBlocks team(&step.counters->arrivals, blockIdx.x, gridDim.x);
    StepSolver<ManyBlocks, FittedGroup>(team, step).run();
}
