// core/laps.h on the GPU. It compiles to nothing, but in a second build of a file, which profiles load.
//
// A block's first thread takes the clock from a stage's sum as it enters, and adds it as it leaves. So a lap
// needs no shared memory, which plans have used up, and waits for no load.
#pragma once

#include "core/ledger.h"
#include "core/platform.h"

namespace treadle {

#ifdef TREADLE_TIMED
constexpr int kLapRows = 32;                 // blocks spread their atomics over these
constexpr int kWholeLaunch = kWaitingStage;  // its entry, which no lap has
constexpr int kMostIdleBlocks = 1024;

// Of this file's running launch. The stamp behind it empties them.
__device__ unsigned long long lap_ticks[kLapRows][kLedgerEntries], lap_counts[kLapRows][kLedgerEntries];
__device__ bool is_left_out[kMostIdleBlocks];

TREADLE_INLINE constexpr bool is_timed() { return true; }

// A file that calls this defines TREADLE_SOME_TAKE_LAPS first.
TREADLE_INLINE void take_laps(bool takes) {
    if (threadIdx.x == 0) is_left_out[blockIdx.x % kMostIdleBlocks] = !takes;
}

// Either stage may be -1, for none.
TREADLE_INLINE void change_stage(int from, int to) {
    if (threadIdx.x != 0 || from == to) return;
#ifdef TREADLE_SOME_TAKE_LAPS
    if (is_left_out[blockIdx.x % kMostIdleBlocks]) return;
#endif
    const unsigned long long now = clock64();
    if (from >= 0) atomicAdd(&lap_ticks[blockIdx.x % kLapRows][from], now);
    if (to >= 0) atomicAdd(&lap_ticks[blockIdx.x % kLapRows][to], 0 - now);
}

template <class Count>
TREADLE_INLINE void tally(Count count, long long value) {
    unsigned long long *sum = &lap_counts[blockIdx.x % kLapRows][int(count)], given = value;
    if (given) int(count) < kFirstPeak ? atomicAdd(sum, given) : atomicMax(sum, given);
}

class Lap {
  public:
    template <class Stage>
    TREADLE_INLINE explicit Lap(Stage stage, Stage outer = Stage(-1)) : outer_(int(outer)), stage_(outer_) {
        next(stage);
    }
    TREADLE_INLINE ~Lap() { next(outer_); }

    template <class Stage>
    TREADLE_INLINE void next(Stage stage) {
        change_stage(stage_, int(stage));
        stage_ = int(stage);
    }

  private:
    int outer_, stage_;
};

struct WholeLaunch : Lap {
    TREADLE_INLINE WholeLaunch() : Lap(kWholeLaunch) {}
};
#else
TREADLE_INLINE constexpr bool is_timed() { return false; }
TREADLE_INLINE void take_laps(bool) {}

template <class Count>
TREADLE_INLINE void tally(Count, long long) {}

struct Lap {
    template <class Stage>
    TREADLE_INLINE explicit Lap(Stage, Stage = {}) {}

    template <class Stage>
    TREADLE_INLINE void next(Stage) {}
};

struct WholeLaunch {
    TREADLE_INLINE WholeLaunch() {}
};
#endif

}  // namespace treadle
