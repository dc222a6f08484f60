// Bodies that gases bear. Impulses reach a body as kicks between frames, which a light one under a heavy one
// would take alone. So those that lie on each other are a stack, which gases move as one body.
#pragma once

#include "core/spatial.h"
#include "coupling/layout.h"

namespace treadle {

constexpr int kStackBlock = 256;
constexpr int kMostBearings = 32, kMostLayers = 16;
constexpr int kNoStack = -1;

struct StackedBody {
    int stack;            // the lowest slot in it, or kNoStack
    int is_upper;         // it lies on another of them, and so is not one of the stack's feet
    int is_propped;       // it lies on something else too
    int is_uncovered;     // nothing is over it that could weigh on it
    int lower;            // one that it lies on, if it is an upper one
    Vec3<float> closing;  // its velocity past that, as far as their contact will stop it
    float wait;           // the seconds until it lands on that, if it does so in this frame
    float burden;         // the mass that a gas feels through it, or zero if that is its own
};

// Its motions and momenta are about its centre of mass, and so are its arms.
struct Stack {
    Box box;
    Vec3<float> centre;
    float mass;
    Symmetric<float> inertia;
    Symmetric<float> turning;  // that, as though the mass were spread over its supports
    // Of the gases that support it: their mean place, how their shares of its weight vary with their
    // places, and how far its centre is from where those shares act.
    Vec3<float> middle, slope, overhang;
    int supports;
    int is_propped;
    Spatial<float> blow;        // the velocity that its feet gain as the rest catches up with them
    float wait;                 // the seconds until then
    float pressing, steadying;  // see `eased`
    int count;                  // zero if gases take its bodies one by one
    const int* members;
};

// One gas's part in bearing a stack. It moves a replica, with a share of the stack's mass and inertia.
struct Bearing {
    const Stack* stack;
    Vec3<float> arm;       // to the replica's centre
    float share, weight;   // the second is its share of that, or zero if it is no support
    Spatial<float> asked;  // the momenta that its contacts have lost so far in the frame
    Spatial<float> given;  // the part of those that the stack takes
    Spatial<float> moved;  // that, summed over time
};

// Found in each frame, for a gas that pushes bodies.
struct Bearings {
    const StackedBody* bodies;
    int count;
    Bearing all[kMostBearings];
};

// Where a gas is as the frame starts. Its boxes are empty if it bears nothing.
struct GasPlace {
    Box core;   // well inside it
    Box reach;  // what meets this may lie on it
    unsigned group, mask;
};

// Memory for finding the stacks. `places` are by gas, `bodies` and `parents` by slot, and the other lists
// have room for all slots.
struct StackMemory {
    GasPlace* places;
    StackedBody* bodies;
    int *parents, *found, *members;
    Stack* stacks;  // at the places of their first `members`
    Box* box;       // around the gases, and then around a layer
    int* count;     // of those found
};

}  // namespace treadle
