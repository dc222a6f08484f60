// The GPU's loops over cloth/substep.h. cloth/cuda/tiled_substeps.cuh has those for cloths in tiles.
#pragma once

#include "cloth/substep.h"
#include "core/cuda/teams.cuh"

namespace treadle {

TREADLE_OUTLINE void store_forces(Forces<float>& forces, int substep, const ClothRecord& cloth, Clock clock,
                                  const FrameInput& frame) {
    forces = forces_in(substep, cloth, clock, frame);
}

// Each block works out the forces of several substeps at once, a thread for each. All its threads must call
// this for each substep in turn, and say if it has had another cloth since the last.
TREADLE_INLINE const Forces<float>& shared_forces(const Substep& step, bool is_new_cloth = false) {
    constexpr int kAtOnce = 10;
    __shared__ Forces<float> forces[kAtOnce];
    const int row = step.number % kAtOnce;
    if (row == 0 || is_new_cloth) {
        __syncthreads();
        if (threadIdx.x < kAtOnce)
            store_forces(forces[threadIdx.x], step.number - row + threadIdx.x, step.cloth, step.clock,
                         *step.frame);
        __syncthreads();
    }
    return forces[row];
}

// For a basic cloth: ends the substep before `next`, if there is one, and starts `next`, if there is one.
template <class TetherOf>
TREADLE_INLINE void run_between_links(Particle<SingleLane>& own, const Substep& next, Gravity gravity,
                                      TetherOf tether_of) {
    if (next.number > 0) {
        Lap lap(ending_stage(next), ClothStage::kMotion);
        end_substep<kBasic>(own, next.numbered(next.number - 1));
    }
    own.prediction = own.state.particle.xyz;
    if (next.number < next.clock.substeps) start_substep<kBasic>(own, next, gravity, nullptr, tether_of);
}

template <class Team>
TREADLE_INLINE void run_basic(Team& team, const ClothRecord& cloth, WorkingState work, const Clock& clock,
                              Gravity gravity) {
    work.anchors = cloth.pins.rest;
    for (int number = 0; number <= clock.substeps; ++number) {
        const Substep next{cloth, work, clock, number};
        Lap lap(ClothStage::kMotion);
        team.for_each_single(next.count, [&](int index) {
            Particle<SingleLane> own{load_state<SingleLane>(work, index), {}, index};
            own.prediction = number > 0 ? work.predictions.load<SingleLane>(index) : own.state.particle.xyz;
            run_between_links(own, next, gravity,
                              [&] { return load_tether<kBasic>(SingleLane{}, next, index); });
            work.predictions.store<SingleLane>(index, own.prediction);
            store_state<SingleLane>(work, index, own.state);
        });
        team.sync();
        lap.next(ClothStage::kLinks);
        if (number < clock.substeps) solve_springs(team, cloth, links_of(cloth.fabric), work.particles);
    }
}

TREADLE_INLINE Corners corners_of(Corners corners) { return corners; }
TREADLE_INLINE Corners corners_of(ShortTriangle triangle) {
    return {ends_of(triangle.first_two).a, ends_of(triangle.first_two).b, int(triangle.third)};
}

// Writes the force on each of the `triangles`, a LoadingLoop. `corner_at(index)` loads a Corner.
template <Features Mask, class Loop, class CornerAt>
TREADLE_INLINE void blow_on_triangles(Loop triangles, const Substep& step, const Air<float>& air,
                                      CornerAt corner_at, Row* forces) {
    const Using<Mask> uses{step.features};
    triangles.run([&](int index, auto triangle) {
        const Corners at = corners_of(triangle);
        SingleLane::store_rows(forces + index, air_force(corner_at(at.a), corner_at(at.b), corner_at(at.c),
                                                         air, uses, step.frame->world));
    });
}

template <Features Mask, class Team>
TREADLE_INLINE void blow_on_cloth(Team& team, const Substep& step, const Air<float>& air) {
    const FacesRecord& faces = step.cloth.faces;
    const auto corner_at = [&](int index) {
        const ParticleState<float> state = load_state<SingleLane>(step.work, index);
        return Corner<float>{state.particle.xyz, state.velocity};
    };
    const auto blow = [&](const auto* triangles) {
        blow_on_triangles<Mask>(LoadingLoop(team, faces.count, [=](int index) { return triangles[index]; }),
                                step, air, corner_at, step.work.spare);
    };
    if (team.leads()) step.work.spare[faces.count] = {};
    faces.short_triangles ? blow(faces.short_triangles) : blow(faces.triangles);
}

struct TetherEntry {
    alignas(8) int anchor;
    float length;
};

// What a particle needs from the fabric's tables to start a substep.
struct StartingInputs {
    ShortFan fan;
    TetherEntry tether;
};

template <Features Mask>
TREADLE_INLINE Tether<float> tether_of(TetherEntry entry, const Substep& step) {
    return {anchor_of<Mask>(SingleLane{}, step, [&](int) { return entry.anchor; }), entry.length};
}

template <Features Mask, class Team>
TREADLE_INLINE void start_particles(Team& team, const Substep& step, const Forces<float>& forces) {
    const WorkingState& work = step.work;
    const ClothRecord& cloth = step.cloth;
    before_start<Mask>(team, step);
    if (step.uses<Mask>(kAir)) {
        Lap lap(ClothStage::kAir);
        blow_on_cloth<Mask>(team, step, forces.air);
        team.sync();
    }
    {
        Lap lap(ClothStage::kMotion);
        team.for_each_single(step.count, [&](int index) {
            const StartingInputs inputs{first_of_fan(cloth.faces, index),
                                        {cloth.pins.anchors[index], cloth.pins.tether_lengths[index]}};
            const auto air_on = [&] {
                return sum_around(cloth.faces, index, inputs.fan,
                                  [&](unsigned triangle) { return unpack(work.spare[triangle]); });
            };
            Particle<SingleLane> own{load_state<SingleLane>(work, index), {}, index};
            start_substep<Mask>(own, step, forces, air_on,
                                [&] { return tether_of<Mask>(inputs.tether, step); });
            work.predictions.store<SingleLane>(index, own.prediction);
            work.velocities.store<SingleLane>(index, own.state.velocity);
            // Other threads may be reading a pin that stands still.
            if (own.state.particle.w > 0.0f || step.uses<Mask>(kHomes | kMotionSpheres | kAttachments))
                SingleLane::store_rows(work.particles + index, own.state.particle);
        });
        team.sync();
    }
    after_start<Mask>(team, step);
}

template <Features Mask, class Team>
TREADLE_INLINE void end_particles(Team& team, const Substep& step) {
    const WorkingState& work = step.work;
    {
        Lap lap(ending_stage(step));
        team.for_each_single(step.count, [&](int index) {
            Particle<SingleLane> own{load_state<SingleLane>(work, index),
                                     work.predictions.load<SingleLane>(index), index};
            end_substep<Mask>(own, step);
            store_state<SingleLane>(work, index, own.state);
        });
        team.sync();
    }
    if (!step.uses<Mask>(kSurface)) after_end<Mask>(team, step);
}

// `solve_all_links()` makes one pass over the links, and ends with a barrier.
template <Features Mask, class Team, class SolveAllLinks>
TREADLE_INLINE void solve_constraints(Team& team, const Substep& step, SolveAllLinks solve_all_links) {
    TREADLE_ROLLED
    for (int pass = 0; pass < step.cloth.settings.iterations; ++pass) {
        before_links<Mask>(team, step);
        Lap lap(ClothStage::kLinks);
        solve_all_links();
    }
    after_links<Mask>(team, step);
}

}  // namespace treadle
