// The CPU device's threads. As on a GPU, a queue's launches run in order, and queues run side by side.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "core/cpu/denormals.h"
#include "core/cpu/laps.h"
#include "core/cpu/spin.h"

namespace {

// A scratch slot is a number that no other thread has during the launch, for finding private memory.
using Kernel = void (*)(const void* arguments, int job, int slot);
using Ticket = unsigned long long;  // launches count from 1, over all queues
using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

// A thread with nothing to do spins this long before it sleeps, since waking takes tens of microseconds.
constexpr std::chrono::microseconds kSpin{200};
// A caller that came to work has nothing else to do, and the frame waits for it.
constexpr std::chrono::microseconds kAttendingSpin{2000};

// A queue whose frames take less is not worth waking a worker for.
constexpr double kBriefSeconds = 100e-6;

// Python owns it, and keeps it as long as the pool.
struct Queue {
    Ticket last, awaited;          // the launches that its next one waits for
    double seconds, last_seconds;  // that its launches took in this frame, and in the last
    treadle::Ledger* ledger;       // for the launches that are submitted now, or null
    int continues;                 // whether the wait before the next of those counts
};

// One launch of a program. The bytes of its arguments follow it, and then the next launch.
struct Recorded {
    Kernel kernel;
    int jobs, is_cooperative, stage, size;
};

struct Launch {
    Launch(const Recorded& recorded, std::vector<char> arguments, int most_slots, Queue& queue)
        : kernel(recorded.kernel),
          arguments(std::move(arguments)),
          jobs(recorded.jobs),
          slots(std::clamp(jobs, 1, most_slots)),
          is_cooperative(recorded.is_cooperative),
          is_brief(jobs == 1 && queue.last_seconds < kBriefSeconds),
          previous(queue.last),
          awaited(queue.awaited),
          queue(queue),
          ledger(queue.ledger),
          stage(recorded.stage),
          continues(std::exchange(queue.continues, 1)),
          laps(ledger ? slots : 0) {}

    // Jobs are taken in order, so the neighbouring jobs of a team always end up on different threads.
    void run(int slot) {
        const treadle::FlushDenormals flushing;
        std::optional<treadle::LapTimer> timer;
        if (ledger) timer.emplace(laps[slot], stage);
        for (int job = next_job++; job < jobs; job = next_job++) kernel(arguments.data(), job, slot);
    }

    void post_to_ledger() {
        const auto nanoseconds = [](Clock::time_point time) {
            return std::chrono::nanoseconds(time.time_since_epoch()).count();
        };
        if (continues && ledger->last)
            ledger->nanoseconds[treadle::kWaitingStage] += nanoseconds(start) - ledger->last;
        ledger->last = nanoseconds(end);
        for (int slot = 1; slot < slots_taken; ++slot) laps[0].add(laps[slot]);
        laps[0].post(*ledger, nanoseconds(end) - nanoseconds(start), stage);
    }

    int open_slots() const { return slots_taken && next_job >= jobs ? 0 : slots - slots_taken; }

    const Kernel kernel;
    const std::vector<char> arguments;
    const int jobs, slots;
    const bool is_cooperative, is_brief;
    const Ticket previous, awaited;
    Queue& queue;
    treadle::Ledger* const ledger;
    const int stage;
    const bool continues;
    std::vector<treadle::LapSums> laps;  // by slot
    std::atomic<int> next_job{0};
    int slots_taken = 0, running = 0;
    bool is_done = false;
    Clock::time_point start, end;
};

// No more threads run at once than the pool has, counting callers that work while they wait.
class Pool {
  public:
    Pool(int threads, int unattended, Ticket& submitted)
        : capacity_(std::max(1, threads)), unattended_(unattended), submitted_(submitted) {}

    ~Pool() {
        wait(submitted_);
        {
            const Lock lock(mutex_);
            stopping_ = true;
            ++changes_;
        }
        for (Worker& worker : workers_) worker.alarm.notify_one();
        for (Worker& worker : workers_) {
            if (worker.thread.joinable()) worker.thread.join();
        }
    }

    void add_thread() {
        Worker& worker = workers_.emplace_back();
        worker.thread = std::thread([this, &worker] { serve(worker); });
    }

