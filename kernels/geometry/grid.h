// Trilinear samples of a 3-D grid. The GPU's own filtering has 8-bit weights, too coarse for gradients.
#pragma once

#include "geometry/shape.h"

namespace treadle {

#ifdef __CUDACC__
TREADLE_INLINE void fetch(const Grid& grid, int x, int y, int z, float& value) {
    value = tex3D<float>(grid.samples, z + 0.5f, y + 0.5f, x + 0.5f);
}

TREADLE_INLINE void fetch(const Grid& grid, int x, int y, int z, Vec3<float>& value) {
    const float4 texel = tex3D<float4>(grid.samples, z + 0.5f, y + 0.5f, x + 0.5f);
    value = {texel.x, texel.y, texel.z};
}
#else
TREADLE_INLINE long long offset_in(const Grid& grid, long long x, int y, int z) {
    return (x * grid.sizes[1] + y) * grid.sizes[2] + z;
}

TREADLE_INLINE void fetch(const Grid& grid, int x, int y, int z, float& value) {
    value = reinterpret_cast<const float*>(grid.samples)[offset_in(grid, x, y, z)];
}

TREADLE_INLINE void fetch(const Grid& grid, int x, int y, int z, Vec3<float>& value) {
    value = unpack(reinterpret_cast<const Row*>(grid.samples)[offset_in(grid, x, y, z)]).xyz;
}
#endif

// The eight samples around a point, which is first moved into the grid. `Value` is Real or Vec3<Real>.
template <class Value, class Real>
struct Cell {
    Value corners[2][2][2];
    Vec3<Real> share;
    Vec3<Real> outside;  // how far the point was moved, in cells

    TREADLE_INLINE Cell(const Grid& grid, Vec3<Real> point) {
        const Vec3<Real> last{grid.sizes[0] - 1.0f, grid.sizes[1] - 1.0f, grid.sizes[2] - 1.0f};
        const Vec3<Real> asked = by_axis(point - broadcast<Real>(grid.low), broadcast<Real>(grid.per_metre));
        const Vec3<Real> place = least(greatest(asked, {0.0f, 0.0f, 0.0f}), last);  // also of a NaN
        const Vec3<Real> within = least(place, last - Vec3<Real>{1.0f, 1.0f, 1.0f});
        const Vec3<Real> first{round_down(within.x), round_down(within.y), round_down(within.z)};
        share = place - first;
        outside = asked - place;
        TREADLE_ROLLED
        for (int lane = 0; lane < kLanesIn<Real>; ++lane) {
            const int x = lane_of(first.x, lane), y = lane_of(first.y, lane), z = lane_of(first.z, lane);
            for (int k = 0; k < 8; ++k) {
                decltype(lane_of(corners[0][0][0], 0)) sample;
                fetch(grid, x + k / 4, y + k / 2 % 2, z + k % 2, sample);
                set_lane(corners[k / 4][k / 2 % 2][k % 2], lane, sample);
            }
        }
    }

    static TREADLE_INLINE Value mix(Value a, Value b, Real share) { return a + (b - a) * share; }

    TREADLE_INLINE Value at(Real x, Real y, Real z) const {
        const auto& c = corners;
        return mix(mix(mix(c[0][0][0], c[0][0][1], z), mix(c[0][1][0], c[0][1][1], z), y),
                   mix(mix(c[1][0][0], c[1][0][1], z), mix(c[1][1][0], c[1][1][1], z), y), x);
    }

    TREADLE_INLINE Value value() const { return at(share.x, share.y, share.z); }
};

}  // namespace treadle
