// Which instruction sets this processor has. Zig's `__builtin_cpu_supports` denies them all.
#if defined(__x86_64__)
#include <cpuid.h>

namespace {

struct Leaf {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;

    explicit Leaf(unsigned number) { __get_cpuid_count(number, 0, &eax, &ebx, &ecx, &edx); }
};

constexpr unsigned kAvxRegisters = 0x06, kAvx512Registers = 0xe6;

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// Whether the operating system keeps these registers when it switches threads.
bool saves(unsigned registers) {
    if (!has_all(Leaf(1).ecx, bit_OSXSAVE | bit_AVX)) return false;
    unsigned low, high;
    asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return has_all(low, registers);
}

}  // namespace

extern "C" int treadle_has_avx2() { return saves(kAvxRegisters) && has_all(Leaf(7).ebx, bit_AVX2); }

// VBMI2 is not used. The processors that lack it are those whose clock drops most under AVX-512.
extern "C" int treadle_has_avx512() {
    const Leaf features(7);
    return saves(kAvx512Registers) && has_all(features.ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL) &&
           has_all(features.ecx, bit_AVX512VBMI2);
}
#else
extern "C" int treadle_has_avx2() { return 0; }
extern "C" int treadle_has_avx512() { return 0; }
#endif
