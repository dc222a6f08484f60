// Whether one body lies on another, from their proxies.
#pragma once

#include "cloth/stacks/supports.h"
#include "geometry/surfaces.h"

namespace treadle {

constexpr float kLyingGap = 0.1f;  // of the smaller one's radius

// Takes a point to a body's surface. Returns the normal there, and how far away it was.
TREADLE_OUTLINE Vec4<float> project_onto(const BodyProxy& body, Vec3<float>& point, float reach) {
    const Vec4<float> surface =
        surface_of(*body.shape, unrotate(body.rotation, point - body.centre) + body.shape->centre, reach);
    const Vec3<float> normal = rotate(body.rotation, surface.xyz);
    point = add_scaled(point, normal, -surface.w);
    return {normal, surface.w};
}

TREADLE_INLINE Box box_near(const BodyProxy& body) {
    return box_of(body).grown(kLyingGap * body.shape->outer);
}

TREADLE_INLINE bool may_collide(const BodyProxy& a, const BodyProxy& b) {
    return (a.group & b.mask) && (b.group & a.mask);
}

struct Lying {
    bool is_over;  // a level part of it faces the other, and they are near
    bool touches;
    float gap;
    Vec3<float> velocity;  // the upper one's, past the other
};

// Projecting a point onto each in turn finds where they are nearest.
TREADLE_OUTLINE Lying lying_at(Vec3<float> point, const BodyProxy& upper, const BodyProxy& lower,
                               Vec3<float> down) {
    constexpr float kLevel = 0.8f;  // a cosine
    const float reach = 2.0f * length(box_of(upper).half());
    Vec4<float> top{}, bottom{};
    TREADLE_ROLLED
    for (int round = 0; round < 3; ++round) {
        top = project_onto(lower, point, reach);
        if (!(top.w < reach)) return {};
        bottom = project_onto(upper, point, reach);
    }
    const auto velocity_of = [&](const BodyProxy& body) {
        return body.velocity + cross(body.spin, point - body.centre);
    };
    return {dot(point - upper.centre, down) > 0.0f &&
                maximum(dot(bottom.xyz, down), -dot(top.xyz, down)) > kLevel,
            bottom.w < kLyingGap * minimum(upper.shape->outer, lower.shape->outer), maximum(bottom.w, 0.0f),
            velocity_of(upper) - velocity_of(lower)};
}

// That is slow to find the end of a ramp, so it may start again from the upper one's lowest point.
TREADLE_INLINE Lying lying_of(const BodyProxy& upper, const BodyProxy& lower, const FrameInput& frame) {
    const Box near = box_of(upper).grown(kLyingGap * minimum(upper.shape->outer, lower.shape->outer));
    if (!near.meets(box_of(lower)) || !may_collide(upper, lower)) return {};
    const Vec3<float> down = unit_or_zero(frame.gravity);
    const Lying first = lying_at(overlap_of(near, box_of(lower)).middle(), upper, lower, down);
    if (first.touches || !first.is_over) return first;
    const float far = 30.0f * upper.shape->outer;
    Vec3<float> lowest = add_scaled(upper.centre, down, far);
    project_onto(upper, lowest, 2.0f * far);
    const Lying second = lying_at(lowest, upper, lower, down);
    return second.is_over && second.gap < first.gap ? second : first;
}

}  // namespace treadle
