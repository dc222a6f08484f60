// Geometric stiffness. The pull of its joints turns a body back into line like a spring. In a light link
// under a heavy load, that would oscillate faster than the substeps. Such a body is given more inertia.
#pragma once

#include "rigid/joint_pose.h"
#include "rigid/riders.h"

namespace treadle {

// Inertia is raised to this times the stiffness times the substep squared. A quarter would be just stable.
constexpr float kInertiaMargin = 2.0f;
// An impulse may grow by this factor before the inertia that was chosen for it is too little.
constexpr float kMostGrowth = 2.0f;

// The share of the added inertia's momentum that a substep removes. An oscillation changes the velocity by
// about its own size, and is damped. A steady swing or rotation hardly changes it, and is kept.
TREADLE_INLINE float ringing_loss(Vec3<float> now, Vec3<float> earlier) {
    return minimum(4.0f * ratio_or_zero(dot(now - earlier, now - earlier), dot(now, now)), 0.5f);
}

// Calls visit(edge, is_b) for each of a node's joints.
template <class Visit>
TREADLE_INLINE void for_each_end(const JointPlan& plan, int node, Visit visit) {
    for (int entry = plan.nodes[node].first_end, last = plan.nodes[node + 1].first_end; entry < last; ++entry)
        visit(plan.ends[entry] >> 1, plan.ends[entry] & 1);
}

class JointedBody {
    using Vector = Vec3<float>;

  public:
    TREADLE_INLINE JointedBody(const RigidStep& step, int node)
        : step_(step),
          node_(node),
          slot_(step.joint_plan.nodes[node].body),
          state_(step.joint_plan.states[node]),
          rows_(rows_of(step, slot_)),
          shape_(*step.scene.bodies[slot_].shape),
          mass_(step.scene.bodies[slot_].mass / (1.0f - step.scene.next.status[slot_].ballast)),
          rotation_(unpack(rows_[kRotation])) {}

    // At the start of a step, from the last one's impulses.
    TREADLE_INLINE void enter() {
        state_.braced_inertia = 0.0f;
        state_.least_inertia = wanted_inertia();
        if (is_raised(state_.least_inertia)) store_inverse_inertia();
        const SolverBody<float> body = load_solver_body(rows_);
        state_.velocity = body.velocity, state_.spin = body.spin;
        note_spin();
    }

    // Before the first substep: it has at least that inertia for this step.
    TREADLE_INLINE void brace(float inertia) {
        state_.braced_inertia = inertia;
        state_.least_inertia = maximum(state_.least_inertia, inertia);
        if (is_raised(state_.least_inertia)) store_inverse_inertia();
    }

    // Once it has moved. The impulses still lack what relaxing adds, so they cannot lower the inertia.
    TREADLE_INLINE void follow() {
        change_inertia(maximum(wanted_inertia(), state_.least_inertia),
                       ringing_loss(load_solver_body(rows_).spin, state_.earlier_spin));
        note_spin();
    }

    // At the end of a step, so that the next finds it with the inertia that `enter` gives it.
    TREADLE_INLINE void leave() { change_inertia(wanted_inertia(), 0.0f); }

    // Returns whether its joints pull so much harder than expected that they must be solved again.
    TREADLE_INLINE bool stiffen() {
        const float wanted = wanted_inertia();
        if (!(wanted > kMostGrowth * maximum(state_.least_inertia, mass_ / shape_.inverse_moments.x)))
            return false;
        change_inertia(wanted, 0.0f);
        return true;
    }

  private:
    // About some axis. Its inertia is then not its shape's.
    TREADLE_INLINE bool cannot_turn() const {
        return has_locks(rows_) && count_of(step_.scene.bodies[slot_].lock_rotation) > 0.0f;
    }

    TREADLE_INLINE bool is_raised(float least_inertia) const {
        return least_inertia * shape_.inverse_moments.x > mass_ && !cannot_turn();
    }

