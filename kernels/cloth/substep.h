// The stages of a substep, in order. Every path on both devices runs this list:
//
//   start_substep
//   for each iteration: before_links, then a pass over the links
//   after_links
//   end_substep
//
// The caller supplies the loop and the pass over the links. With kFull, `team` is the threads that share the
// cloth. A basic stage reads no other particle, so with kBasic `team` is a group (see cloth/groups.h), and
// one pass over memory can end a substep and start the next.
#pragma once

#include "cloth/stages.h"

namespace treadle {

template <Features Mask, class Team>
TREADLE_INLINE void start_substep(Team& team, const Substep& step) {
    predict<Mask>(team, step);
    if constexpr (Mask & kGuides) follow_guides(team, step);
    if constexpr (Mask & kBodies) follow_bodies(team, step);
    pull_tethers<Mask>(team, step);
}

// The basic loops skip this and `after_links`.
template <Features Mask, class Team>
TREADLE_INLINE void before_links(Team& team, const ClothRecord& cloth, const WorkingState& work) {
    if constexpr (Mask & kHinges) solve_hinges(team, cloth, work.particles);
}

template <Features Mask, class Team>
TREADLE_INLINE void after_links(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                float duration, int substep) {
    if constexpr (Mask & kSelfCollision) collide_with_itself(team, cloth, work, duration, substep);
}

template <Features Mask, class Team>
TREADLE_INLINE void end_substep(Team& team, const Substep& step) {
    if constexpr (Mask & kVirtualParticles) collide_virtual_particles(team, step);
    for_each_group<Mask>(team, step, [&](auto& group, auto mask) TREADLE_INLINE_LAMBDA {
        constexpr Features kMask = decltype(mask)::kValue;
        update_velocities(group, step);
        if constexpr (kMask & kBodies) collide_with_bodies(group, step);
        collide<kMask>(group, step.cloth, step.clock, step.end);
        if constexpr (kMask & (kGuides | kBodies | kContactMass)) apply_limits_and_mass(group, step);
    });
    if constexpr (Mask & kBodies) move_bodies(team, step);
}

}  // namespace treadle
