// The kernel that follows a timed launch. A file whose kernels take laps or count includes this itself, which
// is how the engine knows to build it a second time.
#pragma once

#include "core/cuda/laps.cuh"

#ifdef TREADLE_TIMED
// Gives `stage` the time since the last stamp, less what this file's laps claim. A negative one starts a
// frame. `copy` is null, or on the host. It takes one warp, with a thread for each entry.
extern "C" __global__ void stamp(treadle::Ledger* ledger, treadle::Ledger* copy, int stage,
                                 int forgets_counts) {
    using namespace treadle;
    constexpr unsigned kWarp = ~0u;
    const int entry = threadIdx.x;
    long long now, ticks = 0, count = forgets_counts ? 0 : ledger->counts[entry];
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    now = __shfl_sync(kWarp, now, 0);
    const long long elapsed = now - ledger->last;
    for (int row = 0; row < kLapRows; ++row) {
        const long long counted = lap_counts[row][entry];
        ticks += lap_ticks[row][entry];
        count = entry < kFirstPeak ? count + counted : max(count, counted);
    }
    for (int row = 0; row < kLapRows; ++row) lap_ticks[row][entry] = lap_counts[row][entry] = 0;

    const long long whole = __shfl_sync(kWarp, ticks, kWholeLaunch);
    long long own = entry != kWholeLaunch && whole > 0 && ticks > 0 ? double(ticks) / whole * elapsed : 0;
    long long claimed = own;
    for (int step = 1; step < kLedgerEntries; step *= 2) claimed += __shfl_xor_sync(kWarp, claimed, step);
    if (entry == stage) own += max(elapsed - claimed, 0LL);
    const long long nanoseconds = stage < 0 ? 0 : ledger->nanoseconds[entry] + own;

    __syncwarp();
    if (entry == 0) ledger->last = now;
    ledger->nanoseconds[entry] = nanoseconds, ledger->counts[entry] = count;
    if (copy) copy->nanoseconds[entry] = nanoseconds, copy->counts[entry] = count;
}
#endif
