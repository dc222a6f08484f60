// Sets that threads may join at once. Each set's root is its lowest member, whatever the threads' order.
#pragma once

#include "core/atomics.h"

namespace treadle {

// Parents only ever get lower, so a stale one still leads to the root.
TREADLE_INLINE int root_of(volatile int* parents, int slot) {
    for (int parent; (parent = parents[slot]) != slot; slot = parent) {
        const int grandparent = parents[parent];
        if (grandparent != parent) parents[slot] = grandparent;
    }
    return slot;
}

TREADLE_INLINE void join(int* parents, int a, int b) {
    for (;;) {
        a = root_of(parents, a), b = root_of(parents, b);
        if (a == b) return;
        const int high = maximum(a, b), low = minimum(a, b);
        a = swap_if_equal(parents[high], high, low), b = low;
        if (a == high) return;
    }
}

}  // namespace treadle
