// Damped velocities decay into denormals, which x86 processors are slow at. Arm flushes them too, so that its
// results are the same.
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace treadle {

// For as long as it lives, this thread takes denormal inputs and results for zero.
class FlushDenormals {
  public:
    FlushDenormals() : saved_(mode()) { set_mode(saved_ | kFlushBits); }
    ~FlushDenormals() { set_mode(saved_); }

  private:
    using Mode = unsigned long long;

#if defined(__x86_64__)
    static constexpr Mode kFlushBits = 0x8040;  // FTZ and DAZ
    static Mode mode() { return _mm_getcsr(); }
    static void set_mode(Mode mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
    static constexpr Mode kFlushBits = 1 << 24;  // FZ
    static Mode mode() {
        Mode mode;
        asm volatile("mrs %0, fpcr" : "=r"(mode));
        return mode;
    }
    static void set_mode(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
    static constexpr Mode kFlushBits = 0;
    static Mode mode() { return 0; }
    static void set_mode(Mode) {}
#endif

    const Mode saved_;
};

}  // namespace treadle