    // The stiffness is the size of the sum of each force times its arm, in which opposite pulls cancel.
    TREADLE_INLINE float wanted_inertia() const {
        Vector x{}, y{}, z{};
        float bending = 0.0f;
        const float per_mass = 1.0f / mass_;  // so that the squares stay within range
        for_each_end(step_.joint_plan, node_, [&](int edge, bool is_b) TREADLE_INLINE_LAMBDA {
            const int slot = step_.joint_plan.edges[edge].slot;
            const JointRecord& joint = step_.joints[slot];
            const JointStatus& status = step_.scene.next.joints[slot];
            const Anchors anchors = anchors_of(step_, joint);
            const Vector arm = is_b ? anchors.b : anchors.a, pull = impulse_on(is_b, status) * per_mass;
            x = add_scaled(x, pull, arm.x), y = add_scaled(y, pull, arm.y), z = add_scaled(z, pull, arm.z);
            if (!locks_all(status.uses, kTurns) && !(status.uses & kIsRouted))
                bending += length(unpack(status.angular).xyz * per_mass);
        });
        const float stiffness = square_root(dot(x, x) + dot(y, y) + dot(z, z)) + bending;
        // A needle's inverse inertia, in floats, can only be inverted if its moments are not too unlike.
        return maximum(state_.braced_inertia,
                       mass_ * maximum(kInertiaMargin * stiffness * step_.dt / step_.substeps,
                                       1e-5f / shape_.inverse_moments.z));
    }

    TREADLE_INLINE Vector inverse_moments(float least_inertia) const {
        const float most = 1.0f / least_inertia;
        return least(shape_.inverse_moments * (1.0f / mass_), Vector{most, most, most});
    }

    // The matrix that scales each principal axis by its factor.
    TREADLE_INLINE Symmetric<float> along_principal_axes(Vector factors) const {
        const auto along = [&](Vector own_axis, float factor) {
            const Vector u = rotate(rotation_, own_axis);
            return scaled(outer(u, u), factor);
        };
        return Symmetric<float>{{factors.y, factors.y, factors.y}, {}} +
               along(shape_.easiest_axis, factors.x - factors.y) +
               along(shape_.hardest_axis, factors.z - factors.y);
    }

    TREADLE_INLINE void store_inverse_inertia() const {
        const auto [diagonal, off] = along_principal_axes(inverse_moments(state_.least_inertia));
        rows_[kInertiaDiagonal] = to_row(diagonal, rows_[kInertiaDiagonal].w);
        rows_[kInertiaOff] = to_row(off, rows_[kInertiaOff].w);
        if (is_ridden(step_, slot_)) take_riders_moment(step_, slot_);
    }

    // Inertia is gained at the same momentum and lost at the same spin, so neither adds energy.
    TREADLE_INLINE void change_inertia(float least_inertia, float loss) {
        const float earlier = state_.least_inertia;
        state_.least_inertia = least_inertia;
        if (!is_raised(earlier) && !is_raised(least_inertia)) return;
        const Vector own = inverse_moments(0.0f), before = inverse_moments(earlier),
                     now = inverse_moments(least_inertia);
        const auto kept = [&](int axis) {
            return minimum(pick(now, axis) / pick(before, axis), 1.0f) *
                   (1.0f - loss * (1.0f - pick(now, axis) / pick(own, axis)));
        };
        SolverBody<float> body = load_solver_body(rows_);
        body.spin = along_principal_axes({kept(0), kept(1), kept(2)}) * body.spin;
        store_solver_body(rows_, body);
        store_inverse_inertia();
    }

    TREADLE_INLINE void note_spin() const {
        state_.earlier_spin = load_solver_body(rows_).spin;
        if (node_ >= step_.joint_plan.direct_nodes) return;
        const Vector spin = unrotate(rotation_, state_.earlier_spin);
        state_.gyroscopic =
            cannot_turn() ? Vector{}
                          : rotate(rotation_, shape_.inverse_inertia * cross(shape_.inertia * spin, spin));
    }

    const RigidStep& step_;
    const int node_, slot_;
    NodeState& state_;
    Row* const rows_;
    const ShapeRecord& shape_;
    const float mass_;
    const Quaternion rotation_;
};

TREADLE_OUTLINE_ON_GPU bool stiffen_node(const RigidStep& step, int node) {
    return is_movable(step, step.joint_plan.nodes[node].body) && JointedBody(step, node).stiffen();
}

}  // namespace treadle
