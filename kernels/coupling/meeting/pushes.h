// How contacts and ties move nodes. All push at once, so each first claims its share of a node's mass.
// for_each(visit) calls visit(node, weight) for the nodes of one.
#pragma once

#include "coupling/meeting/view.h"

namespace treadle {

constexpr float kPushSteps = 0x1p44f;  // a metre
constexpr float kLoadSteps = 4096.0f;  // a contact
constexpr float kSoftness = 0.3f;      // the share of a thickness that a load may take up

TREADLE_INLINE float thickness_between(const Piece& a, const Piece& b) {
    constexpr float kLeast = 0.05f;  // spacings: a load presses them about that far together
    return maximum(a.radius + b.radius, kLeast * minimum(a.spacing, b.spacing));
}

// The speed at which an overlap or a gap is undone. At once, it would throw them.
TREADLE_INLINE float recovery_of(float slack, float thickness, float dt) {
    constexpr float kFrames = 3.0f, kMostThicknesses = 100.0f;  // a second
    return minimum(slack / (kFrames * dt), kMostThicknesses * thickness);
}

template <class ForEach>
TREADLE_INLINE void claim_nodes(const Meeting& all, ForEach for_each) {
    for_each([&](int node, float weight) {
        add_atomically(all.changes[node].load, static_cast<int>(magnitude(weight) * kLoadSteps) + 1);
    });
}

// Changes the nodes' weighted sum by `push`, or by less.
template <class ForEach>
TREADLE_INLINE void push_nodes(const Meeting& all, Vec3<float> push, Gains gains, ForEach for_each) {
    constexpr float kFurthest = 1e3f;  // or the sums could overflow
    const auto gain_of = [&](float weight) { return weight * (weight > 0.0f ? gains.first : gains.second); };
    float mobility = 0.0f, most = 0.0f;
    for_each([&](int node, float weight) {
        const NodeChange& change = all.changes[node];
        const float own = magnitude(gain_of(weight)) * change.mobility;
        mobility += own * (change.load * (1.0f / kLoadSteps)), most = maximum(most, own);
    });
    // Beside a pin, the other end would be thrown.
    const float per_mobility = ratio_or_zero(1.0f, maximum(mobility, 0.5f * most));
    for_each([&](int node, float weight) {
        NodeChange& change = all.changes[node];
        const float share = gain_of(weight) * change.mobility * per_mobility;
        if (share == 0.0f) return;
        const auto add = [&](int axis, float part) {
            add_atomically(change.pushes[axis],
                           static_cast<long long>(clamp(part * share, -kFurthest, kFurthest) * kPushSteps));
        };
        add(0, push.x), add(1, push.y), add(2, push.z);
    });
}

TREADLE_INLINE Vec3<float> take_pushes(NodeChange& change) {
    if (!change.load) return {};
    const auto sum = [&](int axis) { return static_cast<float>(change.pushes[axis]) * (1.0f / kPushSteps); };
    const Vec3<float> whole{sum(0), sum(1), sum(2)};
    change.load = 0, change.pushes[0] = change.pushes[1] = change.pushes[2] = 0;
    return whole;
}

}  // namespace treadle
