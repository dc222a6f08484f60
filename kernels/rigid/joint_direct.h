// Solving whole sets of joints at once, for one team. A set is solved in rounds, until its limits and motors
// and its geometric stiffness agree with its impulses.
#pragma once

#include "rigid/joint_breaking.h"
#include "rigid/joint_factor.h"

namespace treadle {

TREADLE_OUTLINE_ON_GPU void add_edge_to_loads(const RigidStep& step, int index) {
    const JointPlan& plan = step.joint_plan;
    const JointEdge edge = plan.edges[index];
    JointRows& own = plan.rows[index];
    if (!own.count) return;
    JointStatus& status = step.scene.next.joints[edge.slot];
    Vec3<float> twist = status.uses & kIsRouted ? unpack(status.angular).xyz : Vec3<float>{};
    for (int entry = 0; entry < own.count; ++entry) {
        if (own.rows[entry].axis >= kSwingX)
            twist = add_scaled(twist, own.rows[entry].angular_a, own.rows[entry].impulse);
    }
    status.force =
        to_row(add_scaled(unpack(status.force).xyz, unpack(status.linear).xyz, 1.0f / step.dt), 0.0f);
    status.torque = to_row(add_scaled(unpack(status.torque).xyz, twist, 1.0f / step.dt), 0.0f);
    if (!(status.uses & kMayBreak) || !break_if_overloaded(step, edge.slot)) return;
    own.count = 0;
    // So that the set is factored again.
    if (edge.node_a >= 0) plan.states[edge.node_a].inverse_mass[0] = {};
    if (edge.node_b >= 0) plan.states[edge.node_b].inverse_mass[0] = {};
}

template <class Team>
class DirectSolver {
  public:
    TREADLE_INLINE DirectSolver(Team& team, const RigidStep& step) : team_(team), step_(step) {}

    // Before a barrier of the caller's.
    TREADLE_INLINE void reset() {
        team_.for_each_single(plan().set_count + 1, [&](int set) { plan().due[set] = {}; });
    }

    // Whenever the bodies have moved. It ends with a barrier, as does `solve`.
    TREADLE_INLINE void make_rows(bool follows, float elapsed) {
        team_.for_each_single(plan().direct_edges,
                              [&](int edge) { make_joint_rows(step_, edge, follows, elapsed); });
        team_.sync();
        has_new_rows_ = true;
    }

    TREADLE_INLINE void solve(Phase phase) {
        ++round_;
        team_.for_each_single(plan().direct_nodes, [&](int node) { ask_if_disturbed(node, phase); });
        team_.sync();
        has_new_rows_ = false;
        for (int turn = 0; turn < kMostRounds && any().solve == round_; ++turn, ++round_) {
            const bool factors = any().factor == round_;
            for_each_due_edge([&](int edge) { find_residuals(step_, edge, phase, turn == 0); });
            if (factors)
                for_each_stale_block(0, plan().level_count, [&](int block) { assemble_block(step_, block); });
            team_.sync();
            if (factors) factor();
            substitute();
            revise({turn + 1 < kMostRounds, phase != kRelax && turn < kOpenRounds});
        }
    }

    // At the end of a substep. It ends with a barrier.
    TREADLE_INLINE void add_to_loads() {
        team_.for_each_single(plan().direct_edges, [&](int edge) { add_edge_to_loads(step_, edge); });
        team_.sync();
    }

  private:
    static constexpr int kOpenRounds = 4, kMostRounds = 7;

    TREADLE_INLINE const JointPlan& plan() const { return step_.joint_plan; }
    TREADLE_INLINE DueRounds& any() const { return plan().due[plan().set_count]; }

    // A set may already be marked for the next round.
    TREADLE_INLINE bool is_due(int set) const { return plan().due[set].solve >= round_; }

    // All threads that write in one round write the same number.
    TREADLE_INLINE void ask(int set, int round, bool factors) const {
        plan().due[set].solve = any().solve = round;
        if (factors) plan().due[set].factor = any().factor = round;
    }

    // The biased pass changes nothing in a set to which no contact has given an impulse.
    TREADLE_INLINE void ask_if_disturbed(int node, Phase phase) const {
        const SolverBody<float> body = load_solver_body(rows_of(step_, plan().nodes[node].body));
        if (!(body.inverse_mass > 0.0f)) return;
        const auto differ = [](Vec3<float> a, Vec3<float> b) {
            return a.x != b.x || a.y != b.y || a.z != b.z;
        };
        const NodeState& state = plan().states[node];
        const auto [diagonal, off] = body.inverse_mass_matrix();
        const bool factors =
            has_new_rows_ || differ(diagonal, state.inverse_mass[0]) || differ(off, state.inverse_mass[1]);
        if (factors || phase != kSolve || differ(body.velocity, state.velocity) ||
            differ(body.spin, state.spin))
            ask(plan().nodes[node].set, round_, factors);
    }

    template <class Body>
    TREADLE_INLINE void for_each_due_edge(Body body) const {
        team_.for_each_single(plan().direct_edges, [&](int edge) {
            if (is_due(plan().edges[edge].set)) body(edge);
        });
    }

    template <class Body>
    TREADLE_INLINE void for_each_due_node(int first_level, int end_level, Body body) const {
        const int first = plan().levels[first_level];
        team_.for_each_single(plan().levels[end_level] - first, [&](int offset) {
            if (is_due(plan().nodes[first + offset].set)) body(first + offset);
        });
    }

    template <class Body>
    TREADLE_INLINE void for_each_stale_block(int first_level, int end_level, Body body) const {
        const int first = plan().nodes[plan().levels[first_level]].first_block;
        team_.for_each_single(plan().nodes[plan().levels[end_level]].first_block - first, [&](int offset) {
            const int set = plan().nodes[plan().places[first + offset].column].set;
            if (plan().due[set].factor == round_) body(first + offset);
        });
    }

    TREADLE_INLINE void factor() {
        for (int level = 0; level < plan().level_count; ++level) {
            for_each_stale_block(level, level + 1, [&](int block) { reduce_block(plan(), block); });
            team_.sync();
            if (level + 1 == plan().level_count) return;  // the last has only pivots
            for_each_stale_block(level, level + 1, [&](int block) { finish_block(plan(), block); });
            team_.sync();
        }
    }

    TREADLE_INLINE void substitute() {
        for (int level = 0; level < plan().level_count; ++level) {
            for_each_due_node(level, level + 1, [&](int node) { solve_forward(plan(), node); });
            team_.sync();
        }
        for (int level = plan().level_count - 1; level >= 0; --level) {
            for_each_due_node(level, level + 1, [&](int node) { solve_back(step_, node); });
            team_.sync();
        }
    }

    TREADLE_INLINE void revise(Revisions allowed) {
        for_each_due_edge([&](int edge) {
            if (take_impulses(step_, edge, allowed)) ask(plan().edges[edge].set, round_ + 1, true);
        });
        team_.sync();
        if (!allowed.may_add) return;
        for_each_due_node(0, plan().level_count, [&](int node) {
            if (stiffen_node(step_, node)) ask(plan().nodes[node].set, round_ + 1, true);
        });
        team_.sync();
    }

    Team& team_;
    const RigidStep& step_;
    int round_ = 0;
    bool has_new_rows_ = false;
};

}  // namespace treadle
