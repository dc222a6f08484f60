// Gives constraints colours, so that those of one colour share no dynamic body, and orders them by colour.
//
// A constraint keeps its colour from step to step. New ones bid for their bodies in rounds, and whoever wins
// both takes the first colour that is free. Nothing depends on which thread comes first.
#pragma once

#include "rigid/contact_rows.h"
#include "rigid/sections.h"

namespace treadle {

// Constraints with higher colours bid again in every step. Otherwise a colour that was needed briefly would
// keep costing a pass.
constexpr int kKeptColours = 12;

template <class Team>
class Colouring {
  public:
    TREADLE_INLINE Colouring(Team& team, const RigidStep& step, int pairs, int lanes, int sections)
        : team_(team),
          step_(step),
          counters_(*step.counters),
          pairs_(pairs),
          lanes_(lanes),
          sections_(sections) {}

    // Before a barrier of the caller's, along with clearing each body's `taken_colours` and `bids`.
    TREADLE_INLINE void prepare() {
        team_.for_each_single(kMaskColours, [&](int colour) { step_.colour_starts[colour] = {}; });
        if (team_.leads()) counters_.uncoloured = counters_.last_contest = 0, counters_.colours = 0;
        if (team_.leads()) counters_.is_sectioned = sections_ > 1;
        if (sections_ > 1)
            team_.for_each_single(sections_ * kMaskColours,
                                  [&](int index) { step_.section_spans[index] = {}; });
    }

    // Constraint i is then at its colour's start plus places[i].
    TREADLE_INLINE void run() {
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
        if (sections_ > 1) place_sections();
        if (team_.leads()) turn_counts_into_starts(static_cast<int>(counters_.colours));
        team_.sync();
    }

  private:
    TREADLE_INLINE bool moves(int slot) const { return is_movable(step_, slot); }

    TREADLE_INLINE void keep_or_list(int index) {
        const Constraint link = constraint_at(step_, pairs_, index);
        const auto is_changed = [&](int slot) {
            return step_.index == 0 && step_.scene.bodies[slot].disturbed_at >= step_.scene.frame;
        };
        const auto is_reserved = [&](int colour) {
            return colour < kSplitColours && counters_.hubs &&
                   (hub_of(step_, link.a) || hub_of(step_, link.b));
        };
        if (!link.holds || !(moves(link.a) || moves(link.b))) {
            *link.colour = -1;
        } else if (*link.colour < 0 || *link.colour >= kKeptColours || is_changed(link.a) ||
                   is_changed(link.b) || is_reserved(*link.colour)) {
            *link.colour = -1;
            step_.worklist[take_ticket(counters_.uncoloured)] = index;
        } else {
            take(index, link, *link.colour);
        }
    }

    // Indices are scrambled, or a chain would take a round for each link.
    static TREADLE_INLINE Bits bid_of(int index, int round) {
        const unsigned mixed = index * 0x9e3779b1u;
        return Bits(round) << 32 | (mixed ^ mixed >> 15) * 0x85ebca77u;
    }

    // Whether it can take one of the colours that a hub's contacts share. It then only needs its first body.
    TREADLE_INLINE bool splits(int index, const Constraint& link) const {
        return index < pairs_ && hub_of(step_, link.b) && ~step_.taken_colours[link.a] & kSplitMask &&
               may_split(step_, step_.after.all[index]);
    }

    TREADLE_INLINE void bid(int index, int round) {
        const Constraint link = constraint_at(step_, pairs_, index);
        if (*link.colour >= 0) return;
        if (moves(link.a)) raise_atomically(step_.bids[link.a], bid_of(index, round));
        if (moves(link.b) && !splits(index, link)) raise_atomically(step_.bids[link.b], bid_of(index, round));
    }

    TREADLE_INLINE void claim(int index, int round) {
        const Constraint link = constraint_at(step_, pairs_, index);
        if (*link.colour >= 0) return;
        const auto wins = [&](int slot) { return !moves(slot) || step_.bids[slot] == bid_of(index, round); };
        const bool is_alone = wins(link.a) && splits(index, link);
        if (!is_alone && !(wins(link.a) && wins(link.b))) {
            counters_.last_contest = round;
            return;
        }
        // Past the mask, the round itself is a colour: its winners share no body.
        const Bits free = ~(step_.taken_colours[link.a] | (is_alone ? 0 : step_.taken_colours[link.b]));
        take(index, link, free ? lowest_bit(free) : kMaskColours + round - 1);
    }

    TREADLE_INLINE void take(int index, const Constraint& link, int colour) {
        *link.colour = colour;
        const Bits bit = colour < kMaskColours ? Bits{1} << colour : 0;
        if (moves(link.a)) set_bits_atomically(step_.taken_colours[link.a], bit);
        if (moves(link.b)) set_bits_atomically(step_.taken_colours[link.b], bit);
        if (is_direct(index)) return;
        ColourStart& count = is_in_section(colour) ? section_span(link).end : step_.colour_starts[colour];
        step_.places[index] = take_ticket(index < pairs_ ? count.manifolds : count.joints);
        if (step_.places[index] == 0) raise_atomically(counters_.colours, colour + 1);
    }

    // The colours do not solve such a joint.
    TREADLE_INLINE bool is_direct(int index) const {
        return index >= pairs_ && step_.joint_plan.is_direct[index - pairs_];
    }

    TREADLE_INLINE bool is_in_section(int colour) const { return sections_ > 1 && colour < kMaskColours; }

    TREADLE_INLINE ColourSpan& section_span(const Constraint& link) const {
        return span_of(step_, section_of(step_, moves(link.a) ? link.a : link.b), *link.colour);
    }

    // Places within sections become places within colours.
    TREADLE_INLINE void place_sections() {
        const int colours = static_cast<int>(counters_.colours);
        if (team_.leads() && colours > kMaskColours) counters_.is_sectioned = 0;
        team_.for_each_single(sections_ * minimum(colours, kMaskColours),
                              [&](int index) { place_section(step_, index % sections_, index / sections_); });
        team_.sync();
        team_.for_each_single(pairs_ + step_.joint_slots, [&](int index) {
            const Constraint link = constraint_at(step_, pairs_, index);
            if (*link.colour < 0 || !is_in_section(*link.colour) || is_direct(index)) return;
            const ColourStart start = section_span(link).start;
            step_.places[index] += index < pairs_ ? start.manifolds : start.joints;
        });
    }

    // A colour is filled up to a multiple of the lanes, unless solving its last few singly is quicker.
    TREADLE_INLINE void turn_counts_into_starts(int colours) {
        constexpr int kMostSingles = 1;
        ColourStart start{};
        for (int colour = 0, spare = kSparePlaces; colour < colours; ++colour) {
            ColourStart count = step_.colour_starts[colour];
            step_.colour_starts[colour] = start;
            const int left = count.manifolds % lanes_, filling = lanes_ - left;
            if (left > kMostSingles && filling <= spare) {
                clear_places(step_, start.manifolds + count.manifolds, filling);
                count.manifolds += filling, spare -= filling;
            }
            start = start + count;
        }
        step_.colour_starts[colours] = start;
    }

    Team& team_;
    const RigidStep& step_;
    Counters& counters_;
    const int pairs_, lanes_, sections_;
};

}  // namespace treadle
