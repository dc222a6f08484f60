// What solvers hand to a meeting, in which their items touch and pull each other. All is in world space.
#pragma once

#include "coupling/layout.h"

namespace treadle {

constexpr int kMeetingBlock = 256;
constexpr float kLeastMeetingFrequency = 600.0f, kMostMeetingFrequency = 12000.0f;
constexpr int kMostPieceBodies = 16;
constexpr int kMostBearers = 8;
constexpr int kPinned = 1, kOnFirstBody = 2;

enum PieceKind : int { kStrand, kSheet, kSolid };

// A triangle. Each edge is owned by one: `sides` has a bit for each that is this one's, from ab on.
struct alignas(16) PieceFace {
    int a, b, c;
    int sides;
};

struct alignas(8) PieceLink {
    int other;
    float measure;  // a sheet's length at rest; else its stiffness for a unit modulus
};

// A point with no mass of its own, which is a weighted mean of others. Unused places come last, with no
// weight.
struct alignas(16) Rider {
    int points[kMostBearers];
    float weights[kMostBearers];
};

// What the items of one shape share. A solid's faces are between its riders. A strand has none, unless it
// touches other such strands: then each segment is one, with its end twice.
struct PieceMesh {
    const PieceFace* faces;
    const int* link_starts;
    const PieceLink* links;
    const Rider* riders;  // its last points
    int point_count, first_rider, face_count;
    PieceKind kind;
    float bulge;  // how far what is drawn stands out of its faces
};

// What the host knows of an item.
struct PiecePlan {
    PieceMesh mesh;
    const void* record;  // its solver's
    int first_node, first_face;
};

// An item in one frame. Its solver writes the members up to `can_move`, and clears the others.
struct Piece {
    Box box;      // around its nodes' paths
    Box travels;  // around how far they go
    float mass, spacing, radius, friction, gravity_scale;
    float modulus, sound_speed;  // zero if its links are as good as rigid
    float link_scale;            // turns its links' lengths at rest into their limits. Zero if it is elastic
    float link_slack;            // the share by which a sheet's own weight may stretch them beyond that
    float firmness;  // how a gas draws a sheet back to its shape, as an acceleration for each metre
    Vec3<float> wind;
    float drag, lift;          // a sheet's coefficients, times half the air's density
    float speed, sleep_speed;  // the first is its greatest as the frame started
    unsigned group, mask;
    int hangs_still;  // a sheet with no pins that could move
    int is_present, is_asleep, can_move;

