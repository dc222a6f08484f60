// Applies a formula on floats to each lane of a SIMD vector.
#pragma once

#include "core/cpu/pack.h"

namespace treadle {
namespace {  // compiled once for each instruction set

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
