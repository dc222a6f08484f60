// The GPU's search for neighbours, with a thread for each slot. geometry/neighbours.h says what it provides.
#pragma once

#include "core/atomics.h"
#include "core/cuda/lanes.cuh"
#include "core/single_lane.h"
#include "geometry/spatial_hash.h"

namespace treadle {

// What a thread has found, kept in registers until the whole warp can work on its pairs together.
struct FoundPairs {
    static constexpr bool kHasOneOwner = true;
    static constexpr int kRoom = 6;

    int own, count = 0;
    int others[kRoom] = {};

    TREADLE_INLINE void push(int other) {
        TREADLE_UNROLL
        for (int place = kRoom - 1; place > 0; --place) others[place] = others[place - 1];
        others[0] = other, ++count;
    }

    template <class Body>
    TREADLE_INLINE void for_each(Body body) {
        TREADLE_ROLLED
        for (; count > 0; --count) {
            body(SingleLane{}, [&](int) { return own; }, [&](int) { return others[0]; }, 1);
            TREADLE_UNROLL
            for (int place = 1; place < kRoom; ++place) others[place - 1] = others[place];
        }
    }
};

template <class Team>
class Neighbours {
  public:
    TREADLE_INLINE Neighbours(Team& team, const Row* points, const SpatialHash& hash)
        : team_(team), points_(points), hash_(hash) {}

    template <class IndexAt, class TakesPart, class CrowdSize>
    TREADLE_INLINE void fill(IndexAt index_at, TakesPart takes_part, CrowdSize crowd_size, int turn) {
        team_.for_each_single((kHashHeader + hash_.buckets) / 4,
                              [&](int quad) { reinterpret_cast<int4*>(hash_.counters)[quad] = {}; });
        team_.sync();
        team_.for_each_single(hash_.count, [&](int item) {
            const int index = index_at(item);
            if (takes_part(index)) atomicAdd(hash_.starts + bucket_of(index), 1);
        });
        team_.sync();
        sum_counts();
        team_.sync();
        team_.for_each_single(hash_.count, [&](int item) {
            const int index = index_at(item);
            if (takes_part(index)) hash_.indices[atomicAdd(hash_.starts + bucket_of(index), -1) - 1] = index;
        });
        const bool is_crowded = hash_.counters[SpatialHash::kCrowded];
        team_.sync();
        if (!is_crowded) return;
        team_.for_each_single(hash_.filled(), [&](int slot) {
            const int index = hash_.indices[slot];
            if (hash_.is_left_out(index, bucket_of(index), crowd_size(index), turn)) hash_.indices[slot] = -1;
        });
        team_.sync();
    }

    template <class IgnoredBy, class Visit>
    TREADLE_INLINE void for_each_pair(IgnoredBy ignored, Visit visit) const {
        team_.for_each_single(hash_.filled(), [&](int slot) {
            const int index = hash_.indices[slot];
            if (index < 0) return;
            const int bucket = bucket_of(index);
            search(
                index, ignored(index), 0, SpatialHash::kForwardRows,
                [&](int row, int& overhang) { return hash_.forward_run(slot, bucket, row, overhang); },
                visit);
        });
    }

    // A few points have a thread for each row, since the rest of the team waits for them.
    template <class IsListed, class Visit>
    TREADLE_INLINE void for_each_listed(int list, IsListed is_listed, Visit visit) const {
        constexpr int kRows = SpatialHash::kWideRows;
        const int listed = hash_.counters[list];
        const bool are_few = listed <= list_room();
        team_.for_each_single(are_few ? listed * kRows : hash_.count, [&](int item) {
            if (!are_few && !is_listed(item)) return;
            const int index = are_few ? hash_.end_of_indices()[item / kRows] : item;
            const int corner = hash_.wide_corner(unpack(points_[index]).xyz);
            const int first_row = are_few ? item % kRows : 0;
            search(
                index, {index, 1}, first_row, are_few ? first_row + 1 : kRows,
                [&](int row, int& overhang) { return hash_.wide_run(corner, row, overhang); }, visit);
        });
    }

