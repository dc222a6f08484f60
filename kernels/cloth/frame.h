// The start and the end of one cloth's frame, on either device. cloth/substep.h has what lies between.
#pragma once

#include "cloth/activity.h"
#include "cloth/cuts.h"
#include "cloth/extremes.h"
#include "cloth/gathering.h"
#include "cloth/pacing.h"
#include "cloth/snags.h"
#include "cloth/substep.h"

namespace treadle {

// Shares out body(lanes, index, map[index]). It uses SIMD lanes where the mapped indices are consecutive.
template <class Team, class Body>
TREADLE_INLINE void for_each_mapped(Team& team, const int* map, int count, Body body) {
    team.for_each(0, count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        if (lanes.are_consecutive(map + index)) return body(lanes, index, map[index]);
        for (int own = index; own < index + lanes.kWidth; ++own) body(SingleLane{}, own, map[own]);
    });
}

template <class Team>
TREADLE_INLINE void load_last_frame(Team& team, const ClothRecord& cloth, ClothOutput last,
                                    const WorkingState& work, int commands, bool moving) {
    const bool started = last.status->started;
    const bool has_positions = started || (commands & kPositionsPlaced);
    const bool has_velocities = moving && (started || (commands & kVelocitiesPlaced));
    const auto load = [&](auto lanes, int index, int vertex) TREADLE_INLINE_LAMBDA {
        using Lanes = decltype(lanes);
        ParticleState<typename Lanes::Real> state{lanes.load_rows(cloth.pins.rest + index),
                                                  {0.0f, 0.0f, 0.0f}};
        if (has_positions) state.particle.xyz = lanes.load_vectors(last.positions + vertex);
        if (has_velocities) state.velocity = lanes.load_vectors(last.velocities + vertex);
        store_state<Lanes>(work, index, state);
    };
    for_each_mapped(team, cloth.fabric.vertex_of_particle, cloth.fabric.particle_count, load);
}

// Sets the tracks' starts to their values at `moment`.
template <Features Mask, class Team>
TREADLE_INLINE void advance_tracks(Team& team, const ClothRecord& cloth, Moment moment) {
    const auto advance = [&](const Track& track) {
        team.for_each_single(track.rows, [&](int row) {
            SingleLane::store_rows(track.starts + row, moment.of(track, row).now);
        });
    };
    advance(cloth.own.spheres), advance(cloth.own.capsules), advance(cloth.own.planes);
    if constexpr (Mask != kBasic) {
        advance(cloth.own.convexes), advance(cloth.own.triangles), advance(cloth.bones),
            advance(cloth.pin_targets);
        advance(cloth.motion_constraints), advance(cloth.separation_constraints);
        const Track& fields = cloth.own.fields;
        team.for_each_single(fields.rows / kRowsPerField, [&](int field) {
            const int row = field * kRowsPerField;
            SingleLane::store_rows(fields.starts + row, moment.of(fields, row).now);
            SingleLane::store_rows(fields.starts + row + 1, rotation_at(fields, row + 1, moment));
        });
    }
}

template <class Team>
TREADLE_INLINE void publish(Team& team, const FabricRecord& fabric, const WorkingState& work,
                            ClothOutput next) {
    Extremes<float> all;
    [[maybe_unused]] Extremes<typename Team::Real> by_lane;
    const auto store = [&](auto lanes, int vertex, int index) TREADLE_INLINE_LAMBDA {
        const auto state = load_state<decltype(lanes)>(work, index);
        lanes.store_vectors(next.positions + vertex, state.particle.xyz);
        lanes.store_vectors(next.velocities + vertex, state.velocity);
        if constexpr (decltype(lanes)::kWidth > 1) {
            by_lane.add(state.particle.xyz, state.velocity);
        } else {
            all.add(state.particle.xyz, state.velocity);
        }
    };
    for_each_mapped(team, fabric.particle_of_vertex, fabric.vertex_count, store);
    if constexpr (Team::kWidth > 1) {
        for (int lane = 0; lane < Team::kWidth; ++lane) by_lane.add_to(all, lane);
    }
    ClothStatus& status = *next.status;
    merge_box(team, Box{all.low, all.high}, status.low, status.high);
    team.raise(status.top_speed_squared, all.top_speed_squared);
    team.sync();
}

// Publishes the last frame's positions with zero velocities, and marks the cloth as failed.
template <class Team>
TREADLE_INLINE void stop(Team& team, const ClothRecord& cloth, ClothOutput last, ClothOutput next,
                         int* alarm) {
    const bool started = last.status->started;
    team.for_each_single(cloth.fabric.vertex_count, [&](int vertex) {
        next.positions[vertex] = started
                                     ? last.positions[vertex]
                                     : unpack(cloth.pins.rest[cloth.fabric.particle_of_vertex[vertex]]).xyz;
        next.velocities[vertex] = {};
    });
    if (team.leads()) {
        next.status->low = last.status->low;
        next.status->high = last.status->high;
        if (!next.status->failed) *alarm = 1;
        next.status->failed = 1;
    }
}

