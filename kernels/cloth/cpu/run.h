// One CPU thread's part in a cloth's frame. It pauses before each pass over the links, so that the thread
// can solve those of several cloths at once.
#pragma once

#include "cloth/cpu/gathered_links.h"
#include "cloth/cpu/stretch.h"
#include "cloth/frame.h"
#include "core/cpu/team.h"

// Each stage is compiled once, and works on private copies, which the compiler can tell that no store
// changes.
#define TREADLE_STAGE __attribute__((flatten, noinline))

namespace treadle {
namespace {  // compiled once for each instruction set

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
    bool has_plain_substeps() const { return !job_->full && clock_.substeps > 0; }

    // False if the frame is over already.
    bool begin() { return job_->full ? begin_on_path<true>() : begin_on_path<false>(); }

    // Runs until the links are due, or to the end of the frame, and then returns false.
    bool run_to_links() {
        const bool due = job_->full ? run_full_stages() : run_plain_stages();
        ++passes_;
        return due;
    }

    // For a caller that has run the plain substeps itself.
    void skip_substeps() { passes_ = clock_.substeps + 1; }

    TREADLE_STAGE void solve_links_alone() {
        const ClothRecord cloth = this->cloth();
        solve_links(team_, cloth, work_);
    }

  private:
    template <bool Full>
    TREADLE_STAGE bool begin_on_path() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        return begin_frame<Full>(team_, cloth, work, *frame_, outlook_, clock_);
    }

    bool run_plain_stages() {
        if (has_plain_substeps() && passes_ <= clock_.substeps) turn_particles_over();
        if (passes_ < clock_.substeps) return true;
        end_on_path<false>();
        return false;
    }

    TREADLE_STAGE void turn_particles_over() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        const Clock clock = clock_;
        const Vec3<float> gravity = frame_->gravity;
        const int done = passes_;
        const auto collider_at = [&](Track Colliders::* kind, int row) TREADLE_INLINE_LAMBDA {
            return after(clock, done).of(cloth.active.*kind, row);
        };
        const auto turn = [&](auto lanes, int first, int packs) TREADLE_INLINE_LAMBDA {
            Stretch<decltype(lanes)>(cloth, work, clock, first, packs).turn_over(gravity, done, collider_at);
        };
        team_.for_each_stretch(0, cloth.fabric.particle_count, kPacksPerStretch, turn);
        team_.sync();
    }

    TREADLE_STAGE bool run_full_stages() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        const FrameInput frame = *frame_;
        const Clock clock = clock_;
        FullSubsteps substeps(team_, cloth, work, clock, frame, *next_output(cloth, frame).status);
        if (passes_ % cloth.settings.iterations == 0) {
            const int done = passes_ / cloth.settings.iterations;
            if (done == 0) {
                substeps.begin();
            } else {
                collide_with_itself(team_, cloth, work, clock.duration);
                substeps.end_substep(done - 1);
            }
            if (done == clock.substeps) {
                substeps.end();
                if (outlook_.running) substeps.finish_holds();
                end_on_path<true>();
                return false;
            }
            substeps.begin_substep(done);
        }
        solve_hinges(team_, cloth, work.particles);
        return true;
    }

    template <bool Full>
    TREADLE_STAGE void end_on_path() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        end_frame<Full>(team_, cloth, work, *frame_, clock_);
    }

    const ClothJob* job_;
    const FrameInput* frame_;
    ThreadTeam<Lanes> team_{nullptr, 0, 1};
    WorkingState work_;
    Outlook outlook_;
    Clock clock_;
    int passes_ = 0;  // over the links, so far
};

}  // namespace
}  // namespace treadle
