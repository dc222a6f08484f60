// What the soft bodies' kernels share with Python. An item's points are the given vertices. They ride in the
// cells of a cage, whose nodes are what moves. So does its hide, which is the mesh that collides.
#pragma once

#include "core/spatial.h"
#include "deformable/layout.h"

namespace treadle {

constexpr int kContactsOfPoint = 3;  // as in a corner
constexpr int kNodesInRun = 128;     // of a sum over the nodes
constexpr int kCellsInPack = 16;
constexpr int kSoftBlock = 256;  // threads
constexpr int kKnownStands = 8;  // that a body remembers
constexpr int kContactBytes = 128;
constexpr float kStepMargin =
    1.75f;                          // on the square of the frequency, for damping and for partly filled cells
constexpr float kHeadroom = 1.15f;  // for the stiffness of the volume, which grows as a cell deforms
constexpr float kStiffening = 5.0f;   // that damping adds in quick motion, for a damping ratio of 1
constexpr float kLeastRatio = 0.25f;  // to which the frequency may limit Poisson's

// The first has the nodes' positions, their velocities, their memories of those, and the origin that the
// positions are measured from. A clearing leads from a point of the hide to its last place that was clear of
// everything. The next two say whether the user has set the vertices' positions or velocities.
enum SoftExtra : int { kNodeMotion, kFootholds, kClearings, kIsMoved, kIsPushed, kMemories };

// What a contact remembers of the last substep.
struct Foothold {
    Vec3<float> strayed;  // how far it has slipped while it should have stuck
    float sunk;  // how far its own motion has taken it in; negative if it slid, and zero if there was no
                 // contact
};

// What a body knows of one that it rests on: see soft/stands.h. Pushes and loads are accelerations.
struct Stand {
    Spatial<float> freedom,
        evidence;  // by its modes: the share of a push that moves it, and the weight of that
    Spatial<float> velocity, acceleration;  // as the frame started
    Spatial<float> push, push_change;       // of all items, in the frame
    Spatial<float> load, debt;              // this one's, and the velocity that it has yet to hand over
    Spatial<float> kick;                    // with which the copy started
    float sharers, speed, seconds;
    float ridden, idle;            // the seconds since the soft body landed on it, and since it last pressed
    float alone;                   // 1 if nothing else holds the soft body up, and 0 if much does
    float lent_mass, lent_moment;  // for the next frame
    float taken_mass, taken_moment;  // in this one
    float name;                      // 1 + its slot, or 0 if there is none
};

struct SoftMemory {
    Stand stands[kKnownStands];
    float untangling;  // the seconds left: see soft/self_search.h
};

struct alignas(16) Embedding {
    Vec3<float> at;  // from 0 to 1 inside the cell
    int cell;
};

// Where a point of the hide lies on the given mesh, or a given vertex on the hide.
struct Source {
    int vertices[3];
    float weights[3];
};

struct HideFace {
    int points[3];
    float depth;  // of a ball that fits beneath it
};

struct SoftSizes {
    Vec3<float> sides;  // of a cell
    float volume;
    float size;        // the longest side of the cage
    float wavenumber;  // the slowest vibration's angular frequency, over the speed of sound
    float reach;       // the longest edge of the hide
    float room;        // by which its parts have to close before they can touch
    int tree_rows;     // of a BoxTree over the hide's faces
    int cell_count, node_count, vertex_count, hide_point_count, hide_face_count, run_count;
};

struct SoftModel {
    SoftSizes sizes;
    const int* corners;                     // 8 nodes for each cell
    const Row* cell_centres;                // of the material, and its volume
    const Row* cell_variances;              // likewise
    const Row* nodes;                       // at rest, and their shares of the mass
    const int *node_starts, *node_corners;  // each node's corners, as corner * cells + cell
    const int* nearest_vertices;            // of the nodes
    const int* run_starts;  // of the runs of nodes; then 0 and the number of runs, 0 and that of vertices
    const Embedding* embeddings;  // of the vertices, and then of the hide's points
    const Row* fits;  // each vertex's part in the affine map that is nearest to a field on the vertices
    const Vec3<float>* rest_vertices;
    const Source *sources, *seats;  // of the hide's points, and of the vertices
    const Row* rest_hide;           // each point's place, and its normal with a depth that is inside
    const int* landmarks;           // four of them, far apart
    const HideFace* hide_faces;
    const int* triangles;         // the given ones
    const int *fan_spans, *fans;  // where in `fans` each vertex has the triangles that give its normal
};

struct SoftRecord {
    DeformableRecord item;
#include "soft/setting_fields.h"
};

// A block's or a thread's part in a launch.
struct SoftJob {
    int slot, member, members;
};

struct SoftLaunch {
    const SoftRecord* records;
    const SoftJob* jobs;
};

// The rest is scratch memory.

// In fixed point.
struct alignas(16) NodeSums {
    long long velocity[3];
    long long load;  // the weights of all that push it, each of which meets that share of its mass
};

// A point or a face of the hide.
struct alignas(16) Feeler {
    Vec3<float>
        place;  // a point's last place that was clear of everything; a face's weights where it touches
    float clearance;
    int is_near, is_held, contacts;
};

// A point of the hide against one of its faces.
struct alignas(16) SelfContact {
    Vec3<float> normal;
    float depth;
    Vec3<float> weights;
    int face;  // or -1
};

struct alignas(16) SoftTotals {
    Row moments[4];
    Row fits[3];
    long long refund;  // of speed along gravity, in fixed point
    long long contact_sums[4];
    unsigned long long
        wall;  // the face that is nearest to a controller, and how far it must rise: see soft/walkers.h
    float lift;
    int near, held, facing, flattened;
    float warp, warp_rate;  // squared: see soft/self_search.h
};

}  // namespace treadle
