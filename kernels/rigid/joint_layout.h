// What the rigid solver hands to its kernels about joints.
#pragma once

#include "core/rotation.h"

namespace treadle {

enum JointKind : int { kNoJoint, kBall, kHinge, kFixed, kDistance };

struct JointRecord {
    JointKind kind;
    int a, b;
    Vec3<float> anchor_a, anchor_b;  // from each body's centre of mass, along its own axes
    Quaternion frame_a, frame_b;     // they coincide when the joint is made, with z along a hinge
    float low, high;
#include "rigid/joint_setting_fields.h"
    long long made_at;
};

// A substep's impulses on body a.
struct JointStatus {
    Vec3<float> linear, angular;
    float motor, lower, upper;
    int colour;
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
    Vec3<float> linear, angular_a, angular_b;  // the Jacobian; b's linear part is the opposite of a's
    float bias, impulse, bound;
    double stiffness, residual;
    float error, slop;  // slop is a speed that is too small to bring a limit into force
    int role;
    int clamped;  // -1 at its lower bound, 1 at its upper, and otherwise 0
};

constexpr int kMostJointRows = 8;

// A joint in one pose of its bodies.
struct JointRows {
    JointRow rows[kMostJointRows];
    double lacking[2][6];  // the impulse that each end lacks at the present velocities
    Vec3<float> arm_a, arm_b, apart, axis, parting;
    float size, top_speed, own_sway_mass;
    float least_give;  // about the mass of its lighter end over its stiffness
    int count;
};

struct alignas(16) NodeState {
    double change[6];             // of its velocity and spin
    double mass[6], inertia[6];   // as in a Symmetric
    Vec3<float> inverse_mass[2];  // that the factor was made for
    Vec3<float> velocity, spin;   // as the last solve left them
    Vec3<float> earlier_spin;     // when it last moved
    Vec3<float> gyroscopic;       // the angular acceleration of its free rotation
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
    int unpaired_count, node_count, direct_nodes, direct_edges, level_count, set_count;
};

}  // namespace treadle
