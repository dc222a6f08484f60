// What the cloth solver hands to its kernels.
#pragma once

#include "cloth/stacks/layout.h"

namespace treadle {

constexpr int kConstraintKinds = 3;  // bend, shear, stretch: the order of solving
constexpr int kShear = 1;
constexpr int kStretch = 2;
constexpr int kInfluences = 4;  // bones for each particle
constexpr int kRowsPerBone = 4;
constexpr int kRowsPerField = 5;  // translation, rotation, then a Grid

struct alignas(8) Link {
    int a, b;
};

struct alignas(8) ShortLink {
    unsigned ends;  // 16 bits each
    float rest_length;
};

// A triangle's particles; or a hinge's edge a, b and its wings c, d.
struct alignas(16) Corners {
    int a, b, c, d;
};

struct FabricRecord {
    const Link* links;
    const float* rest_lengths;
    const ShortLink* short_links;  // both again, in fewer bytes, if the indices fit
    const float* link_stiffness;   // null if it is 1 everywhere
    const int* colour_starts;      // where each colour's links begin; links of one colour share no particle
    const int* particle_of_vertex;
    const int* vertex_of_particle;
    int particle_count;
    int vertex_count;
    int first_colours[kConstraintKinds + 1];
    float spacing;  // the mean edge
};

// Three particles, or rows of a tile.
struct alignas(8) ShortTriangle {
    unsigned first_two, third;  // 16 bits each
};

// Some of the triangles around a particle. It is filled up with the number of triangles.
struct alignas(16) ShortFan {
    unsigned pairs[4];  // 16 bits each
};

// engine/cloth/cooking/tiles.py says what they are. Only large cloths on the GPU have any.
struct TilesRecord {
    const int* particles;  // of each tile in turn: its own, then its ring, then the rest of its halo
    const int* particle_starts;
    const int* own_starts;
    const ShortLink* short_links;  // between a tile's rows
    const float* link_stiffness;
    const int* colour_starts;  // for each tile and colour
    // The rest are null if the tiles were cut without air.
    const int* ring_starts;
    const int* ring_slots;  // of each particle of a ring, among the own particles of all tiles
    const int* triangle_starts;
    const ShortTriangle* triangles;
    const ShortFan* short_fans;  // `fan_parts` for each own particle
    int fan_parts;
    int count;
    int rows;            // that the largest needs
    int resident_bytes;  // the most that one takes, with its particles, links and colours
};

struct PinsRecord {
    const Row* rest;  // position, and inverse mass relative to the mean
    const int* anchors;
    const float* tether_lengths;
    const int* target_rows;  // each particle's row of pin_targets, or -1
};

struct FacesRecord {
    const Corners* triangles;
    const int* corner_starts;  // where each particle's entries begin in `corners`
    const int* corners;        // 4 * triangle + corner
    const Link* fans;          // for each of those, the vertices of the triangle's next two corners
    const ShortTriangle* short_triangles;  // this and the next are null if the indices do not fit
    const ShortFan* short_fans;            // `fan_parts` for each particle
    int fan_parts;
    int count;
};

struct HingesRecord {
    const Corners* hinges;
    const float* rest_angles;  // a cosine and a sine for each
    const int* colour_starts;
    int colours;
};

constexpr int kForcesPerElement = 6;  // on its corners, and then on its wings

// A triangle of a cloth that has a material. Side k runs from corner k to the next, and its wing is the far
// corner of the triangle beyond it.
struct Element {
    Row weave;       // the weights of its sides ab and ac in the warp's unit vector, and then in the weft's
    Row own_terms;   // of its bending energy, in each side's angle squared; in w its area
    Row pair_terms;  // in the product of the other two sides' angles; in w its membrane's load
    Row shares;      // of each side's angle that is its own; in w its bending's load
    Row cosines, sines;  // of the sides' angles at rest
    Row most_gradients;  // squared, of those angles. Beyond that the triangles have collapsed
    Corners corners, wings;
};

// engine/cloth/cooking/elements.py says what they are. A cloth without a material has none.
struct ElementsRecord {
    const Element* elements;
    const float* masses;      // by area, relative to their mean, which the loads are for
    const int* force_starts;  // where each particle's entries begin in `forces`
    const int* forces;        // kForcesPerElement * element + which
    Row* rows;                // room for the elements' forces, and then for a position for each particle
    int count;
};

// A cloth without pressure has no rows.
struct GasRecord {
    const float* senses;  // by triangle: 1 if its front faces out, or else -1
    Row* rows;            // room for a GasMemory
    Bearings* bearings;   // if it pushes bodies
    float rest_volume;    // over the extent cubed
    float blast;          // the pressure in the frame in which it bursts, and otherwise zero
};

// That of a sphere with as much volume for its area, over the extent.
TREADLE_INLINE float radius_of(const GasRecord& gas) { return 3.0f * gas.rest_volume; }

constexpr int kClusterSize = 8, kClusterEdges = 16;
constexpr int kClusterNeighbours = 16;
constexpr int kOwnsCorner = 1, kOwnsSide = 8, kIsPresent = 64;

// A triangle for surface contact. Each particle and each edge is owned by one: in `flags` are three bits from
// kOwnsCorner and three from kOwnsSide. One without kIsPresent repeats its cluster's first, to fill it up.
struct alignas(16) Facet {
    int corners[3];
    int flags;
};

// Connected facets, and the particles and edges that they own. Places that are left over have -1.
struct ClusterShape {
    Facet facets[kClusterSize];
    int particles[kClusterSize];
    Link edges[kClusterEdges];
};

// A cloth without surface contact has none.
struct ClustersRecord {
    const ClusterShape* shapes;
    const int* neighbours;  // kClusterNeighbours for each: those that share a particle with it, and then -1
    int count;
    float outward;  // 1 if the triangles' fronts are the garment's outside, or else -1
};

constexpr int kNodesPerParticle = 4;

struct FollowedNodes {
    unsigned nodes[kNodesPerParticle / 2];  // 16 bits each
    unsigned weights;                       // 8 bits each
};

struct alignas(8) PatchMember {
    int particle;
    unsigned weights;  // as in its FollowedNodes
};

// Here and in LongLinkNode, the first of two is for quads that stay square, and the second for ones that
// shear.
struct LongLink {
    int other;
    float lengths[2];
};

struct LongLinkNode {
    float mobilities[2];  // turn its particles' mean inverse mass into what one of its links feels
    float per_weight;     // 1 / the sum of its particles' weights
    float gain;           // turns the sum of its links' pulls into its shift
};

// engine/cloth/cooking/long_links.py says what they are. A cloth without them has no nodes.
struct LongLinksRecord {
    const LongLinkNode* nodes;
    const int* patch_starts;
    const PatchMember* members;
    const int* part_starts;  // by node
    const int* parts;        // which of the patches' sums are that node's
    const int* link_starts;  // by node
    const LongLink* links;
    const FollowedNodes* followed;  // by particle
    Row* rows;  // room for the nodes' means, their shifts, and kNodesPerParticle sums for each patch
    int node_count;
    int patch_count;
};

constexpr int kBodyLevels = 5;
constexpr int kCornerAtRim = 1, kOfSheet = 8;  // three bits for the corners that are beside a hole

// engine/cloth/cooking/skinned_body.py says what they are. A leaf is 8 triangles, and a patch 8 leaves.
struct SkinnedBodyRecord {
    const Corners* triangles;  // in d their flags
    const Row* vertices;
    const int* bones;
    const float* weights;
    const int* vertex_starts;  // by patch
    const int* part_starts;    // by patch
    const int* part_bones;
    const Row* part_boxes;
    int level_starts[kBodyLevels + 1];  // among the nodes of its tree
    int levels;
    int triangle_count, vertex_count;
};

struct SkinRecord {
    const int* bones;  // kInfluences for each particle; null without a skin
    const float* weights;
    const float* travel;   // null if unlimited
    const Row* backstops;  // rest normal and distance; null without
    const Row* capsules;
    const int* capsule_bones;
    const SkinnedBodyRecord* body;  // null without
    Vec3<float> probes[2];          // see cloth/cuts.h
    int probe_bones[2];
    int middle;  // the particle that stands for the whole skin
    int capsule_rows;
    float backstop_radius;
};

// Rows that are interpolated from their starts to their targets during a frame.
struct Track {
    Row* starts;  // as of the last substep: the kernel moves them on
    Row* targets;
    int rows;
};

struct Colliders {
    Track spheres, capsules, planes;
    Track convexes;  // for each, a row whose w is its number of planes, and then those
    Track triangles, fields;
};

struct Pose {
    double origin[3];
    Vec4<float> rotation;
};

// A cloth's local frame, and its velocities in world space.
struct LocalFrame {
    Pose pose;
    Vec3<float> velocity, spin;
};

// See cloth/cuts.h.
struct SkinMotion {
    Vec3<float> first, second;  // the probes' velocities
    Vec3<float> usual;          // the second's, averaged over a moment
    float agitation;            // the most that it has lately differed from that
    int is_cut;
};

struct ClothStatus {
    double carry;  // the fraction of a substep left over for the next frame
    LocalFrame from, to;
    Pose felt;      // as of the last frame that had a substep
    double unfelt;  // the seconds since; negative while the cloth is disabled
    Vec3<float> low, high;
    float top_speed_squared;
    float since_sleep_test;
    int quiet_tests;
    int asleep;   // for how many frames, up to two, after which both outputs are the same
    int started;  // zero until the first frame, which begins from the rest pose
    int failed;
    float fade;  // from 0, for full detail, to 1, for plain skinning
    SkinMotion skin;
};

// A finished frame, in the order of the input vertices.
struct ClothOutput {
    Vec3<float>* positions;
    Vec3<float>* velocities;
    ClothStatus* status;
};

enum Command : int {
    kWake = 1,
    kSleep = 2,
    kTeleport = 4,
    kHalt = 8,
    kPositionsPlaced = 16,
    kVelocitiesPlaced = 32,
    kDress = 64  // the positions that were placed are the skin's
};

// Most are the settings of the same names.
struct ClothSettings {
    double frequency;
    Pose pose;
    float shares[kConstraintKinds];  // of a constraint's error, removed in one pass
    float angle_share, tether_share, motion_share, self_collision_share;
    float link_strength;        // turns a stiffness into a strength, at this frequency
    Vec3<float> velocity_kept;  // by damping, in one substep
    float particle_mass;        // the mean
    float extent;               // the side of a square of its area
    float top_frequency;        // the most that a load may ask for
    float resolving_frequency;  // from which its material is as stiff as it should be
    float material_slack;       // below that, the share of its rest lengths at which links and tethers hold
    float slipping_pull;        // squared: see `friction_under`
#include "cloth/setting_fields.h"
};

struct ClothRecord {
    FabricRecord fabric;
    TilesRecord tiles;
    PinsRecord pins;
    FacesRecord faces;    // empty unless a feature needs them
    HingesRecord hinges;  // likewise
    LongLinksRecord long_links;
    ElementsRecord elements;
    GasRecord gas;
    ClustersRecord clusters;
    SkinRecord skin;
    ClothOutput outputs[2];  // a frame reads one and writes the other
    Colliders own;
    Colliders active;     // the same, or room for them with the skin's and the world's
    Row* triangle_boxes;  // room for a tree over the active triangles
    Row* capsule_bounds;  // room for two rows for each active capsule, if there are enough to be worth it
    Track bones, pin_targets, virtual_particles;
    Track motion_constraints, separation_constraints, accelerations, self_collision_subset;  // by particle
    Track attachments;  // by particle: a point in a body's frame, and in w that body's slot, or zero
    ClothSettings settings;
    int commands;
    int command_frame;  // the one frame that `commands` are for
};

// Which part of a cloth's working state is in the fast memory of the block or thread that runs it.
enum Residence : int { kNothingLocal, kPositionsLocal, kEverythingLocal };

struct BodyDelta;
struct NearColliders;

// Memory that cloths take turns at, when they push more bodies than they have room for.
struct DeltaPool {
    BodyDelta* deltas;
    int* locks;
    int count;  // of slots
    int deltas_per_slot;
};

// The work of one GPU block or one CPU thread: a whole cloth, or one member's part in a team.
struct ClothJob {
    const ClothRecord* cloth;
    Row* scratch;                  // the working state that is not local
    Row* spare;                    // a row for each triangle or particle, if a feature needs it
    Row* homes;                    // for StoredHomes, and then a PosedBody
    Row* tile_rows;                // a second copy of the positions, then TileStates
    unsigned long long* arrivals;  // the team's barrier: it only ever counts up
    void* nearby;                  // memory for NearbyBodies, if the world has bodies
    NearColliders* near_colliders;
    const DeltaPool* delta_pool;
    int* scratch_slots;  // null, or a flag for each set of scratch, spare and homes that jobs share
    int scratch_slot_count, rows_per_slot;
    int scratch_slot;              // the set that they point into
    int local_spare, local_homes;  // the row of local memory at which they are instead, or zero
    int member;
    int members;
    Residence residence;
    int full;  // whether the cloth uses a feature that the basic path lacks
};

struct WorldRecord {
    Colliders colliders;  // in world space; their starts are the last frame's targets
    Grid wind_field;
    Vec3<float> wind;
    int has_viewpoint;
    double viewpoint[3];
};

enum Alarm : int { kFailure, kOverflow };

struct FrameInput {
    double dt;
    double time;  // at its start
    const WorldRecord* world;
    const Row* vacated;  // null, or a row with a count, and then balls that bodies have suddenly left
    int* alarms;         // by Alarm. The host reads them
    const BodyProxy* proxies;
    Impulse* impulses;
    Vec3<float> gravity;
    int body_count;
    int number;  // its lowest bit picks the output that holds the last frame
    int world_changed;
};

struct FollowingInput {
    Arrivals arrivals;
    FrameInput frame;
};

enum View : int { kNormals, kWorldPositions, kWorldBounds };

// A result to compute from a finished frame of consecutive cloths.
struct ViewRequest {
    ClothOutput first;
    FabricRecord fabric;
    FacesRecord faces;
    Vec3<float>* result;
    int cloths;
    View view;
};

enum DeviceInput : int { kSpheres = 1, kCapsules, kBones };

// New targets for one track of consecutive cloths. Strides are in rows.
struct DeviceInputRequest {
    const float* source;
    Row* targets;
    unsigned long long* verdict;  // set to the ticket of a request that is refused
    int* refusal;                 // set to that request's kind, for the host to read
    unsigned long long ticket;
    int cloths, rows, source_stride, capacity;
    DeviceInput kind;
};

}  // namespace treadle
