// Ends a spin-wait that has gone wrong with a fault. That loses the context, but a display's watchdog would
// reset the whole card after two seconds.
#pragma once

namespace treadle {

class SpinLimit {
  public:
    // After each poll that has failed.
    __device__ __forceinline__ void count_poll() {
        if (++polls_ % kPollsPerReading) return;
        unsigned now;
        asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(now));
        waited_ += min(now - last_, kLongestGap), last_ = now;
        if (waited_ > kLongestWait) __trap();
    }

  private:
    static constexpr unsigned kPollsPerReading = 1024;
    // In nanoseconds. In a longer gap between readings, another process has had the card.
    static constexpr unsigned kLongestWait = 1'500'000'000, kLongestGap = 20'000'000;

    unsigned polls_ = 0, waited_ = 0, last_ = 0;
};

}  // namespace treadle
