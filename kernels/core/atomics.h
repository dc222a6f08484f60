// Integer atomics. Unlike sums of floats, their results ignore the order in which threads come.
#pragma once

#include "core/real.h"

namespace treadle {

using Bits = unsigned long long;

#ifdef __CUDACC__
TREADLE_INLINE int add_atomically(int& target, int value) { return atomicAdd(&target, value); }
TREADLE_INLINE void add_atomically(long long& target, long long value) {
    atomicAdd(reinterpret_cast<Bits*>(&target), static_cast<Bits>(value));
}
template <class Whole, class Given>
TREADLE_INLINE Whole set_bits_atomically(Whole& target, Given bits) {
    return atomicOr(&target, Whole(bits));
}
TREADLE_INLINE void raise_atomically(Bits& target, Bits value) { atomicMax(&target, value); }
TREADLE_INLINE int swap_if_equal(int& target, int expected, int value) {
    return atomicCAS(&target, expected, value);
}
#else
template <class Whole>
TREADLE_INLINE Whole add_atomically(Whole& target, Whole value) {
    return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);
}
template <class Whole, class Given>
TREADLE_INLINE Whole set_bits_atomically(Whole& target, Given bits) {
    return __atomic_fetch_or(&target, bits, __ATOMIC_RELAXED);
}
template <class Number, class Better>
TREADLE_INLINE void improve_atomically(Number& target, Number value, Better better) {
    Number seen;
    __atomic_load(&target, &seen, __ATOMIC_RELAXED);
    while (better(value, seen) &&
           !__atomic_compare_exchange(&target, &seen, &value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}
TREADLE_INLINE void raise_atomically(Bits& target, Bits value) {
    improve_atomically(target, value, [](Bits a, Bits b) { return a > b; });
}
TREADLE_INLINE int swap_if_equal(int& target, int expected, int value) {
    __atomic_compare_exchange_n(&target, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
}
#endif

}  // namespace treadle
