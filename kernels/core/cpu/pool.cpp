// The CPU device's threads. Like a GPU stream, the pool runs launches in order, each a list of jobs.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#include "core/cpu/spin.h"

namespace {

// A scratch slot is a number that no other thread has during the launch, for finding private memory.
using Kernel = void (*)(const void* arguments, int job, int slot);
using Ticket = unsigned long long;
using Clock = std::chrono::steady_clock;

// Damped velocities decay into denormals, which x86 processors are slow at.
class FlushDenormals {
#if defined(__SSE2__)
    static constexpr unsigned kFlushInputsAndResults = 0x8040;
    const unsigned saved_ = _mm_getcsr();

  public:
    FlushDenormals() { _mm_setcsr(saved_ | kFlushInputsAndResults); }
    ~FlushDenormals() { _mm_setcsr(saved_); }
#endif
};

// One launch of a program. The bytes of its arguments follow it, and then the next launch.
struct Recorded {
    Kernel kernel;
    int jobs, most_workers;
    long long size;
};

struct Launch {
    Launch(Kernel kernel, std::vector<char> arguments, int jobs, int slots, int workers)
        : kernel(kernel),
          arguments(std::move(arguments)),
          jobs(jobs),
          slots(slots),
          workers_wanted(workers) {}

    // Jobs are taken in order, so the neighbouring jobs of a team always end up on different threads.
    void run(int slot) {
        [[maybe_unused]] const FlushDenormals flushing;
        for (int job = next_job++; job < jobs; job = next_job++) kernel(arguments.data(), job, slot);
    }

    const Kernel kernel;
    const std::vector<char> arguments;
    const int jobs, slots;
    std::atomic<int> next_job{0};
    int workers_wanted;  // the other slots are for a caller that waits
    int slots_taken = 0, running = 0;
    Clock::time_point start;
};

class Pool {
  public:
    ~Pool() {
        wait(submitted_);
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
        }
        work_.notify_all();
        for (std::thread& thread : threads_) thread.join();
    }

    void add_thread() {
        threads_.emplace_back([this] {
            std::unique_lock lock(mutex_);
            while (!stopping_) {
                if (launches_.empty() || launches_.front().workers_wanted-- <= 0 || !take_slot(lock))
                    work_.wait(lock);
            }
        });
    }

    void submit(Kernel kernel, std::vector<char> arguments, int jobs, int most_workers) {
        const int slots = std::max(1, std::min<int>(jobs, threads_.size()));
        const int workers = std::min(slots, most_workers);
        std::unique_lock lock(mutex_);
        launches_.emplace_back(kernel, std::move(arguments), jobs, slots, workers);
        ++submitted_;
        lock.unlock();
        workers == 1 ? work_.notify_one() : work_.notify_all();
    }

    Ticket last_ticket() const { return submitted_; }

    bool reached(Ticket ticket) const { return finished_ >= ticket; }

    // The caller takes a free slot: it is awake already, and a pool may have no threads.
    void wait(Ticket ticket) {
        std::unique_lock lock(mutex_);
        while (!reached(ticket) && take_slot(lock)) {
        }
        lock.unlock();
        const auto give_up = Clock::now() + std::chrono::microseconds(200);
        treadle::spin_until([&] { return reached(ticket) || Clock::now() > give_up; });
        if (reached(ticket)) return;
        lock.lock();
        while (!reached(ticket)) {
            if (!take_slot(lock)) done_.wait(lock);
        }
    }

    // How many seconds ago `first` began and `last` ended. False if that is not known.
    bool ages(Ticket first, Ticket last, double* ages) {
        const std::lock_guard lock(mutex_);
        if (first > last || !reached(last) || finished_ - first >= kSpansKept) return false;
        const Clock::time_point now = Clock::now();
        ages[0] = std::chrono::duration<double>(now - spans_[first % kSpansKept].start).count();
        ages[1] = std::chrono::duration<double>(now - spans_[last % kSpansKept].end).count();
        return true;
    }

  private:
    struct Span {
        Clock::time_point start, end;
    };
    static constexpr Ticket kSpansKept = 64;

    bool take_slot(std::unique_lock<std::mutex>& lock) {
        if (launches_.empty()) return false;
        Launch& launch = launches_.front();
        if (launch.slots_taken == launch.slots) return false;
        const int slot = launch.slots_taken++;
        if (slot == 0) launch.start = Clock::now();
        ++launch.running;
        lock.unlock();
        launch.run(slot);
        lock.lock();
        if (--launch.running == 0) {
            spans_[(finished_ + 1) % kSpansKept] = {launch.start, Clock::now()};
            launches_.pop_front();
            ++finished_;
            done_.notify_all();
            if (!launches_.empty()) work_.notify_all();
        }
        return true;
    }

    std::mutex mutex_;
    std::condition_variable work_, done_;
    std::deque<Launch> launches_;
    std::vector<std::thread> threads_;
    std::atomic<Ticket> submitted_{0}, finished_{0};
    Span spans_[kSpansKept];
    bool stopping_ = false;
};

}  // namespace

// Null if the system refuses that many threads.
extern "C" Pool* treadle_pool_create(int threads) try {
    auto pool = std::make_unique<Pool>();
    for (int index = 0; index < threads; ++index) pool->add_thread();
    return pool.release();
} catch (const std::exception&) {
    return nullptr;
}

extern "C" void treadle_pool_destroy(Pool* pool) { delete pool; }

// Each launch gets the input block after its own arguments.
extern "C" void treadle_pool_submit(Pool* pool, const char* program, int launches, const char* block,
                                    int size) {
    for (Recorded launch; launches--; program += launch.size) {
        std::memcpy(&launch, program, sizeof launch), program += sizeof launch;
        std::vector<char> arguments(launch.size + size);
        std::copy_n(block, size, std::copy_n(program, launch.size, arguments.begin()));
        pool->submit(launch.kernel, std::move(arguments), launch.jobs, launch.most_workers);
    }
}

extern "C" Ticket treadle_pool_last_ticket(Pool* pool) { return pool->last_ticket(); }

extern "C" int treadle_pool_reached(Pool* pool, Ticket ticket) { return pool->reached(ticket); }

extern "C" void treadle_pool_wait(Pool* pool, Ticket ticket) { pool->wait(ticket); }

extern "C" int treadle_pool_ages(Pool* pool, Ticket first, Ticket last, double* ages) {
    return pool->ages(first, last, ages);
}
