// The CPU's side of geometry/neighbours.h, with a lane for each candidate.
#pragma once

#include <algorithm>
#include <numeric>
#include <type_traits>

#include "core/atomics.h"
#include "core/single_lane.h"
#include "geometry/cpu/probe.h"

namespace treadle {
namespace {  // compiled once for each instruction set

// What a thread has found, kept until it fills some SIMD lanes.
template <class Lanes>
struct FoundPairs {
    static constexpr bool kHasOneOwner = false;
    static constexpr int kEnough = 128, kMostAtOnce = 64;

    int count = 0;
    int owns[kEnough + kMostAtOnce + Lanes::kWidth], others[kEnough + kMostAtOnce + Lanes::kWidth];

    template <class Body>
    TREADLE_INLINE void for_each(Body body) {
        const int end = count;
        std::fill_n(owns + end, Lanes::kWidth, owns[0]), std::fill_n(others + end, Lanes::kWidth, others[0]);
        for (int first = 0; first < end; first += Lanes::kWidth) {
            body(
                Lanes{}, [&](int lane) { return owns[first + lane]; },
                [&](int lane) { return others[first + lane]; }, std::min(end - first, +Lanes::kWidth));
        }
        count = 0;
    }
};

// Its loops read a copy of it, so that the compiler can tell that no store changes its members.
template <class Team>
class Neighbours {
  public:
    Neighbours(Team& team, const Row* points, const SpatialHash& hash)
        : team_(team), points_(points), hash_(hash) {
        const int run = hash.count + kHashPadding;
        slots_ = hash.end_of_indices(), buckets_ = slots_ + run, list_ = buckets_;
        float* columns = reinterpret_cast<float*>(buckets_ + run);
        sorted_ = {columns, columns + run, columns + 2 * run, hash.indices};
    }

    template <class IndexAt, class TakesPart, class CrowdSize>
    void fill(IndexAt index_at, TakesPart takes_part, CrowdSize crowd_size, int turn) {
        const Run cleared = share_of(kHashHeader + hash_.buckets, team_.member());
        std::fill(hash_.counters + cleared.first, hash_.counters + cleared.end, 0);
        team_.sync();
        team_.members() > 1 ? sort<true>(index_at, takes_part) : sort<false>(index_at, takes_part);
        if (!hash_.counters[SpatialHash::kCrowded]) return;
        team_.for_each_single(hash_.filled(), [&](int slot) {
            const int index = hash_.indices[slot];
            if (!hash_.is_left_out(index, buckets_[slot], crowd_size(index), turn)) return;
            hash_.indices[slot] = -1, sorted_.x[slot] = kLargestFloat;  // it keeps its slot
        });
        team_.sync();
    }

    template <class IgnoredBy, class Visit>
    TREADLE_FLATTEN void for_each_pair(IgnoredBy ignored_by, Visit visit) const {
        const Neighbours self = *this;
        const Run share = share_of(hash_.filled(), team_.member());
        Found found;
        for (int first = share.first; first < share.end; first += kScreened) {
            int suspects[kScreened];
            const int count = screen({first, std::min(first + kScreened, share.end)}, ignored_by, suspects);
            for (int place = 0; place < count; ++place) {
                const int slot = suspects[place], index = self.hash_.indices[slot],
                          bucket = self.buckets_[slot];
                if (index < 0) continue;
                self.template search<SpatialHash::kForwardRows>(
                    slot, ignored_by(index),
                    [&](int row, int& overhang) {
                        return self.hash_.forward_run(slot, bucket, row, overhang);
                    },
                    found, visit);
            }
        }
        if (found.count) hand_over(found, visit);
    }

    template <class Visit>
    TREADLE_FLATTEN void for_each_listed(int list, Visit visit) const {
        constexpr int kRows = SpatialHash::kWideSide;
        const Neighbours self = *this;
        Found found;
        team_.for_each_single(hash_.counters[list], [&](int place) {
            const int index = self.list_[place], slot = self.slots_[index];
            const int corner = self.hash_.wide_corner(self.sorted_.at(slot));
            TREADLE_ROLLED
            for (int first = 0; first < SpatialHash::kWideRows; first += kRows) {
                self.template search<kRows>(
                    slot, {index, 1},
                    [&](int row, int& overhang) {
                        return self.hash_.wide_run(corner, first + row, overhang);
                    },
                    found, visit);
            }
        });
        if (found.count) hand_over(found, visit);
    }

    bool is_shared() const { return team_.members() > 1; }

    void move(int index, Vec3<float> point) const { sorted_.set(slots_[index], point); }

    void add_to_list(int list, int index) const {
        int& listed = hash_.counters[list];
        list_[team_.members() > 1 ? add_atomically(listed, 1) : listed++] = index;
    }

  private:
    static constexpr int kScreened = 256;  // slots at a time

    using Found = FoundPairs<std::conditional_t<(Team::kWidth > 1), PackedLanes, SingleLane>>;

    Run share_of(long long count, int member) const {
        return {int(count * member / team_.members()), int(count * (member + 1) / team_.members())};
    }

