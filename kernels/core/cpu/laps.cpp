#include "core/cpu/laps.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace treadle {
namespace {

thread_local LapTimer* own_timer = nullptr;

// Only ratios of these are used, so their rate need not be known.
long long read_ticks() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    long long ticks;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

void merge(long long* counts, int count, long long value) {
    counts[count] = count < kFirstPeak ? counts[count] + value : std::max(counts[count], value);
}

}  // namespace

void LapSums::add(const LapSums& other) {
    for (int entry = 0; entry < kLedgerEntries; ++entry)
        ticks[entry] += other.ticks[entry], merge(counts, entry, other.counts[entry]);
}

void LapSums::post(Ledger& ledger, long long nanoseconds, int own_stage) const {
    const double all = std::accumulate(ticks, ticks + kLedgerEntries, 0.0);
    for (int entry = 0; entry < kLedgerEntries; ++entry) {
        const double share = all > 0.0 ? ticks[entry] / all : entry == own_stage;
        ledger.nanoseconds[entry] += static_cast<long long>(share * nanoseconds);
        merge(ledger.counts, entry, counts[entry]);
    }
}

int LapTimer::living = 0;

LapTimer::LapTimer(LapSums& sums, int stage) : sums_(sums), last_(read_ticks()), stage_(stage) {
    own_timer = this;
    __atomic_fetch_add(&living, 1, __ATOMIC_RELAXED);
}

LapTimer::~LapTimer() {
    mark();
    own_timer = nullptr;
    __atomic_fetch_sub(&living, 1, __ATOMIC_RELAXED);
}

// A thread may have moved to a core whose counter is behind.
void LapTimer::mark() {
    const long long now = read_ticks();
    if (takes_laps_) sums_.ticks[stage_] += std::max(now - last_, 0LL);
    last_ = now;
}

int LapTimer::enter(int stage) noexcept {
    LapTimer* timer = own_timer;
    if (!timer) return -1;
    if (stage != timer->stage_) timer->mark();
    return std::exchange(timer->stage_, stage);
}

void LapTimer::take_laps(bool takes) noexcept {
    if (own_timer) own_timer->mark(), own_timer->takes_laps_ = takes;
}

void LapTimer::tally(int count, long long value) noexcept {
    if (own_timer) merge(own_timer->sums_.counts, count, value);
}

}  // namespace treadle