    int is_near, is_tied, is_stirred, is_active, is_listed, is_new;
    int first_near, first_active, first_riding;  // where those lists have its nodes
    float coarseness;                            // 1 / the least spacing among the pieces near it
    float burden;                                // the greatest mass that one of its points stands in for
    float load, borne;           // the greatest force on it, and mass that lies or hangs on it
    float ballast;               // the share of its nodes' mass that is not their own
    unsigned long long support;  // one more than its last pinned node, or zero
    unsigned long long bearer;   // one more than a piece that it lies on, or zero
    float resistance;            // the deceleration that the loss in its contacts may give
    long long travelled[3];      // its mean velocity in the frame, if it is a solid
    long long facing[3];         // its nodes' together, as the frame starts
    Vec3<float> mouth;           // a canopy's: that as a direction
    float cupping;               // the share of its drag that is a pressure
    float squeezed;              // from 0 to 1: how far a load on its gas outweighs it
    long long moments[3][3];     // a gas's: its nodes' mean arm, and the squares and products of those
    Vec3<float> centre;          // a gas's, of mass
    Symmetric<float> turning;    // the inverse of its inertia, for a unit mass
    long long strayed[2][3];     // the mean of how far its nodes are from their shape, and of its moment
    long long calmed[3];         // the mean velocity that its vibrations had
    float furthest;              // that any of its points has gone in the end, as a speed, squared
    long long mean_square;       // of that speed, for a solid, in fixed point
    int grounded;                // how many of its points rest on bodies
    int body_count;
    int bodies[kMostPieceBodies];
};

// A point, as its solver has moved it through the frame.
struct alignas(16) MeetingNode {
    Vec3<float> start;
    float inverse_mass;
    Vec3<float> travel;
    int piece;
    Vec3<float> velocity;  // at the end
    float length;          // of a strand at rest, from this to the next. Zero if it is parted there
    int anchor;            // the pin that it stays within its `tether` of, if that has a length
    float tether;
    Vec3<float> last_velocity;  // at the start, but for a solid
    unsigned long long
        holder;  // zero, kPinned, or kOnFirstBody plus the slot of a dynamic body that it pulls
    unsigned long long partner;  // one more than the piece that it is tied to, or zero
};

// What the meeting has added to a point's motion.
struct alignas(16) NodeChange {
    Vec3<float> shift;
    int load;  // the contacts that push it in this substep, by their weights
    Vec3<float> velocity;
    float mobility;  // its inverse mass, with all that it stands in for
    Row ground;      // the normal of the nearest body, and how far it may go towards that
    Vec3<float> ground_velocity;
    Vec3<float> linked;  // its shift, once the links have acted
    Vec3<float> bend;    // of its free path, which is a parabola
    int facing[3];       // a third of its faces' areas, along their normals, in fixed point
    float tensions[2];   // the mean that it has added to a strand's segments before and after it
    long long pushes[3];
};

// How much more than by its mass each side of a contact gives way.
struct Gains {
    float first, second;
};

struct Tie {
    Rider ends[2];
    int pieces[2];
};

struct TiePull {
    Vec3<float> direction;  // of the gap that it began with
    float slack;
    Vec3<float> push;
    float recovery;
    int is_active;
};

enum MeetingPairKind : int { kPointAndFace, kTwoEdges };

struct alignas(16) MeetingPair {
    int nodes[4];
    float weights[4];  // those of the second feature are negative
    Vec3<float> normal;
    float thickness;
    Vec3<float> apart;     // the nodes' starts, mixed by the weights
    float slack;           // overlap that it began with, which is undone slowly
    Vec3<float> measured;  // their mixed moves when the weights were found
    float friction;
    Vec3<float> grip;  // their mixed moves at which friction pulls neither way
    MeetingPairKind kind;
    Vec3<float> push;
    float recovery;
    float pressed;  // the rest of that overlap, which a load may have made
    Gains gains;
    int is_pushing;
};

struct MeetingCounts {
    int near_nodes, active_nodes, active_riders, pairs;
    int is_due;       // whether any are tied, or would touch if nothing were done
    int gases;        // whether any piece that is moved holds one
    float pace;       // the furthest that two pieces close in the frame, in spacings
    float frequency;  // that the loads ask for
};

struct MeetingRecord {
    const PiecePlan* plans;
    Piece* pieces;
    MeetingNode* nodes;
    NodeChange* changes;
    Row* places;  // where each node would be alone; in w its inverse mass times its share of links
    Row* shifts;  // its shift, before the links have acted
    Row* moves;   // how far it is from its start
    int *near_nodes, *active_nodes;
    const int* face_pieces;
    Row *piece_boxes, *face_boxes;
    MeetingPair* pairs;
    const Tie* ties;
    TiePull* pulls;
    int* holds;  // for each body, how many nodes stand in for it
    MeetingCounts* counts;
    unsigned long long* arrivals;
    int piece_count, node_count, face_count, tie_count, pair_room, slot_room;
    int members;  // of its team
};

struct MeetingFrame {
    const BodyProxy* proxies;
    Impulse* impulses;
    Vec3<float> gravity;
    float dt;
    int body_count;
    int unused;
};

// One solver's consecutive pieces, for its kernels that publish them and take the changes.
struct PieceRange {
    const PiecePlan* plans;
    Piece* pieces;
    MeetingNode* nodes;
    const NodeChange* changes;
    int first, count;
};

}  // namespace treadle
