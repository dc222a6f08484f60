// The GPU's search for neighbours, with a thread for each slot. geometry/neighbours.h says what it provides.
#pragma once

#include "core/atomics.h"
#include "core/cuda/lanes.cuh"
#include "core/single_lane.h"
#include "geometry/spatial_hash.h"

namespace treadle {

// A point in one word, by which most candidates are turned down in three instructions. Each axis has a byte.
// Far points may seem near, but near ones never seem far.
struct Sketch {
    static constexpr int kSteps = 32;              // in a cell
    static constexpr int kReach = kSteps + 3 + 1;  // rounding and borrows add up to 3; the last is to spare

    static TREADLE_INLINE int of(Vec3<float> place) {
        const auto steps = [](float cells) { return cell_of(cells * kSteps); };
        return steps(place.x) + (steps(place.y) << 8) + (steps(place.z) << 16);
    }

    // A bit for each of `Count` sketches that may be near `own`.
    template <int Count>
    static TREADLE_INLINE unsigned screen(int own, const int* sketches) {
        unsigned bits = 0;
        TREADLE_UNROLL
        for (int place = Count - 1; place >= 0; --place) {
            const int away = unsigned(sketches[place]) - unsigned(own);
            bits = __funnelshift_l(__dp4a(away, away, -kReach * kReach), bits, 1);  // takes the sign
        }
        return bits;
    }
};

// The candidates of one point, as a bit for each of the next slots of each run. So a warp's threads work on
// their pairs together, whichever runs those are in.
template <int Runs>
struct FoundPairs {
    static constexpr bool kHasOneOwner = true;
    static constexpr int kBitsPerRun = 12;

    const Row* points;
    const int* indices;
    float distance;
    int own;
    Ignored ignored;
    Run runs[Runs];
    Bits candidates;

    template <class Body>
    TREADLE_INLINE void for_each(Body body) {
        TREADLE_ROLLED
        while (candidates) {
            const int other = next_near();
            if (other >= 0) body(SingleLane{}, [&](int) { return own; }, [&](int) { return other; }, 1);
        }
    }

  private:
    // Or -1.
    TREADLE_INLINE int next_near() {
        TREADLE_ROLLED
        while (candidates) {
            const int bit = lowest_bit(candidates);
            candidates &= candidates - 1;
            int first = runs[0].first;
            TREADLE_UNROLL
            for (int run = 1; run < Runs; ++run)
                first = bit >= run * kBitsPerRun ? runs[run].first - run * kBitsPerRun : first;
            const int other = indices[first + bit];
            if (ignored.has(other)) continue;
            const Vec3<float> away = unpack(points[own]).xyz - unpack(points[other]).xyz;
            if (dot(away, away) < distance * distance) return other;
        }
        return -1;
    }
};

template <class Team>
class Neighbours {
  public:
    TREADLE_INLINE Neighbours(Team& team, const Row* points, const SpatialHash& hash)
        : team_(team), points_(points), hash_(hash), sketches_(hash.end_of_indices()), list_(sketches_) {}

    // A crowd is sorted again without those left out, or its few threads would each pass over them all.
    template <class IndexAt, class TakesPart, class CrowdSize>
    TREADLE_INLINE void fill(IndexAt index_at, TakesPart takes_part, CrowdSize crowd_size, int turn) {
        const auto given = [&](int item) { return takes_part(index_at(item)) ? index_at(item) : -1; };
        if (!sort<true>(hash_.count, given)) return;
        const int count = hash_.filled();
        team_.for_each_single(count, [&](int slot) {
            const int index = hash_.indices[slot];
            list_[slot] = hash_.is_left_out(index, bucket_of(index), crowd_size(index), turn) ? -1 : index;
        });
        team_.sync();
        sort<false>(count, [&](int item) { return list_[item]; });
        team_.for_each_single(hash_.filled(),
                              [&](int slot) { sketches_[slot] = sketch_of(hash_.indices[slot]); });
        team_.sync();
    }

    template <class IgnoredBy, class Visit>
    TREADLE_INLINE void for_each_pair(IgnoredBy ignored_by, Visit visit) const {
        team_.for_each_single(hash_.filled(), [&](int slot) {
            const int index = hash_.indices[slot], bucket = bucket_of(index), own = sketches_[slot];
            const auto screen = [&](int first, int count) {
                constexpr int kUsual = FoundPairs<1>::kBitsPerRun / 2;  // few runs are longer
                unsigned bits = Sketch::screen<kUsual>(own, sketches_ + first);
                if (count > kUsual) bits |= Sketch::screen<kUsual>(own, sketches_ + first + kUsual) << kUsual;
                return bits;
            };
            search<SpatialHash::kForwardRows>(
                index, ignored_by(index),
                [&](int row, int& overhang) { return hash_.forward_run(slot, bucket, row, overhang); },
                screen, visit);
        });
    }

    // Each point has a thread for each plane of rows, since the rest of the team waits for them.
    template <class Visit>
    TREADLE_INLINE void for_each_listed(int list, Visit visit) const {
        constexpr unsigned kSide = SpatialHash::kWideSide;
        team_.for_each_single(hash_.counters[list] * kSide, [&](unsigned item) {
            const int index = list_[item / kSide], corner = hash_.wide_corner(unpack(points_[index]).xyz);
            search<kSide>(
                index, {index, 1},
                [&](int row, int& overhang) {
                    return hash_.wide_run(corner, item % kSide * kSide + row, overhang);
                },
                [](int, int) { return ~0u; }, visit);
        });
    }

