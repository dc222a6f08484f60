// A rope's working state in a frame. Forces are held as impulses over a substep, and stiffnesses as masses.
#pragma once

#include "deformable/frame.h"
#include "ropes/algebra.h"
#include "ropes/banded.h"
#include "ropes/layout.h"

namespace treadle::ropes {

constexpr float kHalfTurn = 3.14159265f;

TREADLE_INLINE float area_of(float radius) { return kHalfTurn * radius * radius; }
TREADLE_INLINE float second_moment_of(float radius) { return 0.25f * area_of(radius) * radius * radius; }

// A rope's rows of its group's model, and of one output.
struct Rest {
    const Quaternion* rotations;
    const float* lengths;
    float total;

    TREADLE_INLINE explicit Rest(const DeformableRecord& item) {
        const RopeModel& model = item.model_as<RopeModel>();
        const ptrdiff_t first = ptrdiff_t(item.member) * item.point_count;
        rotations = model.rest_rotations + first, lengths = model.rest_lengths + first;
        total = model.total_lengths[item.member];
    }

    TREADLE_INLINE Quaternion bend(int index) const {
        return compose(inverse(rotations[index - 1]), rotations[index]);
    }
};

// The length that it is wound towards.
TREADLE_INLINE float wanted_length(const RopeRecord& record, const Rest& rest) {
    return record.target_length > 0.0f ? record.target_length : rest.total;
}

enum NodeFlag : int {
    kIsHeld = 1,     // the point
    kGivesWay = 2,   // what holds it
    kIsOpen = 4,     // there is no segment: it is cut, or this is the last point
    kIsClamped = 8,  // one thing holds both ends of the segment
    kRunsFree = 16,  // the point is between two legs whose tether has the friction there
};

// What a pass has found, anywhere on the rope.
enum Finding : int { kUnsettled = 1, kStrayed = 2, kSunk = 4, kTouchesItself = 8, kWild = 16 };

constexpr int kAtPoint = -1, kAtSegment = -2;  // the keys of contacts with obstacles

struct alignas(16) Contact {
    Vector normal, surface_velocity;
    Vector last_impulse, impulse;  // on the rope, in the last substep and in this one
    float least_speed;             // along the normal. It pushes if the rope is slower
    float share, other_share;      // how far along the segment it is, and along the other
    float friction, mobility;      // the obstacle's
    float rolling;                 // a wheel's mobility along its rim
    float stiffness, grip;         // along the normal and across it, as the last solve had them
    int key;                       // the other segment, if the rope touches itself
    int obstacle, slot;
    int overruns;  // whether it gives way, but may reach what lies behind the rope
};

// A change to a point's velocity and its segment's spin, or the impulses that make one.
template <class Number>
struct Motion {
    Vec3<Number> linear, angular;
};

// For conjugate gradients, which only a rope that touches itself needs.
template <class Number>
struct Krylov {
    Motion<Number> residual, search, loads, product;
    Vec3<Number> search_force;
    Number term;  // of a sum
};

// And for a segment in a leg of a span: see ropes/tethers.h.
struct RopeNodeExtra : Krylov<double> {
    int span;  // or -1
    float rest_length;
    float pull, yield;  // the tether's, and what the rope adds as it stops yielding
    unsigned char leg;
    bool is_yielding, is_straight;
    bool is_guided;  // in a route, and not in a leg
};

struct NoExtra {};

template <class Number, class Extra>
struct Node : Extra {
    Block<Number> block;         // the segment's force, and the change of its spin
    Symmetric<Number> mobility;  // the point's, with its contacts
    Matrix<Number> leverage;     // what the segment's spin takes from its velocity, through those
    Vec3<Number> drift;          // its change of velocity, but for the rope's forces
    Motion<Number> change;       // what the solve gives
    Vec3<Number> force;          // on this point from the next
    Vector position;             // from the origin, as the substep started
    Vector velocity, free_velocity, searched_velocity;
    Vector clamp_spin;               // what the rope has added to its holder's, in this substep
    Quaternion rotation, rest_bend;  // the latter from the frame of the segment before
    float length, mass;
    float load;       // the size of the force, for stiffnesses
    float tension;    // in newtons: the mean of the frame, so far
    float allowance;  // how deep it may lie in an obstacle, since a pin nearby does
    float arc;        // from the first point
    int contact_count;
    unsigned char flags, is_buckled;
};

struct Header {
    int findings[3];  // taken in turn, so that one can be cleared while another is read
    float stride;     // the most that a segment's ends can be apart in the substep
};

// Ropes solve in double precision, or a load 10,000 times a point's mass would be lost in rounding.
struct RopeKind {
    using Number = double;
    using Extra = RopeNodeExtra;
    static constexpr bool kIsHair = false;
    static constexpr int kContacts = kRopeContacts, kNodeBytes = kRopeNodeBytes;
};

struct HairKind {
    using Number = float;
    using Extra = NoExtra;
    static constexpr bool kIsHair = true;
    static constexpr int kContacts = kHairContacts, kNodeBytes = kHairNodeBytes;
};

// Each thread of the team has its own.
template <class Kind>
struct Rod {
    static constexpr bool kIsHair = Kind::kIsHair;
    using Number = typename Kind::Number;
    using Node = ropes::Node<Number, typename Kind::Extra>;
    static_assert(sizeof(Node) == Kind::kNodeBytes && sizeof(Contact) <= kRopeContactBytes);
    static_assert(sizeof(Header) <= kRopeHeaderBytes);

