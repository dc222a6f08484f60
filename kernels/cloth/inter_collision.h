// Cloth against cloth, once a frame, on the frame's results.
//
// Each iteration tests a later time within the frame, along straight paths, and its displacements last to the
// end. So more iterations both separate better and catch faster cloths.
#pragma once

#include "cloth/guides.h"
#include "cloth/inter_collision_waking.h"

namespace treadle {

template <class Team>
class InterCollider {
  public:
    TREADLE_INLINE InterCollider(Team& team, const InterCollision& inter_collision, const FrameInput& frame)
        : team_(team),
          inter_collision_(inter_collision),
          frame_(frame),
          points_(inter_collision.rows),
          shifts_(points_ + inter_collision.entries.count),
          earlier_(shifts_ + inter_collision.entries.count) {}

    TREADLE_INLINE void separate() {
        team_.for_each_single(inter_collision_.entries.count, [&](int entry) { shifts_[entry] = {}; });
        const NeighbourTable table(inter_collision_.table, inter_collision_.entries.count,
                                   inter_collision_.distance, inter_collision_.order);
        for (int iteration = 1; iteration <= inter_collision_.iterations; ++iteration) {
            team_.for_each_single(inter_collision_.entries.count, [&](int entry) {
                place(entry, static_cast<float>(iteration) / inter_collision_.iterations);
            });
            table.fill(team_, points_, [&](int entry) { return points_[entry].w >= 0.0f; });
            table.for_each_point(team_, [&](int entry) { push(table, entry); });
            team_.sync();
        }
        team_.for_each_single(inter_collision_.entries.count, [&](int entry) { apply(entry); });
        wake_touched(team_, inter_collision_, frame_);
    }

  private:
    // An entry that takes no part has a negative w.
    TREADLE_INLINE void place(int entry, float time) {
        const InterCollisionEntry own = entry_at(inter_collision_, frame_, entry);
        const auto& [cloth, vertex, particle, last, next] = own;
        const Vec3<float> end = own.position_in(next, inter_collision_);
        const bool jumped =
            !last.status->started || (cloth.command_frame == frame_.number && (cloth.commands & kTeleport));
        const Vec3<float> start = jumped ? end : own.position_in(last, inter_collision_);
        const bool movable = cloth.settings.enabled && !next.status->asleep &&
                             !final_guides(cloth).hold(SingleLane{}, particle).is_held;
        const float inverse_mass =
            movable ? cloth.pins.rest[particle].w / cloth.settings.particle_mass : 0.0f;
        const Vec3<float> now = add_scaled(end, start - end, 1.0f - time) + unpack(shifts_[entry]).xyz;
        points_[entry] = to_row(now, own.takes_part() ? inverse_mass : -1.0f);
        earlier_[entry] = to_row(add_scaled(now, start - end, 1.0f / inter_collision_.iterations), 0.0f);
    }

    TREADLE_INLINE void push(const NeighbourTable& table, int entry) {
        if (!(points_[entry].w > 0.0f)) return;
        const InterCollisionEntry own = entry_at(inter_collision_, frame_, entry);
        const auto [push, least_gap] = push_apart(
            table, points_, entry, inter_collision_.distance,
            [&](int other) { return collides_with_entry(own.cloth.settings, inter_collision_, other); },
            [&](int other) { return unpack(earlier_[other]).xyz; });
        if (dot(push, push) == 0.0f) return;
        // Nothing is pushed into its colliders, or past its limits.
        const Quaternion rotation = own.next.status->to.pose.rotation;
        const Vec3<float> position = own.next.positions[own.vertex];
        const Vec3<float> shift = add_scaled(unpack(shifts_[entry]).xyz, push, inter_collision_.stiffness);
        const Vec3<float> outside = collided(position + unrotate(rotation, shift), own.cloth);
        const Vec3<float> allowed =
            final_guides(own.cloth).within_limits(SingleLane{}, own.particle, outside);
        shifts_[entry] = to_row(rotate(rotation, allowed - position), 1.0f);
    }

    // Welded vertices take the shift of their first.
    TREADLE_INLINE void apply(int entry) {
        const auto [cloth, vertex, particle, last, next] = entry_at(inter_collision_, frame_, entry);
        const Vec4<float> moved = unpack(shifts_[entry - vertex + cloth.fabric.vertex_of_particle[particle]]);
        if (moved.w == 0.0f) return;
        ClothStatus& status = *next.status;
        const Vec3<float> shift = unrotate(status.to.pose.rotation, moved.xyz),
                          position = next.positions[vertex] + shift;
        // Limited, or a tiny dt would give a huge velocity.
        const float rate = minimum<float>(1.0 / frame_.dt, cloth.settings.frequency);
        next.positions[vertex] = position;
        next.velocities[vertex] = add_scaled(next.velocities[vertex], shift, rate);
        Team::lower_alone(status.low.x, position.x), Team::raise_alone(status.high.x, position.x);
        Team::lower_alone(status.low.y, position.y), Team::raise_alone(status.high.y, position.y);
        Team::lower_alone(status.low.z, position.z), Team::raise_alone(status.high.z, position.z);
    }

    Team& team_;
    const InterCollision& inter_collision_;
    const FrameInput& frame_;
    Row *points_, *shifts_, *earlier_;
};

}  // namespace treadle
