// What the sensors have seen in a step. A world without any never launches it.
#include "rigid/cuda/team.cuh"
#include "rigid/sensors.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4) sense_bodies(const RigidStep* given) {
    const RigidStep& step = stage(given);
    if (has_room(step))
        SpreadGrid().for_each_single(step.scene.slots, [&](int slot) { sense_around(step, slot); });
}
