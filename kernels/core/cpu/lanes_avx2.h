// Eight lanes. core/cpu/pack.h says what it provides.
#pragma once

#include <immintrin.h>

#include "core/vec3.h"

namespace treadle {
namespace {  // compiled once for each instruction set

constexpr int kPackWidth = 8;

using Floats = float __attribute__((vector_size(32)));
using Mask = int __attribute__((vector_size(32)));

TREADLE_INLINE Floats lane_roots(Floats a) { return _mm256_sqrt_ps(a); }
TREADLE_INLINE Floats lane_floors(Floats a) { return _mm256_floor_ps(a); }
TREADLE_INLINE bool any_lane(Mask condition) { return _mm256_movemask_ps(Floats(condition)); }
TREADLE_INLINE Floats interleave_low(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b); }
TREADLE_INLINE Floats interleave_high(Floats a, Floats b) { return _mm256_unpackhi_ps(a, b); }

template <int A0, int A1, int B0, int B1>
TREADLE_INLINE Floats shuffle(Floats a, Floats b) {
    return _mm256_shuffle_ps(a, b, _MM_SHUFFLE(B1, B0, A1, A0));
}

template <class AddressOf>
TREADLE_INLINE Floats load_groups(AddressOf address_of) {
    const __m256 low = _mm256_castps128_ps256(_mm_loadu_ps(address_of(0)));
    return _mm256_insertf128_ps(low, _mm_loadu_ps(address_of(4)), 1);
}

template <class AddressOf>
TREADLE_INLINE void store_groups(AddressOf address_of, Floats values) {
    _mm_storeu_ps(address_of(0), _mm256_castps256_ps128(values));
    _mm_storeu_ps(address_of(4), _mm256_extractf128_ps(values, 1));
}

}  // namespace
}  // namespace treadle
