// A cloth's part in a meeting with other solvers' items. Its nodes are its particles.
#pragma once

#include "cloth/gas.h"
#include "cloth/guides.h"
#include "cloth/local_frame.h"
#include "coupling/meeting/publishing.h"

namespace treadle {

TREADLE_INLINE Piece traits_of(const ClothRecord& cloth, const FrameInput& frame, bool is_placed) {
    const ClothStatus &last = *last_output(cloth, frame).status, &next = *next_output(cloth, frame).status;
    const ClothSettings& settings = cloth.settings;
    Piece piece{};
    piece.mass = settings.particle_mass * cloth.fabric.particle_count;
    piece.spacing = cloth.fabric.spacing * settings.rest_scale;
    constexpr float kSlack = 0.1f;  // about what its own weight leaves beside a pin
    if (cloth.elements.count) {
        piece.link_scale = settings.rest_scale, piece.link_slack = settings.material_slack - 1.0f;
        piece.modulus = minimum(settings.warp_modulus, settings.weft_modulus) / cloth.fabric.spacing;
    } else if (settings.shares[kStretch] >= 1.0f && !cloth.fabric.link_stiffness) {
        piece.link_scale = settings.rest_scale, piece.link_slack = kSlack;
    }
    if (cloth.gas.rows && cloth.gas.blast == 0.0f)
        piece.firmness = settings.pressure * settings.rest_scale * settings.extent /
                         (kGasGive * radius_of(cloth.gas) * piece.mass);
    piece.wind = settings.wind + frame.world->wind;
    piece.drag = 0.5f * settings.air_density * settings.drag,
    piece.lift = 0.5f * settings.air_density * settings.lift;
    piece.radius = settings.thickness, piece.friction = settings.friction;
    const bool is_new = is_placed || commands_of(cloth, frame) || last.asleep;
    piece.speed = is_new ? kLargestFloat : square_root(last.top_speed_squared) + length(next.to.velocity);
    piece.sleep_speed = settings.sleep_speed, piece.gravity_scale = settings.gravity_scale;
    piece.group = settings.collision_group, piece.mask = settings.collision_mask;
    piece.hangs_still = !cloth.pin_targets.rows && !cloth.skin.bones && !cloth.attachments.rows &&
                        length(next.to.velocity) + length(next.to.spin) == 0.0f;
    piece.is_present = !next.failed, piece.is_asleep = next.asleep != 0;
    piece.can_move = settings.enabled && next.fade < 1.0f;
    return piece;
}

// A cloth's substeps need not fill the frame, but what lies on it falls for just that long. So a still one
// that is met has its change of speed scaled to the frame. It then rounds its count of substeps, which keeps
// that steady.
struct Overrun {
    static constexpr double kCarry = 0.5;

    float seconds = 0.0f, scale = 1.0f;  // of its substeps, and from those to the frame

    TREADLE_INLINE Overrun(const ClothRecord& cloth, const Piece& traits, const FrameInput& frame) {
        const ClothStatus &last = *last_output(cloth, frame).status,
                          &next = *next_output(cloth, frame).status;
        const Clock clock = tick(cloth.settings.frequency, last.carry, frame.dt, true);
        const bool is_paced = clock.carry != next.carry;
        if (!traits.hangs_still || cloth.clusters.count || traits.speed == kLargestFloat || is_paced ||
            !clock.substeps)
            return;
        seconds = clock.substeps * clock.duration;
        if (magnitude(static_cast<float>(next.carry - last.carry)) > 1e-3f)
            scale = static_cast<float>(frame.dt) / seconds;
    }

