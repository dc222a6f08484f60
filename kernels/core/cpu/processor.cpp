// Which instruction sets this processor has.

extern "C" int treadle_has_avx2() {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx2") != 0;
#else
    return 0;
#endif
}

// VBMI2 is not used. The processors that lack it are those whose clock drops most under AVX-512.
extern "C" int treadle_has_avx512() {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vbmi2");
#else
    return 0;
#endif
}