// Puts held particles exactly at their targets, even if the frame ends between substeps. A cloth that is
// fading is also drawn towards its skin.
template <class Team>
TREADLE_INLINE void finish_holds(Team& team, const Substep& step) {
    if (!(step.features & (kHomes | kMotionSpheres | kAttachments))) return;
    Substep last = step;
    last.end = frame_end();
    const float fade = next_output(step.cloth, *step.frame).status->fade;
    team.for_each(0, step.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        Particle<decltype(lanes)> own{load_state<decltype(lanes)>(step.work, index), {}, index};
        if (fade > 0.0f) {
            draw_to_home<typename decltype(lanes)::Real>(own.state,
                                                         step.homes().load(lanes, kHomeTargets, index),
                                                         kept_by_fade(fade, step.frame->dt), step.clock);
            step.work.velocities.store<decltype(lanes)>(index, own.state.velocity);
        }
        follow_guides<kFull>(own, last);
        follow_bodies<kFull>(own, last);
        lanes.store_rows(step.work.particles + index, own.state.particle);
    });
    team.sync();
}

template <class Team>
TREADLE_INLINE void prepare_features(Team& team, const Substep& step, const DeltaPool* pool) {
    const ClothRecord& cloth = step.cloth;
    const FrameInput& frame = *step.frame;
    if (step.features & kHomes) store_homes(team, cloth, step.homes(), step.clock);
    if ((step.features & kCulledColliders) && team.leads()) {
        const Box bounds = bounds_at_top_speed(*last_output(cloth, frame).status, frame);
        step.work.near_colliders->clear(expected_box(bounds, cloth.settings, frame), cloth.active);
    }
    const bool gathers = gathers_colliders(cloth);
    if (gathers)
        gather_colliders(team, cloth, frame.world->colliders, *next_output(cloth, frame).status, step.clock,
                         frame.dt);
    if (gathers || (step.features & (kHomes | kCulledColliders))) team.sync();
    index_colliders(team, cloth, step.features, step.work.near_colliders);
    if ((step.features & kSkinnedBody) && step.clock.substeps > 0) {
        // Copies, so that only a cloth with a body has to keep them in memory.
        Team same = team;
        pose_body(same, cloth, WorkingState(step.work), Clock(step.clock), frame);
        team = same;
    }
    if (step.features & kPushes) NearbyBodies(step.work.nearby, frame).take_deltas(team, pool);
}

TREADLE_INLINE void tally_awake(const ClothRecord& cloth, long long substeps) {
    const FabricRecord& fabric = cloth.fabric;
    const int links = fabric.colour_starts[fabric.first_colours[kConstraintKinds]];
    tally(ClothCount::kClothsAwake, 1), tally(ClothCount::kParticlesAwake, fabric.particle_count);
    tally(ClothCount::kSubsteps, substeps),
        tally(ClothCount::kParticleSubsteps, substeps * fabric.particle_count);
    tally(ClothCount::kLinkPasses, substeps * cloth.settings.iterations * links);
    tally(ClothCount::kColliders, collider_count(cloth.active));
}

