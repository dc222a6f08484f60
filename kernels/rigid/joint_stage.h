// The joints' part in a step. The whole team calls each method, after a barrier.
#pragma once

#include "rigid/joint_direct.h"
#include "rigid/joint_masses.h"
#include "rigid/joints.h"
#include "rigid/tethers.h"
#include "rigid/timing.h"

namespace treadle {

template <class Lanes>
TREADLE_OUTLINE void iterate_joints(const RigidStep& step, Phase phase, const int* slots, float elapsed) {
    const float duration = step.dt / step.substeps, frequency = step.substeps / step.dt;
    JointSolver<Lanes>(step, slots, elapsed)
        .run(phase, {phase == kRelax ? kRigid : softness(0.25f * step.frequency, 2.0f, duration), frequency});
}

// Impulses of a kind that the joint no longer has are dropped.
TREADLE_OUTLINE void prepare_joint(const RigidStep& step, int slot) {
    const JointRecord& joint = step.joints[slot];
    JointStatus& status = step.scene.next.joints[slot];
    const unsigned uses = status.uses = uses_of(joint) | route_uses(step, slot);
    const auto scaled = [&](Row row) { return to_row(unpack(row).xyz * step.warm_scale, 0.0f); };
    status.linear = scaled(status.linear), status.angular = scaled(status.angular),
    status.force = status.torque = {};
    TREADLE_UNROLL
    for (int index = 0; index < kJointAxes; ++index) {
        const auto kept = [&](float impulse, unsigned use) {
            return uses & use << index ? impulse * step.warm_scale : 0.0f;
        };
        AxisImpulses& axis = status.axes[index];
        axis = {uses & kIsTether ? axis.limit * step.warm_scale : kept(axis.limit, kLocks | kLimits),
                kept(axis.drive, kDrives), kept(axis.friction, kRubs), 0.0f};
    }
    if (uses & (kSlides | kTurns) * kDrives) find_joint_masses(step, slot);
    const Anchors anchors = anchors_of(step, joint);
    step.joint_scratch[slot] = {
        to_row(anchors.a, 0.0f),
        to_row(anchors.b, 0.0f),
        {top_speed_of(step, joint), float(joint.kind == kDistance), float(joint.kind == kCone), 1.0f}};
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
            if (!step_.joint_plan.is_direct[slot])
                step_.joint_order[step_.colour_starts[colour].joints + step_.places[pairs + slot]] = slot;
            prepare_joint(step_, slot);
        });
        if (step_.joint_plan.node_count) enter();
    }

    // Those of one colour.
    template <class Crew>
    TREADLE_INLINE void solve(Crew& crew, Phase phase, ColourSpan span) const {
        crew.for_each_from_last(span.start.joints, span.end.joints, [&](auto lanes, int entry) {
            iterate_joints<decltype(lanes)>(step_, phase, step_.joint_order + entry, elapsed(phase));
        });
    }

    // Around all the colours of a phase. Each ends with a barrier if it has done anything.
    TREADLE_INLINE void before_colours(Phase phase) {
        if (!is_awake_ || phase != kRelax) return;
        Lap lap(RigidStage::kJoints);
        for_each_jointed([](JointedBody body) { body.follow(); });
        if (step_.joint_plan.direct_nodes) direct_.make_rows(true, elapsed(phase));
    }

    TREADLE_INLINE void after_colours(Phase phase) {
        if (!is_awake_) return;
        Lap lap(RigidStage::kJoints);
        if (step_.joint_plan.direct_nodes) direct_.solve(phase);
        if (phase == kRelax && step_.joint_plan.direct_nodes) direct_.add_to_loads();
        if (phase != kRelax || ++substeps_ < step_.substeps) return;
        if (step_.joint_plan.tether_count)
            team_.for_each_single(step_.joint_plan.node_count, [&](int node) {
                if (is_movable(step_, step_.joint_plan.nodes[node].body)) note_tethers(step_, node);
            });
        for_each_jointed([](JointedBody body) { body.leave(); });
    }

  private:
    // The time in the frame that the bodies have reached.
    TREADLE_INLINE float elapsed(Phase phase) const {
        return step_.dt * (step_.index + float(substeps_ + (phase == kRelax)) / step_.substeps);
    }

    TREADLE_INLINE void enter() {
        int* const is_awake = step_.joint_plan.is_awake;
        if (team_.leads()) *is_awake = 0;
        direct_.reset();
        team_.sync();
        for_each_jointed([&](JointedBody body) { body.enter(), *is_awake = 1; });
        is_awake_ = *is_awake;
        if (is_awake_ && step_.joint_plan.direct_nodes) direct_.make_rows(false, elapsed(kWarmStart));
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
