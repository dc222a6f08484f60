// A soft body's frame, for any team on either device.
#pragma once

#include "core/laps.h"
#include "soft/backing.h"
#include "soft/rolling.h"
#include "soft/self_contacts.h"
#include "soft/stand_loads.h"
#include "soft/timing.h"
#include "soft/transfer.h"
#include "soft/walkers.h"

namespace treadle::soft {

constexpr float kRoundsInSecond = 120.0f;  // each scouts, and measures the body's spin

// Marks the feelers that may touch something in the round, and returns whether there are any. It ends with a
// barrier.
template <class Team>
TREADLE_INLINE bool scout(Team& team, const Body& body, const Obstacles& obstacles, float travel) {
    const Scout scout{body, obstacles, kLeastMargin * body.spacing + travel, may_be_hooked(obstacles)};
    bool is_near = false;
    if (team.leads()) body.totals->near = 0;
    team.for_each_single(body.hide_point_count, [&](int point) { is_near |= scout.from_point(point); });
    team.sync();
    team.for_each_single(body.hide_face_count, [&](int face) { is_near |= scout.from_face(face); });
    if (is_near) team.exchange(&body.totals->near, 1);
    team.sync();
    return body.totals->near;
}

// With the cells' gradients made. It ends with a barrier.
template <class Team>
TREADLE_INLINE void move_held_back(Team& team, const Impulses& impulses, const Obstacles& obstacles,
                                   const Damping& damping, Vector gravity, bool may_touch,
                                   bool may_touch_itself, Lap& lap) {
    const Body& body = impulses.body;
    const DeformableRecord& item = obstacles.item();
    const float duration = obstacles.duration();
    const int feelers = may_touch ? body.feeler_count() : 0,
              points = may_touch_itself ? body.hide_point_count : 0;
    team.for_each_single(body.node_count, [&](int node) {
        body.trials[node] = to_row(trial_velocity(body, node, gravity, duration), 0.0f);
    });
    for_each_held(team, body, item,
                  [&](int point, const Source&) { impulses.claim(point, claim_of(body, item, point)); });
    team.sync();
    lap.next(SoftStage::kContacts);
    if (may_touch || may_touch_itself) {
        team.for_each_single(points, [&](int point) { find_self_contact(body, impulses, duration, point); });
        team.for_each_single(feelers, [&](int feeler) { find_contacts(body, impulses, obstacles, feeler); });
        team.sync();
    }
    team.for_each_single(feelers, [&](int feeler) { solve_contacts(body, impulses, obstacles, feeler); });
    team.for_each_single(points, [&](int point) {
        solve_self_contact(body, impulses, duration, item.friction, own_escape_rate(body, damping.whole),
                           point);
    });
    for_each_held(team, body, item, [&](int point, const Source& source) {
        solve_hold(body, impulses, obstacles, point, source);
    });
    team.sync();
    lap.next(SoftStage::kNodes);
    team.for_each_single(body.node_count, [&](int node) {
        advance(body, node, xyz(body.trials[node]) + take_impulses(body, node), damping);
    });
    team.sync();
}

template <class Team>
TREADLE_INLINE void keep_extras(Team& team, const Body& body, const DeformableRecord& item,
                                const DeformableFrame& frame) {
    carry_over<Vector>(team, item, frame, kNodeMotion, 3 * body.node_count + 1);
    carry_over<Foothold>(team, item, frame, kFootholds, body.foothold_count());
    carry_over<Vector>(team, item, frame, kClearings, body.hide_point_count);
    carry_over<SoftMemory>(team, item, frame, kMemories, 1);
    carry_over<int>(team, item, frame, kIsMoved, 1), carry_over<int>(team, item, frame, kIsPushed, 1);
}

// strain(body, material) shares out `strain_cells`.
template <class Team, class Strain>
TREADLE_INLINE void run_frame(Team& team, const SoftRecord& record, const DeformableFrame& frame,
                              Strain strain) {
    const DeformableRecord& item = record.item;
    Body body(item, frame);
    if (!begin_frame(team, item, frame))
        return keep_extras(team, body, item, frame), keep_lending(team, item, frame);
    load(team, body, record, frame);
    WholeMotion whole = whole_motion(team, body);
    const float mass = record.density * body.volume;
    Bulk bulk{whole, mass, record.density, record.youngs_modulus};
    bulk.motion.centre = whole.centre + body.origin;
    const Vector refund = choose_stands(team, body, item, frame, bulk);
    if (dot(refund, refund) > 0.0f) {
        whole.velocity = whole.velocity + refund;
        team.for_each_single(body.node_count, [&](int node) {
            body.velocities[node] = to_row(xyz(body.velocities[node]) + refund, 0.0f);
        });
    }

    const Vector gravity = frame.gravity * item.gravity_scale;
    const float own_speed =
        maximum(length(whole.velocity), square_root(last_output(item, frame).status->top_speed_squared));
    const float speed = own_speed + length(gravity) * frame.dt + obstacle_speed(item, frame);
    const bool has_obstacles = Obstacles(item, frame, 1).any();
    const auto [material, substeps, firmness] =
        pace_of(record, body, frame.dt, has_obstacles ? speed : 0.0f, pressure_on(body, item, frame));
    Obstacles obstacles(item, frame, substeps);
    const float duration = obstacles.duration();
    Damping damping{
        whole, duration, stiffening_of(record),
        decayed(duration * body.wavenumber * square_root(material.plate / record.density) / kMemory),
        decayed(duration * item.damping)};
    const int rounds = clamp(static_cast<int>(frame.dt * kRoundsInSecond + 0.5f), 1, substeps);
    if (team.leads()) tally(SoftCount::kSubsteps, substeps);
    take_leads(team, body, damping);
    team.sync();

    bool may_touch = false, may_touch_itself = false;
    float untangling =
        maximum(last_output(item, frame).extra<SoftMemory>(kMemories)->untangling - frame.dt, 0.0f);
    int round = 0, round_end = 0,
        search_end = record.self_collision && body.hide_face_count && untangling == 0.0f ? 0 : substeps;
    TREADLE_ROLLED
    for (int substep = 0; substep < substeps; ++substep) {
        obstacles.begin_substep(team, substep);
        Lap lap(SoftStage::kNodes);
        if (substep == round_end) {
            round_end = substeps * ++round / rounds;
            if (substep) damping.whole = whole_motion(team, body);
            lap.next(SoftStage::kScouting);
            if (has_obstacles)
                may_touch = scout(team, body, obstacles, 2.0f * speed * (round_end - substep) * duration);
        }
        if (substep == search_end) {
            lap.next(SoftStage::kSelfSearch);
            const Searched searched = search_itself(team, body, damping.whole, may_touch ? speed : 0.0f,
                                                    duration, substeps - substep);
            may_touch_itself = searched.has_found, search_end += searched.substeps;
            if (searched.is_tangled) untangling = kUntangling;
        }
        for_each_driven(team, body, obstacles,
                        [&](PushedBody& copy) { back_copy(item, frame, copy, duration); });
        lap.next(SoftStage::kCells);
        strain(body, material);
        team.sync();
        lap.next(SoftStage::kNodes);
        if (may_touch || may_touch_itself || item.attachment_count) {
            move_held_back(team, {body, team.members() > 1, firmness}, obstacles, damping, gravity, may_touch,
                           may_touch_itself, lap);
        } else {
            team.for_each_single(body.node_count, [&](int node) {
                advance(body, node, trial_velocity(body, node, gravity, duration), damping);
            });
            team.sync();
        }
    }
    if (team.leads()) next_output(item, frame).extra<SoftMemory>(kMemories)->untangling = untangling;
    Rider rider{whole, may_touch || item.work->pushed_count ? whole_motion(team, body) : whole, mass,
                own_speed + length(gravity) * frame.dt};
    if (may_touch) {
        resist_rolling(team, body, record, frame, whole.spin, rider.after);
    } else if (has_obstacles) {
        team.for_each_single(body.feeler_count(), [&](int index) { body.feelers[index].contacts = 0; });
    }
    limit_walkers(team, body, record, frame, material, rider.after);
    store(team, body, obstacles, whole.centre);
    rider.before.centre = rider.before.centre + body.origin,
    rider.after.centre = rider.after.centre + body.origin;
    for_each_driven(team, body, obstacles, [&](PushedBody& copy) { discount_backing(item, frame, copy); });
    load_stands(team, body, obstacles, rider, bulk);
    end_frame(team, obstacles);
}

}  // namespace treadle::soft
