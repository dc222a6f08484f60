// One CPU thread's part in solving a step.
#pragma once

#include "core/cpu/pack.h"
#include "core/cpu/team.h"
#include "rigid/solve.h"

namespace treadle {

// What comes before and after the substeps, in stages.cpp. Each starts and ends at a barrier.
void prepare_rigid_step(const RigidStep& step, int member, int lanes);
void finish_rigid_step(const RigidStep& step, int member);

namespace {  // compiled once for each instruction set

template <class Lanes>
__attribute__((flatten)) void solve_rigid_step(const void* arguments, int member) {
    const RigidStep step = *static_cast<const RigidStep*>(arguments);  // a copy, which no store can change
    prepare_rigid_step(*static_cast<const RigidStep*>(arguments), member, Lanes::kWidth);
    using Team = ThreadTeam<Lanes>;
    Team team(&step.counters->arrivals, member, step.members);
    if (has_room(step)) StepSolver<Team, LoneGroup, WholeColours<Team>>(team, step, {team, step}).run();
    finish_rigid_step(*static_cast<const RigidStep*>(arguments), member);
}

}  // namespace
}  // namespace treadle
