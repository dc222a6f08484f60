// Waiting for a few microseconds, which is less than it takes to sleep and wake.
#pragma once

#include <thread>

#include "core/real.h"

namespace treadle {

constexpr int kPollsBeforeYielding = 200;

TREADLE_INLINE void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");  // `yield` does not pause a core that has one thread
#endif
}

// After a short spin it yields the core, which the awaited thread may need.
template <class Ready>
TREADLE_INLINE void spin_until(Ready ready) {
    for (int polls = 0; polls < kPollsBeforeYielding; ++polls) {
        if (ready()) return;
        relax();
    }
    while (!ready()) std::this_thread::yield();
}

}  // namespace treadle
