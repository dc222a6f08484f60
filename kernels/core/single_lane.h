// Memory access for one element at a time. core/cpu/pack.h has the same for a SIMD vector of them.
#pragma once

#include "core/vec3.h"

namespace treadle {

struct SingleLane {
    using Real = float;
    static constexpr int kWidth = 1;

    static TREADLE_INLINE Real load(const float* from) { return *from; }
    static TREADLE_INLINE void store(float* to, Real value) { *to = value; }

    template <class ValueOf>
    static TREADLE_INLINE Real by_lane(ValueOf value_of) {
        return value_of(0);
    }

    static TREADLE_INLINE Vec4<Real> load_rows(const Row* from) { return unpack(*from); }
    static TREADLE_INLINE void store_rows(Row* to, Vec4<Real> value) {
        *to = Row{value.xyz.x, value.xyz.y, value.xyz.z, value.w};
    }

    static TREADLE_INLINE Vec3<Real> load_vectors(const Vec3<float>* from) { return *from; }
    static TREADLE_INLINE void store_vectors(Vec3<float>* to, Vec3<Real> value) { *to = value; }

    static TREADLE_INLINE bool are_consecutive(const int*) { return true; }

    // `index_of(lane)` picks each lane's row.
    template <class IndexOf>
    static TREADLE_INLINE Vec4<Real> gather(const Row* rows, IndexOf index_of) {
        return load_rows(rows + index_of(0));
    }
    template <class IndexOf>
    static TREADLE_INLINE void scatter(Row* rows, IndexOf index_of, Vec4<Real> value) {
        store_rows(rows + index_of(0), value);
    }
};

// Each lane's formula(lane, values...).
template <class Formula, class... Others>
TREADLE_INLINE Vec4<float> lane_by_lane(Formula formula, Vec4<float> value, Others... others) {
    return formula(0, value, others...);
}

}  // namespace treadle
