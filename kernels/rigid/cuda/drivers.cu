// Controllers, and the wheels' rays. A world without any never launches them.
#include "rigid/controllers.h"
#include "rigid/cuda/team.cuh"
#include "rigid/wheels.h"

using namespace treadle;

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4) move_controllers(const RigidStep* given) {
    const RigidStep& step = stage(given);
    walk_for_each(step.controller_slots, [&](int slot) { move_controller<Walkers>(step, slot); });
}

extern "C" __global__ void __launch_bounds__(kRigidBlock, 4) cast_wheels(const RigidStep* given) {
    const RigidStep& step = stage(given);
    SpreadGrid().for_each_single(step.vehicle_slots * kMostWheels, [&](int item) {
        find_wheel_ground(step, item / kMostWheels, item % kMostWheels);
    });
}
