// What sensors see, from the paths that bodies really took in a step. Each body that may move looks for the
// sensors along its own, so that a large sensor is no thread's burden.
#pragma once

#include "geometry/convex_cast.h"
#include "rigid/pair_test.h"
#include "rigid/solver_body.h"

namespace treadle {

// A body's centre goes straight, or with one corner where it has bounced.
struct BodyPath {
    Body end;
    Quaternion first_rotation;
    Vec3<float> first, corner;
    float corner_share = 1.0f;

    TREADLE_INLINE BodyPath(const RigidStep& step, int slot)
        : end(body_at(step.scene, slot)), first_rotation(end.rotation), first(end.centre()), corner(first) {
        if (end.record.kind == kStatic) return;
        first_rotation = unpack(warm_rows_of(step, slot)[0]),
        first = unpack(rows_of(step, slot)[kStartCentre]).xyz;
        const Vec3<float> before = unpack(warm_rows_of(step, slot)[1]).xyz * step.dt,
                          after = end.velocity * step.dt;
        const Vec3<float> change = before - after;
        if (length(change) < 0.5f * end.shape().inner) return;
        corner_share =
            clamp(ratio_or_zero(dot(corner - first - after, change), dot(change, change)), 0.0f, 1.0f);
        corner = add_scaled(first, before, corner_share);
    }

    TREADLE_INLINE Vec3<float> centre_at(float share) const {
        if (share == 1.0f) return end.centre();
        return share < corner_share
                   ? lerp(first, corner, share / corner_share)
                   : lerp(corner, end.centre(), (share - corner_share) / (1.0f - corner_share));
    }

    TREADLE_INLINE Body at(float share) const {
        if (share == 1.0f) return end;
        const Quaternion rotation = between(first_rotation, end.rotation, share);
        return {end.record, centre_at(share) - rotate(rotation, end.shape().centre), rotation, {}, {}};
    }

    // The most that turning has moved its surface.
    TREADLE_INLINE float swing() const {
        return 2.0f * length(compose(end.rotation, inverse(first_rotation)).xyz) *
               (end.shape().outer - end.shape().core.radius);
    }

    TREADLE_INLINE Box box() const {
        const Box last = end.sweep(0.0f, {}).grown(swing());
        Box box = last;
        box.add(Box{last.low + (first - end.centre()), last.high + (first - end.centre())});
        box.add(Box{last.low + (corner - end.centre()), last.high + (corner - end.centre())});
        return box;
    }
};

enum Sighting { kUnseen, kPassed, kOverlaps };

// Of `body`, which has a volume, and `other` as they are, and as `body` was up to `back` from there.
TREADLE_OUTLINE Sighting sight_along(const Body& body, const Body& other, Vec3<float> back) {
    Sighting found = kUnseen;
    for_each_convex(body.shape(), [&](int own_part) {
        const ShapeRecord& shape = body.shape().child(own_part);
        Box box = placing(body.rotation, body.position).place(shape.bounds());
        box.add(Box{box.low + back, box.high + back});
        visit_parts(other, box, [&](int part) {
            if (found == kOverlaps) return;
            const Body own = other.only(part);
            with_pairing(own, part, shape, body.position, body.rotation,
                         [&](const Pairing& pair, const Triangle*) {
                             // A hit is a little inside, so that what only starts the step in touch has not
                             // passed through.
                             ConvexCast cast{unrotate(other.rotation, back), 1.0f, -4.0f * pair.tolerance,
                                             2.0f * pair.tolerance};
                             if (cast.run<LoneSearch>(pair, own.shape(), shape)) found = kPassed;
                             if (cast.first_gap < 0.0f) found = kOverlaps;
                         });
        });
    });
    return found;
}

// The paths are cut at their corners, and into pieces in which neither turns far.
TREADLE_INLINE Sighting sight(const BodyPath& path, const BodyPath& other) {
    constexpr float kMostPieces = 16.0f;
    const float width = path.end.shape().inner + other.end.shape().inner;
    const float piece =
        1.0f / minimum(1.0f + round_down((path.swing() + other.swing()) / width), kMostPieces);
    TREADLE_ROLLED
    for (float to = 1.0f, from; to > 0.0f; to = from) {
        from = to - piece < 0.01f * piece ? 0.0f : to - piece;
        if (path.corner_share < to) from = maximum(from, path.corner_share);
        if (other.corner_share < to) from = maximum(from, other.corner_share);
        const Vec3<float> back =
            path.centre_at(from) - path.centre_at(to) - (other.centre_at(from) - other.centre_at(to));
        if (const Sighting found = sight_along(path.at(to), other.at(to), back))
            return to == 1.0f ? found : kPassed;
    }
    return kUnseen;
}

TREADLE_INLINE bool is_visitor(const BodyRecord& record) {
    return record.kind != kStatic && record.shape->has_volume();
}

// After `finish_step` and a barrier. A sensor with `static_events` also looks for all that does not look for
// it.
TREADLE_INLINE void sense_around(const RigidStep& step, int slot) {
    const BodyRecord& record = step.scene.bodies[slot];
    if (!is_present(record)) return;
    const bool sees_scenery = record.sensor && record.static_events;
    if (!is_visitor(record) && !sees_scenery) return;
    const BodyPath path(step, slot);
    const auto meet = [&](int item) {
        const int found = step.scene.order[item];
        const BodyRecord& other = step.scene.bodies[found];
        const bool is_seen = other.sensor && is_visitor(record), sees = sees_scenery && !is_visitor(other);
        if (!(is_seen || sees) || !may_meet(step, slot, found)) return;
        const Sighting sighting = sight(path, BodyPath(step, found));
        if (sighting == kUnseen) return;
        const EventKind kind = sighting == kOverlaps && step.is_last ? kIsInside : kCrossed;
        if (is_seen) report(step, {other.id, record.id, {}, {}, 0.0f, kind, step.index});
        if (sees) report(step, {record.id, other.id, {}, {}, 0.0f, kind, step.index});
    };
    tree_of(step.scene).walk_meeting(path.box(), meet, sees_scenery ? 0.0f : kSensorRank);
}

}  // namespace treadle
