// The stages around a step's substeps. They use no SIMD lanes, so they are compiled once.
#include "core/cpu/team.h"
#include "rigid/finish.h"
#include "rigid/preparation.h"
#include "rigid/sensors.h"

namespace treadle {

void prepare_rigid_step(const RigidStep& given, int member, int lanes) {
    const RigidStep step = given;  // a copy, which no store can change
    if (!has_room(step)) return;
    ThreadTeam<SingleLane> team(&step.counters->arrivals, member, step.members);
    Lap lap(RigidStage::kIslands);
    order_constraints(team, step, lanes, 1);
    lap.next(RigidStage::kSolve);
    team.for_each_single(pair_count(step), [&](int pair) { prepare_pair(step, pair); });
    team.sync();
}

void finish_rigid_step(const RigidStep& given, int member) {
    const RigidStep step = given;
    ThreadTeam<SingleLane> team(&step.counters->arrivals, member, step.members);
    Lap lap(RigidStage::kFinishing);
    finish_step(team, step);
    team.sync();
    report_contacts(team, step);
    if (step.has_sensors && has_room(step)) {
        lap.next(RigidStage::kSensors);
        team.for_each_single(step.scene.slots, [&](int slot) { sense_around(step, slot); });
    }
    team.sync();
    if (team.leads()) report_outcome(step);
}

}  // namespace treadle
