// What the cloth solver hands to the kernel for surface contact. None of this memory outlasts a frame.
#pragma once

#include "cloth/surface/member.h"

namespace treadle {

constexpr int kSpareBoxesPerCloth = 64;  // the levels of a tree over n clusters have under 2 n + this many
constexpr int kSurfaceBlock = 512;       // threads, on the GPU
constexpr int kSurfaceBlockRows = 2560;  // the most particles whose links one block solves, in shared memory

// A particle in its island's frame.
struct alignas(64) Mover {
    Row start;   // of the substep; in w its inverse mass, in 1/kg
    Row wanted;  // its move, were there no contacts; in w its friction
    Row move;    // as contacts leave it
    int member;
    int is_crossed;  // on its way back through cloth
    int zone;
    unsigned char is_tangled;  // in a knot
    unsigned char touches_obstacle;
    unsigned char is_pinched;  // between obstacles, at some time in this frame
    unsigned char is_renewed;  // its course, for the present search
};

// A vector in fixed point, so that sums ignore the threads' order.
struct alignas(16) Push {
    int parts[4];
};

struct alignas(64) PushSums {
    Push turns[2];  // an iteration reads one, and brings the other up to date
    Push calm;      // the part that only undoes an overlap, and so adds no velocity
    int shares;     // of its mass, that its contacts claim
    int is_joined;  // to a zone
};

// Where the searches expect a particle to be.
struct Course {
    Row origin;  // as of the last whole search; in w how far it may stray
    Row drift;   // in each substep; in w how far from its course other cloth is looked for
    Row last_move;
    Row rest;                       // its place in the fabric; in w its cloth's gap
    unsigned long long crossed[2];  // the highest and the lowest corner that it goes back past, as keys
    unsigned long long nearest;     // of the one-sided triangles, as a key
    long long sums[4];              // over its zone or its region, if it is the root
};

// Where a cluster's boxes are among its columns.
enum BoxColumn : int { kFacetBoxes = 0, kParticleBoxes = 8, kEdgeBoxes = 16, kBoxColumns = 32 };

struct alignas(32) Cluster {
    float boxes[6][kBoxColumns];  // around the courses: low x, y and z, then high
    ClusterShape shape;
    Row cone;                          // of its normals: an axis, and the longest chord from it
    int cuts[kClusterEdges];           // how often each passes through cloth
    int obstacle_sides[kClusterSize];  // see cloth/surface/pinching.h
    float widest_cone;                 // for which the last search holds
    int member;
    int is_renewed;  // it has a particle that is
};

// A particle and a triangle, or two edges.
struct alignas(16) FeaturePair {
    int particles[4];
    // The normal of one that has separated them lately, from the second to the first. In w is the gap that
    // they keep, or zero once the pair is out of date.
    Row plane;
};

enum ObstacleKind : int {
    kSphereCollider,
    kCapsuleCollider,
    kHalfSpace,
    kConvex,
    kField,
    kBody,
    kOwnTriangle,
    kSkinTriangle,
    kBodyTriangle
};

// Which parts of a facet and of an obstacle's triangle meet. Each is followed by its other cases.
enum Meeting : int { kCornerAndFace = 0, kFaceAndCorner = 3, kSideAndSide = 6, kMeetings = 15 };

// A facet and an obstacle. Or, on the way to those, a cluster and up to eight triangles that follow each
// other.
struct alignas(16) ObstaclePair {
    int facet;  // or the cluster; -1 once the pair is out of date
    unsigned char kind, meeting;
    unsigned char is_pierced;  // one of the two passes through the other
    int item;                  // a row of its track, a body's slot, or 3 times a triangle of the skin's body
    int face;                  // the part of a body that has parts; or 1 for a skin's triangle of a sheet
};

// The sum of its particles' moves, by `weights`, must not end short along `normal`. Impulses are in kg·m: the
// distance by which they would move a unit mass.
struct alignas(16) SurfaceContact {
    int particles[4];
    Row weights;
    Row scales;  // turn an impulse into each particle's Push
    Row normal;  // in w the friction
    // With no impulse: the slip, plus the gap to spare along the normal. In w is its claim on its particles'
    // masses, and once those are shared out, the mass that it has got.
    Row excess;
    Row impulse;       // in w is 1 if no other contact has any of its particles
    Row given[2];      // the impulses that it has put into each of the PushSums' turns
    float bias;        // the part of the distance to make up that is an overlap from before
    float soft_bias;   // the same if it is pinched, and else zero; negative if it gives way
    float calm_share;  // of its pressure, that gives no velocity, at the least
    float depth;  // at the solver's last checkpoint. Zero for a deep overlap, which later substeps will undo
    int body;     // the slot of one that feels it, or zero
};

enum KnotKind : int { kUndecided, kThroughFace, kPastSide, kFollows };

// An edge that passes through a triangle, or a particle that lies on the wrong side of one.
struct Knot {
    int ends[2];     // for kThroughFace, the first is the one to move
    int corners[3];  // for kPastSide, the first two are that side
    int edge;        // kClusterEdges * cluster + its place there, or -1
    KnotKind kind;
    Vec3<float> direction;  // in which it moves
};

enum ListKind : int {
    kClusterPairs,
    kPointPairs,
    kEdgePairs,
    kKnots,
    kNearObstacles,
    kObstaclePairs,
    kContacts,
    kListKinds
};

constexpr int kVoteBits = 4;

// Cloths that may meet in this frame. They share their substeps.
struct alignas(128) Island {
    unsigned long long arrivals[16];
    long long move_sums[3];
    int counts[kListKinds];
    int votes[2][kVoteBits];
    int unsolved[3];  // contacts, at each of the solver's checkpoints
    float deepest;    // of the substep's contacts
    Box drifts;
    double frequency, carry;
    float spacing, widest_spacing;  // the least of its members', and the most
    float least_gap;                // from obstacles
    int first_member, members;
    int first_particle, particles;
    int first_cluster, clusters;
    int first_worker, workers;
    int is_awake, has_layers, pushes_bodies;
};

// Arrays for all the cloths. Each island works in its own part of them.
struct SurfaceArrays {
    Mover* movers;  // by particle, as are the next three
    PushSums* pushes;
    Course* courses;
    int* parents;
    Cluster* clusters;
    Row* tree;
    Link* cluster_pairs;  // this and the rest have `room` for each particle
    FeaturePair *point_pairs, *edge_pairs;
    Knot* knots;
    ObstaclePair *near_obstacles, *obstacle_pairs;
    SurfaceContact* contacts;
    int room[kListKinds];
};

struct SurfaceLaunch {
    SurfaceArrays arrays;
    const ClothJob* jobs;
    SurfaceMember* members;  // by job, as are the next three
    Island* islands;         // at the job of each one's first member
    int* roots;
    int* order;  // of the jobs, island by island
    unsigned long long* arrivals;
    int count;
    int workers;                // threads on the CPU, and blocks on the GPU
    int least_per_worker;       // particles
    int least_per_crew_worker;  // likewise, in a cloth's own stages
};

struct HostSurfaceLaunch {
    SurfaceLaunch launch;
    FrameInput frame;
};

}  // namespace treadle
