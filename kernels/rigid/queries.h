// Casts and overlaps, against a tree of their own over the last finished frame.
//
// Each takes `bodies`, whose `walk(test, filter, visit)` visits those that pass `filter`, and whose box
// passes `test`. No result depends on the order of that walk.
#pragma once

#include "geometry/convex_cast.h"
#include "geometry/ray.h"
#include "rigid/narrow.h"
#include "rigid/query_layout.h"

namespace treadle {

constexpr unsigned kInfinityBits = 0x7f800000;

// It is grown by what rounding may do, so that it hides no hit.
TREADLE_INLINE Box query_box(const ShapeRecord& shape, Vec3<float> position, Quaternion rotation) {
    if (shape.kind == kPlane) return Box{{}, {}}.grown(kEndless);
    const Box box = placing(rotation, position).place(shape.bounds());
    return box.grown(1e-6f * (largest(absolute(position)) + largest(absolute(shape.centre)) + shape.outer));
}

// Returns whether a ray hits the body within `reach`, and then sets `hit`.
TREADLE_INLINE bool meet_body(const Ray& ray, float reach, const Body& body, RayHit& hit) {
    Ray local{unrotate(body.rotation, ray.origin - body.position), unrotate(body.rotation, ray.direction),
              reach};
    const int child = local.meet(body.shape());
    if (local.reach == reach) return false;
    const float distance = local.reach + 0.0f;  // never -0
    hit = {body.record.id, distance, add_scaled(ray.origin, ray.direction, distance),
           rotate(body.rotation, local.normal), child};
    return true;
}

// Which bodies one query sees.
struct Filter {
    const QueryBatch& batch;
    unsigned ignored;

    TREADLE_INLINE bool passes(int id, unsigned group, bool is_sensor) const {
        return (group & batch.mask) && id + 1u != ignored && (!is_sensor || batch.sees_sensors);
    }
};

TREADLE_INLINE Ray ray_of(const QueryBatch& batch, int index) {
    return {batch.rows[index].point, unpack(batch.rows[index].vector).xyz, batch.reach, {}};
}

TREADLE_INLINE RayHit miss_of(const Ray& ray) { return {-1, float_of(kInfinityBits), ray.origin, {}, -1}; }

// Of bodies that are hit at the same distance, the oldest is named.
TREADLE_INLINE float reach_to_beat(const Ray& ray, const RayHit& hit, const Body& body) {
    return body.record.id < hit.body ? float_of(bits_of(ray.reach) + 1) : ray.reach;
}

template <class Bodies>
TREADLE_INLINE RayHit cast_ray(Bodies& bodies, const QueryBatch& batch, int index) {
    Ray ray = ray_of(batch, index);
    RayHit hit = miss_of(ray);
    const auto meet = [&](const Body& body) {
        if (meet_body(ray, reach_to_beat(ray, hit, body), body, hit)) ray.reach = hit.distance;
    };
    bodies.walk([&](const Box& box) { return ray.crosses(box); }, Filter{batch, batch.rows[index].ignored},
                meet);
    return hit;
}

// Calls report(hit) for each body that one ray enters.
template <class Bodies, class Report>
TREADLE_INLINE void find_all_hits(Bodies& bodies, const QueryBatch& batch, int index, Report report) {
    const Ray ray = ray_of(batch, index);
    const auto meet = [&](const Body& body) {
        RayHit hit;
        if (meet_body(ray, ray.reach, body, hit))
            report(Hit{index, hit.body, hit.distance, hit.point, hit.normal, hit.child});
    };
    bodies.walk([&](const Box& box) { return ray.crosses(box); }, Filter{batch, batch.rows[index].ignored},
                meet);
}

// A box that goes along a ray.
struct SweptBox {
    Ray ray;
    Vec3<float> half;

    TREADLE_INLINE SweptBox(const Box& box, Vec3<float> direction, float reach)
        : ray{box.middle(), direction, reach, {}}, half(box.half()) {}

