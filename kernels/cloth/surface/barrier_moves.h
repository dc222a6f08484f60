// Where obstacles leave no room, the solver's compromise may lie beyond a barrier. This cuts such moves
// short.
#pragma once

#include "cloth/barriers.h"
#include "cloth/surface/guard.h"
#include "cloth/surface/obstacles.h"

namespace treadle {

TREADLE_INLINE bool has_barriers(const IslandView& view, const SurfaceMember& member) {
    return member.plan.running && (member.plan.features & kBodies) &&
           NearbyBodies(view.jobs[member.job].nearby, *view.frame).any_barrier();
}

TREADLE_INLINE bool has_barriers(const IslandView& view) {
    bool found = false;
    TREADLE_ROLLED
    for (int number = 0; number < view.member_count; ++number)
        found |= has_barriers(view, view.member(number));
    return found;
}

// `calm` is the part of the particle's move that gives no velocity. Returns what to add to that.
TREADLE_OUTLINE Vec3<float> stop_move(const IslandView& view, int particle, int substep, Vec3<float> calm,
                                      float share_of_gap) {
    Mover& mover = view.movers[particle];
    const SurfaceMember& member = view.member_of(particle);
    if (!(mover.start.w > 0.0f) || !has_barriers(view, member)) return {};
    const Vec3<float> start = member.from.into(view.start(particle)),
                      end = member.to.into(view.start(particle) + unpack(mover.move).xyz),
                      velocity = (end - start - unrotate(member.to.rotation, calm)) * view.clock.frequency;
    const ParticleState<float> stopped = stop_at_barriers(
        ObstacleScene(view, member, substep).coupling(), particle - member.first_particle, start,
        {{end, 1.0f}, velocity, 0.0f}, 1.0f, {share_of_gap * obstacle_gap(member.cloth), 0.0f}, view.clock);
    const Vec3<float> shift = stopped.particle.xyz - end;
    mover.move = to_row(unpack(mover.move).xyz + rotate(member.to.rotation, shift), mover.move.w);
    return rotate(member.to.rotation, add_scaled(shift, velocity - stopped.velocity, view.clock.duration));
}

// A zone has to move as one, or its cloth would cross. So it goes with the particle that a barrier turns
// aside the most, unless it has a pin, which nothing stops. The team is in step when it returns.
template <class Team>
TREADLE_INLINE void stop_zones(Team& team, const IslandView& view, int substep) {
    constexpr Bits kPinned = ~Bits{0};
    const auto for_each_in_zones = [&](auto visit) {
        team.for_each_single(view.particles, [&](int index) {
            Mover& mover = view.movers[index];
            if (mover.zone != kNoZone)  // whose sums have served
                visit(index, mover, *reinterpret_cast<Bits*>(view.courses[mover.zone].sums));
        });
        team.sync();
    };
    for_each_in_zones([&](int index, Mover& mover, Bits& leader) {
        if (mover.zone == index) leader = 0;
    });
    for_each_in_zones([&](int, Mover& mover, Bits& leader) {
        if (!(mover.start.w > 0.0f)) raise_atomically(leader, kPinned);
    });
    for_each_in_zones([&](int index, Mover& mover, Bits& leader) {
        if (leader == kPinned) return;
        const Vec3<float> before = unpack(mover.move).xyz;
        stop_move(view, index, substep, {}, 0.5f);
        const float shift = length(unpack(mover.move).xyz - before);
        if (shift > 0.0f) raise_atomically(leader, Bits{bits_of(shift)} << 32 | unsigned(index));
    });
    for_each_in_zones([&](int index, Mover& mover, Bits& leader) {
        if (leader && leader != kPinned && unsigned(leader) != unsigned(index))
            mover.move = view.movers[unsigned(leader)].move;
    });
}

}  // namespace treadle