    const RopeRecord& record;
    Obstacles& obstacles;
    Header& header;
    Node* nodes;
    Contact* contacts;
    int count;
    Vector origin;  // positions are taken from here, so that substeps round alike anywhere in the world
    float step, rate, radius;
    Vector fall;    // what gravity adds to a velocity in a substep
    bool searches;  // whether there are obstacles but hair's round ones
    int round = 0;
    float mass_share = 1.0f;  // see `mass_share_of`
    float elapsed = 0.0f;     // as the substep ends
    float wound = 1.0f;       // its length, as a share of its first

    TREADLE_INLINE Contact& contact(int index, int slot) const { return contacts[slot * count + index]; }
    TREADLE_INLINE Banded<Node> system() const { return {nodes, count - 1}; }
    TREADLE_INLINE Hold hold(int index) const { return obstacles.hold(record.item.attachment_at(index)); }
    TREADLE_INLINE bool has_segment(int index) const { return index >= 0 && !(nodes[index].flags & kIsOpen); }

    TREADLE_INLINE bool is_taut(int index) const {
        return index >= 0 && !(nodes[index].flags & (kIsOpen | kIsClamped));
    }

    // Where the substep would leave the segment.
    TREADLE_INLINE Vector chord(int index) const {
        const Node &a = nodes[index], &b = nodes[index + 1];
        return add_scaled(b.position - a.position, b.velocity - a.velocity, step);
    }

    TREADLE_INLINE Vector velocity_at(int index, float share) const {
        return share > 0.0f ? lerp(nodes[index].velocity, nodes[index + 1].velocity, share)
                            : nodes[index].velocity;
    }

    // Shares out visit(index), and ends with a barrier.
    template <class Team, class Visit>
    TREADLE_INLINE void each(Team& team, Visit visit) const {
        team.for_each_single(count, visit);
        team.sync();
    }

    // Likewise, and gives every thread all the bits that the visits return.
    template <class Team, class Visit>
    TREADLE_INLINE int find(Team& team, Visit visit) {
        int& all = header.findings[round];
        round = (round + 1) % 3;
        if (team.leads()) header.findings[round] = 0;
        int own = 0;
        team.for_each_single(count, [&](int index) TREADLE_INLINE_LAMBDA { own |= visit(index); });
        if (own) set_bits_atomically(all, own);
        team.sync();
        return all;
    }
};

}  // namespace treadle::ropes
