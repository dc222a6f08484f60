// What the cloth solver hands to its kernels. engine/cloth/layout.py mirrors it, and a test compares the two.
#pragma once

#include "physics/vec3.h"

namespace treadle {

constexpr int kConstraintKinds = 3;  // bend, shear, stretch: the order of solving

struct alignas(8) Link {
    int a, b;
};

struct FabricRecord {
    const Row* rest;  // position and inverse mass
    const Link* links;
    const float* rest_lengths;
    const int* colour_starts;  // where each colour's links begin; links of one colour share no particle
    const int* anchors;
    const float* tether_lengths;
    const int* particle_of_vertex;
    const int* vertex_of_particle;
    int particle_count;
    int vertex_count;
    int first_colours[kConstraintKinds + 1];
};

struct ColliderList {
    Row* starts;  // as of the last substep: the kernel moves them on
    const Row* targets;
    int rows;  // a capsule takes two
};

struct ClothStatus {
    double carry;  // the part of a substep that is still owed
    Vec3<float> low, high;
    int started;  // zero until the first frame, which begins from the rest pose
};

// A finished frame, in the order of the input vertices.
struct ClothOutput {
    Vec3<float>* positions;
    Vec3<float>* velocities;
    ClothStatus* status;
};

struct ClothRecord {
    FabricRecord fabric;
    ClothOutput outputs[2];  // a frame reads one and writes the other
    ColliderList spheres, capsules, planes;
    double frequency;
    float shares[kConstraintKinds];  // of a constraint's error, removed in one substep
    float velocity_kept;             // by damping, in one substep
    float friction;
    float thickness;
    int tethers;
    int enabled;
};

// What of a cloth's working state sits in the fast memory of the block or thread that runs it.
enum Residence : int { kNothingLocal, kPositionsLocal, kEverythingLocal };

// The work of one GPU block or one CPU thread: a whole cloth, or one member's part in a team.
struct ClothJob {
    const ClothRecord* cloth;
    Row* scratch;                  // the working state that is not local
    unsigned long long* arrivals;  // the team's barrier: it only ever counts up
    int member;
    int members;
    Residence residence;
};

struct FrameInput {
    double dt;
    Vec3<float> gravity;
    int front;  // the output that holds the last frame
};

}  // namespace treadle
