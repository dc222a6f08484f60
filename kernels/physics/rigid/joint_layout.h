// What the kernels are told of joints. engine/rigid/joint_layout.py mirrors it, and a test compares the two.
#pragma once

#include "physics/rotation.h"

namespace treadle {

enum JointKind : int { kNoJoint, kBall, kHinge, kFixed, kDistance };

struct JointRecord {
    JointKind kind;
    int a, b, collide;
    Vec3<float> anchor_a, anchor_b;  // from each body's centre of mass, along its own axes
    Quaternion frame_a, frame_b;     // they coincide when the joint is made, with z along a hinge
    float low, high, motor_speed, max_motor_torque;
    long long made_at;
};

// A substep's impulses on body a.
struct JointStatus {
    Vec3<float> linear, angular;
    float motor, lower, upper;
    int colour;
};

// What the host works out from the whole set of joints.
struct JointPlan {
    const unsigned long long* unpaired;  // sorted: the slots of the bodies that a joint keeps from colliding
    int unpaired_count;
};

}  // namespace treadle
