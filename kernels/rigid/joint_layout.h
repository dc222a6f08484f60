// What the rigid solver hands to its kernels about joints.
#pragma once

#include "core/rotation.h"
#include "coupling/tether_layout.h"

namespace treadle {

// Each is the six-axis joint with some of its axes locked. A distance joint's z is the line between its
// anchors. A cone's limit of kSwingX is on its whole swing.
enum JointKind : int { kNoJoint, kBall, kHinge, kFixed, kDistance, kSlider, kCone, kSixAxis };

// How a's frame lies in b's. Its swing is the shortest turn that takes b's z to a's, as an axis times an
// angle.
enum JointAxisName : int { kSlideX, kSlideY, kSlideZ, kSwingX, kSwingY, kTwist };

constexpr int kJointAxes = 6;
constexpr float kUnlimited = 0x1p60f;  // as a limit or a target, there is none

// It is locked if its limits are equal. Forces are torques on an axis that turns.
struct alignas(16) JointAxis {
    float low, high, friction, target;
    float speed, most;         // of the motor
    float frequency, damping;  // of the spring
};

struct JointRecord {
    Quaternion frame_a, frame_b;  // they coincide when the joint is made, with z along its axis
    JointAxis axes[kJointAxes];
    TetherRecord tether;             // zeros, unless it is a rope's: see rigid/tethers.h
    Vec3<float> anchor_a, anchor_b;  // from each body's centre of mass, along its own axes
    JointKind kind;
    int a, b;
#include "rigid/joint_setting_fields.h"
    int broken;
    long long made_at;
};

// `limit` is also a lock's. `mass` is no impulse: it is what the axis' spring or motor has to move.
struct alignas(16) AxisImpulses {
    float limit, drive, friction, mass;
};

// A substep's impulses on body a.
struct JointStatus {
    Row linear;   // in all
    Row angular;  // of its locks. For a tether, it is the sum of the linear ones on both bodies
    AxisImpulses axes[kJointAxes];
    Row force, torque;  // the means over the last step, about its anchor
    int colour;
    int broken;     // in this frame; after it, the host says so in the record
    unsigned uses;  // see AxisUse
};

// What a joint that is iterated keeps for a step.
struct JointScratch {
    Row anchor_a, anchor_b;  // as `anchors_of` gives them
    Row traits;              // its top speed, and 1 or 0 for whether it is a distance joint, a cone, or whole
};

// A dynamic body that has joints. Its ends and its blocks run up to those of the next node.
struct JointNode {
    int body;
    int set;  // of connected nodes, or -1 if that set is solved iteratively
    int first_end;
    int first_block;  // its pivot, and then the rest of its column
};

// A joint between two nodes. An immovable body is node -1.
struct JointEdge {
    int slot, set, node_a, node_b;
};

// Where a block of the factor is. Its products run up to those of the next block.
struct BlockPlace {
    int row, column, first_product;
};

// What eliminating `node` takes from a block: left * pivot^-1 * right^T, each of which is a block.
struct BlockProduct {
    int left, right, pivot, node;
};

// 6 by 6, by columns.
struct alignas(16) FactorBlock {
    double columns[6][6];
};

// One degree of freedom of a joint. Its impulse is -stiffness * (speed + bias), within its bounds.
struct alignas(16) JointRow {
    Vec3<float> linear, angular_a, linear_b, angular_b;  // the Jacobian
    float bias, impulse, bound;
    double stiffness, residual;
    float error,
        slop;  // a drive's error is the speed that it wants; slop is too little to bring a limit into force
    short role, axis;
    int clamped;  // -1 at its lower bound, 1 at its upper, and otherwise 0
};

constexpr int kMostJointRows = 18;

// The line of a distance joint, or a leg of a tether's route.
struct JointLeg {
    Vec3<float> axis, parting;  // the first points towards a
    float length, own_sway_mass;
    float drag;  // the part of a tether's sway mass that is at rest, and so damps it
    int ends;    // see LegEnds
    Vec3<float> guide_velocity;
};

// A joint in one pose of its bodies.
struct JointRows {
    JointRow rows[kMostJointRows];
    double lacking[2][6];  // the impulse that each end lacks at the present velocities
    Vec3<float> arm_a, arm_b, apart, axis;
    JointLeg legs[2];
    float size, top_speed;
    float least_give;  // about the mass of its lighter end over its stiffness
    float opening;     // how fast a tether's gap would grow if its bodies stood still
    float grip;        // see TetherRoute
    int is_elastic;    // whether a tether is a spring
    int count;
};

struct alignas(16) NodeState {
    double change[6];             // of its velocity and spin
    double mass[6], inertia[6];   // as in a Symmetric
    Vec3<float> inverse_mass[2];  // that the factor was made for
    Vec3<float> velocity, spin;   // as the last solve left them
    Vec3<float> earlier_spin;     // when it last moved
    Vec3<float> gyroscopic;       // the angular acceleration of its free rotation
    float braced_inertia;         // see rigid/hanging.h
    float least_inertia;          // the geometric stiffness of rigid/joint_inertia.h
};

// The numbers of the latest rounds that have to solve, and to factor first.
struct DueRounds {
    int solve, factor;
};

// What the host computes from the whole set of joints, and scratch memory. The nodes and edges that are
// solved directly come first. The nodes of one level of the elimination share no block, so they are
// eliminated in parallel.
struct JointPlan {
    const unsigned long long* unpaired;  // sorted: the slots of the bodies that a joint keeps from colliding
    const JointNode* nodes;
    const JointEdge* edges;
    const int* ends;  // twice an edge, and one more for its end b
    const BlockPlace* places;
    const BlockProduct* products;
    const int* levels;     // the first node of each, and one past the last
    const int* is_direct;  // by joint slot
    const float* set_masses;
    FactorBlock* blocks;
    JointRows* rows;
    NodeState* states;
    DueRounds* due;  // for each set, and then for any of them
    int* is_awake;   // whether any node is
    int unpaired_count, node_count, direct_nodes, direct_edges, level_count, set_count, tether_count;
};

}  // namespace treadle
