// Places in a list that many threads fill.
#pragma once

#include "core/atomics.h"

namespace treadle {

// Adds one to `count`, and returns what it was.
TREADLE_INLINE int take_ticket(int& count) {
#ifdef __CUDACC__
    // The lanes that want the same counter share one atomic, and get places side by side.
    const unsigned peers = __match_any_sync(__activemask(), reinterpret_cast<Bits>(&count));
    const int lane = threadIdx.x % warpSize, leader = lowest_bit(peers);
    const int first = lane == leader ? add_atomically(count, __popc(peers)) : 0;
    return __shfl_sync(peers, first, leader) + __popc(peers & ((1u << lane) - 1));
#else
    return add_atomically(count, 1);
#endif
}

}  // namespace treadle