    // Until a point has a slot, `slots_` has its bucket.
    template <bool IsShared, class IndexAt, class TakesPart>
    TREADLE_FLATTEN void sort(IndexAt index_at, TakesPart takes_part) {
        const Neighbours self = *this;
        const SpatialHash& hash = self.hash_;
        const auto add = [&](int bucket, int change) {
            int& count = hash.starts[bucket];
            return IsShared ? add_atomically(count, change) + change : count += change;
        };
        team_.for_each(0, hash.count, [&](auto lanes, int item) {
            const auto point =
                lanes.gather(self.points_, [&](int lane) { return index_at(item + lane); }).xyz;
            const auto buckets =
                hash.bucket_of(cell_of(point.x * hash.per_cell), cell_of(point.y * hash.per_cell),
                               cell_of(point.z * hash.per_cell));
            __builtin_memcpy(self.slots_ + item, &buckets, sizeof buckets);
        });
        int most = 0;
        team_.for_each_single(hash.count, [&](int item) {
            if (takes_part(index_at(item))) most = std::max(most, add(self.slots_[item], 1));
        });
        if (most > SpatialHash::kLeastCrowd) team_.exchange(hash.counters + SpatialHash::kCrowded, 1);
        team_.sync();
        sum_counts();
        team_.sync();
        team_.for_each_single(hash.count, [&](int item) {
            const int index = index_at(item);
            if (!takes_part(index)) return;
            const int bucket = self.slots_[item], slot = add(bucket, -1);
            self.slots_[item] = slot, self.buckets_[slot] = bucket, hash.indices[slot] = index;
            self.sorted_.set(slot, unpack(self.points_[index]).xyz);
        });
        team_.sync();
    }

    // Turns each bucket's count into its end. The indices are not yet in use, and hold the members' sums.
    void sum_counts() {
        int* counts = hash_.starts;
        const auto [first, end] = share_of(hash_.buckets, team_.member());
        int sum = 0;
        if (team_.members() > 1) {
            hash_.indices[team_.member()] = std::accumulate(counts + first, counts + end, 0);
            team_.sync();
            sum = std::accumulate(hash_.indices, hash_.indices + team_.member(), 0);
        }
        TREADLE_UNROLL
        for (int bucket = first; bucket < end; ++bucket) counts[bucket] = sum += counts[bucket];
        if (end < hash_.buckets) return;
        // A run that wraps takes in some points that are far away, so that `screen` finds it too long.
        counts[end] = sum, std::fill_n(counts + end + 1, SpatialHash::kWideSide, sum + kProbeWidth);
        for (int slot = sum; slot < sum + kHashPadding; ++slot)
            sorted_.set(slot, {kLargestFloat, 0.0f, 0.0f});
    }

    // Lists the slots that may have a pair. Most have none, which a loop without branches can tell.
    template <class IgnoredBy>
    TREADLE_FLATTEN int screen(Run slots, IgnoredBy ignored_by, int* suspects) const {
        constexpr bool kIgnores =
            !std::is_same_v<IgnoredBy, IgnoresItself>;  // no forward run has its own point
        const Neighbours self = *this;
        const SpatialHash& hash = self.hash_;
        const ProbeFloats near = hash.distance * hash.distance - ProbeFloats{};
        size_t count = 0;
        for (size_t slot = slots.first; slot < size_t(slots.end); ++slot) {
            const Vec3<float> own = self.sorted_.at(slot);
            const Ignored ignored = ignored_by(std::max(hash.indices[slot], 0));
            const unsigned bucket = self.buckets_[slot];
            ProbeFloats least = near;
            self.sorted_.template lower<kIgnores>(least, slot + 1, own, ignored);
            unsigned lengths = hash.starts[bucket + size_t(2)] - (slot + 1);
            TREADLE_UNROLL
            for (int row = 1; row < SpatialHash::kForwardRows; ++row) {
                const int* run = hash.starts + ((bucket + hash.forward_step(row)) & (hash.buckets - 1));
                self.sorted_.template lower<kIgnores>(least, unsigned(run[0]), own, ignored);
                lengths |= run[3] - run[0];
            }
            suspects[count] = slot;
            count += (lane_bits(least < near) | lengths / kProbeWidth) != 0;
        }
        return count;
    }

    template <int Rows, class RunOf, class Visit>
    TREADLE_INLINE void search(int slot, Ignored ignored, RunOf run_of, Found& found, Visit& visit) const {
        Run runs[Rows];
        int overhang = 0, longest = 0;
        TREADLE_UNROLL
        for (int row = 0; row < Rows; ++row) {
            runs[row] = run_of(row, overhang);
            longest = std::max(longest, runs[row].end - runs[row].first);
        }
        collect<Rows>(slot, ignored, runs, longest, found, visit);
        if (!overhang) return;
        runs[0] = hash_.wrapped_run(overhang);
        collect<1>(slot, ignored, runs, runs[0].end, found, visit);
    }

    template <int Rows, class Visit>
    TREADLE_INLINE void collect(int slot, Ignored ignored, Run* runs, int longest, Found& found,
                                Visit& visit) const {
        const Vec3<float> own = sorted_.at(slot);
        const int index = hash_.indices[slot];
        for (int done = 0; done < longest; done += kProbeWidth) {
            Bits hits = 0;
            TREADLE_UNROLL
            for (int row = 0; row < Rows; ++row) {
                const int first = std::min(runs[row].first + done, runs[row].end);
                const unsigned inside = (1u << std::min(runs[row].end - first, kProbeWidth)) - 1;
                hits |= Bits(sorted_.probe(first, own, ignored, hash_.distance) & inside)
                        << row * kProbeWidth;
            }
            int count = found.count;
            for (; hits; hits &= hits - 1, ++count) {
                const unsigned bit = lowest_bit(hits);
                found.owns[count] = index;
                found.others[count] = hash_.indices[runs[bit / kProbeWidth].first + done + bit % kProbeWidth];
            }
            found.count = count;
            if (count >= Found::kEnough) hand_over(found, visit);
        }
    }

    template <class Visit>
    static TREADLE_FLATTEN void hand_over(Found& found, Visit& visit) {
        visit(found);
    }

    Team& team_;
    const Row* points_;
    SpatialHash hash_;
    SortedPoints sorted_;
    int* slots_;    // by item
    int* buckets_;  // by slot
    int* list_;     // in their place, once all pairs have been searched
};

}  // namespace
}  // namespace treadle
