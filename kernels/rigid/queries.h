// Ray casts and overlaps, against a tree of their own over the last finished frame.
#pragma once

#include "geometry/ray.h"
#include "rigid/narrow.h"

namespace treadle {

TREADLE_INLINE void place_for_queries(const Scene& scene, int slot) {
    store_body(scene, slot, placed_body(scene, slot));
    bound_body(scene, slot, 0.0f, {}, 0.0f);
}

// Shortens the ray to the first body whose slot is `wanted`. Returns that body's id, or -1.
template <class Wanted>
TREADLE_INLINE int cast_at_bodies(const Scene& scene, Ray& ray, Wanted wanted) {
    int id = -1;
    const auto meet = [&](int item) {
        if (!wanted(scene.order[item])) return;
        const Body body = body_at(scene, scene.order[item]);
        Ray local{unrotate(body.rotation, ray.origin - body.position), unrotate(body.rotation, ray.direction),
                  ray.reach};
        local.meet(body.shape());
        if (local.reach < ray.reach)
            ray.take(local.reach, rotate(body.rotation, local.normal)), id = body.record.id;
    };
    tree_of(scene).walk([&](const Box& box) { return ray.crosses(box); }, meet);
    return id;
}

TREADLE_INLINE void cast_ray(const QueryRequest& request, int index) {
    const Scene& scene = request.scene;
    Ray ray{unpack(request.rows[2 * index]).xyz, unpack(request.rows[2 * index + 1]).xyz, request.reach, {}};
    const int id = cast_at_bodies(
        scene, ray, [&](int slot) { return scene.bodies[slot].collision_group & request.mask; });
    request.hits[index] = {index, id, ray.reach,
                           add_scaled(ray.origin, ray.direction, id < 0 ? 0.0f : ray.reach), ray.normal};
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

template <class Search>
TREADLE_INLINE void find_overlaps(const QueryRequest& request, int index) {
    const Scene& scene = request.scene;
    const ShapeRecord& shape = *request.shape;
    const Vec3<float> position = unpack(request.rows[2 * index]).xyz;
    const Quaternion rotation = unpack(request.rows[2 * index + 1]);
    const Box box =
        placing(rotation, position).place(shape.bounds()).grown(request.reach + 1e-3f * shape.inner);
    const auto measure = [&](int item) {
        const Body body = body_at(scene, scene.order[item]);
        if (!(body.record.collision_group & request.mask)) return;
        Closest best{{}, kLargestFloat, {}, false};
        visit_parts(body, box, [&](int part) {
            const Closest closest = with_pairing(
                body, part, shape, position, rotation, [&](const Pairing& pair, const Triangle*) {
                    return closest_within<Search>(pair, body.shape(), shape, request.reach);
                });
            if (closest.gap < best.gap) best = closest;
        });
        if (best.gap > request.reach || !Search::leads()) return;
        const Vec3<float> point =
            body.position + rotate(body.rotation, add_scaled(best.witness, best.normal, -shape.core.radius));
        const int place = add_atomically(*request.hit_count, 1);
        if (place < request.room)
            request.hits[place] = {index, body.record.id, best.gap, point,
                                   rotate(body.rotation, best.normal)};
    };
    tree_of(scene).walk([&](const Box& other) { return box.meets(other); }, measure);
}

}  // namespace treadle
