// A rope cannot push. A perfectly straight one would, like a strut, so a segment gives way under more than it
// can bear, and a push acts a little off its axis.
#pragma once

#include "ropes/tethers.h"

namespace treadle::ropes {

constexpr float kShortness = 1e-3f;       // a strain that rounding does not reach
constexpr float kEccentricity = 0.02f;    // of the radius
constexpr float kBuckledMobility = 1e3f;  // times a point's

// Euler's load, and what a point's inertia adds within one substep.
template <class Rod>
TREADLE_INLINE float bearable_push(const Rod& rod, int index) {
    const auto& node = rod.nodes[index];
    const float euler = kHalfTurn * kHalfTurn * rod.record.bend_modulus * second_moment_of(rod.radius) /
                        (node.length * node.length);
    return euler * rod.mass_share * rod.step + node.mass * node.length * rod.rate;
}

// Whether a segment with that chord is shorter than the push that it can bear would make it.
template <class Rod>
TREADLE_INLINE bool is_short(const Rod& rod, int index, Vector chord, float slack) {
    const auto& node = rod.nodes[index];
    const float strain = 1.0f - dot(chord, tangent_of(node.rotation)) / node.length - slack;
    return strain > 0.0f &&
           strain * rod.record.stretch_modulus * area_of(rod.radius) * rod.step > bearable_push(rod, index);
}

// A span that has grown since the last substep is not short for that.
template <class Rod>
TREADLE_INLINE bool starts_short(const Rod& rod, int index) {
    const auto& node = rod.nodes[index];
    return node.pull == 0.0f &&
           is_short(rod, index, rod.nodes[index + 1].position - node.position,
                    (node.span >= 0 ? kMostYield : kShortness) + (1.0f - node.rest_length / node.length));
}

// After a solve. Returns whether the segment has started or stopped giving way. It starts only after the
// first, so that the solves cannot go round in circles.
template <class Rod>
TREADLE_INLINE bool review_buckling(const Rod& rod, int index, bool is_first) {
    const auto& node = rod.nodes[index];
    if (!rod.is_taut(index)) return false;
    if (node.is_buckled) return !is_short(rod, index, rod.chord(index), 0.0f);
    if (node.span >= 0 && node.is_yielding)
        return is_first && node.pull == 0.0f && is_short(rod, index, rod.chord(index), kMostYield);
    return is_first && -dot(as<float>(node.force), tangent_of(node.rotation)) > bearable_push(rod, index);
}

// Its direction differs from segment to segment.
template <class Rod>
TREADLE_INLINE Vector eccentric_moment(const Rod& rod, int index) {
    if (!rod.nodes[index].is_buckled) return {};
    const Vector side{float(index * 7 % 5 - 2), float(index * 5 % 7 - 3), 0.0f};
    return rotate(rod.nodes[index].rotation, side) * (kEccentricity * rod.radius * bearable_push(rod, index));
}

}  // namespace treadle::ropes
