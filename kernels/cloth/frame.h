// The start and the end of one cloth's frame, on either device. cloth/substep.h has what lies between.
#pragma once

#include "cloth/gathering.h"
#include "cloth/substep.h"

namespace treadle {

constexpr int kSoundAsleep = 2;

// Whether the cloth runs or sleeps in this frame. Every thread of the team computes the same.
struct Activity {
    int commands;
    int asleep;
    int quiet_tests;
    float since_sleep_test;
    bool failed;
    bool running;
};

TREADLE_INLINE bool is_gusty(const ClothSettings& settings, const FrameInput& frame) {
    if (settings.gusts == 0.0f) return false;
    const Vec3<float> wind = settings.wind + frame.world->wind;
    return dot(wind, wind) * (settings.drag + settings.lift) > 0.0f;
}

TREADLE_INLINE Activity decide_activity(const ClothRecord& cloth, const ClothStatus& last,
                                        const FrameInput& frame, bool woken) {
    const ClothSettings& settings = cloth.settings;
    Activity activity{cloth.command_frame == frame.number ? cloth.commands : 0, 0, 0, 0.0f, false, false};
    activity.failed = last.failed && !(activity.commands & kPositionsPlaced);
    const bool disturbed = activity.commands || frame.world_changed || woken || !last.started;
    if (activity.commands & kSleep) {
        activity.asleep = 1;
    } else if (!disturbed && last.asleep) {
        activity.asleep = last.asleep < kSoundAsleep ? last.asleep + 1 : last.asleep;
    } else if (!disturbed && settings.sleep_speed > 0.0f && settings.enabled && !is_gusty(settings, frame)) {
        activity.quiet_tests = last.quiet_tests;
        activity.since_sleep_test = last.since_sleep_test + static_cast<float>(frame.dt);
        if (activity.since_sleep_test >= settings.sleep_interval) {
            const bool quiet = last.top_speed_squared < settings.sleep_speed * settings.sleep_speed;
            activity.quiet_tests = quiet ? last.quiet_tests + 1 : 0;
            activity.since_sleep_test = 0.0f;
            activity.asleep = activity.quiet_tests >= settings.sleep_count;
        }
    }
    activity.running = settings.enabled && !activity.asleep && !activity.failed;
    return activity;
}

TREADLE_INLINE FrameMotionKind frame_motion_of(const ClothRecord& cloth, const ClothStatus& last,
                                               const Activity& activity) {
    if (!cloth.settings.enabled) return FrameMotionKind::kDisabled;
    if (!last.started || !activity.running || (activity.commands & kHalt))
        return FrameMotionKind::kStandsStill;
    return activity.commands & kTeleport ? FrameMotionKind::kTeleports : FrameMotionKind::kMoves;
}

template <Features Mask>
TREADLE_INLINE void start_status(ClothStatus& next, const ClothStatus& last, const ClothRecord& cloth,
                                 const Activity& activity, const Clock& clock, double dt) {
    if constexpr (Mask & kForces) {
        move_local_frame(next, last, cloth.settings.pose, frame_motion_of(cloth, last, activity), clock, dt);
    } else {
        next.to = {cloth.settings.pose, {}, {}};
        next.felt = cloth.settings.pose;
        next.unfelt = 0.0;
    }
    const Box empty;
    next.carry = clock.carry;
    next.low = empty.low;
    next.high = empty.high;
    next.top_speed_squared = 0.0f;
    next.since_sleep_test = activity.since_sleep_test;
    next.quiet_tests = activity.quiet_tests;
    next.asleep = activity.asleep;
    next.started = 1;
    next.failed = activity.failed;
}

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
    team.sync();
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

// The box and the top speed of some particles, lane by lane. A value that is not finite makes the top speed
// the largest float.
template <class Real>
struct Extremes {
    Vec3<Real> low = broadcast<Real>(Box{}.low), high = broadcast<Real>(Box{}.high);
    Real top_speed_squared = 0.0f;

    TREADLE_INLINE void add(Vec3<Real> position, Vec3<Real> velocity) {
        low = least(low, position), high = greatest(high, position);
        const Real speed_squared = dot(velocity, velocity);
        top_speed_squared = select(speed_squared + dot(position, position) < kLargestFloat,
                                   maximum(top_speed_squared, speed_squared), Real(kLargestFloat));
    }