    // If `is_attended`, the caller is about to wait, so a place is kept for it and one worker less wakes.
    void submit(Queue& queue, const char* program, int count, const char* block, int size, bool is_attended) {
        Lock lock = take_lock();
        for (Recorded launch; count--; program += launch.size) {
            std::memcpy(&launch, program, sizeof launch), program += sizeof launch;
            std::vector<char> arguments(launch.size + size);
            std::copy_n(block, size, std::copy_n(program, launch.size, arguments.begin()));
            launches_.emplace_back(launch, std::move(arguments), capacity_, queue);
            queue.last = ++submitted_;
        }
        is_attended_ = is_attended;
        ++changes_;
        unlock_and_wake(lock);
    }

    // Whether that launch has finished, and all that were submitted before it.
    bool reached(Ticket ticket) const { return finished_ >= ticket; }

    // A caller that polls is not coming to work after all.
    bool poll(Ticket ticket) {
        if (reached(ticket)) return true;
        Lock lock = take_lock();
        if (std::exchange(is_attended_, false)) ++changes_, unlock_and_wake(lock);
        return false;
    }

    // The caller works too: it is awake already, and a pool may have no threads.
    void wait(Ticket ticket) {
        Lock lock = take_lock();
        const auto patience = is_attended_ ? kAttendingSpin : kSpin;
        for (auto give_up = Clock::now() + patience; !reached(ticket);) {
            if (take_slot(lock, kCaller)) {
                give_up = Clock::now() + patience;
            } else if (!spin_for_change(lock, give_up)) {
                done_.wait(lock);
            }
        }
        unlock_and_wake(lock);
    }

    // How many seconds ago `first` began and `last` ended. False if that is not known.
    bool ages(Ticket first, Ticket last, double* ages) {
        const Lock lock(mutex_);
        if (first > last || !reached(last) || finished_ - first >= kSpansKept) return false;
        const Clock::time_point now = Clock::now();
        ages[0] = std::chrono::duration<double>(now - spans_[first % kSpansKept].start).count();
        ages[1] = std::chrono::duration<double>(now - spans_[last % kSpansKept].end).count();
        return true;
    }

  private:
    enum Role { kWorker, kCaller };
    struct Span {
        Clock::time_point start, end;
    };
    struct Worker {
        std::thread thread;
        std::condition_variable alarm;
        bool is_asleep = false;
    };
    static constexpr Ticket kSpansKept = 64;

    // It is held only briefly, and a thread that blocked on it would sleep.
    Lock take_lock() {
        treadle::spin_until([&] { return mutex_.try_lock(); });
        return Lock(mutex_, std::adopt_lock);
    }

    void serve(Worker& worker) {
        Lock lock(mutex_);
        ++started_;
        for (auto give_up = Clock::now(); !stopping_;) {
            if (!take_slot(lock, kWorker)) {
                if (spin_for_change(lock, give_up)) continue;
                worker.is_asleep = true;
                sleepers_.push_back(&worker);
                worker.alarm.wait(lock, [&] { return !worker.is_asleep || stopping_; });
            }
            give_up = Clock::now() + kSpin;
        }
    }

    // False if nothing has changed by the time that it gives up.
    bool spin_for_change(Lock& lock, Clock::time_point give_up) {
        const unsigned seen = changes_;
        lock.unlock();
        treadle::spin_until([&] { return changes_ != seen || Clock::now() > give_up; });
        lock = take_lock();
        return changes_ != seen;
    }

    bool is_done(Ticket ticket) const { return reached(ticket) || launches_[ticket - finished_ - 1].is_done; }

    int free_places() const { return capacity_ - running_workers_ - running_callers_; }

    // How many more workers may start on independent jobs.
    int free_workers() const { return std::min(unattended_, capacity_ - is_attended_) - running_workers_; }

    // A team that has begun is filled first, or two could wait for each other's threads. Otherwise the
    // launch with the fewest threads is chosen, so that no queue waits for another.
    Launch* choose_launch(bool may_work_alone) {
        Launch* best = nullptr;
        for (Launch& launch : launches_) {
            if (!launch.open_slots() || !is_done(launch.previous) || !is_done(launch.awaited)) continue;
            if (launch.is_cooperative && launch.slots_taken) return &launch;
            if (!launch.is_cooperative && !may_work_alone) continue;
            if (!best || launch.running < best->running) best = &launch;
        }
        return best;
    }

