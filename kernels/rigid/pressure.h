// The normal impulses of a manifold. Its points act on only three degrees of freedom, so several Gauss-Seidel
// rounds over them are cheap. After one round a flat impact would be left spinning, and friction would turn
// that into sliding.
#pragma once

#include "rigid/solver_body.h"

namespace treadle {

template <class Body>
TREADLE_INLINE void for_each_point(Body body) {
    body(0), body(1), body(2), body(3);  // spelled out, so that arrays stay in registers
}

template <class Real>
TREADLE_INLINE Real inverse_mass_along(const SolverBody<Real>& a, const SolverBody<Real>& b,
                                       Vec3<Real> direction) {
    const Real of_a = dot(a.brace, direction), of_b = dot(b.brace, direction);
    return a.inverse_mass * (Real(1.0f) + a.sense * of_a * of_a) +
           b.inverse_mass * (Real(1.0f) + b.sense * of_b * of_b);
}

// A quantity at a point is its dot product with that point's `place`: 1, and its coordinates in the plane.
template <class Real>
class NormalSolver {
    using Vector = Vec3<Real>;

  public:
    TREADLE_INLINE NormalSolver(const SolverBody<Real>& a, const SolverBody<Real>& b, Vector normal,
                                Vector tangent, Vector offset, const Vector* arms)
        : normal_(normal),
          about_x_(cross(tangent, normal)),
          about_y_(tangent),
          lever_(cross(offset, normal)) {
        const Symmetric<Real> both{a.inverse_inertia.diagonal + b.inverse_inertia.diagonal,
                                   a.inverse_inertia.off + b.inverse_inertia.off};
        const Vector by_lever = b.inverse_inertia * lever_, by_x = both * about_x_;
        const Symmetric<Real> inverse_effective_mass{
            {inverse_mass_along(a, b, normal) + dot(lever_, by_lever), dot(about_x_, by_x),
             dot(about_y_, both * about_y_)},
            {dot(about_y_, by_x), dot(about_y_, by_lever), dot(about_x_, by_lever)}};
        speeds_ = {dot(normal_, a.velocity - b.velocity) - dot(lever_, b.spin),
                   dot(about_x_, a.spin - b.spin), dot(about_y_, a.spin - b.spin)};
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            places_[index] = {1.0f, dot(arms[index], tangent), -dot(arms[index], about_x_)};
            responses_[index] = inverse_effective_mass * places_[index];
            masses[index] = Real(1.0f) / dot(responses_[index], places_[index]);
        });
    }

    TREADLE_INLINE Real speed(int index) const { return dot(speeds_, places_[index]); }

    // Sets each point's impulse to total_of(index), in turn.
    template <class TotalOf>
    TREADLE_INLINE void solve(int rounds, Real* impulses, TotalOf total_of) {
        for (int round = 0; round < rounds; ++round) {
            for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
                const Real total = total_of(index), change = total - impulses[index];
                impulses[index] = total;
                speeds_ = add_scaled(speeds_, responses_[index], change);
                added_ = add_scaled(added_, places_[index], change);
            });
        }
    }

    TREADLE_INLINE void apply(SolverBody<Real>& a, SolverBody<Real>& b) const {
        const Vector moment = add_scaled(about_x_ * added_.y, about_y_, added_.z);
        a.apply_impulse(normal_ * added_.x, moment);
        b.apply_impulse(normal_ * -added_.x, add_scaled(moment, lever_, added_.x) * Real(-1.0f));
    }

    Real masses[kManifoldPoints];

  private:
    const Vector normal_, about_x_, about_y_, lever_;
    Vector places_[kManifoldPoints], responses_[kManifoldPoints], speeds_, added_{0.0f, 0.0f, 0.0f};
};

}  // namespace treadle