    // In the cloth's own space.
    TREADLE_INLINE ChangedPoint end_of(const ClothOutput& last, const ClothOutput& next, int vertex) const {
        const Vec3<float> end = next.positions[vertex], velocity = next.velocities[vertex];
        if (scale == 1.0f) return {end, velocity};
        const Vec3<float> before = last.velocities[vertex], coasted = before * seconds,
                          gained = (end - last.positions[vertex]) - coasted;
        return {end + add_scaled(coasted * (scale - 1.0f), gained, scale * scale - 1.0f),
                lerp(before, velocity, scale)};
    }
};

template <class Team>
TREADLE_INLINE void publish_cloth(Team& team, const PieceRange& range, int index, const FrameInput& frame) {
    const ClothRecord& cloth = *static_cast<const ClothRecord*>(range.plans[index].record);
    const ClothOutput last = last_output(cloth, frame), next = next_output(cloth, frame);
    const LocalFrame& to = next.status->to;
    const int commands = commands_of(cloth, frame);
    const bool has_start = last.status->started || (commands & kPositionsPlaced);
    const Pose& from = last.status->started && !(commands & kTeleport) ? last.status->to.pose : to.pose;
    const bool is_cut = cloth.skin.bones && next.status->skin.is_cut;
    const float dt = static_cast<float>(frame.dt);
    const Piece traits = traits_of(cloth, frame, !last.status->started);
    const ClothSettings& settings = cloth.settings;
    const bool has_tethers = settings.tethers && settings.tether_share >= 1.0f && !cloth.elements.count;
    const bool runs = traits.can_move && !traits.is_asleep;
    const Overrun overrun(cloth, traits, frame);
    publish_piece(team, range, index, traits, [&](int point) {
        const int particle = point < cloth.fabric.particle_count ? point : 0;  // or it is spare, for a tear
        const int vertex = cloth.fabric.vertex_of_particle[particle];
        const auto [end, velocity] = overrun.end_of(last, next, vertex);
        const Vec3<float> arm = rotate(to.pose.rotation, end);
        const Vec4<float> rest = unpack(cloth.pins.rest[particle]);
        MeetingNode node{};
        if (runs) {
            node.velocity = rotate(to.pose.rotation, velocity) + to.velocity + cross(to.spin, arm);
            const Vec3<float> start = has_start ? last.positions[vertex] : rest.xyz;
            const bool has_jumped = is_cut || (!has_start && cloth.skin.bones);
            node.travel = has_jumped ? node.velocity * dt
                                     : offset_between(from, to.pose) + (arm - rotate(from.rotation, start));
            if (last.status->started && !has_jumped && !commands) {
                const LocalFrame& before = last.status->to;
                node.last_velocity = rotate(from.rotation, last.velocities[vertex]) + before.velocity +
                                     cross(before.spin, rotate(from.rotation, start));
            } else {
                node.last_velocity = node.travel * (1.0f / dt);
            }
        }
        node.start = to_world(to.pose, end) - node.travel;
        const bool is_held = final_guides(cloth).hold(SingleLane{}, particle).is_held > 0.0f;
        node.inverse_mass = is_held || point != particle ? 0.0f : rest.w / cloth.settings.particle_mass;
        if (const int pin = cloth.pins.anchors[particle]; has_tethers && pin != particle) {
            const float reach =
                cloth.pins.tether_lengths[particle] * settings.tether_scale * settings.rest_scale;
            node.anchor = pin;
            node.tether = maximum(reach, length(end - next.positions[cloth.fabric.vertex_of_particle[pin]]));
        }
        return node;
    });
}

template <class Team>
TREADLE_INLINE void take_cloth(Team& team, const PieceRange& range, int index, const FrameInput& frame) {
    if (!was_moved(range.pieces[index])) return;
    const PiecePlan& plan = range.plans[index];
    const ClothRecord& cloth = *static_cast<const ClothRecord*>(plan.record);
    const ClothOutput next = next_output(cloth, frame);
    ClothStatus& status = *next.status;
    const Overrun overrun(cloth, range.pieces[index], frame);
    if (team.leads() && status.asleep) status.asleep = status.quiet_tests = 0;
    const Quaternion rotation = status.to.pose.rotation;
    take_changes(team, range.pieces[index], cloth.fabric.vertex_count, status.low, status.high,
                 status.top_speed_squared, [&](int vertex) {
                     const NodeChange& change =
                         range.changes[plan.first_node + cloth.fabric.particle_of_vertex[vertex]];
                     const auto [end, velocity] = overrun.end_of(last_output(cloth, frame), next, vertex);
                     return ChangedPoint{
                         next.positions[vertex] = end + unrotate(rotation, change.shift),
                         next.velocities[vertex] = velocity + unrotate(rotation, change.velocity)};
                 });
    if (team.leads() && overrun.scale != 1.0f) status.carry = Overrun::kCarry;  // all have passed a barrier
}

}  // namespace treadle
