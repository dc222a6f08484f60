// The GPU's loops over cloth/substep.h. cloth/cuda/tiled_substeps.cuh has the one for basic cloths in tiles.
#pragma once

#include "cloth/substep.h"

namespace treadle {

// Ends the substep before `next`, if there is one, and starts `next`, if there is one.
template <class Group>
TREADLE_INLINE void run_between_links(Group& group, const ClothRecord& cloth, const WorkingState& work,
                                      const Clock& clock, Vec3<float> gravity, int next) {
    if (next > 0) end_substep<kBasic>(group, {cloth, work, clock, next - 1, gravity});
    group.prediction = group.state.particle.xyz;
    if (next < clock.substeps) start_substep<kBasic>(group, {cloth, work, clock, next, gravity});
}

template <class Team>
TREADLE_INLINE void run_basic(Team& team, const ClothRecord& cloth, const WorkingState& work,
                              const Clock& clock, Vec3<float> gravity) {
    if constexpr (kTakesTiles<Team>) {
        if (cloth.tiles.count) return run_in_tiles(team, cloth, work, clock, gravity);
    }
    for (int next = 0; next <= clock.substeps; ++next) {
        team.for_each_single(cloth.fabric.particle_count, [&](int index) {
            const auto state = load_state<SingleLane>(work, index);
            const auto tether = [&] { return load_tether<SingleLane>(cloth, cloth.pins.rest, index); };
            const Vec3<float> prediction =
                next > 0 ? work.predictions.load<SingleLane>(index) : state.particle.xyz;
            Particle<float, decltype(tether)> particle{state, prediction, index, tether};
            run_between_links(particle, cloth, work, clock, gravity, next);
            work.predictions.store<SingleLane>(index, particle.prediction);
            store_state<SingleLane>(work, index, particle.state);
        });
        team.sync();
        if (next < clock.substeps) solve_springs(team, cloth, links_of(cloth.fabric), work.particles);
    }
}

template <class Team>
TREADLE_INLINE void solve_constraints(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                      float duration, int substep) {
    for (int pass = 0; pass < cloth.settings.iterations; ++pass) {
        before_links<kFull>(team, cloth, work);
        solve_links(team, cloth, work);
    }
    after_links<kFull>(team, cloth, work, duration, substep);
}

template <class Team>
TREADLE_INLINE void run_full(Team& team, const Substep& first) {
    for (int number = 0; number < first.clock.substeps; ++number) {
        Substep step = first;
        step.number = number, step.start = after(step.clock, number),
        step.end = after(step.clock, number + 1);
        start_substep<kFull>(team, step);
        solve_constraints(team, step.cloth, step.work, step.clock.duration, number);
        end_substep<kFull>(team, step);
    }
}

}  // namespace treadle
