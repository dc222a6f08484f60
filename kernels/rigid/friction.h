// Coulomb friction of a whole manifold. Sliding and twisting share one limit: the three impulses, with the
// twist divided by the patch's radius, stay within a ball. Of those, it takes the one that dissipates most.
#pragma once

#include "rigid/solver_body.h"

namespace treadle {

// A positive definite matrix, plus `shift` on its diagonal, as L D Lᵀ.
template <class Real>
class Factored {
  public:
    TREADLE_INLINE Factored(const Symmetric<Real>& m, Real shift) {
        per_x_ = Real(1.0f) / (m.diagonal.x + shift), yx_ = m.off.z * per_x_, zx_ = m.off.y * per_x_;
        per_y_ = ratio_or_zero(Real(1.0f), m.diagonal.y + shift - yx_ * m.off.z);
        const Real left = m.off.x - zx_ * m.off.z;
        zy_ = left * per_y_;
        per_z_ = ratio_or_zero(Real(1.0f), m.diagonal.z + shift - zx_ * m.off.y - zy_ * left);
    }

    TREADLE_INLINE Vec3<Real> solve(Vec3<Real> right) const {
        const Vec3<Real> half = forward(right);
        const Real z = half.z * per_z_, y = half.y * per_y_ - zy_ * z;
        return {half.x * per_x_ - yx_ * y - zx_ * z, y, z};
    }

    // The dot product of `vector` with its solution.
    TREADLE_INLINE Real weigh(Vec3<Real> vector) const {
        const Vec3<Real> half = forward(vector);
        return dot(by_axis(half, half), {per_x_, per_y_, per_z_});
    }

  private:
    TREADLE_INLINE Vec3<Real> forward(Vec3<Real> right) const {
        const Real y = right.y - yx_ * right.x;
        return {right.x, y, right.z - zx_ * right.x - zy_ * y};
    }

    Real per_x_, per_y_, per_z_, yx_, zx_, zy_;
};

// The impulse within `limit` that leaves least energy, where `response` times it would have to be `wanted` to
// stop all slip. Past the limit, Newton's method finds the shift of the diagonal that brings it back.
template <class Real>
TREADLE_INLINE Vec3<Real> best_within(const Symmetric<Real>& response, Vec3<Real> wanted, Real limit) {
    constexpr int kSteps = 2;
    const Real trace = response.diagonal.x + response.diagonal.y + response.diagonal.z;
    Real shift = maximum(ratio_or_zero(length(wanted), limit) - trace, Real(0.0f));
    Vec3<Real> impulse;
    Real size;
    for (int step = 0;; ++step) {
        const Factored<Real> factored(response, shift);
        impulse = factored.solve(wanted), size = length(impulse);
        const Real excess = maximum(ratio_or_zero(size, limit) - 1.0f, Real(0.0f));
        if (step == kSteps || !any_positive(excess - 0.01f)) break;
        shift = select(excess > 0.01f, shift + excess * ratio_or_zero(size * size, factored.weigh(impulse)),
                       shift);
    }
    return impulse * minimum(ratio_or_zero(limit, size), Real(1.0f));
}

// Where friction acts: at the centre of pressure, `radius` from the points on average.
template <class Real>
struct FrictionPatch {
    Vec3<Real> normal, tangent, arm_a, arm_b;
    Real radius, limit;

    // `grip` is the accumulated friction impulse. Returns its new value.
    TREADLE_INLINE Vec3<Real> solve(const SolverBody<Real>& a, const SolverBody<Real>& b, Vec3<Real> slip,
                                    Vec3<Real> grip) const {
        const Vec3<Real> across = cross(normal, tangent), twist = normal * radius;
        const Symmetric<Real> of_a = response_of(a, arm_a, across, twist),
                              of_b = response_of(b, arm_b, across, twist);
        Symmetric<Real> response{of_a.diagonal + of_b.diagonal, of_a.off + of_b.off};
        // A single point has no response to twisting, which would leave the matrix singular.
        response.diagonal.z = multiply_add(response.diagonal.x, Real(1e-6f), response.diagonal.z);
        const Vec3<Real> speeds{dot(slip, tangent), dot(slip, across), dot(twist, a.spin - b.spin)};
        const Vec3<Real> so_far{grip.x, grip.y, ratio_or_zero(grip.z, radius)};
        Vec3<Real> wanted = response * so_far - speeds;
        const Vec3<Real> best = best_within(response, wanted, limit);
        return {best.x, best.y, best.z * radius};
    }

  private:
    TREADLE_INLINE Symmetric<Real> response_of(const SolverBody<Real>& body, Vec3<Real> arm,
                                               Vec3<Real> across, Vec3<Real> twist) const {
        const Vec3<Real> x = cross(arm, tangent), y = cross(arm, across);
        const Vec3<Real> by_y = body.inverse_inertia * y, by_twist = body.inverse_inertia * twist;
        const Real brace_x = dot(body.brace, tangent), brace_y = dot(body.brace, across),
                   linear = body.inverse_mass, braced = linear * body.sense;
        return {{linear + braced * brace_x * brace_x + dot(x, body.inverse_inertia * x),
                 linear + braced * brace_y * brace_y + dot(y, by_y), dot(twist, by_twist)},
                {dot(y, by_twist), dot(x, by_twist), dot(x, by_y) + braced * brace_x * brace_y}};
    }
};

}  // namespace treadle
