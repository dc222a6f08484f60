// A SIMD number type, and memory access for as many elements at a time. core/real.h and core/single_lane.h
// have the scalar versions.
#pragma once

#include <utility>

#include "core/cpu/lanes.h"

namespace treadle {
namespace {  // each file that includes this may have another width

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

TREADLE_INLINE Pack square_root(Pack a) { return lane_roots(a.lanes); }
TREADLE_INLINE Pack round_down(Pack a) { return lane_floors(a.lanes); }
TREADLE_INLINE Pack magnitude(Pack a) { return select(a < 0.0f, -a, a); }
TREADLE_INLINE Pack whole_number_in(Pack bits) { return __builtin_convertvector(Mask(bits.lanes), Floats); }
TREADLE_INLINE unsigned positive_lanes(Pack a) { return true_lanes(a > 0.0f); }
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

template <class ValueOf, int... Lane>
TREADLE_INLINE Floats floats_of(ValueOf value_of, std::integer_sequence<int, Lane...>) {
    return Floats{value_of(Lane)...};
}

// Four vectors are twelve floats, and a third is four of those.
TREADLE_INLINE Floats load_third(const Vec3<float>* from, int third) {
    return load_groups([&](int lane) { return reinterpret_cast<const float*>(from + lane) + 4 * third; });
}

TREADLE_INLINE void store_third(Vec3<float>* to, int third, Floats values) {
    store_groups([&](int lane) { return reinterpret_cast<float*>(to + lane) + 4 * third; }, values);
}

template <class IndexOf>
TREADLE_INLINE Floats load_group(const Row* rows, IndexOf index_of, int offset) {
    return load_groups([&](int lane) TREADLE_INLINE_LAMBDA { return &rows[index_of(lane + offset)].x; });
}

template <class IndexOf>
TREADLE_INLINE void store_group(Row* rows, IndexOf index_of, int offset, Floats values) {
    store_groups([&](int lane) TREADLE_INLINE_LAMBDA { return &rows[index_of(lane + offset)].x; }, values);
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
        return floats_of(value_of, std::make_integer_sequence<int, kWidth>{});
    }

#if defined(TREADLE_AVX512)  // it can move any lane of two packs anywhere
    static TREADLE_INLINE Vec4<Real> load_rows(const Row* from) {
        const auto [xz_low, yw_low] = unzip(load(&from[0].x).lanes, load(&from[4].x).lanes);
        const auto [xz_high, yw_high] = unzip(load(&from[8].x).lanes, load(&from[12].x).lanes);
        const auto [x, z] = unzip(xz_low, xz_high);
        const auto [y, w] = unzip(yw_low, yw_high);
        return {{x, y, z}, w};
    }
    static TREADLE_INLINE void store_rows(Row* to, Vec4<Real> value) {
        const Halves xz = zip(value.xyz.x.lanes, value.xyz.z.lanes),
                     yw = zip(value.xyz.y.lanes, value.w.lanes);
        const Halves low = zip(xz.first, yw.first), high = zip(xz.second, yw.second);
        store(&to[0].x, low.first), store(&to[4].x, low.second);
        store(&to[8].x, high.first), store(&to[12].x, high.second);
    }
#else
    static TREADLE_INLINE Vec4<Real> load_rows(const Row* from) {
        return gather(from, [](int lane) { return lane; });
    }
    static TREADLE_INLINE void store_rows(Row* to, Vec4<Real> value) {
        scatter(to, [](int lane) { return lane; }, value);
    }
#endif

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

// Arrays, over which the compiler vectorises a loop that has no branches.
struct LaneArrays {
    float x[kPackWidth], y[kPackWidth], z[kPackWidth], w[kPackWidth];

    LaneArrays() = default;
    TREADLE_INLINE explicit LaneArrays(const Vec4<Pack>& packs) {
        PackedLanes::store(x, packs.xyz.x), PackedLanes::store(y, packs.xyz.y);
        PackedLanes::store(z, packs.xyz.z), PackedLanes::store(w, packs.w);
    }

    TREADLE_INLINE Vec4<Pack> packs() const {
        return {{PackedLanes::load(x), PackedLanes::load(y), PackedLanes::load(z)}, PackedLanes::load(w)};
    }
    TREADLE_INLINE Vec4<float> get(int lane) const { return {{x[lane], y[lane], z[lane]}, w[lane]}; }
    TREADLE_INLINE void set(int lane, Vec4<float> value) {
        x[lane] = value.xyz.x, y[lane] = value.xyz.y, z[lane] = value.xyz.z, w[lane] = value.w;
    }
};

template <class Formula, class... Others>
TREADLE_INLINE Vec4<Pack> lane_by_lane(Formula formula, const Vec4<Pack>& value, const Others&... others) {
    LaneArrays results;
    [&](const auto&... given) TREADLE_INLINE_LAMBDA {
#pragma GCC unroll 1
        for (int lane = 0; lane < kPackWidth; ++lane) results.set(lane, formula(lane, given.get(lane)...));
    }(LaneArrays(value), LaneArrays(others)...);
    return results.packs();
}

}  // namespace
}  // namespace treadle
