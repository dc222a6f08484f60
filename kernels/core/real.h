// The operations that every number type provides, here for `float`. core/cpu/pack.h has them for SIMD.
#pragma once

#include "core/platform.h"

#ifndef __CUDACC__
#include "core/cpu/arc_tangent.h"
#endif

namespace treadle {

constexpr float kLargestFloat = 3.4028234e38f;

#ifdef __CUDACC__
// Contraction is off and this is the only fused operation, so every launch shape gives the same bits.
TREADLE_INLINE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
TREADLE_INLINE float square_root(float a) { return sqrtf(a); }
TREADLE_INLINE double round_down(double a) { return floor(a); }
TREADLE_INLINE float round_down(float a) { return floorf(a); }
TREADLE_INLINE float arc_tangent(float y, float x) { return atan2f(y, x); }
TREADLE_INLINE int lowest_bit(unsigned long long bits) { return __ffsll(bits) - 1; }
TREADLE_INLINE int count_bits(unsigned long long bits) { return __popcll(bits); }
TREADLE_INLINE unsigned bits_of(float a) { return __float_as_uint(a); }
TREADLE_INLINE float float_of(unsigned bits) { return __uint_as_float(bits); }
#else
TREADLE_INLINE float multiply_add(float a, float b, float c) { return a * b + c; }
TREADLE_INLINE float square_root(float a) { return __builtin_sqrtf(a); }
TREADLE_INLINE double round_down(double a) { return __builtin_floor(a); }
TREADLE_INLINE float round_down(float a) { return __builtin_floorf(a); }
TREADLE_INLINE float arc_tangent(float y, float x) { return arc_tangent(double(y), double(x)); }
TREADLE_INLINE int lowest_bit(unsigned long long bits) { return __builtin_ctzll(bits); }
TREADLE_INLINE int count_bits(unsigned long long bits) { return __builtin_popcountll(bits); }
TREADLE_INLINE unsigned bits_of(float a) {
    unsigned bits;
    memcpy(&bits, &a, sizeof a);
    return bits;
}
TREADLE_INLINE float float_of(unsigned bits) {
    float a;
    memcpy(&a, &bits, sizeof a);
    return a;
}
#endif

TREADLE_INLINE double multiply_add(double a, double b, double c) { return a * b + c; }
// The integer that has these bits.
TREADLE_INLINE float whole_number_in(float bits) { return float(int(bits_of(bits))); }
TREADLE_INLINE float magnitude(float a) { return a < 0.0f ? -a : a; }
TREADLE_INLINE float select(bool condition, float yes, float no) { return condition ? yes : no; }
TREADLE_INLINE double select(bool condition, double yes, double no) { return condition ? yes : no; }
TREADLE_INLINE int select(bool condition, int yes, int no) { return condition ? yes : no; }
TREADLE_INLINE unsigned long long select(bool condition, unsigned long long yes, unsigned long long no) {
    return condition ? yes : no;
}
TREADLE_INLINE unsigned positive_lanes(float a) { return a > 0.0f; }
TREADLE_INLINE bool any_positive(float a) { return a > 0.0f; }

template <class Real>
TREADLE_INLINE Real minimum(Real a, Real b) {
    return select(a < b, a, b);
}

template <class Real>
TREADLE_INLINE Real maximum(Real a, Real b) {
    return select(a > b, a, b);
}

template <class Real>
TREADLE_INLINE Real clamp(Real a, Real low, Real high) {
    return minimum(maximum(a, low), high);
}

// Zero where the denominator is not positive. An epsilon instead would tie results to the unit of length.
template <class Real>
TREADLE_INLINE Real ratio_or_zero(Real numerator, Real denominator) {
    return select(denominator > 0.0f, numerator / denominator, Real(0.0f));
}

}  // namespace treadle
