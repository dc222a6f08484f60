// More substeps where a ball would pass through a rope, or a knot that is jerked shut through itself.
#pragma once

#include "deformable/activity.h"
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

// A body that gives way sinks into the rope while it is stopped, and must not get past its middle.
TREADLE_INLINE float frequency_for_blows(const DeformableRecord& item, const DeformableFrame& frame) {
    constexpr float kLongestMove = 0.4f;  // of the distance between their middles, in a substep
    constexpr float kHighestFrequency = 2400.0f;
    const Vector own = last_output(item, frame).velocities[item.point_count / 2];
    float frequency = 0.0f;
    TREADLE_ROLLED
    for (int index = 0; index < item.work->pushed_count; ++index) {
        const PushedBody& copy = item.work->pushed[index];
        const BodyProxy& body = frame.proxies[copy.slot];
        if (copy.holds || !may_meet(last_bounds(item, frame), body)) continue;
        const float speed = minimum(length(body.velocity), length(body.velocity - own));
        frequency = maximum(frequency, speed / (kLongestMove * (item.radius + body.shape->inner)));
    }
    return minimum(frequency, kHighestFrequency);
}

// `shared` is a number that all the team can reach.
template <class Team>
TREADLE_INLINE int paced_substeps(Team& team, const RopeRecord& record, const DeformableFrame& frame,
                                  float& shared) {
    constexpr float kLongestSlide = 0.5f;  // of the radius, in a substep
    constexpr float kHighestFrequency = 960.0f;
    const DeformableRecord& item = record.item;
    const DeformableOutput& last = last_output(item, frame);
    const int usual = maximum(substeps_of(item, frame),
                              static_cast<int>(frame.dt * frequency_for_blows(item, frame) + 0.5f));
    const auto substeps_at = [&](float speed) {
        return static_cast<int>(frame.dt * minimum(speed / (kLongestSlide * item.radius), kHighestFrequency) +
                                0.5f);
    };
    if (!record.self_collision || substeps_at(2.0f * square_root(last.status->top_speed_squared)) <= usual)
        return usual;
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
