// What solvers of deformable items share with Python. An item is points in world space.
//
// A solver's own record starts with a DeformableRecord named `item`, and then includes its setting_fields.h.
#pragma once

#include "coupling/body_delta.h"
#include "coupling/tether_layout.h"

namespace treadle {

constexpr int kMostExtras = 6;
constexpr int kSettledFrames = 2;
constexpr int kSurveyBlock = 128;  // threads, and the most items in a bunch

enum DeformableAlarm : int { kItemFailed, kTooManyObstacles, kTetherLost };

struct DeformableStatus {
    Vec3<float> low, high;  // around the points
    float top_speed_squared;
    float still_for;  // seconds
    int asleep, failed;
    int idle_frames;  // in a row, up to 2: from then on both sides hold the same
    int load_count;   // more than there is room for, if some were left out
};

// The steady accelerations that an item gave a body in the last frame. It keeps them up while it sleeps.
struct BodyLoad {
    Vec3<float> linear, angular;
    int slot, contacts;
};

// One item's rows of one side.
struct DeformableOutput {
    Vec3<float>*positions, *velocities;
    DeformableStatus* status;
    BodyLoad* loads;
    void* extras[kMostExtras];  // in the order of `Model.extras`

    template <class Value>
    TREADLE_INLINE Value* extra(int which) const {
        return static_cast<Value*>(extras[which]);
    }
};

enum HolderKind : int { kInPlace, kOnTarget, kOnBody, kOnBone };  // kernels get the last as kOnBody

struct Attachment {
    Quaternion rotation;  // the inverse of the holder's, when it took hold
    Vec3<float> place;    // a target in the world, or a point in the holder's frame
    int point;
    HolderKind kind;
    int holder;    // a body's slot
    int part;      // of the holder, if it has several
    int collides;  // whether the item still touches its holder
    int holds;     // in the first of an item's attachments to a body: how many it has to that
};

// The part of a rope between two held points that a tether joins.
struct Span {
    int first, last;
    int joint;                // the tether's slot
    float rest_length, mass;  // before any winding
    int is_swapped;           // whether its first point is the tether's end b
    int is_on_bone;
};

struct BodyMotion {
    Quaternion rotation;
    Vec3<float> centre, velocity, spin;
};

// An item's own copy of a body that it pushes.
struct PushedBody {
    BodyDelta delta;
    BodyMotion before, after;  // this substep, were it not for its pushes
    Vec3<float> drift, spin_drift;
    Vec3<float> last_linear, last_angular;  // the item's load on it in the last frame
    Vec3<float> axle;                       // a wheel's, over the root of its moment: see ropes/wheels.h
    float sharers;  // how many push it, over `ballast`: it has that much less than the body's mass
    float ballast;  // see deformable/sharing.h, also for the next two
    float eased, rushed;
    int slot;
    int is_backed;  // whether a routed tether is about to bear it: see ropes/jerks.h
    int holds, claims, contacts, last_contacts;
};

struct NearBody {
    int slot;
    int pushed;  // its PushedBody, or -1
    int is_touched;
    int is_newcomer;  // whether the item was counted as one
};

// What the survey has found out about an item's frame.
struct DeformableWork {
    unsigned long long arrivals;  // for a team's barrier, and zero as the frame starts
    Box reach;                    // all that it may get to
    NearBody* near;
    PushedBody* pushed;
    int near_count, pushed_count;
    int is_running, is_disturbed;
};

struct DeformableRecord {
    DeformableOutput sides[2];
    const void* model;  // the solver's record of `Model.parts`, which its group shares
    void* scratch;      // `Model.scratch_bytes` of its own, aligned to 16. Nothing lasts from frame to frame
    DeformableWork* work;
    const Attachment* attachments;  // in the order of their points
    const int* attachment_of;       // each point's, or -1. Null if the group has none
    const Span* spans;
    long long woken_at;  // the frame that an edit is for
    int point_count, attachment_count, span_count;
    int member;  // its place in its group
    int near_room, pushed_room, load_room;
    float radius;  // how far it reaches beyond its points
#include "deformable/setting_fields.h"

    template <class Model>
    TREADLE_INLINE const Model& model_as() const {
        return *static_cast<const Model*>(model);
    }

    TREADLE_INLINE int attachment_at(int point) const { return attachment_count ? attachment_of[point] : -1; }
};

// What all of a solver's items did to a body in the last frame, in the steps of an Impulse.
struct BodyTally {
    long long steps[6];
    long long sizes;                    // the sum of the linear loads' lengths
    long long stiffening, span_masses;  // in its own masses: see `tally_spans`
    int spans;
    int items, newcomers;  // the last are about to touch it
};

struct DeformableFrame {
    double time;  // at its start
    long long number;
    const BodyProxy* proxies;
    Impulse* impulses;
    BodyTally* tallies;
    const Row* vacated;  // balls that bodies have left, after a row with their number; or null
    int* alarms;
    TetherPull* pulls;
    Vec3<float> gravity, wind;
    float dt;
    int body_count;
    int world_changed;
};

// Items of one group that look for bodies together.
struct Bunch {
    Box box;
    float speed;  // of the fastest thing that may move them
    int first, count;
    int is_active;  // whether any of them runs
};

// Boxes around 64 slots of bodies.
struct BodyWord {
    Box all, moving;
};

struct SurveyLaunch {
    const char* records;
    Bunch* bunches;
    BodyWord* words;
    Bits* found;  // `word_room` for each bunch
    int record_bytes, bunch_count, word_room;
    int jobs;  // on the CPU
};

// Items that may hang from bones, whose slots start at `first_slot`.
struct CarryLaunch {
    const void* records;
    const struct LimbJump* jumps;
    int count, first_slot;
};

// Asks for an array that is worked out from a finished frame: `rows` for each of `count` items.
struct Derivation {
    DeformableOutput first;  // the first item's rows. The others' follow
    const void* model;
    void* result;
    int first_member, count, point_count, rows;
};

TREADLE_INLINE const DeformableOutput& last_output(const DeformableRecord& item,
                                                   const DeformableFrame& frame) {
    return item.sides[frame.number & 1];
}

TREADLE_INLINE const DeformableOutput& next_output(const DeformableRecord& item,
                                                   const DeformableFrame& frame) {
    return item.sides[~frame.number & 1];
}

}  // namespace treadle
