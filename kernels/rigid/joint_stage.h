// The joints' part in a step. The whole team calls each method, after a barrier, unless it takes a slot.
#pragma once

#include "rigid/joint_direct.h"
#include "rigid/joints.h"

namespace treadle {

TREADLE_OUTLINE_ON_GPU void iterate_joint(const RigidStep& step, Phase phase, int slot) {
    JointSolver joint(step, slot);
    if (phase == kWarmStart) return joint.warm_start();
    const float duration = step.dt / step.substeps, frequency = step.substeps / step.dt;
    joint.solve({phase == kRelax ? kRigid : softness(0.25f * step.frequency, 2.0f, duration), frequency});
}

template <class Team>
class JointStage {
  public:
    TREADLE_INLINE JointStage(Team& team, const RigidStep& step)
        : team_(team), step_(step), direct_(team, step) {}

    // Once the joints have their colours. The caller adds a barrier.
    TREADLE_INLINE void prepare(int pairs) {
        team_.for_each_single(step_.joint_slots, [&](int slot) {
            const int colour = step_.scene.next.joints[slot].colour;
            if (colour < 0) return;
            step_.joint_order[step_.colour_starts[colour].joints + step_.places[pairs + slot]] = slot;
            prepare_joint(step_, slot);
        });
        if (step_.joint_plan.node_count) enter();
    }

    // One joint, in the turn of its colour.
    TREADLE_INLINE void solve(Phase phase, int slot) const {
        if (!step_.joint_plan.is_direct[slot]) iterate_joint(step_, phase, slot);
    }

    // Around all the colours of a phase. Each ends with a barrier if it has done anything.
    TREADLE_INLINE void before_colours(Phase phase) {
        if (!is_awake_ || phase != kRelax) return;
        for_each_jointed([](JointedBody body) { body.follow(); });
        if (step_.joint_plan.direct_nodes) direct_.make_rows(true);
    }

    TREADLE_INLINE void after_colours(Phase phase) {
        if (!is_awake_) return;
        if (step_.joint_plan.direct_nodes) direct_.solve(phase);
        if (phase == kRelax && ++substeps_ == step_.substeps)
            for_each_jointed([](JointedBody body) { body.leave(); });
    }

  private:
    TREADLE_INLINE void enter() {
        int* const is_awake = step_.joint_plan.is_awake;
        if (team_.leads()) *is_awake = 0;
        direct_.reset();
        team_.sync();
        for_each_jointed([&](JointedBody body) { body.enter(), *is_awake = 1; });
        is_awake_ = *is_awake;
        if (is_awake_ && step_.joint_plan.direct_nodes) direct_.make_rows(false);
    }

    template <class OnBody>
    TREADLE_INLINE void for_each_jointed(OnBody on_body) {
        team_.for_each_single(step_.joint_plan.node_count, [&](int node) {
            if (is_movable(step_, step_.joint_plan.nodes[node].body)) on_body(JointedBody(step_, node));
        });
        team_.sync();
    }

    Team& team_;
    const RigidStep& step_;
    DirectSolver<Team> direct_;
    bool is_awake_ = false;  // whether any body with a joint is
    int substeps_ = 0;
};

}  // namespace treadle
