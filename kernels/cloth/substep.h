// The stages of a substep, in order. Every path on both devices runs this list:
//
//   before_start
//   with air, a pass over the triangles
//   start_substep, for each particle
//   after_start
//   for each iteration: before_links, then a pass over the links
//   after_links
//   end_substep, for each group of particles (see cloth/groups.h)
//   with surface contact, cloth/surface/substep.h
//   after_end
//
// The caller supplies the loops, the two passes, and a barrier after each of those and of start_substep and
// end_substep. Without kShared or kLongLinks the stages that take a team do nothing. Without air too, one
// pass over memory can end a substep and start the next.
#pragma once

#include "cloth/gas.h"
#include "cloth/links.h"
#include "cloth/long_links.h"
#include "cloth/material.h"
#include "cloth/self_collision.h"
#include "cloth/shared_stages.h"
#include "cloth/timing.h"

namespace treadle {

// A convex counts as its rows.
TREADLE_INLINE int collider_count(const Colliders& all) {
    return all.spheres.rows + all.capsules.rows / 2 + all.planes.rows + all.convexes.rows +
           all.triangles.rows / 3 + all.fields.rows / kRowsPerField;
}

// The stage whose time `end_substep` is. With nothing to meet, it only updates velocities.
TREADLE_INLINE ClothStage ending_stage(const Substep& step) {
    if (!is_timed() || (step.features & kSurface)) return ClothStage::kMotion;
    const bool meets = (step.features & (kBodies | kSkinnedBody)) || collider_count(step.cloth.active);
    return meets ? ClothStage::kColliders : ClothStage::kMotion;
}

template <Features Mask, class Team>
TREADLE_INLINE void before_start(Team& team, const Substep& step) {
    if constexpr (Mask & kMaterial) {
        if (step.uses<Mask>(kMaterial)) {
            Lap lap(ClothStage::kMaterial);
            apply_material(team, step.cloth, step.work, step.clock);
        }
    }
    if constexpr (Mask & kGas) {
        if (step.uses<Mask>(kGas)) {
            Lap lap(ClothStage::kGas);
            Team same = team;  // a GPU's has no state, and would otherwise be kept in slow memory
            apply_gas(TREADLE_ON_GPU ? same : team, step.cloth, step.work.particles, step.work.velocities,
                      step.clock.frequency);
        }
    }
}

template <Features Mask, class Lanes, class Felt, class AirOn, class TetherOf>
TREADLE_INLINE void start_substep(Particle<Lanes>& own, const Substep& step, const Felt& forces, AirOn air_on,
                                  TetherOf tether_of) {
    predict<Mask>(own, step, forces, air_on);
    if constexpr (Mask & kGuides) follow_guides<Mask>(own, step);
    if constexpr (Mask & kAttachments) follow_bodies<Mask>(own, step);
    own.prediction = own.state.particle.xyz;
    pull_tether<Mask>(own, step, tether_of);
}

template <Features Mask, class Team>
TREADLE_INLINE void after_start(Team& team, const Substep& step) {
    if constexpr (Mask & kLiveAnchors) {
        if (step.uses<Mask>(kLiveAnchors)) {
            Lap lap(ClothStage::kMotion);
            pull_towards_live_anchors(team, step);
        }
    }
    if constexpr (Mask & kLongLinks) {
        if (step.uses<Mask>(kLongLinks)) {
            Lap lap(ClothStage::kLinks);
            solve_long_links(team, step.cloth, step.work.particles);
        }
    }
}

template <Features Mask, class Team>
TREADLE_INLINE void before_links(Team& team, const Substep& step) {
    if constexpr (Mask & kHinges) {
        if (step.uses<Mask>(kHinges)) {
            Lap lap(ClothStage::kLinks);
            solve_hinges(team, step.cloth, step.work.particles);
        }
    }
}

template <Features Mask, class Team>
TREADLE_INLINE void after_links(Team& team, const Substep& step) {
    if constexpr (Mask & kLongLinks) {
        if (step.uses<Mask>(kLongLinks)) {
            Lap lap(ClothStage::kLinks);
            follow_nodes(team, step.cloth, step.work.particles);
        }
    }
    if constexpr (Mask & kSelfCollision) {
        if (step.uses<Mask>(kSelfCollision)) {
            Lap lap(ClothStage::kSelfCollision);
            collide_with_itself(team, step.cloth, step.work, step.clock.duration, step.number);
        }
    }
    if constexpr (Mask & kVirtualParticles) {
        if (step.uses<Mask>(kVirtualParticles)) {
            Lap lap(ClothStage::kColliders);
            collide_virtual_particles(team, step);
        }
    }
}

template <Features Mask, class Group>
TREADLE_INLINE void end_substep(Group& group, const Substep& step) {
    update_velocities(group, step);
    if constexpr (Mask & kHomes) pull_tethers_again<Mask>(group, step);
    if constexpr (Mask & kBodies) collide_with_bodies<Mask>(group, step);
    if constexpr (Mask & kSkinnedBody) collide_with_skinned_body<Mask>(group, step);
    if (!step.uses<Mask>(kSurface)) collide(group, step.colliders<Mask>());
    if constexpr (Mask & (kGuides | kAttachments | kContactMass)) apply_limits_and_mass<Mask>(group, step);
    if constexpr ((Mask & kBodies) && (Mask & kSolids)) collide_with_barriers<Mask>(group, step);
}

template <Features Mask, class Team>
TREADLE_INLINE void after_end(Team& team, const Substep& step) {
    if constexpr (Mask & kPushes) {
        if (step.uses<Mask>(kPushes)) {
            Lap lap(ClothStage::kColliders);
            move_bodies(team, step);
        }
    }
}

}  // namespace treadle
