// Sixteen lanes. core/cpu/pack.h says what it provides.
#pragma once

#include <immintrin.h>

#include "core/vec3.h"

namespace treadle {
namespace {  // compiled once for each instruction set

constexpr int kPackWidth = 16;

using Floats = float __attribute__((vector_size(64)));
using Mask = int __attribute__((vector_size(64)));

TREADLE_INLINE Floats lane_roots(Floats a) { return _mm512_sqrt_ps(a); }
TREADLE_INLINE Floats lane_floors(Floats a) { return _mm512_floor_ps(a); }
TREADLE_INLINE bool any_lane(Mask condition) { return _mm512_movepi32_mask(__m512i(condition)); }
TREADLE_INLINE Floats interleave_low(Floats a, Floats b) { return _mm512_unpacklo_ps(a, b); }
TREADLE_INLINE Floats interleave_high(Floats a, Floats b) { return _mm512_unpackhi_ps(a, b); }

template <int A0, int A1, int B0, int B1>
TREADLE_INLINE Floats shuffle(Floats a, Floats b) {
    return _mm512_shuffle_ps(a, b, _MM_SHUFFLE(B1, B0, A1, A0));
}

template <class AddressOf>
TREADLE_INLINE Floats load_groups(AddressOf address_of) {
    __m512 values = _mm512_castps128_ps512(_mm_loadu_ps(address_of(0)));
    values = _mm512_insertf32x4(values, _mm_loadu_ps(address_of(4)), 1);
    values = _mm512_insertf32x4(values, _mm_loadu_ps(address_of(8)), 2);
    return _mm512_insertf32x4(values, _mm_loadu_ps(address_of(12)), 3);
}

template <class AddressOf>
TREADLE_INLINE void store_groups(AddressOf address_of, Floats values) {
    _mm_storeu_ps(address_of(0), _mm512_castps512_ps128(values));
    _mm_storeu_ps(address_of(4), _mm512_extractf32x4_ps(values, 1));
    _mm_storeu_ps(address_of(8), _mm512_extractf32x4_ps(values, 2));
    _mm_storeu_ps(address_of(12), _mm512_extractf32x4_ps(values, 3));
}

struct Halves {
    Floats first, second;
};

TREADLE_INLINE Halves permute(Floats a, Floats b, Mask first, Mask second) {
    return {_mm512_permutex2var_ps(a, __m512i(first), b), _mm512_permutex2var_ps(a, __m512i(second), b)};
}

// The even lanes of both, and the odd ones.
TREADLE_INLINE Halves unzip(Floats a, Floats b) {
    constexpr Mask even{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return permute(a, b, even, even + 1);
}

TREADLE_INLINE Halves zip(Floats a, Floats b) {
    constexpr Mask low{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return permute(a, b, low, low + 8);
}

}  // namespace
}  // namespace treadle
