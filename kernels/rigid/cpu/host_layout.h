// What Python hands to the host's own code for bodies, whichever device they are on.
#pragma once

#include "rigid/layout.h"

namespace treadle {

// A change to a run of records. Its two lists of values each have none, one for all, or one for each.
struct BodyEdit {
    BodyRecord* records;
    long long frame;
    int count;
    int first_bytes, second_bytes;
};

// A field of a BodyRecord, in bytes. `stamp` is that of its stamp, or 0.
struct BodyField {
    int offset, size, stamp;
};

// A body as queries see it. It is small, so that following a frame need not read the records.
struct QueryLeaf {
    const ShapeRecord* shape;  // on the host; null in a slot that is free
    long long placed_at;       // the later stamp of its position and its rotation
    Vec3<float> position;
    Quaternion rotation;
    int id;
    unsigned group;
    int item;
    int is_sensor;
    float radius;  // of a ball around `position` that holds it; 0 if its box is tight instead
};

struct QueryTree {
    QueryLeaf* leaves;  // by slot
    Row* boxes;
    int* order;       // the slot of each item
    Bits* keys;       // two for each slot
    long long tests;  // of boxes, since it was sorted
    int slots;
    int is_sorted;  // whether it ever was
    int has_moved;  // whether anything has since
};

// What a QueryTree has to catch up with.
struct TreeUpdate {
    QueryTree* tree;
    const BodyRecord* records;
    const ShapeRecord* const* shapes;  // on the host, by slot
    const Vec3<float>* positions;      // of a frame that the tree has not seen, or null
    const Quaternion* rotations;
    long long frame;
    int finished_slots;  // how many that frame had
    int runs;            // of slots that were edited
};

// A point and a vector for each of `count` queries. Either list may have one for all.
struct QueryArguments {
    double limit, shortest;  // of a vector's numbers, and of its length
    long long point_bytes, vector_bytes;
    int count;
};

struct BeganEvent {
    int a, b;
    Vec3<float> point, normal;
    float impulse;
};

struct EndedEvent {
    int a, b;
    Vec3<float> normal;
    float impulse;
};

}  // namespace treadle