    TREADLE_INLINE void add_to(Extremes<float>& all, int lane) const {
        const auto of = [&](Vec3<Real> a) {
            return Vec3<float>{a.x.lanes[lane], a.y.lanes[lane], a.z.lanes[lane]};
        };
        all.low = least(all.low, of(low)), all.high = greatest(all.high, of(high));
        all.top_speed_squared = maximum<float>(all.top_speed_squared, top_speed_squared.lanes[lane]);
    }
};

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

TREADLE_INLINE Substep full_substep(const ClothRecord& cloth, const WorkingState& work, const Clock& clock,
                                    const FrameInput& frame, int number) {
    const ClothStatus* status = next_output(cloth, frame).status;
    return {cloth, work, clock, number, {}, &frame, status, NearbyBodies(work.nearby, frame).any()};
}

// Puts held particles exactly at their targets, even if the frame ends between substeps.
template <class Team>
TREADLE_INLINE void finish_holds(Team& team, const Substep& step) {
    const ClothRecord& cloth = step.cloth;
    if (!has_guides(cloth) && !cloth.attachments.rows) return;
    team.for_each_single(step.count, [&](int index) {
        ParticleState<float> held;
        if ((cloth.attachments.rows && find_body_hold(step.coupling(frame_end()), index, held)) ||
            find_hold(cloth, index, frame_end(), held.particle.xyz))
            step.work.particles[index] = to_row(held.particle.xyz, 0.0f);
    });
    team.sync();
}

// All that comes before the substeps. False if the cloth has slept so long that both outputs are the same,
// and there is nothing to do.
template <Features Mask, class Team>
TREADLE_INLINE bool begin_frame(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                const FrameInput& frame, Activity& activity, Clock& clock) {
    const ClothOutput last = last_output(cloth, frame), next = next_output(cloth, frame);
    const bool woken = (Mask & kBodies) && NearbyBodies(work.nearby, frame).find(team, cloth, frame);
    activity = decide_activity(cloth, *last.status, frame, woken);
    if (activity.asleep == kSoundAsleep && last.status->asleep == kSoundAsleep) {
        if (team.leads() && next.status->asleep != kSoundAsleep) next.status->asleep = kSoundAsleep;
        return false;
    }
    clock = tick(cloth.settings.frequency, last.status->carry, frame.dt, activity.running);
    if (team.leads()) start_status<Mask>(*next.status, *last.status, cloth, activity, clock, frame.dt);
    if (!activity.running || (activity.commands & kTeleport)) advance_tracks<Mask>(team, cloth, frame_end());
    load_last_frame(team, cloth, last, work, activity.commands, !activity.asleep);
    if constexpr (Mask & kMergedColliders)
        gather_colliders(team, cloth, frame.world->colliders, *next.status, clock, frame.dt);
    if constexpr (Mask & kBodies)
        for_each_delta(team, full_substep(cloth, work, clock, frame, 0),
                       [](BodyDelta& delta, int) { delta = {}; });
    return true;
}

template <Features Mask, class Team>
TREADLE_INLINE void end_frame(Team& team, const ClothRecord& cloth, const WorkingState& work,
                              const FrameInput& frame, const Clock& clock, bool running) {
    if constexpr (Mask != kBasic) {
        const Substep step = full_substep(cloth, work, clock, frame, clock.substeps);
        if (clock.substeps > 0)
            for_each_delta(team, step, [&](BodyDelta& delta, int) { finish_delta(delta, clock.duration); });
        if (running) finish_holds(team, step);
    }
    const ClothOutput last = last_output(cloth, frame), next = next_output(cloth, frame);
    if (clock.substeps > 0) advance_tracks<Mask>(team, cloth, after(clock, clock.substeps));
    publish(team, cloth.fabric, work, next);
    if (next.status->top_speed_squared == kLargestFloat) return stop(team, cloth, last, next, frame.alarm);
    if constexpr (Mask & kBodies) {  // only now, so that a cloth that fails harms no body
        const NearbyBodies nearby(work.nearby, frame);
        if (clock.substeps > 0 && cloth.settings.pushes_bodies && nearby.any())
            nearby.for_each_delta(
                team, [&](BodyDelta& delta, int slot) { add_impulse(delta, frame.impulses[slot]); });
    }
}

}  // namespace treadle
