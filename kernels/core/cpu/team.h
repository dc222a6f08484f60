// A team of CPU threads. A team is the threads that share one job, on either device. It provides
//   leads()                     true on one thread
//   for_each(begin, end, visit)  shares out visit(lanes, index), which covers `lanes.kWidth` indices
//   for_each_single(end, visit)  shares out visit(index). Over one range, both give a thread the same indices
//   sync()                      a barrier that also publishes the team's writes
//   lower, raise(target, value) merge a value from every thread; `_alone`, from just this one
//   exchange(target, value)     atomically
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "core/atomics.h"
#include "core/cpu/spin.h"
#include "core/single_lane.h"

namespace treadle {
namespace {  // compiled once for each instruction set

template <class Lanes>
class ThreadTeam {
  public:
    using LaneSet = Lanes;
    using Real = typename Lanes::Real;
    static constexpr int kWidth = Lanes::kWidth;

    ThreadTeam(unsigned long long* arrivals, int member, int members)
        : arrivals_(arrivals), member_(member), members_(members) {
        // Others may have reached the first barrier already, but not all, since this thread has not.
        if (members_ > 1) goal_ = arrived() / members_ * members_;
    }

    bool leads() const { return member_ == 0; }
    int member() const { return member_; }
    int members() const { return members_; }

    template <class Visit>
    TREADLE_INLINE void for_each(int begin, int end, Visit visit) const {
        int index = begin + share_start(end - begin, member_);
        const int stop = begin + share_start(end - begin, member_ + 1);
        if constexpr (Lanes::kWidth > 1) {
            for (; index + Lanes::kWidth <= stop; index += Lanes::kWidth) visit(Lanes{}, index);
        }
        for (; index < stop; ++index) visit(SingleLane{}, index);
    }

    // Which thread takes which only matters to a GPU.
    template <class Visit>
    TREADLE_INLINE void for_each_from_last(int begin, int end, Visit visit) const {
        for_each(begin, end, visit);
    }

    // The same indices as `for_each`, in chunks: visit(lanes, first, packs), of at most `most` packs.
    template <class Visit>
    TREADLE_INLINE void for_each_chunk(int begin, int end, int most, Visit visit) const {
        int index = begin + share_start(end - begin, member_);
        const int stop = begin + share_start(end - begin, member_ + 1);
        const auto take_all = [&](auto lanes) TREADLE_INLINE_LAMBDA {
            while (const int packs = std::min(most, (stop - index) / lanes.kWidth)) {
                visit(lanes, index, packs);
                index += packs * lanes.kWidth;
            }
        };
        if constexpr (Lanes::kWidth > 1) take_all(Lanes{});
        take_all(SingleLane{});
    }

    template <class Visit>
    void for_each_single(int end, Visit visit) const {
        const int stop = share_start(end, member_ + 1);
        for (int index = share_start(end, member_); index < stop; ++index) visit(index);
    }

    void sync() {
        if (members_ == 1) return;
        goal_ += members_;
        __atomic_fetch_add(arrivals_, 1, __ATOMIC_RELEASE);
        spin_until([&] { return arrived() >= goal_; });
    }

    int exchange(int* target, int value) const {
        if (members_ > 1) return __atomic_exchange_n(target, value, __ATOMIC_RELAXED);
        return std::exchange(*target, value);
    }

    static void lower_alone(float& target, float value) { improve_atomically(target, value, std::less()); }
    static void raise_alone(float& target, float value) { improve_atomically(target, value, std::greater()); }
    static void lower(float& target, float value) { lower_alone(target, value); }
    static void raise(float& target, float value) { raise_alone(target, value); }

  private:
    int share_start(long long count, int member) const {
        if (member == members_) return count;
        return member == 0 ? 0 : count * member / members_ / Lanes::kWidth * Lanes::kWidth;
    }

    unsigned long long arrived() const { return __atomic_load_n(arrivals_, __ATOMIC_ACQUIRE); }

    unsigned long long* arrivals_;
    unsigned long long goal_ = 0;
    int member_, members_;
};

}  // namespace
}  // namespace treadle
