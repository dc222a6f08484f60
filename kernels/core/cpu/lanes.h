// What differs between instruction sets. `interleave_*` mix the low or the high halves of each group of four
// lanes, and `shuffle` takes two lanes of a group from one and two from the other. `load_groups` and
// `store_groups` find the group that starts with a lane at `address_of(lane)`.
#pragma once

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "core/vec3.h"

namespace treadle {
namespace {  // compiled once for each instruction set

#if defined(TREADLE_AVX512)
constexpr int kPackWidth = 16;
#elif defined(TREADLE_AVX2)
constexpr int kPackWidth = 8;
#else
constexpr int kPackWidth = 4;
#endif

using Floats = float __attribute__((vector_size(4 * kPackWidth)));
using Mask = int __attribute__((vector_size(4 * kPackWidth)));

#if defined(TREADLE_AVX512)
TREADLE_INLINE Floats lane_roots(Floats a) { return _mm512_sqrt_ps(a); }
TREADLE_INLINE Floats lane_floors(Floats a) { return _mm512_floor_ps(a); }
TREADLE_INLINE unsigned true_lanes(Mask condition) { return _mm512_movepi32_mask(__m512i(condition)); }
TREADLE_INLINE bool any_lane(Mask condition) { return true_lanes(condition); }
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
#elif defined(TREADLE_AVX2)
TREADLE_INLINE Floats lane_roots(Floats a) { return _mm256_sqrt_ps(a); }
TREADLE_INLINE Floats lane_floors(Floats a) { return _mm256_floor_ps(a); }
TREADLE_INLINE unsigned true_lanes(Mask condition) { return _mm256_movemask_ps(Floats(condition)); }
TREADLE_INLINE bool any_lane(Mask condition) { return true_lanes(condition); }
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
#else  // SSE2, NEON, or whatever the compiler makes of four lanes
TREADLE_INLINE Floats lane_roots(Floats a) {
#if defined(__SSE2__)
    return _mm_sqrt_ps(a);
#elif defined(__aarch64__)
    return Floats(vsqrtq_f32(float32x4_t(a)));
#else
    return Floats{square_root(a[0]), square_root(a[1]), square_root(a[2]), square_root(a[3])};
#endif
}
TREADLE_INLINE Floats lane_floors(Floats a) {
    return Floats{round_down(a[0]), round_down(a[1]), round_down(a[2]), round_down(a[3])};
}
TREADLE_INLINE unsigned true_lanes(Mask m) {
#if defined(__SSE2__)
    return _mm_movemask_ps(Floats(m));
#else
    return (m[0] & 1) | (m[1] & 2) | (m[2] & 4) | (m[3] & 8);
#endif
}
TREADLE_INLINE bool any_lane(Mask m) {
#if defined(__aarch64__)
    return vmaxvq_u32(uint32x4_t(m));
#else
    return (m[0] | m[1]) | (m[2] | m[3]);
#endif
}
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
#endif

}  // namespace
}  // namespace treadle
