// Four lanes, on any processor. core/cpu/pack.h says what it provides.
#pragma once

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include "core/vec3.h"

namespace treadle {
namespace {  // compiled once for each instruction set

constexpr int kPackWidth = 4;

using Floats = float __attribute__((vector_size(16)));
using Mask = int __attribute__((vector_size(16)));

TREADLE_INLINE Floats lane_roots(Floats a) {
#if defined(__SSE2__)
    return _mm_sqrt_ps(a);
#else
    return Floats{square_root(a[0]), square_root(a[1]), square_root(a[2]), square_root(a[3])};
#endif
}
TREADLE_INLINE Floats lane_floors(Floats a) {
    return Floats{round_down(a[0]), round_down(a[1]), round_down(a[2]), round_down(a[3])};
}
TREADLE_INLINE bool any_lane(Mask m) { return (m[0] | m[1]) | (m[2] | m[3]); }
TREADLE_INLINE Floats interleave_low(Floats a, Floats b) { return Floats{a[0], b[0], a[1], b[1]}; }
TREADLE_INLINE Floats interleave_high(Floats a, Floats b) { return Floats{a[2], b[2], a[3], b[3]}; }

template <int A0, int A1, int B0, int B1>
TREADLE_INLINE Floats shuffle(Floats a, Floats b) {
    return Floats{a[A0], a[A1], b[B0], b[B1]};
}

template <class AddressOf>
TREADLE_INLINE Floats load_groups(AddressOf address_of) {
    Floats values;
    __builtin_memcpy(&values, address_of(0), sizeof values);
    return values;
}

template <class AddressOf>
TREADLE_INLINE void store_groups(AddressOf address_of, Floats values) {
    __builtin_memcpy(address_of(0), &values, sizeof values);
}

}  // namespace
}  // namespace treadle
