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

// The eight samples around a point, which is first moved into the grid.
template <class Value>
struct Cell {
    Value corners[2][2][2];
    Vec3<float> share;
    Vec3<float> outside;  // how far the point was moved, in cells

    TREADLE_INLINE Cell(const Grid& grid, Vec3<float> point) {
        const Vec3<float> last{grid.sizes[0] - 1.0f, grid.sizes[1] - 1.0f, grid.sizes[2] - 1.0f};
        const Vec3<float> asked = by_axis(point - grid.low, grid.per_metre);
        const Vec3<float> place = least(greatest(asked, {0.0f, 0.0f, 0.0f}), last);  // also of a NaN
        const int x = minimum(place.x, last.x - 1.0f), y = minimum(place.y, last.y - 1.0f),
                  z = minimum(place.z, last.z - 1.0f);
        share = {place.x - x, place.y - y, place.z - z};
        outside = asked - place;
        for (int k = 0; k < 8; ++k)
            fetch(grid, x + k / 4, y + k / 2 % 2, z + k % 2, corners[k / 4][k / 2 % 2][k % 2]);
    }

    static TREADLE_INLINE Value mix(Value a, Value b, float share) { return a + (b - a) * share; }

    TREADLE_INLINE Value at(float x, float y, float z) const {
        const auto& c = corners;
        return mix(mix(mix(c[0][0][0], c[0][0][1], z), mix(c[0][1][0], c[0][1][1], z), y),
                   mix(mix(c[1][0][0], c[1][0][1], z), mix(c[1][1][0], c[1][1][1], z), y), x);
    }

    TREADLE_INLINE Value value() const { return at(share.x, share.y, share.z); }
};

}  // namespace treadle