// All that comes before the substeps. False if the cloth has slept so long that both outputs are the same,
// and there is nothing to do.
template <Features Mask, class Team>
TREADLE_INLINE bool begin_frame(Team& team, const ClothJob& job, const ClothRecord& cloth,
                                const WorkingState& work, const FrameInput& frame, const Outlook& outlook,
                                FramePlan& plan) {
    const ClothOutput last = last_output(cloth, frame), next = next_output(cloth, frame);
    const Activity activity = decide_activity(cloth, *last.status, frame, outlook.woken);
    if (activity.asleep == kSoundAsleep && last.status->asleep == kSoundAsleep) {
        if (team.leads() && next.status->asleep != kSoundAsleep) next.status->asleep = kSoundAsleep;
        return false;
    }
    Lap lap(ClothStage::kLoading);
    const bool has_faded = Mask != kBasic && outlook.has_faded();
    const bool simulates = activity.running && !has_faded, follows_skin = activity.running && has_faded;
    plan = {
        tick(cloth.settings.frequency, simulates ? outlook.carry : last.status->carry, frame.dt, simulates),
        kBasic, simulates};
    if (team.leads()) {
        // A faded cloth's local frame keeps up as though by one substep, so that it comes back with no jolt.
        const Clock clock = follows_skin ? tick(1.0 / frame.dt, 0.0, frame.dt, true) : plan.clock;
        start_status<Mask>(*next.status, *last.status, cloth, activity, clock, frame.dt);
        next.status->fade = outlook.fade;
        const bool goes_on = simulates && last.status->started && !(activity.commands & kHalt);
        next.status->skin = goes_on ? last.status->skin : SkinMotion{};
        if (plan.clock.substeps) next.status->skin.is_cut = 0;
        if (is_timed() && simulates) tally_awake(cloth, plan.clock.substeps);
    }
    if (!simulates || (activity.commands & kTeleport)) advance_tracks<Mask>(team, cloth, frame_end());
    load_last_frame(team, cloth, last, work, activity.commands, !activity.asleep);
    if (Mask != kBasic && cloth.skin.bones) lap.next(ClothStage::kSkinning);
    if (follows_skin) {
        const bool jumps = !last.status->started || (activity.commands & (kTeleport | kPositionsPlaced));
        follow_skin(team, cloth, work, jumps ? 0.0f : static_cast<float>(1.0 / frame.dt));
    }
    team.sync();
    if constexpr (Mask != kBasic) {
        if (has_faded) return true;
        const bool is_placed = !last.status->started || (activity.commands & (kTeleport | kPositionsPlaced));
        if (cloth.settings.cut_speed + cloth.settings.calm_speed > 0.0f && cloth.skin.bones &&
            cloth.bones.rows && plan.clock.substeps && (!is_placed || starts_from_rest(cloth, frame))) {
            Team same = team;  // copies, as for the body
            watch_skin(same, cloth, WorkingState(work), frame, plan.clock.owed * plan.clock.duration);
            team = same;
        }
        if (!(activity.commands & kDress)) start_pins_in_place(team, cloth, work.particles);
        plan.features = features_of(cloth, *next.status, frame, NearbyBodies(work.nearby, frame).any());
        prepare_features(team, {cloth, work, plan.clock, 0, plan.features, &frame}, job.delta_pool);
        if (Using<Mask>{plan.features}.any(kSurface | kMaterial) && cloth.settings.cut_speed > 0.0f &&
            cloth.skin.capsule_rows && plan.clock.substeps) {
            Team same = team;
            release_snags(same, cloth, WorkingState(work));
            team = same;
        }
    }
    return true;
}

template <class Team>
TREADLE_INLINE void push_bodies(Team& team, const Substep& step) {
    const FrameInput& frame = *step.frame;
    const NearbyBodies nearby(step.work.nearby, frame);
    const GasRecord& gas = step.cloth.gas;
    team.for_each_single(stack_count(step.cloth), [&](int index) {
        push_stack(*gas.bearings, index, nearby, frame, step.clock.substeps * step.clock.duration);
    });
    nearby.for_each_delta(team, [&](BodyDelta& delta, int slot) {
        if (gas.rows && is_in_stack(*gas.bearings, slot)) return;
        if (gas.rows && nearby.is_borne(slot))
            add_free_fall(delta, frame.proxies[slot], gas.bearings->bodies[slot].is_uncovered, -delta.seconds,
                          -delta.fall);
        add_impulse(delta, frame.impulses[slot]);
    });
}

template <Features Mask, class Team>
TREADLE_INLINE void end_frame(Team& team, const ClothJob& job, const ClothRecord& cloth,
                              const WorkingState& work, const FrameInput& frame, const FramePlan& plan) {
    Lap lap(ClothStage::kLoading);
    const Clock& clock = plan.clock;
    const Substep step{cloth, work, clock, clock.substeps, plan.features, &frame};
    const bool pushed = step.uses<Mask>(kPushes) && clock.substeps > 0;
    if constexpr (Mask != kBasic) {
        if (pushed)
            for_each_delta(team, step, [&](BodyDelta& delta, int) { finish_delta(delta, clock.duration); });
        if (plan.running) finish_holds(team, step);
        if (cloth.settings.cut_speed > 0.0f && clock.substeps &&
            next_output(cloth, frame).status->skin.is_cut)
            drop_gains_of_cut(team, cloth, work, next_output(cloth, frame));
    }
    const ClothOutput last = last_output(cloth, frame), next = next_output(cloth, frame);
    if (clock.substeps > 0) advance_tracks<Mask>(team, cloth, after(clock, clock.substeps));
    publish(team, cloth.fabric, work, next);
    const bool failed = next.status->top_speed_squared == kLargestFloat;
    if (failed) stop(team, cloth, last, next, frame.alarms + kFailure);
    if constexpr (Mask & kPushes) {
        const NearbyBodies nearby(work.nearby, frame);
        if (pushed && !failed) push_bodies(team, step);  // only now, so that a cloth that fails harms no body
        if (plan.features & kPushes) nearby.release_deltas(team, job.delta_pool);
    }
}

}  // namespace treadle
