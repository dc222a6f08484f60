// Air on one cloth: a triangle in each lane, and then a particle.
#pragma once

#include "cloth/shared_stages.h"
#include "core/cpu/pack.h"

namespace treadle {
namespace {  // compiled once for each instruction set

// The velocities are first copied into rows after the triangles' own, since a row is gathered in one load.
template <Features Mask, class Team>
TREADLE_INLINE void blow_on_cloth(Team& team, const Substep& step, const Air<float>& air) {
    const WorkingState& work = step.work;
    Row* velocities = work.spare + step.cloth.faces.count + 1;
    team.for_each(0, step.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        lanes.store_rows(velocities + index, {work.velocities.load<decltype(lanes)>(index), 0.0f});
    });
    team.sync();
    const FacesRecord& faces = step.cloth.faces;
    if (team.leads()) work.spare[faces.count] = {};
    team.for_each(0, faces.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        const auto at = [&](int Corners::* corner) TREADLE_INLINE_LAMBDA {
            const auto particle_of = [&](int lane) { return faces.triangles[index + lane].*corner; };
            return Corner<typename decltype(lanes)::Real>{lanes.gather(work.particles, particle_of).xyz,
                                                          lanes.gather(velocities, particle_of).xyz};
        };
        const Using<Mask> uses{step.features};
        lanes.store_rows(work.spare + index, air_force(at(&Corners::a), at(&Corners::b), at(&Corners::c), air,
                                                       uses, step.frame->world));
    });
    team.sync();
}

template <class Lanes>
TREADLE_INLINE Vec4<typename Lanes::Real> air_around_pack(Lanes lanes, const Substep& step, int index) {
    using RowLanes = float __attribute__((vector_size(sizeof(Row)), may_alias));
    const RowLanes* forces = reinterpret_cast<const RowLanes*>(step.work.spare);
    Row sums[Lanes::kWidth];
    TREADLE_ROLLED
    for (int lane = 0; lane < Lanes::kWidth; ++lane) {
        *reinterpret_cast<RowLanes*>(sums + lane) =
            sum_around(step.cloth.faces, index + lane, first_of_fan(step.cloth.faces, index + lane),
                       [&](unsigned triangle) { return RowLanes(forces[triangle]); });
    }
    return lanes.gather(sums, [](int lane) { return lane; });
}

}  // namespace
}  // namespace treadle
