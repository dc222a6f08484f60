// A knot that is jerked shut would pass through itself, so a rope that rubs on itself takes more substeps.
#pragma once

#include "ropes/rod.h"

namespace treadle::ropes {

// The greatest speed of a point against a later part of the rope that it may reach in the frame.
TREADLE_INLINE float rubbing_at(const DeformableRecord& item, const DeformableOutput& last, float spacing,
                                float dt, int index) {
    float top = 0.0f;
    for (int other = index + 3; other < item.point_count; ++other) {
        const float distance = length(last.positions[other] - last.positions[index]),
                    speed = length(last.velocities[other] - last.velocities[index]);
        const float clear = distance - 2.0f * item.radius - spacing - speed * dt;
        if (clear > 0.0f) {
            other += static_cast<int>(minimum(clear / spacing, float(item.point_count)));
        } else if (2.0f * distance < spacing * (other - index)) {  // it has turned back on the way
            top = maximum(top, speed);
        }
    }
    return top;
}

// `shared` is a number that all the team can reach.
template <class Team>
TREADLE_INLINE int substeps_for_rubbing(Team& team, const DeformableRecord& item,
                                        const DeformableFrame& frame, float& shared) {
    constexpr float kLongestSlide = 0.5f;  // of the radius, in a substep
    constexpr float kHighestFrequency = 960.0f;
    const DeformableOutput& last = last_output(item, frame);
    const int usual = substeps_of(item, frame);
    const auto substeps_at = [&](float speed) {
        return static_cast<int>(frame.dt * minimum(speed / (kLongestSlide * item.radius), kHighestFrequency) +
                                0.5f);
    };
    if (substeps_at(2.0f * square_root(last.status->top_speed_squared)) <= usual) return usual;
    if (team.leads()) shared = 0.0f;
    team.sync();
    const float spacing = *last.extra<float>(kLength) / (item.point_count - 1);
    float top = 0.0f;
    team.for_each_single(item.point_count, [&](int index) {
        top = maximum(top, rubbing_at(item, last, spacing, frame.dt, index));
    });
    team.raise(shared, top);
    team.sync();
    top = shared;
    team.sync();
    return maximum(usual, substeps_at(top));
}

}  // namespace treadle::ropes
