// Ray casts and overlaps, against a tree of their own over the last finished frame.
//
// Each takes `bodies`, whose `walk(test, mask, visit)` visits those in `mask` whose box passes `test`. No
// result depends on the order of that walk.
#pragma once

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

// Of bodies that are hit at the same distance, the oldest is named.
template <class Bodies>
TREADLE_INLINE RayHit cast_ray(Bodies& bodies, const QueryBatch& batch, int index) {
    Ray ray{unpack(batch.rows[2 * index]).xyz, unpack(batch.rows[2 * index + 1]).xyz, batch.reach, {}};
    int id = -1;
    const auto meet = [&](const Body& body) {
        const float reach = body.record.id < id ? float_of(bits_of(ray.reach) + 1) : ray.reach;
        Ray local{unrotate(body.rotation, ray.origin - body.position), unrotate(body.rotation, ray.direction),
                  reach};
        local.meet(body.shape());
        if (local.reach == reach) return;
        ray.reach = local.reach + 0.0f;  // never -0
        ray.normal = rotate(body.rotation, local.normal), id = body.record.id;
    };
    bodies.walk([&](const Box& box) { return ray.crosses(box); }, batch.mask, meet);
    if (id < 0) return {id, float_of(kInfinityBits), ray.origin, {}};
    return {id, ray.reach, add_scaled(ray.origin, ray.direction, ray.reach), ray.normal};
}

// A witness that may lie outside a face is replaced by the deepest point of the contact patch.
template <class Search>
TREADLE_INLINE Closest closest_within(const Pairing& pair, const ShapeRecord& reference,
                                      const ShapeRecord& incident, float reach) {
    Closest closest;
    if (!find_closed_form(pair, reference, incident, 0.0f, reach, closest))
        closest = closest_of_convexes<Search>(pair, reach);
    if (!closest.on_face || closest.gap > reach) return closest;
    const Patch patch = find_patch<Search>(pair, closest, kLargestFloat, false);
    if (patch.count) closest.witness = nearest_of(patch).xyz;
    return closest;
}

// Calls report(hit) for each body within reach of one pose of the shape.
template <class Search, class Bodies, class Report>
TREADLE_INLINE void find_overlaps(Bodies& bodies, const QueryBatch& batch, int index, Report report) {
    const ShapeRecord& shape = *batch.shape;
    const Vec3<float> position = unpack(batch.rows[2 * index]).xyz;
    const Quaternion rotation = unpack(batch.rows[2 * index + 1]);
    const Box box =
        placing(rotation, position).place(shape.bounds()).grown(batch.reach + 1e-3f * shape.inner);
    const auto measure = [&](const Body& body) {
        Closest best{{}, kLargestFloat, {}, false};
        visit_parts(body, box, [&](int part) {
            const Closest closest = with_pairing(
                body, part, shape, position, rotation, [&](const Pairing& pair, const Triangle*) {
                    return closest_within<Search>(pair, body.shape(), shape, batch.reach);
                });
            if (closest.gap < best.gap) best = closest;
        });
        if (best.gap > batch.reach || !Search::leads()) return;
        const Vec3<float> point =
            body.position + rotate(body.rotation, add_scaled(best.witness, best.normal, -shape.core.radius));
        report(Hit{index, body.record.id, best.gap, point, rotate(body.rotation, best.normal)});
    };
    bodies.walk([&](const Box& other) { return box.meets(other); }, batch.mask, measure);
}

}  // namespace treadle
