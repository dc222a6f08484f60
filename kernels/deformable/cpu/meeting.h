// For the entry points on the CPU of the kernels in deformable/meeting.h.
#pragma once

#include "deformable/meeting.h"
#include "deformable/teams.h"

namespace treadle {

template <class Kernel>
void run_piece_job(const void* arguments, int job, Kernel kernel) {
    struct Launch {
        PieceRange range;
        DeformableFrame frame;
    };
    const Launch& launch = *static_cast<const Launch*>(arguments);
    LoneTeam team;
    kernel(team, launch.range, launch.range.first + job, launch.frame);
}

template <class Kernel>
void run_carrying(const void* arguments, Kernel kernel) {
    struct Launch {
        CarryLaunch items;
        DeformableFrame frame;
    };
    const Launch& launch = *static_cast<const Launch*>(arguments);
    for (int slot = 0; slot < launch.items.count; ++slot) kernel(launch.items, slot, launch.frame);
}

}  // namespace treadle
