// The mass that a joint's spring or motor has to move: that of its two bodies alone, as its locks leave them
// free. So a door's is its inertia about its hinge, and a frequency means what it says.
#pragma once

#include "rigid/joint_pose.h"

namespace treadle {

class JointMasses : JointPose {
  public:
    TREADLE_INLINE JointMasses(const RigidStep& step, int slot) : JointPose(step, slot) {
        if (joint_.kind != kDistance) turn_back();
    }

    TREADLE_INLINE void store(JointStatus& status) {
        TREADLE_ROLLED
        for (int axis = 0; axis < kJointAxes; ++axis) {
            if (!(uses_ & kLocks << axis)) continue;
            const Direction own = free_part_of(axis);
            locked_[count_] = own, masses_[count_++] = ratio_or_zero(1.0f, response(own, own));
        }
        TREADLE_ROLLED
        for (int axis = 0; axis < kJointAxes; ++axis) {
            if (!(uses_ & kDrives << axis)) continue;
            const Direction own = free_part_of(axis);
            status.axes[axis].mass = ratio_or_zero(1.0f, response(own, own));
        }
    }

  private:
    struct Direction {
        Vector linear, about_a, about_b;
    };

    // To where the frames coincide. A stiffness that changed with the pose would add energy.
    TREADLE_INLINE void turn_back() {
        const Quaternion turn = compose(frame_a_, inverse(frame_b_));
        const auto along = [&](int axis) { return rotate(turn, unit_along(axis)); };
        a_.inverse_inertia = seen_along(a_.inverse_inertia, along(0), along(1), along(2));
        arm_a_ = unrotate(turn, arm_a_);
    }

    // The speed along one for a unit of impulse along the other.
    TREADLE_INLINE float response(const Direction& one, const Direction& other) const {
        return dot(one.linear, a_.unbraced(other.linear) * a_.inverse_mass +
                                   b_.unbraced(other.linear) * b_.inverse_mass) +
               dot(one.about_a, a_.inverse_inertia * other.about_a) +
               dot(one.about_b, b_.inverse_inertia * other.about_b);
    }

    // With the impulses by which the locks so far answer it.
    TREADLE_INLINE Direction free_part_of(int axis) const {
        const Vector along =
            axis < kSwingX ? slide(axis).direction : rotate(frame_b_, unit_along(axis - kSwingX));
        Direction own = axis < kSwingX ? Direction{along, cross(arm_a_, along), cross(arm_b_, along)}
                                       : Direction{{}, along, along};
        TREADLE_ROLLED
        for (int index = 0; index < count_; ++index) {
            const Direction& lock = locked_[index];
            const float share = -response(own, lock) * masses_[index];
            own = {add_scaled(own.linear, lock.linear, share), add_scaled(own.about_a, lock.about_a, share),
                   add_scaled(own.about_b, lock.about_b, share)};
        }
        return own;
    }

    Direction locked_[kJointAxes];
    float masses_[kJointAxes];
    int count_ = 0;
};

TREADLE_OUTLINE void find_joint_masses(const RigidStep& step, int slot) {
    JointMasses(step, slot).store(step.scene.next.joints[slot]);
}

}  // namespace treadle
