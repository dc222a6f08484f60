// One CPU thread's part in a cloth's frame. It pauses before each pass over the links, so that the thread
// can solve those of several cloths at once.
#pragma once

#include "cloth/cpu/chunk.h"
#include "cloth/cpu/gathered_links.h"
#include "cloth/frame.h"
#include "core/cpu/team.h"

namespace treadle {
namespace {  // compiled once for each instruction set

// Its methods copy the records that they read, so that the compiler can tell that no store changes them.
template <class Lanes>
class ClothRun {
  public:
    ClothRun() = default;

    // `local` is the thread's own memory, if the job's residence uses any.
    ClothRun(const ClothJob& job, const FrameInput& frame, Row* local)
        : job_(&job), frame_(&frame), team_(job.arrivals, job.member, job.members) {
        const int count = cloth().fabric.particle_count;
        Row* rows = job.residence == kEverythingLocal ? local : job.scratch;
        work_ = working_state(rows, rows + count, count, job);
    }

    const ClothRecord& cloth() const { return *job_->cloth; }
    const WorkingState& work() const { return work_; }
    const Clock& clock() const { return clock_; }
    bool has_basic_substeps() const { return !job_->full && clock_.substeps > 0; }

    // False if the frame is over already.
    bool begin() { return job_->full ? begin_on_path<kFull>() : begin_on_path<kBasic>(); }

    // Runs until the links are due, or to the end of the frame, and then returns false.
    bool run_to_links() {
        const bool due = job_->full ? run_full_stages() : run_basic_stages();
        ++passes_;
        return due;
    }

    // For a caller that has run the basic substeps itself.
    void skip_substeps() { passes_ = clock_.substeps + 1; }

    TREADLE_FLATTEN void solve_links_alone() {
        const ClothRecord cloth = this->cloth();
        solve_links(team_, cloth, work_);
    }

  private:
    template <Features Mask>
    TREADLE_FLATTEN bool begin_on_path() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        return begin_frame<Mask>(team_, cloth, work, *frame_, activity_, clock_);
    }

    bool run_basic_stages() {
        if (has_basic_substeps() && passes_ <= clock_.substeps) run_between_links();
        if (passes_ < clock_.substeps) return true;
        end_on_path<kBasic>();
        return false;
    }

    TREADLE_FLATTEN void run_between_links() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        const Clock clock = clock_;
        const Substep next{cloth, work, clock, passes_, frame_->gravity};
        const auto collider_at = [&](Track Colliders::* kind, int row)
                                     TREADLE_INLINE_LAMBDA { return next.start.of(cloth.active.*kind, row); };
        const auto run = [&](auto lanes, int first, int packs) TREADLE_INLINE_LAMBDA {
            Chunk(lanes, lanes, next, first, packs, collider_at).run_between_links();
        };
        team_.for_each_chunk(0, next.count, kPacksPerChunk, run);
        team_.sync();
    }

    TREADLE_FLATTEN bool run_full_stages() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        const FrameInput frame = *frame_;
        const Clock clock = clock_;
        if (passes_ % cloth.settings.iterations == 0) {
            const int done = passes_ / cloth.settings.iterations;
            if (done > 0) {
                after_links<kFull>(team_, cloth, work, clock.duration, done - 1);
                end_substep<kFull>(team_, full_substep(cloth, work, clock, frame, done - 1));
            }
            if (done == clock.substeps) return end_on_path<kFull>(), false;
            start_substep<kFull>(team_, full_substep(cloth, work, clock, frame, done));
        }
        before_links<kFull>(team_, cloth, work);
        return true;
    }

    template <Features Mask>
    TREADLE_FLATTEN void end_on_path() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        end_frame<Mask>(team_, cloth, work, *frame_, clock_, activity_.running);
    }

    const ClothJob* job_;
    const FrameInput* frame_;
    ThreadTeam<Lanes> team_{nullptr, 0, 1};
    WorkingState work_;
    Activity activity_;
    Clock clock_;
    int passes_ = 0;  // over the links, so far
};

}  // namespace
}  // namespace treadle
