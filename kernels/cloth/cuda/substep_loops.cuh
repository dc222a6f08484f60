// The GPU's loops over cloth/substep.h. cloth/cuda/tiled_substeps.cuh has those for cloths in tiles.
#pragma once

#include "cloth/substep.h"

namespace treadle {

TREADLE_OUTLINE void store_forces(Forces<float>& forces, int substep, const ClothRecord& cloth, Clock clock,
                                  const FrameInput& frame) {
    forces = forces_in(substep, cloth.settings, *next_output(cloth, frame).status, clock, frame);
}

// Each block works out the forces of several substeps at once, a thread for each. All its threads must call
// this for each substep in turn.
TREADLE_INLINE const Forces<float>& shared_forces(const Substep& step) {
    constexpr int kAtOnce = 10;
    __shared__ Forces<float> forces[kAtOnce];
    const int row = step.number % kAtOnce;
    if (row == 0) {
        __syncthreads();
        if (threadIdx.x < kAtOnce)
            store_forces(forces[threadIdx.x], step.number + threadIdx.x, step.cloth, step.clock, *step.frame);
        __syncthreads();
    }
    return forces[row];
}

// For a basic cloth: ends the substep before `next`, if there is one, and starts `next`, if there is one.
template <class TetherOf>
TREADLE_INLINE void run_between_links(Particle<SingleLane>& own, const Substep& next, Gravity gravity,
                                      TetherOf tether_of) {
    if (next.number > 0) end_substep<kBasic>(own, next.numbered(next.number - 1));
    own.prediction = own.state.particle.xyz;
    if (next.number < next.clock.substeps) start_substep<kBasic>(own, next, gravity, nullptr, tether_of);
}

template <class Team>
TREADLE_INLINE void run_basic(Team& team, const ClothRecord& cloth, WorkingState work, const Clock& clock,
                              Gravity gravity) {
    work.anchors = cloth.pins.rest;
    for (int number = 0; number <= clock.substeps; ++number) {
        const Substep next{cloth, work, clock, number};
        team.for_each_single(next.count, [&](int index) {
            Particle<SingleLane> own{load_state<SingleLane>(work, index), {}, index};
            own.prediction = number > 0 ? work.predictions.load<SingleLane>(index) : own.state.particle.xyz;
            run_between_links(own, next, gravity,
                              [&] { return load_tether<kBasic>(SingleLane{}, next, index); });
            work.predictions.store<SingleLane>(index, own.prediction);
            store_state<SingleLane>(work, index, own.state);
        });
        team.sync();
        if (number < clock.substeps) solve_springs(team, cloth, links_of(cloth.fabric), work.particles);
    }
}

template <Features Mask, class Team>
TREADLE_INLINE void start_particles(Team& team, const Substep& step) {
    const WorkingState& work = step.work;
    const Forces<float>& forces = shared_forces(step);
    if (step.uses<Mask>(kAir)) {
        blow_on_triangles<Mask>(team, step, forces.air, [&](SingleLane, auto particle_of) {
            const ParticleState<float> state = load_state<SingleLane>(work, particle_of(0));
            return Corner<float>{state.particle.xyz, state.velocity};
        });
        team.sync();
    }
    team.for_each_single(step.count, [&](int index) {
        const auto air_on = [&] {
            return sum_around(step.cloth.faces, index,
                              [&](unsigned triangle) { return unpack(work.spare[triangle]); });
        };
        Particle<SingleLane> own{load_state<SingleLane>(work, index), {}, index};
        start_substep<Mask>(own, step, forces, air_on,
                            [&] { return load_tether<Mask>(SingleLane{}, step, index); });
        work.predictions.store<SingleLane>(index, own.prediction);
        work.velocities.store<SingleLane>(index, own.state.velocity);
        // Other threads may be reading a pin that stands still.
        if (own.state.particle.w > 0.0f || step.uses<Mask>(kHomes | kMotionSpheres | kAttachments))
            SingleLane::store_rows(work.particles + index, own.state.particle);
    });
    team.sync();
    after_start<Mask>(team, step);
}

template <Features Mask, class Team>
TREADLE_INLINE void end_particles(Team& team, const Substep& step) {
    const WorkingState& work = step.work;
    team.for_each_single(step.count, [&](int index) {
        Particle<SingleLane> own{load_state<SingleLane>(work, index),
                                 work.predictions.load<SingleLane>(index), index};
        end_substep<Mask>(own, step);
        store_state<SingleLane>(work, index, own.state);
    });
    team.sync();
    after_end<Mask>(team, step);
}

// `solve_all_links()` makes one pass over the links, and ends with a barrier.
template <Features Mask, class Team, class SolveAllLinks>
TREADLE_INLINE void solve_constraints(Team& team, const Substep& step, SolveAllLinks solve_all_links) {
    TREADLE_ROLLED
    for (int pass = 0; pass < step.cloth.settings.iterations; ++pass) {
        before_links<Mask>(team, step);
        solve_all_links();
    }
    after_links<Mask>(team, step);
}

}  // namespace treadle
