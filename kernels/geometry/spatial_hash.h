// Points in the order of the buckets of their cells, which are as wide as the distance that is searched.
//
// Cells that follow each other along x have buckets that do too, so a row of cells is one run of slots. The
// order within a bucket differs from run to run. geometry/neighbours.h fills it and searches it.
#pragma once

#include "core/vec3.h"

namespace treadle {

constexpr int kHashHeader = 24;     // integers: the counters, and the starts after the last bucket's
constexpr int kHashPadding = 16;    // slots after the last, which a search may read
constexpr int kLeastBuckets = 256;  // with fewer, the rows that one search visits could overlap

// The slots from `first` up to `end`.
struct Run {
    int first, end;
};

// The indices that a point does not look for, with its own among them.
struct Ignored {
    int first, count;

    TREADLE_INLINE bool has(int index) const { return unsigned(index - first) < unsigned(count); }
};

struct IgnoresItself {
    TREADLE_INLINE Ignored operator()(int index) const { return {index, 1}; }
};

// Buckets are a power of two. A GPU has fewer, since its shared memory is scarce and long runs slow it less.
#ifdef __CUDACC__
TREADLE_INLINE unsigned cell_of(float place) { return __float2int_rd(place); }
TREADLE_INLINE int buckets_for(int count) { return 1 << (32 - __clz((count - 1) | (kLeastBuckets - 1))); }
#else
TREADLE_INLINE unsigned cell_of(float place) {
    return static_cast<int>(round_down(clamp(place, -1e9f, 1e9f)));
}
TREADLE_INLINE int buckets_for(int count) {
    return 1 << (32 - __builtin_clz((count + count / 2 - 1) | (kLeastBuckets - 1)));
}
#endif

// engine/cloth/launching/neighbours.py has the size of its memory.
struct SpatialHash {
    static constexpr int kCounters = 16;  // `fill` clears them. All but the last are for the caller
    static constexpr int kCrowded = kCounters - 1;
    static constexpr int kLeastCrowd = 64;  // points in a bucket
    static constexpr int kForwardRows = 5;  // of the nine around a cell. The others' points find its own
    static constexpr int kWideSide = 4, kWideRows = kWideSide * kWideSide;

    int count, buckets;
    int* counters;
    int* starts;   // each bucket's first slot
    int* indices;  // each slot's point
    unsigned stride_y, stride_z;
    float distance, per_cell;

    TREADLE_INLINE SpatialHash(int* memory, int count, float distance)
        : count(count), buckets(buckets_for(count)), distance(distance), per_cell(2.0f * (0.5f / distance)) {
        counters = memory, starts = memory + kCounters, indices = memory + kHashHeader + buckets;
        // The inverse of the plastic number and its square spread a plane of rows most evenly.
        stride_y = 0xc13fa9a9ull * unsigned(buckets) >> 32,
        stride_z = 0x91e10da5ull * unsigned(buckets) >> 32;
    }

    TREADLE_INLINE int* end_of_indices() const { return indices + count + kHashPadding; }
    TREADLE_INLINE int filled() const { return starts[buckets]; }

    template <class Whole>
    TREADLE_INLINE Whole bucket_of(Whole x, Whole y, Whole z) const {
        return (x + y * stride_y + z * stride_z) & unsigned(buckets - 1);
    }

    TREADLE_INLINE int bucket_of(Vec3<float> point) const {
        const Vec3<float> place = point * per_cell;
        return bucket_of(cell_of(place.x), cell_of(place.y), cell_of(place.z));
    }

    // From a bucket to the first of a forward row but its own.
    TREADLE_INLINE unsigned forward_step(int row) const {
        return (row == 1 ? stride_y : stride_z + (row - 3) * stride_y) - 1;
    }

    // What the point in `slot` searches, so that each pair is found once.
    TREADLE_INLINE Run forward_run(int slot, int bucket, int row, int& overhang) const {
        if (row == 0) return {slot + 1, run(bucket, 2, overhang).end};
        return run(bucket + forward_step(row), 3, overhang);
    }

    // The first of 4 x 4 x 4 cells around a point. They hold most neighbours that have moved a little.
    TREADLE_INLINE int wide_corner(Vec3<float> point) const {
        const Vec3<float> place = point * (0.5f * per_cell);
        return bucket_of(2 * cell_of(place.x - 0.5f), 2 * cell_of(place.y - 0.5f),
                         2 * cell_of(place.z - 0.5f));
    }

    TREADLE_INLINE Run wide_run(int corner, unsigned row, int& overhang) const {
        return run(corner + row % kWideSide * stride_y + row / kWideSide * stride_z, kWideSide, overhang);
    }

    // One row of a search may pass the last bucket, by `overhang`. It goes on here.
    TREADLE_INLINE Run wrapped_run(int overhang) const { return {0, starts[overhang]}; }

    // Of a bucket with more than `most` points, about so many stay. Another `turn` picks others.
    TREADLE_INLINE bool is_left_out(int index, int bucket, float most, int turn) const {
        unsigned draw = index * 0x9e3779b1u + turn * 0x85ebca77u;
        draw = (draw ^ draw >> 15) * 0xc2b2ae3du >> 8;
        return draw * 0x1p-24f * (starts[bucket + 1] - starts[bucket]) > most;
    }

  private:
    TREADLE_INLINE Run run(unsigned key, int cells, int& overhang) const {
        const int bucket = key & (buckets - 1), beyond = bucket + cells - buckets;
        overhang = beyond > overhang ? beyond : overhang;
        return {starts[bucket], starts[bucket + cells]};
    }
};

// More points than a bucket has unless surfaces with this `spacing` are crushed into it.
TREADLE_INLINE float crowd_size(float distance, float spacing) {
    constexpr float kLayers = 8.0f;
    const float across = ratio_or_zero(distance, spacing);
    return SpatialHash::kLeastCrowd + kLayers * across * across;
}

}  // namespace treadle
