// One CPU thread's part in separating cloths.
#pragma once

#include "cloth/inter_collision.h"
#include "core/cpu/team.h"

namespace treadle {
namespace {  // compiled once for each instruction set

template <class Lanes>
TREADLE_FLATTEN void separate_cloths(const void* arguments, int member) {
    const auto [inter_collision, frame] = *static_cast<const HostInterCollisionLaunch*>(arguments);
    ThreadTeam<Lanes> team(inter_collision.arrivals, member, inter_collision.members);
    InterCollider(team, inter_collision, frame, inter_collision.scratch).run();
}

}  // namespace
}  // namespace treadle
