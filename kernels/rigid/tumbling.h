// The free rotation of bodies whose inertia differs by direction.
//
// It is split into a turn about the momentum and one about each of two principal axes. Taking them one after
// another keeps the momentum exactly, and bounds the error in energy, however thin the body.
#pragma once

#include "rigid/solver_body.h"

namespace treadle {

// These loops over the lanes have no branches, so the compiler vectorises them.
template <class Real>
TREADLE_INLINE Symmetric<Real> rotate_lanes(const Vec4<Real>& rotation, const Symmetric<Real>& matrix) {
    const auto part = [&](auto pick_from) TREADLE_INLINE_LAMBDA {
        const auto one = [&](int, Quaternion q, Vec4<float> diagonal, Vec4<float> off) TREADLE_INLINE_LAMBDA {
            return Vec4<float>{pick_from(rotate(q, Symmetric<float>{diagonal.xyz, off.xyz})), 0.0f};
        };
        return lane_by_lane(one, rotation, Vec4<Real>{matrix.diagonal, 0.0f}, Vec4<Real>{matrix.off, 0.0f})
            .xyz;
    };
    return {part([](Symmetric<float> m) { return m.diagonal; }),
            part([](Symmetric<float> m) { return m.off; })};
}

template <class Real>
TREADLE_INLINE Vec4<Real> rotations_by(Vec3<Real> turn) {
    return lane_by_lane([](int, Vec4<float> own) { return rotation_by(own.xyz); }, Vec4<Real>{turn, 0.0f});
}

// Of the bodies from slot `first` on, those whose `shift` says that they tumble. Returns all the rotations.
template <class Lanes, class Real>
TREADLE_INLINE Vec4<Real> tumble(const RigidStep& step, int first, const Vec4<Real>& start,
                                 const Vec4<Real>& shift, float duration) {
    Row* rows = rows_of(step, first);
    const auto first_of = [](int lane) { return kRowsPerSolverBody * lane; };
    const auto of_shape = [&](auto field) TREADLE_INLINE_LAMBDA {
        const auto one = [&](int lane, Vec4<float> own) {
            return Vec4<float>{
                own.w == kTumbles ? field(*step.scene.bodies[first + lane].shape) : Vec3<float>{}, 0.0f};
        };
        return lane_by_lane(one, shift).xyz;
    };
    const Symmetric<Real> inertia{of_shape([](auto& shape) { return shape.inertia.diagonal; }),
                                  of_shape([](auto& shape) { return shape.inertia.off; })};
    const Symmetric<Real> inverse_inertia{
        of_shape([](auto& shape) { return shape.inverse_inertia.diagonal; }),
        of_shape([](auto& shape) { return shape.inverse_inertia.off; })};
    const Vec3<Real> easiest = of_shape([](auto& shape) { return shape.easiest_axis; });
    const Vec3<Real> hardest = of_shape([](auto& shape) { return shape.hardest_axis; });
    const Vec3<Real> inverse_moments = of_shape([](auto& shape) { return shape.inverse_moments; });

    Vec4<Real> rotation = start;
    Vec3<Real> momentum = inertia * rotate(inverse(start), Lanes::gather(rows + kSpin, first_of).xyz);
    const auto turn_about = [&](Vec3<Real> axis, Real inverse_moment, float share) TREADLE_INLINE_LAMBDA {
        const Vec4<Real> turn = rotations_by(
            axis * (dot(axis, momentum) * (inverse_moment - inverse_moments.y) * share * duration));
        rotation = compose(rotation, turn), momentum = rotate(inverse(turn), momentum);
    };
    turn_about(easiest, inverse_moments.x, 0.5f);
    turn_about(hardest, inverse_moments.z, 1.0f);
    turn_about(easiest, inverse_moments.x, 0.5f);
    rotation = lane_by_lane([](int, Quaternion own) { return normalised(own); },
                            compose(rotation, rotations_by(momentum * (inverse_moments.y * duration))));

    const Real tumbles = shift.w - kSpinsSteadily, inverse_mass = Lanes::gather(rows + kVelocity, first_of).w;
    const Real is_locked = Lanes::gather(rows + kStartCentre, first_of).w;
    const auto store = [&](SolverRow row, Vec3<Real> value) TREADLE_INLINE_LAMBDA {
        const Vec4<Real> old = Lanes::gather(rows + row, first_of);
        const Real brace = select(is_locked > 0.0f, old.w, Real(0.0f));  // a lock's must stay
        Lanes::scatter(rows + row, first_of, where_positive(tumbles, Vec4<Real>{value, brace}, old));
    };
    const Symmetric<Real> in_world = rotate_lanes(
        rotation,
        Symmetric<Real>{inverse_inertia.diagonal * inverse_mass, inverse_inertia.off * inverse_mass});
    store(kSpin, rotate(rotation, inverse_inertia * momentum));
    store(kInertiaDiagonal, in_world.diagonal), store(kInertiaOff, in_world.off);
    return where_positive(tumbles, rotation, start);
}

}  // namespace treadle
