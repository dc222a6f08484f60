// Controllers, and the wheels' rays, on the CPU.
#include "core/cpu/team.h"
#include "rigid/controllers.h"
#include "rigid/timing.h"
#include "rigid/wheels.h"

namespace treadle {

void drive_bodies(const RigidStep& step, int member) {
    ThreadTeam<SingleLane> team(&step.counters->arrivals, member, step.members);
    team.for_each_single(step.controller_slots, [&](int slot) { move_controller<LoneGroup>(step, slot); });
    if (!step.vehicle_slots) return;
    Lap lap(RigidStage::kVehicles);
    team.for_each_single(step.vehicle_slots * kMostWheels,
                         [&](int item) { find_wheel_ground(step, item / kMostWheels, item % kMostWheels); });
}

}  // namespace treadle
