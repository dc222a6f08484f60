// Testing one point against eight that follow each other, on any instruction set.
#pragma once

#include "core/cpu/pack.h"
#include "geometry/spatial_hash.h"

namespace treadle {
namespace {  // compiled once for each instruction set

constexpr int kProbeWidth = 8;  // few runs are longer, so wider lanes would gain nothing
constexpr int kProbeLanes = kPackWidth < kProbeWidth ? kPackWidth : kProbeWidth;

using ProbeFloats = float __attribute__((vector_size(4 * kProbeLanes)));
using ProbeInts = int __attribute__((vector_size(4 * kProbeLanes)));
using ProbeWholes = unsigned __attribute__((vector_size(4 * kProbeLanes)));
using Wholes = unsigned __attribute__((vector_size(4 * kPackWidth)));

template <class Vector, class Number>
TREADLE_INLINE Vector load_vector(const Number* from) {
    Vector values;
    __builtin_memcpy(&values, from, sizeof values);
    return values;
}

// A bit for each lane.
TREADLE_INLINE unsigned lane_bits(ProbeInts condition) {
#if defined(TREADLE_AVX512)
    return _mm256_movemask_ps(ProbeFloats(condition));
#else
    return true_lanes(condition);
#endif
}

TREADLE_INLINE Wholes cell_of(Pack place) {
    const Floats within = clamp<Pack>(place, -1e9f, 1e9f).lanes;
    const Mask towards_zero = __builtin_convertvector(within, Mask);
    return Wholes(towards_zero + (__builtin_convertvector(towards_zero, Floats) > within));  // true is -1
}

// The points of a SpatialHash, by slot.
struct SortedPoints {
    float *x, *y, *z;
    const int* indices;

    TREADLE_INLINE Vec3<float> at(int slot) const { return {x[slot], y[slot], z[slot]}; }
    TREADLE_INLINE void set(int slot, Vec3<float> point) const {
        x[slot] = point.x, y[slot] = point.y, z[slot] = point.z;
    }

    // The squared distances from `own`, or NaN for those that are ignored.
    template <bool Ignores>
    TREADLE_INLINE ProbeFloats measure(size_t first, Vec3<float> own, Ignored ignored) const {
        const ProbeFloats dx = own.x - load_vector<ProbeFloats>(x + first),
                          dy = own.y - load_vector<ProbeFloats>(y + first),
                          dz = own.z - load_vector<ProbeFloats>(z + first);
        const ProbeFloats squares = dx * dx + (dy * dy + dz * dz);
        if constexpr (!Ignores) return squares;
        const ProbeWholes others = load_vector<ProbeWholes>(indices + first) - unsigned(ignored.first);
        return ProbeFloats(ProbeInts(squares) | (others < unsigned(ignored.count)));
    }

    // Lowers `least` to the squared distances of the eight from `first`.
    template <bool Ignores>
    TREADLE_INLINE void lower(ProbeFloats& least, size_t first, Vec3<float> own, Ignored ignored) const {
        for (int lane = 0; lane < kProbeWidth; lane += kProbeLanes) {
            const ProbeFloats squares = measure<Ignores>(first + lane, own, ignored);
            least = squares < least ? squares : least;
        }
    }

    // A bit for each of the eight from `first` that is near.
    TREADLE_INLINE unsigned probe(size_t first, Vec3<float> own, Ignored ignored, float distance) const {
        unsigned bits = 0;
        for (int lane = 0; lane < kProbeWidth; lane += kProbeLanes)
            bits |= lane_bits(measure<true>(first + lane, own, ignored) < distance * distance) << lane;
        return bits;
    }
};

}  // namespace
}  // namespace treadle