    TREADLE_INLINE bool meets(const Box& box) const { return ray.crosses({box.low - half, box.high + half}); }
};

constexpr float kLeastApproach = 1e-3f;  // the slope at which a shape that touches a surface moves into it

// Whether the incident shape rests on the plane of one of the other's faces, and goes along it. It then
// passes over that face's edges, as over the seams of a floor.
template <class Search>
TREADLE_INLINE bool slides_over(const Pairing& pair, Vec3<float> direction) {
    TREADLE_ROLLED
    for (int face = 0; face < pair.reference.face_count; ++face) {
        const Vec4<float> plane = pair.reference.plane(face);
        if (magnitude(dot(plane.xyz, direction)) < kLeastApproach &&
            magnitude(clearance_over<Search>(plane, pair)) < pair.tolerance)
            return true;
    }
    return false;
}

// One convex `shape` against a body. Returns whether it has changed `hit`, to one that is nearer than
// `reach`. A shape that starts in the body hits it at once, unless it only just touches and is not moving in.
template <class Search>
TREADLE_INLINE bool cast_convex(const Ray& ray, float reach, Quaternion rotation, const ShapeRecord& shape,
                                const Body& body, RayHit& hit) {
    const float given = reach, skin = kSkin * shape.inner;
    const Vec3<float> direction = unrotate(body.rotation, ray.direction);
    SweptBox swept(body.placing_of(ray.origin, rotation).place(shape.bounds()).grown(skin), direction, reach);
    const auto meet = [&](int part) {
        const Body own = body.only(part);
        ConvexCast cast{direction, reach, 0.0f};
        const bool arrives =
            with_pairing(own, part, shape, ray.origin, rotation, [&](Pairing pair, const Triangle*) {
                if (slides_over<Search>(pair, direction)) return false;
                const bool is_rounded = pair.reference.radius + pair.incident.radius > 0.0f;
                // Polytopes stop some tolerances short, so with a contact's a near miss would be a hit.
                const float rounding = 2e-6f * (length(pair.placing.origin) + shape.outer);
                if (!is_rounded) pair.tolerance = maximum(0.02f * pair.tolerance, rounding);
                cast.slop = pair.tolerance * (is_rounded ? 0.05f : 4.0f);
                return cast.run<Search>(pair, own.shape(), shape);
            });
        const bool leaves = cast.first_gap < cast.slop && cast.slope() > -kLeastApproach;
        if (cast.first_gap > -skin && (!arrives || leaves)) return;
        const float distance = cast.exact_share();
        if (!(distance < reach)) return;
        swept.ray.reach = reach = distance;
        hit = {body.record.id, distance, body.position + rotate(body.rotation, cast.point(shape)),
               rotate(body.rotation, cast.closest.normal), own.shape().number};
    };
    if (body.shape().has_parts())
        walk_parts(body.shape(), [&](const Box& box) { return swept.meets(box); }, meet);
    else
        meet(kWhole);
    return reach < given;
}

template <class Search, class Bodies>
TREADLE_INLINE RayHit cast_shape(Bodies& bodies, const QueryBatch& batch, int index) {
    const ShapeRecord& shape = *batch.shape;
    const Ray ray = ray_of(batch, index);
    const Quaternion rotation = unpack(batch.rows[batch.count + index].vector);
    SweptBox swept(query_box(shape, ray.origin, rotation).grown(kSkin * shape.inner), ray.direction,
                   ray.reach);
    RayHit hit = miss_of(ray);
    const auto meet = [&](const Body& body) {
        for_each_convex(shape, [&](int part) {
            if (cast_convex<Search>(ray, reach_to_beat(swept.ray, hit, body), rotation, shape.child(part),
                                    body, hit))
                swept.ray.reach = hit.distance;
        });
    };
    bodies.walk([&](const Box& box) { return swept.meets(box); }, Filter{batch, batch.rows[index].ignored},
                meet);
    return hit;
}

// Calls report(hit) for each body within reach of one pose of the shape.
template <class Search, class Bodies, class Report>
TREADLE_INLINE void find_overlaps(Bodies& bodies, const QueryBatch& batch, int index, Report report) {
    const Vec3<float> position = batch.rows[index].point;
    const Quaternion rotation = unpack(batch.rows[index].vector);
    const auto box_of = [&](const ShapeRecord& shape) {
        return placing(rotation, position).place(shape.bounds()).grown(batch.reach + 1e-3f * shape.inner);
    };
    const auto measure = [&](const Body& body) {
        Hit best{index, body.record.id, kLargestFloat};
        for_each_convex(*batch.shape, [&](int own_part) {
            const ShapeRecord& shape = batch.shape->child(own_part);
            visit_parts(body, box_of(shape), [&](int part) {
                const Body other = body.only(part);
                const Closest closest = with_pairing(
                    other, part, shape, position, rotation, [&](const Pairing& pair, const Triangle*) {
                        return closest_within<Search>(pair, other.shape(), shape, batch.reach);
                    });
                if (!(closest.gap < best.distance)) return;
                best.distance = closest.gap, best.child = other.shape().number;
                best.point = body.position + rotate(body.rotation, add_scaled(closest.witness, closest.normal,
                                                                              -shape.core.radius));
                best.normal = rotate(body.rotation, closest.normal);
            });
        });
        if (best.distance <= batch.reach && Search::leads()) report(best);
    };
    const Box box = box_of(*batch.shape);
    bodies.walk([&](const Box& other) { return box.meets(other); }, Filter{batch, batch.rows[index].ignored},
                measure);
}

}  // namespace treadle
