// core/laps.h on the CPU. While nothing is timed, a lap costs one test.
#pragma once

#include "core/ledger.h"
#include "core/platform.h"

namespace treadle {

// The laps and the counts of one thread in one launch.
struct LapSums {
    long long ticks[kLedgerEntries] = {}, counts[kLedgerEntries] = {};

    void add(const LapSums& other);
    // Shares out the launch's time by its ticks.
    void post(Ledger& ledger, long long nanoseconds, int own_stage) const;
};

// Times its thread while it lives.
class LapTimer {
  public:
    LapTimer(LapSums& sums, int stage);
    ~LapTimer();

    // These act on the calling thread's timer. With none, `enter` returns -1, and else the stage that it
    // left.
    [[gnu::cold]] static int enter(int stage) noexcept;
    [[gnu::cold]] static void take_laps(bool takes) noexcept;
    [[gnu::cold]] static void tally(int count, long long value) noexcept;

    static int living;  // on all threads

  private:
    void mark();

    LapSums& sums_;
    long long last_;
    int stage_;
    bool takes_laps_ = true;
};

TREADLE_INLINE bool is_timed() {
    return __builtin_expect(__atomic_load_n(&LapTimer::living, __ATOMIC_RELAXED), 0);
}

class Lap {
  public:
    template <class Stage>
    TREADLE_INLINE explicit Lap(Stage stage, Stage = {})
        : outer_(is_timed() ? LapTimer::enter(int(stage)) : -1) {}
    TREADLE_INLINE ~Lap() { next(outer_); }

    template <class Stage>
    TREADLE_INLINE void next(Stage stage) const {
        if (__builtin_expect(outer_ >= 0, 0)) LapTimer::enter(int(stage));
    }

  private:
    const int outer_;
};

struct [[maybe_unused]] WholeLaunch {};  // the pool's LapTimer is one

TREADLE_INLINE void take_laps(bool takes) {
    if (is_timed()) LapTimer::take_laps(takes);
}

template <class Count>
TREADLE_INLINE void tally(Count count, long long value) {
    if (is_timed()) LapTimer::tally(int(count), value);
}

}  // namespace treadle
