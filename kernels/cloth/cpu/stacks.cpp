// The search for stacks on the CPU, by one thread.
#include "cloth/stacks/search.h"
#include "core/cpu/denormals.h"
#include "core/cpu/team.h"

using namespace treadle;

extern "C" void treadle_find_stacks(const void* arguments, int, int) {
    struct Launch {
        const ClothRecord* const* gases;
        long long count;
        StackMemory memory;
        FrameInput frame;
    };
    const Launch& launch = *static_cast<const Launch*>(arguments);
    const FlushDenormals flushing;
    ThreadTeam<SingleLane> team(nullptr, 0, 1);
    StackSearch(team, launch.gases, static_cast<int>(launch.count), launch.memory, launch.frame).run();
}
