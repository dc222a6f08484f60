// A sheet that holds a gas keeps its shape in a meeting too, but for moving and turning as a whole.
#pragma once

#include "core/spatial.h"
#include "coupling/meeting/view.h"

namespace treadle {

TREADLE_INLINE bool is_loose_gas(const Piece& piece) { return has_gas(piece) && !piece.support; }

TREADLE_INLINE float mass_share(const Meeting& all, int index) {
    return ratio_or_zero(1.0f, all.nodes[index].inverse_mass * all.piece_of(index).mass);
}

// To where its solver has left it.
TREADLE_INLINE Vec3<float> arm_from(Vec3<float> point, const MeetingNode& node) {
    return node.start - point + node.travel;
}

TREADLE_INLINE void note_moments(const Meeting& all, int index) {
    Piece& piece = all.pieces[all.nodes[index].piece];
    if (!is_loose_gas(piece)) return;
    const Vec3<float> arm = arm_from(piece.box.middle(), all.nodes[index]);
    const auto [squares, products] = outer(arm, arm);
    const float share = mass_share(all, index);
    add_to_mean(piece.moments[0], arm, share), add_to_mean(piece.moments[1], squares, share);
    add_to_mean(piece.moments[2], products, share);
}

TREADLE_INLINE void weigh_gas(Piece& piece) {
    const Vec3<float> arm = mean_of(piece.moments[0]);
    const auto [squares, products] = Symmetric<float>{mean_of(piece.moments[1]), mean_of(piece.moments[2])} +
                                     scaled(outer(arm, arm), -1.0f);
    const Symmetric<float> inertia{{squares.y + squares.z, squares.x + squares.z, squares.x + squares.y},
                                   products * -1.0f};
    const Vec3<float> x = solve(inertia, unit_along(0)), y = solve(inertia, unit_along(1));
    piece.centre = piece.box.middle() + arm;
    piece.turning = {{x.x, y.y, solve(inertia, unit_along(2)).z}, {y.z, x.z, x.y}};
}

// How far a node with that `shift` is from its shape. Alone, a squeezed skin is only back in that by the
// frame's end.
TREADLE_INLINE Vec3<float> stray_of(const Meeting& all, int index, Vec3<float> shift, float time) {
    return add_scaled(shift, all.free_move(index, time) - all.nodes[index].travel,
                      all.piece_of(index).squeezed);
}

TREADLE_INLINE void note_stray(const Meeting& all, int index, Vec3<float> shift, float time) {
    Piece& piece = all.pieces[all.nodes[index].piece];
    if (!is_loose_gas(piece)) return;
    const Vec3<float> stray = stray_of(all, index, shift, time);
    const float share = mass_share(all, index);
    add_to_mean(piece.strayed[0], stray, share);
    add_to_mean(piece.strayed[1], cross(arm_from(piece.centre, all.nodes[index]), stray), share);
}

TREADLE_INLINE void forget_strays(Piece& piece) {
    for (int axis = 0; axis < 3; ++axis) piece.strayed[0][axis] = piece.strayed[1][axis] = 0;
}

// How far a gas moves a node in a substep. If pins hold it, that is towards where they do.
TREADLE_INLINE Vec3<float> pushed_by_gas(const Meeting& all, int index, Vec3<float> shift, float time,
                                         float duration) {
    constexpr float kMost = 0.25f;  // links take the rest of what is stable
    const Piece& piece = all.piece_of(index);
    const Spatial<float> whole{mean_of(piece.strayed[0]), piece.turning * mean_of(piece.strayed[1])};
    const Vec3<float> arm = arm_from(piece.centre, all.nodes[index]);
    const Vec3<float> fit = add_scaled(whole.at(arm), cross(whole.angular, cross(whole.angular, arm)), 0.5f);
    return (fit - stray_of(all, index, shift, time)) * minimum(piece.firmness * duration * duration, kMost);
}

}  // namespace treadle
