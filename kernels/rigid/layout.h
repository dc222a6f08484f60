// What the rigid solver hands to its kernels.
#pragma once

#include "core/atomics.h"
#include "coupling/layout.h"
#include "rigid/driver_layout.h"
#include "rigid/joint_layout.h"

namespace treadle {

enum BodyKind : int { kDynamic, kKinematic, kStatic };

constexpr int kWorldSlot = 0;  // never holds a body: a joint to it is a joint to the world

// What the user has set. A one-off value applies if its stamp is the number of this frame.
struct BodyRecord {
    const ShapeRecord* shape;  // null in a slot that is free
    int id;
    BodyKind kind;
    float mass;
#include "rigid/body_setting_fields.h"
    int controller, vehicle;  // 1 + the slot of the one that drives it, if any does
    Vec3<float> position;
    Quaternion rotation;
    Vec3<float> velocity, angular_velocity;
    Vec3<float> target_position;
    Quaternion target_rotation;
    Vec3<float> impulse, angular_impulse, force, torque;
    long long position_at, rotation_at, velocity_at, angular_velocity_at, target_at, pushed_at, disturbed_at;
};

struct BodyStatus {
    float still_for;              // seconds
    int asleep;                   // for a body that is not dynamic: whether it is not moving
    int steered;                  // whether its velocity came from a target
    int supported;                // whether a contact or a joint held it
    int failed;                   // whether it turned non-finite, and is stopped
    Vec3<float> push, spin_push;  // the accelerations that cloth is expected to give it
    Vec3<float> hanging;          // the mean acceleration by which tethers bore it
    int hook;                     // the slot of the moving body that it hangs from by a tether, if any
    float ballast;                // the share of its inertia that is not its own: see soft/ballast.h
};

// One frame's results.
struct Motion {
    Vec3<float>* positions;
    Quaternion* rotations;
    Vec3<float>* velocities;
    Vec3<float>* angular_velocities;
    BodyStatus* status;
    Impulse* impulses;
    JointStatus* joints;
    ControllerStatus* controllers;
    VehicleStatus* vehicles;
};

constexpr int kManifoldPoints = 4;

// Body a owns the pair: it is dynamic or asks for events, and if both are alike in that, the smaller.
struct alignas(16) Manifold {
    Row points[kManifoldPoints];  // on a, in its own frame; w is a substep's impulse
    float gaps[kManifoldPoints];
    Vec3<float> normal;  // from b to a
    int count;
    Vec3<float> friction;
    float twist;
    int a, b, a_id, b_id;
    int part_a, part_b;  // a compound's child, a mesh's triangle, or kWhole
    int colour;          // or -1
    int touching;
    float impulse;        // along the normal, over the whole step; while asleep, minus the force
    Vec3<float> rolling;  // a substep's angular impulse against rolling
};

// A pair's data besides its manifold. It lasts for one step. Axes are the world's.
struct alignas(16) PairScratch {
    Vec3<float> velocity;  // of a relative to b, when they were tested
    float arrival;         // the time in the step for which the points were made
    Row face;              // b's face plane, from a's centre, if b is not dynamic and a lies against it
    Vec3<float> witness;   // b's nearest point, from a's centre
    float gap;
    Vec3<float> hit_point;  // where the step's first impulse acted
    float staleness;        // at 1, a tracked pair is tested again
    Vec3<float> hit_normal;
    float approach;         // the speed of the fastest engaged point
    float most_impulse;     // in a substep, or 0 for no limit
    int merged_into;        // 1 + the pair that took its points, if it touches when that does
    unsigned char engaged;  // a bit for each point that touches, or soon will
    bool tracked, has_merged;
    bool near_static;   // whether b is static or kinematic, and was near when tested
    bool is_ghost;      // whether it is a ghost contact with an internal edge of a mesh
    bool was_hit;       // whether the pair that took its points has had an impulse
    bool was_touching;  // in the last step
    bool is_merging;    // whether it is in the set that is being merged
};

// Likewise for a body. rigid/loads.h says what the first three are.
struct BodyScratch {
    Bits loads[2], support, reach, pivot;
    int tracked, jointed;
    int stale;    // 1 + the first of its pairs that is to be tested again, if any is
    int hub;      // 1 + its index among the hubs, if it is one
    int section;  // see rigid/sections.h
};

constexpr int kLeastBurdens = 16;  // the contacts with small bodies that make a hub

// See rigid/hubs.h. Each list of sums has three linear ones, and then three angular ones.
struct Hub {
    int slot;
    long long kicks[6];       // changes of velocity
    long long warm_start[6];  // impulses
};

// In the order of their owners.
struct Manifolds {
    Manifold* all;
    int* firsts;  // for each slot, and one past the last
};

// For the kinds from kWasInside to kCrossed, a is a sensor and b what it has seen. They say where b was at
// the two ends of the frame, and the host works out the rest. A joint that broke is in slot a.
enum EventKind : int { kEnded, kBegan, kWasInside, kIsInside, kStaysInside, kCrossed, kBroke };

struct ContactEvent {
    int a, b;
    Vec3<float> point, normal;
    float impulse;
    EventKind kind;
    int step;
};

// The host reads these after each frame. A frame that lacked room is run again.
struct Outcome {
    int pairs, events, failures, breaks;
};

struct Counters {
    Bits arrivals, order_arrivals;  // barriers: on the GPU, another team orders the constraints
    Bits colours;
    long long crowding;  // the pairs of the bodies that have very many
    int hard_pairs, hubs, uncoloured, last_contest, islands, is_sectioned;
    int any_tracked, any_bouncy, any_weight, any_crush, engaged_pairs, stale_pairs, last_change;
    Outcome outcome;
};

// Where a colour's manifolds and joints begin; before that, how many it has.
struct ColourStart {
    int manifolds, joints;
};

struct ColourSpan {
    ColourStart start, end;
};

constexpr int kRowsPerSolverBody = 8;
constexpr int kWarmRowsPerBody = 2;
constexpr int kColumnsPerManifold = 90;
constexpr int kSparePlaces = 256;  // in each column, for filling colours up to the CPU's width
constexpr int kMaskColours = 64;
constexpr int kKeyBits = 40;
constexpr int kMostPairsInAll = 1 << 25;

// The bodies, and the tree that finds them.
struct Scene {
    const BodyRecord* bodies;
    Motion last, next;
    Row* boxes;  // by slot
    Bits* keys;
    int* order;  // the slot of each of the tree's items
    Row* tree;
    long long frame;
    int slots;
};

// All that one step needs. A frame has one, or several if it is long.
struct RigidStep {
    Scene scene;
    const JointRecord* joints;
    const ControllerRecord* controllers;
    const VehicleRecord* vehicles;
    JointPlan joint_plan;
    BodyProxy* proxies;
    TetherPull* pulls;
    Manifolds before, after;
    ContactEvent* events;
    const ContactEvent* last_events;
    Counters* counters;
    Outcome* outcome;
    int* pair_counts;  // by slot
    int* parents;      // likewise
    int* awake;
    int* burdens;  // see rigid/hubs.h
    Bits* taken_colours;
    Bits* bids;
    Bits* surges;  // see note_surge
    Row* solver_bodies;
    Row* warm_rows;
    Hub* hubs;
    BodyScratch* body_scratch;
    PairScratch* pair_scratch;
    JointScratch* joint_scratch;
    BodyLoads* loads;  // by slot, if there is a controller or a vehicle
    int* worklist;     // for each manifold and joint
    int* places;
    int* joint_order;
    ColourStart* colour_starts;
    ColourSpan* section_spans;
    float* columns;
    Vec3<float> gravity;
    float dt, frame_dt, last_frame_dt;
    float frequency;   // of substeps, at the least
    float warm_scale;  // for the last step's impulses, whose substeps had another length
    int substeps, index, is_last;
    int joint_slots, controller_slots, vehicle_slots, pair_room, event_room;
    int last_event_count, has_sensors;
    int may_sleep, is_rerun, members;
};

}  // namespace treadle
