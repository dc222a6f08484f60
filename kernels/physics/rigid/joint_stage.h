// The joints' part in a step. The whole team calls each method, after a barrier, unless it takes a slot.
#pragma once

#include "physics/rigid/joint_direct.h"
#include "physics/rigid/joints.h"

namespace treadle {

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
        if (!step_.joint_plan.node_count) return;
        direct_.reset();
        team_.sync();
        take_poses([](JointedBody body) { body.enter(); });
    }

    // One joint, in the turn of its colour.
    TREADLE_INLINE void solve(Phase phase, int slot) const {
        if (step_.joint_plan.is_direct[slot]) return;
        JointSolver joint(step_, slot);
        if (phase == kWarmStart) return joint.warm_start();
        const float duration = step_.dt / step_.substeps, frequency = step_.substeps / step_.dt;
        joint.solve(
            {phase == kRelax ? kRigid : softness(0.25f * step_.frequency, 2.0f, duration), frequency});
    }

    // Around all the colours of a phase. Each ends with a barrier if it has done anything.
    TREADLE_INLINE void before_colours(Phase phase) {
        if (phase == kRelax && step_.joint_plan.node_count)
            take_poses([](JointedBody body) { body.follow(); });
    }

    TREADLE_INLINE void after_colours(Phase phase) {
        if (step_.joint_plan.direct_nodes) direct_.solve(phase);
    }

  private:
    template <class OnBody>
    TREADLE_INLINE void take_poses(OnBody on_body) {
        team_.for_each_single(step_.joint_plan.node_count, [&](int node) {
            const Row* rows = rows_of_body(step_, step_.joint_plan.nodes[node].body);
            if (load_one_mover(rows).inverse_mass > 0.0f) on_body(JointedBody(step_, node));
        });
        team_.sync();
        if (step_.joint_plan.direct_nodes) direct_.make_rows();
    }

    Team& team_;
    const RigidStep& step_;
    DirectSolver<Team> direct_;
};

}  // namespace treadle
