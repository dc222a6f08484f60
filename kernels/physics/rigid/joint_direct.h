// Solving whole sets of joints at once, for one team. A set is solved in rounds, until its limits and motors
// and its geometric stiffness agree with its impulses. Every method ends with a barrier.
#pragma once

#include "physics/rigid/joint_factor.h"

namespace treadle {

template <class Team>
class DirectSolver {
  public:
    TREADLE_INLINE DirectSolver(Team& team, const RigidStep& step) : team_(team), step_(step) {}

    // Before a barrier of the caller's.
    TREADLE_INLINE void reset() {
        team_.for_each_single(plan().set_count + 1, [&](int set) { plan().due[set] = {}; });
    }

    // Whenever the bodies have moved. The next solve factors.
    TREADLE_INLINE void make_rows() {
        team_.for_each_single(plan().direct_edges, [&](int edge) {
            if (step_.scene.next.joints[plan().edges[edge].slot].colour >= 0) RowMaker(step_, edge).make();
        });
        team_.sync();
        has_new_rows_ = true;
    }

    TREADLE_INLINE void solve(Phase phase) {
        ++round_;
        team_.for_each_single(plan().direct_nodes, [&](int node) { ask_if_disturbed(node, phase); });
        team_.sync();
        has_new_rows_ = false;
        for (int turn = 0; turn < kMostRounds && any().solve == round_; ++turn, ++round_) {
            for_each_due_edge([&](int edge) { find_residuals(step_, edge, phase, turn == 0); });
            if (any().factor == round_) factor();
            substitute();
            const bool may_add = phase != kRelax && turn < kOpenRounds;
            revise({turn + 1 < kMostRounds, may_add, may_add});
        }
    }

  private:
    static constexpr int kOpenRounds = 4, kMostRounds = 7;

    TREADLE_INLINE const JointPlan& plan() const { return step_.joint_plan; }
    TREADLE_INLINE DueRounds& any() const { return plan().due[plan().set_count]; }

    // A set may already have been asked for the next round.
    TREADLE_INLINE bool is_due(int set) const { return plan().due[set].solve >= round_; }

    // All who write in one round write the same number.
    TREADLE_INLINE void ask(int set, int round, bool factors) const {
        plan().due[set].solve = any().solve = round;
        if (factors) plan().due[set].factor = any().factor = round;
    }

    // The springs' pass changes nothing in a set that no contact has pushed.
    TREADLE_INLINE void ask_if_disturbed(int node, Phase phase) const {
        const Mover<float> body = load_one_mover(rows_of_body(step_, plan().nodes[node].body));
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
    TREADLE_INLINE void for_each_due_edge(Body body) {
        team_.for_each_single(plan().direct_edges, [&](int edge) {
            if (is_due(plan().edges[edge].set)) body(edge);
        });
        team_.sync();
    }

    template <class Body>
    TREADLE_INLINE void for_each_due_node(int first, int end, Body body) {
        team_.for_each_single(end - first, [&](int offset) {
            if (is_due(plan().nodes[first + offset].set)) body(first + offset);
        });
        team_.sync();
    }

    template <class Body>
    TREADLE_INLINE void for_each_stale_block(int level, Body body) {
        const int first = plan().nodes[plan().levels[level]].first_block;
        team_.for_each_single(plan().nodes[plan().levels[level + 1]].first_block - first, [&](int offset) {
            const int set = plan().nodes[plan().places[first + offset].column].set;
            if (plan().due[set].factor == round_) body(first + offset);
        });
        team_.sync();
    }

    TREADLE_INLINE void factor() {
        for (int level = 0; level < plan().level_count; ++level) {
            for_each_stale_block(level, [&](int block) { gather_block(step_, block); });
            if (level + 1 < plan().level_count)
                for_each_stale_block(level, [&](int block) { finish_block(plan(), block); });
        }
    }

    TREADLE_INLINE void substitute() {
        const int* levels = plan().levels;
        for (int level = 0; level < plan().level_count; ++level)
            for_each_due_node(levels[level], levels[level + 1],
                              [&](int node) { solve_forward(plan(), node); });
        for (int level = plan().level_count - 1; level >= 0; --level)
            for_each_due_node(levels[level], levels[level + 1], [&](int node) { solve_back(step_, node); });
    }

    TREADLE_INLINE void revise(Revisions allowed) {
        for_each_due_edge([&](int edge) {
            if (take_impulses(step_, edge, allowed)) ask(plan().edges[edge].set, round_ + 1, true);
        });
        if (!allowed.may_stiffen) return;
        for_each_due_node(0, plan().direct_nodes, [&](int node) {
            if (JointedBody(step_, node).stiffen()) ask(plan().nodes[node].set, round_ + 1, true);
        });
    }

    Team& team_;
    const RigidStep& step_;
    int round_ = 0;
    bool has_new_rows_ = false;
};

}  // namespace treadle
