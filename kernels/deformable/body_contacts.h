// The contact of a point or a segment with one body in a substep.
#pragma once

#include "deformable/contact.h"
#include "deformable/probes.h"
#include "deformable/pushed_body.h"

namespace treadle {

constexpr int kMostContactsWithParts = 3;  // as in a corner
constexpr float kTrifle = 0.005f;          // of a radius
constexpr float kRounding = 4e-7f;         // of a coordinate, as a share of it

struct BodyInSubstep {
    const BodyProxy& proxy;
    const PushedBody* copy;
    float start, duration;
};

template <bool IsSegment>
TREADLE_INLINE Box path_of(const Probe& a, const Probe& b, float radius) {
    Box box{least(a.from, a.to), greatest(a.from, a.to)};
    if constexpr (IsSegment) box.add(b.from), box.add(b.to);
    return box.grown(radius);
}

template <bool IsSegment>
TREADLE_INLINE bool may_touch(const BodyProxy& body, const PushedBody* copy, const Probe& a, const Probe& b,
                              float radius) {
    const Box path = path_of<IsSegment>(a, b, radius);
    if (!copy) return !(IsSegment && body.shape->kind == kPlane) && may_meet(path, body);
    const Vec3<float> before = copy->before.centre, after = copy->after.centre;
    return path.meets(Box{least(before, after), greatest(before, after)}.grown(body.shape->outer));
}

struct PartTouch {
    Touch touch{{}, 0.0f, kLargestFloat};
    float share = 0.0f;
    int part = kWhole;
};

// The probes are in the shape's frame.
template <bool IsSegment>
TREADLE_INLINE PartTouch first_touch(const ShapeRecord& shape, const Probe& a, const Probe& b, float radius) {
    PartTouch first;
    if (!IsSegment && has_ground(&shape)) {
        const Vec4<float> ground = ground_surface(shape, a.to, 0.0f);
        if (ground.w < 0.0f) return {{ground.xyz, radius - ground.w, ground.w}};
    }
    const auto try_part = [&](int part) TREADLE_INLINE_LAMBDA {
        Vec3<float> from = a.from, to = a.to;
        float share = 0.0f;
        if constexpr (IsSegment) {
            // By the end it may be through the part. A share taken there would also make it rock on a bar.
            share = nearest_share(shape, part, a.from, b.from - a.from);
            if (!(share > 0.0f && share < 1.0f)) return;
            from = lerp(a.from, b.from, share), to = lerp(a.to, b.to, share);
        }
        const Touch touch = touch_part(shape, part, from, to, radius);
        if (IsSegment && has_ground(&shape) && touch.normal.y < 0.0f) return;  // its ends are on their way up
        if (touch.depth > 0.0f && touch.rank < first.touch.rank) first = {touch, share, part};
    };
    if (shape.has_parts()) {
        walk_parts_meeting(shape, path_of<IsSegment>(a, b, radius), try_part);
    } else {
        try_part(kWhole);
    }
    return first;
}

// One part of a flat floor is a bump to a segment that crosses it. So its point there meets the nearest of
// all the parts, and only if it is deeper than the ends say.
TREADLE_OUTLINE Touch touch_across_seams(const ShapeRecord& shape, Probe a, Probe b, float share,
                                         float radius) {
    Touch touches[3];
    TREADLE_ROLLED
    for (int which = 0; which < 3; ++which) {
        const float at = which < 2 ? static_cast<float>(which) : share;
        const Probe point{lerp(a.from, b.from, at), lerp(a.to, b.to, at)};
        touches[which] = first_touch<false>(shape, point, point, radius).touch;
    }
    const float expected = touches[0].depth * (1.0f - share) + touches[1].depth * share;
    return touches[2].depth > expected + kTrifle * radius ? touches[2] : Touch{};
}

// Fills in all but its friction and its obstacle. A point is `a`.
template <bool IsSegment>
TREADLE_OUTLINE bool find_contact(BodyInSubstep body, Probe a, Probe b, float radius,
                                  ObstacleContact& contact) {
    const ShapeRecord& shape = *body.proxy.shape;
    const BodyMotion before = body.copy ? body.copy->before : coasting(body.proxy, body.start),
                     after = body.copy ? body.copy->after : coasting(body.proxy, body.start + body.duration);
    const auto inside = [&](const Probe& probe) {
        return Probe{unrotate(before.rotation, probe.from - before.centre) + shape.centre,
                     unrotate(after.rotation, probe.to - after.centre) + shape.centre, probe.inverse_mass};
    };
    const Probe own_a = inside(a), own_b = IsSegment ? inside(b) : own_a;
    // A triangle has no inside, so a point stays far enough from it that rounding cannot change its side.
    const float rounding = kRounding * (largest(absolute(a.to)) + largest(absolute(own_a.to)));
    if (shape.kind == kMesh) radius = maximum(radius, 16.0f * rounding);
    PartTouch first = first_touch<IsSegment>(shape, own_a, own_b, radius);
    if (IsSegment && shape.has_parts() && first.touch.depth > 0.0f)
        first.touch = touch_across_seams(shape, own_a, own_b, first.share, radius);
    if (!(first.touch.depth > 0.0f)) return false;

    const float share = first.share, rest = 1.0f - share;
    const Vec3<float> move = lerp(own_a.to - own_a.from, own_b.to - own_b.from, share);
    const float closing = -dot(move, first.touch.normal);
    contact.own_inverse_mass = rest * rest * a.inverse_mass + share * share * b.inverse_mass;
    // Beside a pin, the other end would be thrown.
    if (IsSegment && contact.own_inverse_mass < 0.01f * maximum(a.inverse_mass, b.inverse_mass)) return false;
    contact.normal = rotate(after.rotation, first.touch.normal);
    contact.depth = first.touch.depth;
    contact.overlap = clamp(contact.depth - closing, 0.0f, contact.depth);
    contact.point = add_scaled(lerp(a.to, b.to, share), contact.normal, contact.depth - radius);
    contact.velocity = velocity_at(after, contact.point);
    contact.share = share, contact.inverse_mass = 0.0f;
    if (body.copy) {
        const Vec3<float> lever =
            unrotate(body.proxy.rotation, cross(contact.point - after.centre, contact.normal));
        contact.inverse_mass = body.proxy.inverse_mass * body.copy->sharers * shares_of(*body.copy) *
                               (1.0f + dot(lever, shape.inverse_inertia * lever));
    }
    return true;
}

}  // namespace treadle