    TREADLE_INLINE bool is_shared() const { return true; }

    TREADLE_INLINE void move(int, Vec3<float>) const {}

    TREADLE_INLINE void add_to_list(int list, int index) const {
        const int place = atomicAdd(hash_.counters + list, 1);
        if (place < list_room()) hash_.end_of_indices()[place] = index;
    }

  private:
    static constexpr int kAtOnce = 3;  // candidates, so that their loads overlap

    TREADLE_INLINE int bucket_of(int index) const { return hash_.bucket_of(unpack(points_[index]).xyz); }
    TREADLE_INLINE int list_room() const { return hash_.count / kPointsPerListed; }

    // Turns each bucket's count into its end. Each warp has a span of the buckets, four to a lane.
    TREADLE_INLINE void sum_counts() {
        __shared__ int by_warp[kWarpSize];
        int member = 0, members = 1;
        if constexpr (!Team::kIsOneBlock) member = team_.member(), members = team_.members();
        const int warps = blockDim.x / kWarpSize, quads = hash_.buckets / 4;
        const int span = kWarpSize * ((quads / kWarpSize - 1) / (members * warps) + 1);
        const int first = (member * warps + warp_index()) * span, end = min(first + span, quads);
        int4* counts = reinterpret_cast<int4*>(hash_.starts) + lane_index();

        int sum = 0, most = 0;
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
            for (int other = lane_index(); other < member && first < quads; other += kWarpSize)
                before += hash_.indices[other];
        }
        before = warp_sum(before);

        for (int quad = first; quad < end; quad += kWarpSize) {
            const int4 four = counts[quad];
            const int last = before + warp_inclusive_sum(four.x + four.y + four.z + four.w);
            counts[quad] = {last - four.w - four.z - four.y, last - four.w - four.z, last - four.w, last};
            before = __shfl_sync(kWholeWarp, last, kWarpSize - 1);
        }
        if (first < quads && end == quads && lane_index() == 0)
            counts[quads] = {before, before, before, before};
    }

    // The rows up to `end_row`, and then what wrapped.
    template <class RunOf, class Visit>
    TREADLE_INLINE void search(int index, Ignored ignored, int row, int end_row, RunOf run_of,
                               Visit visit) const {
        const Vec3<float> own = unpack(points_[index]).xyz;
        FoundPairs found{index};
        int overhang = 0;
        Run run = run_of(row, overhang);
        TREADLE_ROLLED
        while (row <= end_row) {
            TREADLE_ROLLED
            while (row <= end_row) {
                const Run next = row + 1 < end_row ? run_of(row + 1, overhang) : hash_.wrapped_run(overhang);
                TREADLE_ROLLED
                for (; run.first < run.end && found.count + kAtOnce <= found.kRoom; run.first += kAtOnce)
                    test(own, ignored, run, found);
                if (run.first < run.end) break;
                run = next, ++row;
            }
            visit(found);
        }
    }

    TREADLE_INLINE void test(Vec3<float> own, Ignored ignored, Run run, FoundPairs& found) const {
        int others[kAtOnce];
        bool is_near[kAtOnce], any = false;
        TREADLE_UNROLL
        for (int place = 0; place < kAtOnce; ++place) {
            const int other = others[place] = hash_.indices[run.first + place];
            const bool is_wanted = (run.first + place < run.end) & (other >= 0) & !ignored.has(other);
            const Vec3<float> away = own - unpack(points_[is_wanted ? other : 0]).xyz;
            any |= is_near[place] = is_wanted & (dot(away, away) < hash_.distance * hash_.distance);
        }
        if (!any) return;
        TREADLE_UNROLL
        for (int place = 0; place < kAtOnce; ++place) {
            if (is_near[place]) found.push(others[place]);
        }
    }

    Team& team_;
    const Row* points_;
    SpatialHash hash_;
};

}  // namespace treadle
