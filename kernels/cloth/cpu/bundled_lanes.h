// Memory access for a bundle: cloths that share a fabric, one in each lane.
#pragma once

#include "core/cpu/pack.h"

namespace treadle {
namespace {  // compiled once for each instruction set

using BundledParticle = Vec4<Pack>;

// A bundle's working state is laid out like that of one cloth with kWidth times the particles, except that
// each kWidth rows hold a BundledParticle.
struct BundledLanes {
    using Real = Pack;
    static constexpr int kWidth = kPackWidth;

    static TREADLE_INLINE Real load(const float* from) { return PackedLanes::load(from); }
    static TREADLE_INLINE void store(float* to, Real value) { PackedLanes::store(to, value); }

    static TREADLE_INLINE Vec4<Real> load_rows(const Row* from) {
        Vec4<Real> value;
        assign(value, *reinterpret_cast<const BundledParticle*>(from));
        return value;
    }
    static TREADLE_INLINE void store_rows(Row* to, Vec4<Real> value) {
        assign(*reinterpret_cast<BundledParticle*>(to), value);
    }
};

// Reads the fabric's arrays, and broadcasts each value to all lanes.
struct SharedByLanes {
    using Real = Pack;
    static constexpr int kWidth = 1;

    static TREADLE_INLINE Pack load(const float* from) { return *from; }

    template <class IndexOf>
    static TREADLE_INLINE Vec4<Pack> gather(const Row* rows, IndexOf index_of) {
        return broadcast<Pack>(unpack(rows[index_of(0)]));
    }
};

}  // namespace
}  // namespace treadle