    TREADLE_INLINE bool is_shared() const { return true; }

    TREADLE_INLINE void move(int, Vec3<float>) const {}

    TREADLE_INLINE void add_to_list(int list, int index) const {
        list_[atomicAdd(hash_.counters + list, 1)] = index;
    }

  private:
    TREADLE_INLINE int bucket_of(int index) const { return hash_.bucket_of(unpack(points_[index]).xyz); }
    TREADLE_INLINE int sketch_of(int index) const {
        return Sketch::of(unpack(points_[index]).xyz * hash_.per_cell);
    }

    // Of those index_at(item) that are not negative. Returns whether a bucket is crowded.
    template <bool Sketches, class IndexAt>
    TREADLE_INLINE bool sort(int count, IndexAt index_at) {
        team_.for_each_single((kHashHeader + hash_.buckets) / 4,
                              [&](int quad) { reinterpret_cast<int4*>(hash_.counters)[quad] = {}; });
        team_.sync();
        team_.for_each_single(count, [&](int item) {
            if (const int index = index_at(item); index >= 0) atomicAdd(hash_.starts + bucket_of(index), 1);
        });
        team_.sync();
        sum_counts();
        team_.sync();
        team_.for_each_single(count, [&](int item) {
            const int index = index_at(item);
            if (index < 0) return;
            const int sketch = sketch_of(index), slot = atomicAdd(hash_.starts + bucket_of(index), -1) - 1;
            hash_.indices[slot] = index;
            if (Sketches) sketches_[slot] = sketch;
        });
        const bool is_crowded = hash_.counters[SpatialHash::kCrowded];
        team_.sync();
        return is_crowded;
    }

    // Turns each bucket's count into its end. Each warp has a span of the buckets, four to a lane.
    TREADLE_INLINE void sum_counts() {
        __shared__ int by_warp[kWarpSize];
        int member = 0, members = 1;
        if constexpr (!Team::kIsOneBlock) member = team_.member(), members = team_.members();
        const int warps = blockDim.x / kWarpSize, quads = hash_.buckets / 4;
        const int span =
            max(kWarpSize, quads >> (31 - __clz(members * warps)));  // a power of two, like quads
        const int first = (member * warps + warp_index()) * span, end = min(first + span, quads);
        int4* counts = reinterpret_cast<int4*>(hash_.starts) + lane_index();

        int sum = 0, most = 0;
        TREADLE_ROLLED
        for (int quad = first; quad < end; quad += kWarpSize) {
            const int4 four = counts[quad];
            sum += four.x + four.y + four.z + four.w;
            most = max(max(most, four.x), max(max(four.y, four.z), four.w));
        }
        if (most > SpatialHash::kLeastCrowd) atomicExch(hash_.counters + SpatialHash::kCrowded, 1);
        sum = warp_sum(sum);
        if (lane_index() == 0) by_warp[warp_index()] = sum;
        __syncthreads();
        int before = lane_index() < warp_index() ? by_warp[lane_index()] : 0;
        if (members > 1) {  // the indices are not yet in use
            const int in_block = warp_sum(lane_index() < warps ? by_warp[lane_index()] : 0);
            if (threadIdx.x == 0 && first < quads) hash_.indices[member] = in_block;
            team_.sync();
            TREADLE_ROLLED
            for (int other = lane_index(); other < member && first < quads; other += kWarpSize)
                before += hash_.indices[other];
        }
        before = warp_sum(before);

        TREADLE_ROLLED
        for (int quad = first; quad < end; quad += kWarpSize) {
            const int4 four = counts[quad];
            const int last = before + warp_inclusive_sum(four.x + four.y + four.z + four.w);
            counts[quad] = {last - four.w - four.z - four.y, last - four.w - four.z, last - four.w, last};
            before = __shfl_sync(kWholeWarp, last, kWarpSize - 1);
        }
        if (first < quads && end == quads && lane_index() == 0)
            counts[quads] = {before, before, before, before};
    }

    // screen(first, count) gives a bit for each slot from `first` that is worth testing.
    template <int Rows, class RunOf, class Screen, class Visit>
    TREADLE_INLINE void search(int index, Ignored ignored, RunOf run_of, Screen screen, Visit visit) const {
        FoundPairs<Rows> found{points_, hash_.indices, hash_.distance, index, ignored};
        int overhang = 0;
        TREADLE_UNROLL
        for (int row = 0; row < Rows; ++row) found.runs[row] = run_of(row, overhang);
        TREADLE_ROLLED
        while (true) {
            int longest = 0;
            TREADLE_UNROLL
            for (int row = 0; row < Rows; ++row) {
                const int first = found.runs[row].first, count = found.runs[row].end - first;
                const unsigned inside = (1u << min(count, found.kBitsPerRun)) - 1;
                found.candidates |= Bits(screen(first, count) & inside) << row * found.kBitsPerRun;
                longest = max(longest, count);
            }
            if (found.candidates) visit(found);
            if (longest <= found.kBitsPerRun && !overhang) return;
            TREADLE_UNROLL
            for (Run& run : found.runs) run.first = min(run.first + found.kBitsPerRun, run.end);
            if (longest <= found.kBitsPerRun) found.runs[0] = hash_.wrapped_run(overhang), overhang = 0;
        }
    }

    Team& team_;
    const Row* points_;
    SpatialHash hash_;
    int* sketches_;  // by slot
    int* list_;      // in their place, while they are not in use
};

}  // namespace treadle
