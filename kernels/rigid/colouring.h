// Gives constraints colours, so that those of one colour share no dynamic body, and orders them by colour.
//
// A constraint keeps its colour from step to step. New ones bid for their bodies in rounds, and whoever wins
// both takes the first colour that is free. Nothing depends on which thread comes first.
#pragma once

#include "rigid/islands.h"
#include "rigid/solver_body.h"

namespace treadle {

template <class Team>
class Colouring {
  public:
    TREADLE_INLINE Colouring(Team& team, const RigidStep& step, int pairs)
        : team_(team), step_(step), counters_(*step.counters), pairs_(pairs) {}

    // Before a barrier of the caller's, along with clearing each body's `taken_colours` and `bids`.
    TREADLE_INLINE void prepare() {
        team_.for_each_single(kMaskColours, [&](int colour) { step_.colour_starts[colour] = {}; });
        if (team_.leads()) counters_.uncoloured = counters_.last_contest = 0, counters_.colours = 0;
    }

    // Returns the number of colours. Constraint i is then at its colour's start plus places[i].
    TREADLE_INLINE int run() {
        team_.for_each_single(pairs_ + step_.joint_slots, [&](int index) { keep_or_list(index); });
        team_.sync();
        const int uncoloured = counters_.uncoloured;
        for (int round = 1; uncoloured && counters_.last_contest == round - 1; ++round) {
            if (team_.leads()) step_.colour_starts[kMaskColours + round - 1] = {};
            team_.for_each_single(uncoloured, [&](int entry) { bid(step_.worklist[entry], round); });
            team_.sync();
            team_.for_each_single(uncoloured, [&](int entry) { claim(step_.worklist[entry], round); });
            team_.sync();
        }
        const int colours = static_cast<int>(counters_.colours);
        if (team_.leads()) turn_counts_into_starts(colours);
        team_.sync();
        return colours;
    }

  private:
    // Constraints with higher colours bid again in every step. Otherwise a colour that was needed briefly
    // would keep costing a pass.
    static constexpr int kKeptColours = 12;

    TREADLE_INLINE bool moves(int slot) const { return is_movable(step_, slot); }

    TREADLE_INLINE void keep_or_list(int index) {
        const Constraint link = constraint_at(step_, pairs_, index);
        const auto is_changed = [&](int slot) {
            return step_.index == 0 && step_.scene.bodies[slot].disturbed_at >= step_.scene.frame;
        };
        if (!link.holds || !(moves(link.a) || moves(link.b))) {
            *link.colour = -1;
        } else if (*link.colour < 0 || *link.colour >= kKeptColours || is_changed(link.a) ||
                   is_changed(link.b)) {
            *link.colour = -1;
            step_.worklist[add_atomically(counters_.uncoloured, 1)] = index;
        } else {
            take(index, link, *link.colour);
        }
    }

    // Indices are scrambled, or a chain would take a round for each link.
    static TREADLE_INLINE Bits bid_of(int index, int round) {
        const unsigned mixed = index * 0x9e3779b1u;
        return Bits(round) << 32 | (mixed ^ mixed >> 15) * 0x85ebca77u;
    }

    TREADLE_INLINE void bid(int index, int round) {
        const Constraint link = constraint_at(step_, pairs_, index);
        if (*link.colour >= 0) return;
        if (moves(link.a)) raise_atomically(step_.bids[link.a], bid_of(index, round));
        if (moves(link.b)) raise_atomically(step_.bids[link.b], bid_of(index, round));
    }

    TREADLE_INLINE void claim(int index, int round) {
        const Constraint link = constraint_at(step_, pairs_, index);
        if (*link.colour >= 0) return;
        const auto wins = [&](int slot) { return !moves(slot) || step_.bids[slot] == bid_of(index, round); };
        if (!wins(link.a) || !wins(link.b)) {
            counters_.last_contest = round;
            return;
        }
        // Past the mask, the round itself is a colour: its winners share no body.
        const Bits free = ~(step_.taken_colours[link.a] | step_.taken_colours[link.b]);
        take(index, link, free ? lowest_bit(free) : kMaskColours + round - 1);
    }

    TREADLE_INLINE void take(int index, const Constraint& link, int colour) {
        *link.colour = colour;
        const Bits bit = colour < kMaskColours ? Bits{1} << colour : 0;
        if (moves(link.a)) set_bits_atomically(step_.taken_colours[link.a], bit);
        if (moves(link.b)) set_bits_atomically(step_.taken_colours[link.b], bit);
        ColourStart& count = step_.colour_starts[colour];
        step_.places[index] = add_atomically(index < pairs_ ? count.manifolds : count.joints, 1);
        if (step_.places[index] == 0) raise_atomically(counters_.colours, colour + 1);
    }

    TREADLE_INLINE void turn_counts_into_starts(int colours) {
        ColourStart start{};
        for (int colour = 0; colour < colours; ++colour) {
            const ColourStart count = step_.colour_starts[colour];
            step_.colour_starts[colour] = start;
            start = {start.manifolds + count.manifolds, start.joints + count.joints};
        }
        step_.colour_starts[colours] = start;
    }

    Team& team_;
    const RigidStep& step_;
    Counters& counters_;
    const int pairs_;
};

}  // namespace treadle
