// One CPU thread's part in a cloth's frame. physics/cloth_frame.h says what a team provides.
#pragma once

#include "host/spin.h"
#include "physics/cloth_frame.h"

namespace treadle {

struct HostClothLaunch {
    const ClothJob* jobs;
    Row* local;  // working state for each seat of the pool
    long long rows_per_seat;
    FrameInput frame;
};

namespace {  // compiled once for each instruction set

template <class Better>
void improve_atomically(float& target, float value, Better better) {
    float seen;
    __atomic_load(&target, &seen, __ATOMIC_RELAXED);
    while (better(value, seen) &&
           !__atomic_compare_exchange(&target, &seen, &value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

void extend_range(float low, float high, float& shared_low, float& shared_high) {
    improve_atomically(shared_low, low, [](float a, float b) { return a < b; });
    improve_atomically(shared_high, high, [](float a, float b) { return a > b; });
}

template <class Lanes>
class ThreadTeam {
  public:
    explicit ThreadTeam(const ClothJob& job)
        : arrivals_(job.arrivals), member_(job.member), members_(job.members) {
        // Others may have reached the first barrier already, but not all, since this thread has not.
        if (members_ > 1) goal_ = arrived() / members_ * members_;
    }

    bool leads() const { return member_ == 0; }

    template <class Body>
    void for_each(int begin, int end, Body body) const {
        int index = begin + share_start(end - begin, member_);
        const int stop = begin + share_start(end - begin, member_ + 1);
        if constexpr (Lanes::kWidth > 1) {
            for (; index + Lanes::kWidth <= stop; index += Lanes::kWidth) body(Lanes{}, index);
        }
        for (; index < stop; ++index) body(SingleLane{}, index);
    }

    template <class Body>
    void for_each_single(int end, Body body) const {
        const int stop = share_start(end, member_ + 1);
        for (int index = share_start(end, member_); index < stop; ++index) body(index);
    }

    void sync() {
        if (members_ == 1) return;
        goal_ += members_;
        __atomic_fetch_add(arrivals_, 1, __ATOMIC_RELEASE);
        spin_until([&] { return arrived() >= goal_; });
    }

    void extend(Vec3<float> low, Vec3<float> high, ClothStatus& status) const {
        extend_range(low.x, high.x, status.low.x, status.high.x);
        extend_range(low.y, high.y, status.low.y, status.high.y);
        extend_range(low.z, high.z, status.low.z, status.high.z);
    }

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

template <class Lanes>
__attribute__((flatten)) void run_cloth_job(const void* arguments, int index, int seat) {
    const HostClothLaunch launch = *static_cast<const HostClothLaunch*>(arguments);
    const ClothJob& job = launch.jobs[index];
    // A private copy, which the compiler can tell that no store changes.
    const ClothRecord cloth = *job.cloth;
    const int count = cloth.fabric.particle_count;
    Row* rows = job.residence == kEverythingLocal ? launch.local + seat * launch.rows_per_seat : job.scratch;
    ThreadTeam<Lanes> team(job);
    simulate_cloth(team, cloth, working_state(rows, rows + count, count), launch.frame);
}

}  // namespace
}  // namespace treadle
