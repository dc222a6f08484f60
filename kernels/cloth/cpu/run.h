// One CPU thread's part in a cloth's frame. It pauses before each pass over the links, so that the thread
// can solve those of several cloths at once.
#pragma once

#include "cloth/cpu/chunk.h"
#include "cloth/cpu/gathered_air.h"
#include "cloth/cpu/gathered_links.h"
#include "cloth/frame.h"
#include "cloth/surface/member.h"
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
        if (job.local_spare) work_.spare = local + job.local_spare;
        if (job.local_homes) work_.homes = local + job.local_homes;
        if (!job.full) work_.anchors = cloth().pins.rest;
    }

    const ClothRecord& cloth() const { return is_paced_ ? paced_ : *job_->cloth; }
    const WorkingState& work() const { return work_; }
    const Clock& clock() const { return plan_.clock; }
    bool is_full() const { return job_->full; }
    Features features() const { return plan_.features; }

    // False if the frame is over already.
    bool begin() {
        if (!job_->full) return begin_on_path<kBasic>(own_outlook(cloth(), *frame_));
        const Outlook outlook = find_outlook();
        if (needs_pacing(cloth(), outlook.frequency)) {
            paced_ = cloth(), is_paced_ = true;
            pace(paced_, outlook.frequency);
        }
        return begin_on_path<kFull>(outlook);
    }

    // For a cloth with surface contact, whose island calls for one stage at a time.
    void run_stage(SurfaceStage stage, SurfaceMember& member, int number) {
        if (stage == SurfaceStage::kLookAhead) {
            member.outlook = find_outlook();
        } else if (stage == SurfaceStage::kBegin) {
            const bool has_begun = begin_on_path<kFull>(member.outlook);
            if (team_.leads()) member.plan = plan_, member.has_begun = has_begun;
        } else {
            plan_ = member.plan;
            if (number > 0) finish(number - 1);
            stage == SurfaceStage::kEnd ? end_on_path<kFull>() : run_whole_substep(number);
        }
    }

    // Runs until the links are due, or to the end of the frame, and then returns false.
    bool run_to_links() { return job_->full ? run_on_path<kFull>() : run_on_path<kBasic>(); }

    // For a caller that has run the substeps itself.
    void skip_substeps() { is_skipping_ = true; }

    Forces<float> forces(int substep) const { return forces_in(substep, cloth(), clock(), *frame_); }

    void solve_links_alone() {
        Lap lap(ClothStage::kLinks);
        solve_own_links();
    }

  private:
    TREADLE_FLATTEN void solve_own_links() {
        const ClothRecord cloth = this->cloth();
        solve_links(team_, cloth, links_of(cloth.fabric), work_.particles);
    }

    template <Features Mask>
    bool run_on_path() {
        const int iterations = cloth().settings.iterations, done = passes_ / iterations;
        const bool is_between = passes_++ % iterations == 0;
        if (is_between && !is_skipping_ && clock().substeps > 0) run_between_links<Mask>(done);
        if (is_skipping_ || done == clock().substeps) return end_on_path<Mask>(), false;
        if constexpr (Mask != kBasic) prepare_links(done);
        return true;
    }

    void run_whole_substep(int number) {
        start(Turn{false, true}, number);
        for (int pass = 0; pass < cloth().settings.iterations; ++pass)
            prepare_links(number), solve_links_alone();
        finish_links(number);
        run_chunks<kFull>({true, false}, number + 1, Forces<float>{});
    }

    void prepare_links(int number) {
        share([](auto& team, auto& step) { before_links<kFull>(team, step); }, number);
    }

    void finish_links(int number) {
        share([](auto& team, auto& step) { after_links<kFull>(team, step); }, number);
    }

    void finish(int number) {
        share([](auto& team, auto& step) { after_end<kFull>(team, step); }, number);
    }

    void start(Turn turn, int number) {
        const Forces<float> felt = forces(number);
        if (features() & kInnerForces)
            share([](auto& team, auto& step) { before_start<kFull>(team, step); }, number);
        if (features() & kAir) {
            Lap lap(ClothStage::kAir);
            share([air = felt.air](auto& team, auto& step) { blow_on_cloth<kFull>(team, step, air); },
                  number);
        }
        run_chunks<kFull>(turn, number, felt);
        share([](auto& team, auto& step) { after_start<kFull>(team, step); }, number);
    }

    // Ends the substep before `next`, if there is one, and starts `next`, if there is one.
    template <Features Mask>
    void run_between_links(int next) {
        Turn turn{next > 0, next < clock().substeps};
        if constexpr (Mask == kBasic) {
            run_chunks<Mask>(turn, next, Gravity{frame_->gravity});
        } else {
            if (turn.ends) finish_links(next - 1);
            if (turn.ends && (!turn.starts || (features() & (kAir | kPushes | kInnerForces)))) {
                run_chunks<Mask>({true, false}, next, Forces<float>{});
                finish(next - 1);
                turn.ends = false;
            }
            if (turn.starts) start(turn, next);
        }
    }

    // Calls stage(team, substep).
    template <class Stage>
    TREADLE_FLATTEN void share(Stage stage, int number) {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        const Clock clock = this->clock();
        const Substep step{cloth, work, clock, number, features(), frame_};
        stage(team_, step);
    }

    template <Features Mask, class Felt>
    void run_chunks(Turn turn, int number, const Felt& felt) {
        Lap lap(ClothStage::kMotion);
        share(
            [turn, felt](auto& team, const Substep& next) TREADLE_INLINE_LAMBDA {
                const Moment last = after(next.clock, next.number);
                const auto collider_at = [&](Track Colliders::* kind, int row) TREADLE_INLINE_LAMBDA {
                    return last.of(next.cloth.active.*kind, row);
                };
                team.for_each_chunk(0, next.count, kPacksPerChunk,
                                    [&](auto lanes, int first, int packs) TREADLE_INLINE_LAMBDA {
                                        const auto air_on = [&](int index) TREADLE_INLINE_LAMBDA {
                                            return air_around_pack(lanes, next, index);
                                        };
                                        Chunk(lanes, lanes, next, first, packs, collider_at)
                                            .template run<Mask>(turn, felt, air_on);
                                    });
                team.sync();
            },
            number);
    }

    TREADLE_FLATTEN Outlook find_outlook() { return look_ahead(team_, cloth(), work_, *frame_); }

    template <Features Mask>
    TREADLE_FLATTEN bool begin_on_path(const Outlook outlook) {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        return begin_frame<Mask>(team_, *job_, cloth, work, *frame_, outlook, plan_);
    }

    template <Features Mask>
    TREADLE_FLATTEN void end_on_path() {
        const ClothRecord cloth = this->cloth();
        const WorkingState work = work_;
        end_frame<Mask>(team_, *job_, cloth, work, *frame_, plan_);
    }

    const ClothJob* job_;
    const FrameInput* frame_;
    ThreadTeam<Lanes> team_{nullptr, 0, 1};
    WorkingState work_;
    FramePlan plan_{};
    int passes_ = 0;  // over the links, so far
    bool is_skipping_ = false, is_paced_ = false;
    ClothRecord paced_;
};

}  // namespace
}  // namespace treadle
