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

// Each group of four lanes holds a row. `interleave_*` mix the low or the high halves of two groups, and
// `shuffle` takes two lanes from one and two from the other. A `third` is of the floats of four vectors.
#if defined(__AVX2__)
TREADLE_INLINE Floats lane_roots(Floats a) { return _mm256_sqrt_ps(a); }
TREADLE_INLINE Floats lane_floors(Floats a) { return _mm256_floor_ps(a); }
TREADLE_INLINE bool any_lane(Mask condition) { return _mm256_movemask_ps(Floats(condition)); }
TREADLE_INLINE Floats interleave_low(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b); }
TREADLE_INLINE Floats interleave_high(Floats a, Floats b) { return _mm256_unpackhi_ps(a, b); }

template <int A0, int A1, int B0, int B1>
TREADLE_INLINE Floats shuffle(Floats a, Floats b) {
    return _mm256_shuffle_ps(a, b, _MM_SHUFFLE(B1, B0, A1, A0));
}

TREADLE_INLINE Floats load_third(const Vec3<float>* from, int third) {
    const __m256 low = _mm256_castps128_ps256(_mm_loadu_ps(&from[0].x + 4 * third));
    return _mm256_insertf128_ps(low, _mm_loadu_ps(&from[4].x + 4 * third), 1);
}

TREADLE_INLINE void store_third(Vec3<float>* to, int third, Floats values) {
    _mm_storeu_ps(&to[0].x + 4 * third, _mm256_castps256_ps128(values));
    _mm_storeu_ps(&to[4].x + 4 * third, _mm256_extractf128_ps(values, 1));
}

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

TREADLE_INLINE Floats load_third(const Vec3<float>* from, int third) {
    Floats values;
    __builtin_memcpy(&values, reinterpret_cast<const float*>(from) + 4 * third, sizeof values);
    return values;
}

TREADLE_INLINE void store_third(Vec3<float>* to, int third, Floats values) {
    __builtin_memcpy(reinterpret_cast<float*>(to) + 4 * third, &values, sizeof values);
}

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
TREADLE_INLINE Pack round_down(Pack a) { return lane_floors(a.lanes); }
TREADLE_INLINE Pack magnitude(Pack a) { return select(a < 0.0f, -a, a); }
TREADLE_INLINE bool any_positive(Pack a) { return any_lane(a > 0.0f); }

// Member by member: the compiler would copy a whole struct in halves of packs, which stalls the next load.
template <class Real>
TREADLE_INLINE void assign(Vec3<Real>& to, const Vec3<Real>& from) {
    to.x = from.x, to.y = from.y, to.z = from.z;
}

template <class Real>
TREADLE_INLINE void assign(Vec4<Real>& to, const Vec4<Real>& from) {
    assign(to.xyz, from.xyz), to.w = from.w;
}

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

    template <class ValueOf>
    static TREADLE_INLINE Real by_lane(ValueOf value_of) {
#ifdef __AVX2__
        return Floats{value_of(0), value_of(1), value_of(2), value_of(3),
                      value_of(4), value_of(5), value_of(6), value_of(7)};
#else
        return Floats{value_of(0), value_of(1), value_of(2), value_of(3)};
#endif
    }

    static TREADLE_INLINE Vec4<Real> load_rows(const Row* from) {
        return gather(from, [](int lane) { return lane; });
    }
    static TREADLE_INLINE void store_rows(Row* to, Vec4<Real> value) {
        scatter(to, [](int lane) { return lane; }, value);
    }

    // Four vectors fill three groups of lanes: x y z x, y z x y, z x y z.
    static TREADLE_INLINE Vec3<Real> load_vectors(const Vec3<float>* from) {
        const Floats a = load_third(from, 0), b = load_third(from, 1), c = load_third(from, 2);
        const Floats yzyz = shuffle<1, 2, 0, 1>(a, b), xyxy = shuffle<2, 3, 1, 2>(b, c);
        return {shuffle<0, 3, 0, 2>(a, xyxy), shuffle<0, 2, 1, 3>(yzyz, xyxy), shuffle<1, 3, 0, 3>(yzyz, c)};
    }
    static TREADLE_INLINE void store_vectors(Vec3<float>* to, Vec3<Real> value) {
        const Floats x = value.x.lanes, y = value.y.lanes, z = value.z.lanes;
        const Floats xxyy = shuffle<0, 2, 0, 2>(x, y), yyzz = shuffle<1, 3, 1, 3>(y, z),
                     zzxx = shuffle<0, 2, 1, 3>(z, x);
        store_third(to, 0, shuffle<0, 2, 0, 2>(xxyy, zzxx));
        store_third(to, 1, shuffle<0, 2, 1, 3>(yyzz, xxyy));
        store_third(to, 2, shuffle<1, 3, 1, 3>(zzxx, yyzz));
    }

    static TREADLE_INLINE bool are_consecutive(const int* indices) {
        Mask given, wanted;
        __builtin_memcpy(&given, indices, sizeof given);
        for (int lane = 0; lane < kWidth; ++lane) wanted[lane] = lane;
        return !any_lane(given != wanted + indices[0]);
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
};

}  // namespace
}  // namespace treadle
