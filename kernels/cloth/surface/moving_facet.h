// A facet in its own cloth's frame, where its obstacles are, and its contacts with those.
#pragma once

#include "cloth/surface/contacts.h"
#include "cloth/surface/obstacles.h"
#include "cloth/surface/pinching.h"

namespace treadle {

// Between its corners, a facet may come a little nearer. So it adds no contacts on a smooth obstacle.
constexpr float kInnerGap = 0.75f;

struct MovingTriangle {
    Vec3<float> starts[3], moves[3];

    TREADLE_INLINE Vec3<float> normal() const {
        return unit_or_zero(cross(starts[1] - starts[0], starts[2] - starts[0]));
    }
};

// `start_of(particle)` and `move_of(particle)` are in the island's frame.
template <class StartOf, class MoveOf>
TREADLE_INLINE MovingTriangle in_own_frame(const SurfaceMember& member, const Facet& facet, StartOf start_of,
                                           MoveOf move_of) {
    MovingTriangle own;
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner)
        own.starts[corner] = start_of(facet.corners[corner]),
        own.moves[corner] = move_of(facet.corners[corner]);
    if (member.shares_frame) return own;
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner) {
        const Vec3<float> end = member.to.into(own.starts[corner] + own.moves[corner]);
        own.starts[corner] = member.from.into(own.starts[corner]),
        own.moves[corner] = end - own.starts[corner];
    }
    return own;
}

TREADLE_INLINE MovingTriangle wanted_motion(const IslandView& view, const SurfaceMember& member,
                                            const Facet& facet) {
    return in_own_frame(
        member, facet, [&](int particle) { return view.start(particle); },
        [&](int particle) { return unpack(view.movers[particle].wanted).xyz; });
}

// `approach` is in the cloth's frame, and `weights` are of the facet's corners. A facet that `is_pierced` has
// all of those outside.
TREADLE_OUTLINE void add_obstacle_contact(ContactMaker& maker, const SurfaceMember& member, ObstaclePair pair,
                                          Vec3<float> weights, Approach approach, float gap, int body,
                                          bool is_pierced = false, bool is_solid = false) {
    // A stack settles in fewer steps if its lowest layer is held firmly. Cloth that is inside already may be
    // held there by pins, and must not be forced out through other cloth.
    constexpr float kFirm = 3.0f, kYielding = 0.25f;
    const Facet facet = maker.view.facet(pair.facet);
    const bool is_inside = approach.start < 0.0f && !is_pierced;
    const int particles[4] = {facet.corners[0], facet.corners[1], facet.corners[2], facet.corners[0]};
    if (!member.shares_frame)
        approach.normal = rotate(member.to.rotation, approach.normal),
        approach.move = rotate(member.to.rotation, approach.move);
    // Edges keep a surface from cutting far into a solid's corner, so there `friction_under` sets in later.
    const float later = is_solid ? 6.0f : 1.0f;
    const float friction =
        minimum(later * friction_at(maker.view, particles, {weights, 0.0f}), member.cloth.settings.friction);
    // A collider's triangles have no inside that would push cloth back out, so they insist on their gap.
    const bool insists = pair.kind == kOwnTriangle;
    // Limbs pass through each other, with overlaps that would throw the cloth between them.
    const float most_bias =
        pair.kind == kSkinTriangle ? mesh_skin(member.cloth) : member.cloth.fabric.spacing;
    // Cloth that is squeezed against a barrier goes into the other obstacle, where its layers have room.
    const bool gives_way = approach.start < 0.5f * gap &&
                           presses_on_barrier(maker.view, pair.facet, approach.normal) &&
                           !is_barrier(maker.view, pair);
    maker.add(
        particles, {weights, 0.0f}, approach,
        {gap, most_bias, friction, is_inside || gives_way ? kYielding : kFirm, body, insists, gives_way});
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner) {
        if (pick(weights, corner) > 0.0f && !is_inside && !gives_way)
            maker.view.movers[particles[corner]].touches_obstacle = 1;
    }
}

}  // namespace treadle