    bool take_slot(Lock& lock, Role role) {
        Launch* launch = free_places() ? choose_launch(role == kCaller || free_workers() > 0) : nullptr;
        if (!launch) return false;
        int& running = role == kWorker ? running_workers_ : running_callers_;
        const bool holds_caller = role == kCaller && !launch->is_brief;
        const int slot = launch->slots_taken++;
        if (slot == 0) launch->start = Clock::now();
        if (slot == 0 && launch->is_cooperative) ++changes_;
        ++launch->running, ++running, held_callers_ += holds_caller;
        unlock_and_wake(lock);
        launch->run(slot);
        lock = take_lock();
        --running, held_callers_ -= holds_caller;
        if (--launch->running == 0) finish(*launch);
        ++changes_;
        done_.notify_all();
        return true;
    }

    void finish(Launch& launch) {
        launch.is_done = true;
        launch.end = Clock::now();
        if (launch.ledger) launch.post_to_ledger();
        launch.queue.seconds += std::chrono::duration<double>(launch.end - launch.start).count();
        for (; !launches_.empty() && launches_.front().is_done; ++finished_) {
            spans_[(finished_ + 1) % kSpansKept] = {launches_.front().start, launches_.front().end};
            launches_.pop_front();
        }
    }

    // A launch that only waits for another queue counts, so that its threads are awake when it can start.
    int workers_wanted() const {
        int alone = is_attended_ && !held_callers_ ? -1 : 0, in_teams = 0;
        for (const Launch& launch : launches_) {
            if (!is_done(launch.previous) || (launch.is_brief && is_attended_)) continue;
            (launch.is_cooperative ? in_teams : alone) += launch.open_slots();
        }
        return std::min(free_places(), in_teams + std::max(0, std::min(alone, free_workers())));
    }

    // The last to fall asleep wakes first, since its cache is the warmest.
    void unlock_and_wake(Lock& lock) {
        const int asleep = sleepers_.size(), spinning = started_ - running_workers_ - asleep;
        const int count = std::clamp(workers_wanted() - spinning, 0, asleep);
        const std::vector<Worker*> woken(sleepers_.rbegin(), sleepers_.rbegin() + count);
        sleepers_.resize(asleep - count);
        for (Worker* worker : woken) worker->is_asleep = false;
        lock.unlock();
        for (Worker* worker : woken) worker->alarm.notify_one();
    }

    const int capacity_, unattended_;
    Ticket& submitted_;  // Python owns it, and reads it without a call
    std::mutex mutex_;
    std::condition_variable done_;
    std::deque<Launch> launches_;  // from the oldest that has not finished
    std::deque<Worker> workers_;
    std::vector<Worker*> sleepers_;
    std::atomic<Ticket> finished_{0};
    std::atomic<unsigned> changes_{0};  // what spinning threads watch
    Span spans_[kSpansKept];
    int started_ = 0, running_workers_ = 0, running_callers_ = 0;
    int held_callers_ = 0;  // those running that will not be back at once
    bool is_attended_ = false, stopping_ = false;
};

}  // namespace

// Null if the system refuses that many threads.
extern "C" Pool* treadle_pool_create(int threads, int unattended, Ticket* submitted) try {
    auto pool = std::make_unique<Pool>(threads, unattended, *submitted);
    for (int index = 0; index < threads; ++index) pool->add_thread();
    return pool.release();
} catch (const std::exception&) {
    return nullptr;
}

extern "C" void treadle_pool_destroy(Pool* pool) { delete pool; }

// Each launch gets the input block after its own arguments.
extern "C" void treadle_pool_submit(Pool* pool, Queue* queue, const char* program, int launches,
                                    const char* block, int size, int is_attended) {
    pool->submit(*queue, program, launches, block, size, is_attended);
}

extern "C" int treadle_pool_reached(Pool* pool, Ticket ticket) { return pool->reached(ticket); }

extern "C" int treadle_pool_poll(Pool* pool, Ticket ticket) { return pool->poll(ticket); }

extern "C" void treadle_pool_wait(Pool* pool, Ticket ticket) { pool->wait(ticket); }

extern "C" int treadle_pool_ages(Pool* pool, Ticket first, Ticket last, double* ages) {
    return pool->ages(first, last, ages);
}
