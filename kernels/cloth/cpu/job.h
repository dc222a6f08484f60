// What one CPU thread takes from a cloth launch at a time.
#pragma once

#include "cloth/cpu/bundle.h"
#include "cloth/cpu/surface.h"

namespace treadle {

// One job, or those of whole cloths that share a fabric: at most one for each lane.
struct HostBundle {
    int first_job;
    int jobs;
    int rows_per_cloth;  // in the scratch slot. A Bundle's memory follows the last cloth's
};

struct HostClothLaunch {
    const ClothJob* jobs;
    const HostBundle* bundles;
    Row* local;  // a scratch slot for each thread of the pool
    long long rows_per_slot;
    FrameInput frame;
};

namespace {  // compiled once for each instruction set

// Sorts the runs into sets that are `alike`. A set that fills at least half the lanes runs `together`. A
// smaller one is faster `alone`.
template <class Lanes, class Alike, class Together, class Alone>
void for_each_set(ClothRun<Lanes>** runs, ClothRun<Lanes>** end, Alike alike, Together together,
                  Alone alone) {
    while (runs < end) {
        const auto others = std::partition(runs + 1, end, [&](auto run) { return alike(**runs, *run); });
        if constexpr (Lanes::kWidth > 1) {
            if (2 * (others - runs) >= Lanes::kWidth) together(runs, others - runs), runs = others;
        }
        while (runs < others) alone(**runs++);
    }
}

template <class Lanes>
void run_substeps_together(ClothRun<Lanes>** runs, ClothRun<Lanes>** end, Row* room, Vec3<float> gravity) {
    for_each_set(
        runs, std::partition(runs, end, [](auto run) { return has_bundled_substeps(*run); }),
        [](auto& a, auto& b) { return can_bundle(a, b); },
        [&](auto set, int count) { Bundle(set, count, room).run_substeps(gravity); }, [](auto&) {});
}

template <class Lanes>
void solve_due_links(ClothRun<Lanes>** runs, ClothRun<Lanes>** end, Row* room) {
    for_each_set(
        runs, end, [](auto& a, auto& b) { return have_like_links(a.cloth(), b.cloth()); },
        [&](auto set, int count) { Bundle(set, count, room).solve_links(); },
        [](auto& run) { run.solve_links_alone(); });
}

template <class Lanes>
void run_surface_stage(const ClothJob& job, const FrameInput& frame, SurfaceStage stage,
                       SurfaceMember& member, int number) {
    ClothRun<Lanes>(job, frame, nullptr).run_stage(stage, member, number);
}

template <class Lanes>
void run_cloth_bundle(const void* arguments, int index, int scratch_slot) {
    const HostClothLaunch& launch = *static_cast<const HostClothLaunch*>(arguments);
    const HostBundle& bundle = launch.bundles[index];
    Row* local = launch.local + scratch_slot * launch.rows_per_slot;
    Row* room = local + bundle.jobs * bundle.rows_per_cloth;
    ClothRun<Lanes> runs[Lanes::kWidth], *unfinished[Lanes::kWidth], **end = unfinished;
    for (int lane = 0; lane < bundle.jobs; ++lane) {
        runs[lane] = {launch.jobs[bundle.first_job + lane], launch.frame,
                      local + lane * bundle.rows_per_cloth};
        if (runs[lane].begin()) *end++ = runs + lane;
    }
    run_substeps_together(unfinished, end, room, launch.frame.gravity);
    while (end != unfinished) {
        end = std::remove_if(unfinished, end, [](auto run) { return !run->run_to_links(); });
        solve_due_links(unfinished, end, room);
    }
}

}  // namespace
}  // namespace treadle
