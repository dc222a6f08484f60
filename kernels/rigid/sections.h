// A GPU's barrier costs as much as solving a colour. So islands are dealt out into sections, one for each of
// the solver's blocks, and each colour is ordered by section. If all are small, a block takes its own through
// all the colours without waiting for the others. The results are the same either way.
#pragma once

#include "rigid/islands.h"
#include "rigid/solver_body.h"
#include "rigid/tickets.h"

namespace treadle {

constexpr int kMostInSection = 256;  // of one colour: what a block solves at once

TREADLE_INLINE ColourStart operator+(ColourStart a, ColourStart b) {
    return {a.manifolds + b.manifolds, a.joints + b.joints};
}

// For a body that has entered the solver. An island's root holds its section.
TREADLE_INLINE void deal_island(const RigidStep& step, int slot, int sections) {
    if (is_movable(step, slot) && step.parents[slot] == slot)
        step.body_scratch[slot].section = take_ticket(step.counters->islands) % sections;
}

TREADLE_INLINE int section_of(const RigidStep& step, int slot) {
    return step.body_scratch[root_of(step.parents, slot)].section;
}

// Where a section is within a colour. Until it is placed, its end counts its constraints.
TREADLE_INLINE ColourSpan& span_of(const RigidStep& step, int section, int colour) {
    return step.section_spans[section * kMaskColours + colour];
}

// Sections follow each other in any order. Each adds itself to its colour's count.
TREADLE_INLINE void place_section(const RigidStep& step, int section, int colour) {
    ColourSpan& span = span_of(step, section, colour);
    const ColourStart count = span.end;
    if (count.manifolds + count.joints == 0) return;
    if (count.manifolds + count.joints > kMostInSection) step.counters->is_sectioned = 0;
    ColourStart& total = step.colour_starts[colour];
    span.start = {add_atomically(total.manifolds, count.manifolds),
                  add_atomically(total.joints, count.joints)};
    span.end = span.start + count;
}

// Who solves the colours, where there are no sections: the whole team. rigid/cuda/sections.cuh has the other
// kind.
template <class Team>
struct WholeColours {
    Team& team;
    const RigidStep& step;

    // Those who share out a span, and whose barrier ends it.
    TREADLE_INLINE Team& crew() const { return team; }
    TREADLE_INLINE ColourSpan span(int colour) const {
        return {step.colour_starts[colour], step.colour_starts[colour + 1]};
    }
    TREADLE_INLINE bool has_body(int) const { return true; }
    // After the last colour. All of the team's work is then done.
    TREADLE_INLINE void rejoin() const {}
};

}  // namespace treadle
