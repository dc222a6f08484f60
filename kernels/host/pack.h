// A SIMD number type, and memory access for as many particles or links at a time: the twins of
// physics/real.h and physics/single_lane.h. It has eight lanes where AVX2 is enabled and four elsewhere.
#pragma once

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include "physics/cloth_layout.h"

namespace treadle {
namespace {  // each file that includes this may have another width

#ifdef __AVX2__
constexpr int kPackWidth = 8;
#else
constexpr int kPackWidth = 4;
#endif

using Floats = float __attribute__((vector_size(kPackWidth * sizeof(float))));
using Mask = int __attribute__((vector_size(kPackWidth * sizeof(int))));

struct Pack {
    Floats lanes;

    Pack() = default;
    TREADLE_INLINE Pack(Floats values) : lanes(values) {}
    TREADLE_INLINE Pack(float value) : lanes(value - Floats{}) {}
};

TREADLE_INLINE Pack operator-(Pack a) { return -a.lanes; }
TREADLE_INLINE Pack operator+(Pack a, Pack b) { return a.lanes + b.lanes; }
TREADLE_INLINE Pack operator-(Pack a, Pack b) { return a.lanes - b.lanes; }
TREADLE_INLINE Pack operator*(Pack a, Pack b) { return a.lanes * b.lanes; }
TREADLE_INLINE Pack operator/(Pack a, Pack b) { return a.lanes / b.lanes; }
TREADLE_INLINE Mask operator<(Pack a, Pack b) { return a.lanes < b.lanes; }
TREADLE_INLINE Mask operator>(Pack a, Pack b) { return a.lanes > b.lanes; }
TREADLE_INLINE Pack multiply_add(Pack a, Pack b, Pack c) { return a * b + c; }
TREADLE_INLINE Pack select(Mask condition, Pack yes, Pack no) { return condition ? yes.lanes : no.lanes; }

// Each group of four lanes holds a row. `interleave_*` mix the low or the high halves of two groups.
#if defined(__AVX2__)
TREADLE_INLINE Floats lane_roots(Floats a) { return _mm256_sqrt_ps(a); }
TREADLE_INLINE bool any_lane(Mask condition) { return _mm256_movemask_ps(Floats(condition)); }
TREADLE_INLINE Floats interleave_low(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b); }
TREADLE_INLINE Floats interleave_high(Floats a, Floats b) { return _mm256_unpackhi_ps(a, b); }

template <class IndexOf>
TREADLE_INLINE Floats load_group(const Row* rows, IndexOf index_of, int lane) {
    const __m256 low = _mm256_castps128_ps256(_mm_load_ps(&rows[index_of(lane)].x));
    return _mm256_insertf128_ps(low, _mm_load_ps(&rows[index_of(lane + 4)].x), 1);
}

template <class IndexOf>
TREADLE_INLINE void store_group(Row* rows, IndexOf index_of, int lane, Floats values) {
    _mm_store_ps(&rows[index_of(lane)].x, _mm256_castps256_ps128(values));
    _mm_store_ps(&rows[index_of(lane + 4)].x, _mm256_extractf128_ps(values, 1));
}
#else
TREADLE_INLINE Floats lane_roots(Floats a) {
#if defined(__SSE2__)
    return _mm_sqrt_ps(a);
#else
    return Floats{square_root(a[0]), square_root(a[1]), square_root(a[2]), square_root(a[3])};
#endif
}
TREADLE_INLINE bool any_lane(Mask m) { return (m[0] | m[1]) | (m[2] | m[3]); }
TREADLE_INLINE Floats interleave_low(Floats a, Floats b) { return Floats{a[0], b[0], a[1], b[1]}; }
TREADLE_INLINE Floats interleave_high(Floats a, Floats b) { return Floats{a[2], b[2], a[3], b[3]}; }

template <class IndexOf>
TREADLE_INLINE Floats load_group(const Row* rows, IndexOf index_of, int lane) {
    Floats values;
    __builtin_memcpy(&values, rows + index_of(lane), sizeof(Row));
    return values;
}

template <class IndexOf>
TREADLE_INLINE void store_group(Row* rows, IndexOf index_of, int lane, Floats values) {
    __builtin_memcpy(rows + index_of(lane), &values, sizeof(Row));
}
#endif

TREADLE_INLINE Pack square_root(Pack a) { return lane_roots(a.lanes); }
TREADLE_INLINE bool any_positive(Pack a) { return any_lane(a > 0.0f); }

// Rows to columns, and back, within each group of four lanes.
TREADLE_INLINE Vec4<Pack> transpose(Floats a, Floats b, Floats c, Floats d) {
    const Floats ac_low = interleave_low(a, c), ac_high = interleave_high(a, c);
    const Floats bd_low = interleave_low(b, d), bd_high = interleave_high(b, d);
    return {
        {interleave_low(ac_low, bd_low), interleave_high(ac_low, bd_low), interleave_low(ac_high, bd_high)},
        interleave_high(ac_high, bd_high)};
}

struct PackedLanes {
    using Real = Pack;
    static constexpr int kWidth = kPackWidth;

    static TREADLE_INLINE Real load(const float* from) {
        Floats values;
        __builtin_memcpy(&values, from, sizeof values);
        return values;
    }
    static TREADLE_INLINE void store(float* to, Real value) { __builtin_memcpy(to, &value, sizeof value); }

    static TREADLE_INLINE Vec4<Real> load_rows(const Row* from) {
        return gather(from, [](int lane) { return lane; });
    }
    static TREADLE_INLINE void store_rows(Row* to, Vec4<Real> value) {
        scatter(to, [](int lane) { return lane; }, value);
    }

    template <class IndexOf>
    static TREADLE_INLINE Vec4<Real> gather(const Row* rows, IndexOf index_of) {
        return transpose(load_group(rows, index_of, 0), load_group(rows, index_of, 1),
                         load_group(rows, index_of, 2), load_group(rows, index_of, 3));
    }
    template <class IndexOf>
    static TREADLE_INLINE void scatter(Row* rows, IndexOf index_of, Vec4<Real> value) {
        const Vec4<Pack> groups =
            transpose(value.xyz.x.lanes, value.xyz.y.lanes, value.xyz.z.lanes, value.w.lanes);
        store_group(rows, index_of, 0, groups.xyz.x.lanes);
        store_group(rows, index_of, 1, groups.xyz.y.lanes);
        store_group(rows, index_of, 2, groups.xyz.z.lanes);
        store_group(rows, index_of, 3, groups.w.lanes);
    }

    // There are too few registers for sixteen indices, so they stay in memory.
    struct Links {
        const Link* lanes;
    };
    static TREADLE_INLINE Links load_links(const Link* from) { return {from}; }
};

}  // namespace
}  // namespace treadle
