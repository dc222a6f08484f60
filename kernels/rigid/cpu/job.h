// One CPU thread's part in solving a step.
#pragma once

#include "core/cpu/pack.h"
#include "core/cpu/team.h"
#include "rigid/solve.h"

namespace treadle {
namespace {  // compiled once for each instruction set

template <class Lanes>
__attribute__((flatten)) void solve_rigid_step(const void* arguments, int member) {
    const RigidStep step = *static_cast<const RigidStep*>(arguments);  // a copy, which no store can change
    ThreadTeam<Lanes> team(&step.counters->arrivals, member, step.members);
    StepSolver<ThreadTeam<Lanes>, LoneSearch>(team, step).run();
}

}  // namespace
}  // namespace treadle
