// What accelerates a node in a meeting, beyond what did in its solver's frame.
#pragma once

#include "coupling/meeting/view.h"

namespace treadle {

// As in cloth/air.h. `area` is across the sheet, and the `flow` is the air's, past it.
TREADLE_INLINE Vec3<float> air_on(Vec3<float> area, Vec3<float> flow, const Piece& piece) {
    const float through = dot(area, flow);
    const Vec3<float> drag = flow * (piece.drag * magnitude(through));
    if (piece.lift == 0.0f) return drag;
    const Vec3<float> normal = unit_or_zero(area);
    return add_scaled(drag, normal * length(flow) - unit_or_zero(flow) * dot(normal, flow),
                      piece.lift * through);
}

// A canopy stops the air inside it, whose pressure is even, and holds its skirt open. Drag alone would fold
// it. The sum is the drag on its mouth. `area` is in any unit, as for `air_on`.
TREADLE_INLINE Vec3<float> air_in_canopy(Vec3<float> area, Vec3<float> flow, const Piece& piece) {
    const float through = dot(piece.mouth, flow);
    return area * (piece.drag * through * magnitude(through));
}

// Alone, a sheet soon goes along with the air. One that is held back goes on feeling all of it.
TREADLE_INLINE Vec3<float> gained_from_air(const Meeting& all, int index, float duration) {
    const Piece& piece = all.piece_of(index);
    const NodeChange& change = all.changes[index];
    const Vec3<float> area = all.facing_of(index) * (change.mobility * duration);
    const Vec3<float> alone = add_scaled(piece.wind, all.nodes[index].travel, -1.0f / all.frame.dt),
                      flow = alone - change.velocity;
    const float resistance =
        2.0f * (piece.drag + piece.lift) * square_root(dot(area, area) * dot(flow, flow));
    const Vec3<float> felt = lerp(air_on(area, flow, piece), air_in_canopy(area, flow, piece), piece.cupping);
    return (felt - air_on(area, alone, piece)) * (1.0f / (1.0f + resistance));
}

// The velocity that it gains in a substep.
TREADLE_INLINE Vec3<float> gained_by(const Meeting& all, int index, float duration) {
    const Piece& piece = all.piece_of(index);
    const NodeChange& change = all.changes[index];
    if (change.mobility == 0.0f) return {};
    const Vec3<float> fall = all.frame.gravity * (piece.gravity_scale * duration);
    // A loose piece that is just being woken has had no gravity from its solver.
    if (piece.is_asleep) return piece.support || piece.burden > 0.0f ? Vec3<float>{} : fall;
    if (all.nodes[index].holder) return {};
    // A strand's ballast has no weight, which would show in its tensions.
    const float weight = all.plans[all.nodes[index].piece].mesh.kind == kSheet;
    const Vec3<float> by_ballast =
        add_scaled(fall * weight, change.bend, -2.0f * duration / (all.frame.dt * all.frame.dt)) *
        unheeded_by(all, all.nodes[index].piece);
    return piece.drag + piece.lift > 0.0f ? by_ballast + gained_from_air(all, index, duration) : by_ballast;
}

}  // namespace treadle
