// What the kernels need for a cloth that can tear. Corner 3t + k is the kth of triangle t, and the half-edge
// of that number runs from it to the next.
#pragma once

#include "cloth/layout.h"
#include "cloth/render_layout.h"
#include "coupling/meeting/layout.h"

namespace treadle {

constexpr int kTearingBlock = 512;
constexpr int kFacetsPerShard = 2;  // so few can own all of their corners and sides
constexpr int kMostCracks = 8;      // that start in one frame
// Under a load, links are at most so stiff that waves run at this speed, in m/s. So they have a strength.
constexpr float kTearingWaveSpeed = 100.0f;

struct HalfEdge {
    int opposite;     // or -1
    int can_tear;     // whether just two triangles meet at it
    int is_diagonal;  // of a quad
    float length;
    float across;  // between the far corners of its two triangles, laid flat; zero if that misses it
    float area;    // of its triangle
};

// A way along the triangles between a link's ends. A link has up to two, and one on each side of a tear.
struct LinkRoute {
    int from, to;    // corners, or -1
    int crossed[3];  // half-edges, or -1
};

// engine/cloth/cooking/tearing.py makes it.
struct WholeMesh {
    const int* vertices;  // by corner, as are the next two
    const int* particles;
    const HalfEdge* half_edges;
    const int* corner_starts;  // by particle
    const int* corners;
    const LinkRoute* routes;
    const int* near_together;  // the triangles, in an order that suits a tree
    int corner_count;
};

// For surface contact.
struct WholeClusters {
    const int* triangles;  // kClusterSize for each cluster; -1 where it has no more
    const int* flags;      // by triangle, as in a Facet
};

struct TearStatus {
    int version;  // rises with each change
    int vertex_count, particle_count;
    int first_new;  // of the vertices that the frame has added
    int is_torn;
    float frequency;  // that its strain asks for: see cloth/tearing/strength.h
};

// A particle's vertices are added together, and the first stands for it.
struct AddedVertex {
    int parent, particle;
};

// All the state that tearing has. It is among a frame's outputs.
struct Topology {
    TearStatus* status;
    int* vertices;  // by corner
    AddedVertex* added;
    unsigned char* torn;  // by half-edge
};

constexpr int kMostShots = 32;  // in one frame

// What a team tells each other.
struct TearingNotes {
    unsigned long long arrivals[16];
    unsigned long long worst[kMostCracks];  // a strain's bits, and then the complement of its particle
    unsigned long long shots[kMostShots];   // one more than a body's slot
    unsigned long long first_torn;          // the complement of the first half-edge that this frame tore
    unsigned long long fitted;              // the vertices, and then the particles, that had room
    int is_built, version;                  // of the TornTables
    int cluster_count;
    int queued[3];
    int first_colours[kConstraintKinds + 1];
    float most_strain, pin_spread, relief;
};

// What follows from a Topology and the cloth's settings. It is made anew when those change, and never saved.
// Most are as in a ClothRecord, and those of features that no cloth of the group has are null.
struct TornTables {
    int* particles;  // by corner
    int* sources;    // by particle: the fabric's
    int *particle_of_vertex, *vertex_of_particle;
    Link* links;
    float *rest_lengths, *link_stiffness;
    ShortLink* short_links;
    int* colour_starts;
    Row* rest;
    int *anchors, *target_rows;
    float* tether_lengths;
    Corners *triangles, *hinges;
    int *corner_starts, *corners;
    Element* elements;
    float* masses;
    int *force_starts, *forces;
    int* bones;
    float *weights, *travel;
    Row* backstops;
    ClusterShape* shapes;
    int* neighbours;
    // Scratch memory.
    int* roots;           // by corner
    int* twins;           // two for each colour
    int* queues;          // three for each particle
    long long* keys;      // by particle or cluster
    long long* partials;  // by thread
};

// The same for a PieceMesh, which other solvers' items meet. It has the spare particles too, without links.
struct TornPiece {
    PieceFace* faces;
    int* link_starts;
    PieceLink* links;
    int point_count;
};

// Two triangles in world space, abc and acd; or else it mends the cloths.
struct Blade {
    double corners[4][3];
    int first_cloth, end_cloth;
    int mends;
};

struct TearRecord {
    const ClothRecord* given;  // as the host has staged it, for the whole fabric
    ClothRecord* cloth;        // what the frame runs
    WholeMesh whole;
    const Link* hinge_halves;  // the half-edges of each of the fabric's hinges
    WholeClusters clusters;
    Topology topologies[2];  // as its outputs
    TornTables tables;
    TornPiece piece;
    TearingNotes* notes;
    const Blade* blades;
    int blade_count, blade_frame;  // the one frame that they are for
    int place;                     // in its group
    int capacity;                  // for vertices
};

// A point of a triangle, and vectors along its first side, across that, and along the smooth normal.
struct CornerPlace {
    int triangle;
    float weights[2];
    Vec3<float> offset, normal, tangent;
};

// A corner of a render mesh follows its vertex's place, unless a tear has come between that and the middle of
// its own triangle. Then a pair of the corners on the way has parted.
struct DrawnCorner {
    CornerPlace usual, home;
    float handedness;
    int first_pair, end_pair;
};

struct DrawnCorners {
    const DrawnCorner* corners;
    const Link* pairs;
    int count;
};

// For consecutive cloths of a finished frame.
struct TornViewRequest {
    WholeMesh whole;
    DrawnCorners drawn;
    Topology first;
    const int* particle_of_vertex;  // the fabric's
    const Vec3<float>* positions;
    Vec3<float>* normals;
    RenderVertex* result;
    int cloths, vertex_count, capacity;  // the second is the fabric's
    float spacing;
};

}  // namespace treadle
