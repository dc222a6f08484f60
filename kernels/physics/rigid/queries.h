// Ray casts and overlaps, against a tree of their own over the last finished frame.
#pragma once

#include "physics/rigid/narrow.h"

namespace treadle {

TREADLE_INLINE void place_for_queries(const Scene& scene, int slot) {
    store_body(scene, slot, placed_body(scene, slot));
    bound_body(scene, slot, 0.0f, {});
}

// Each `meet_` function shortens `reach` to a nearer hit, and sets the normal. A ray leaves a solid
// unnoticed.
struct Ray {
    Vec3<float> origin, direction;
    float reach;
    Vec3<float> normal;

    TREADLE_INLINE void take(float distance, Vec3<float> outward) {
        if (distance >= 0.0f && distance < reach) reach = distance, normal = outward;
    }

    TREADLE_INLINE bool crosses(const Box& box) const {
        const auto per = [](float along) { return 1.0f / (magnitude(along) > 1e-8f ? along : 1e-8f); };
        const Vec3<float> steps{per(direction.x), per(direction.y), per(direction.z)};
        const Vec3<float> a = by_axis(box.low - origin, steps), b = by_axis(box.high - origin, steps),
                          in = least(a, b), out = greatest(a, b);
        return box.low.x <= box.high.x &&
               maximum(maximum(in.x, in.y), maximum(in.z, 0.0f)) <=
                   1.00001f * minimum(minimum(out.x, out.y), minimum(out.z, reach));
    }

    // Where it enters the round shape for which `offset` and `along` are its origin and its direction.
    static TREADLE_INLINE float entry(Vec3<float> offset, Vec3<float> along, float radius) {
        const float middle = ratio_or_zero(-dot(offset, along), dot(along, along));
        const Vec3<float> miss = add_scaled(offset, along, middle);
        const float half_chord_squared = ratio_or_zero(radius * radius - dot(miss, miss), dot(along, along));
        return half_chord_squared > 0.0f ? middle - square_root(half_chord_squared) : -1.0f;
    }

    TREADLE_INLINE void meet_round(const ShapeRecord& shape) {
        if (surface_of(shape, origin, 0.0f).w < 0.0f) return;
        const auto take_round = [&](float distance) {
            take(distance, surface_of(shape, add_scaled(origin, direction, distance), 0.0f).xyz);
        };
        const Polytope& core = shape.core;
        for (int end = 0; end < core.vertex_count; ++end)
            take_round(entry(origin - core.vertex(end), direction, core.radius));
        const float side = entry({origin.x, 0.0f, origin.z}, {direction.x, 0.0f, direction.z}, core.radius);
        if (magnitude(origin.y + side * direction.y) < magnitude(core.vertex(0).y)) take_round(side);
    }

    TREADLE_INLINE void meet_planes(const Polytope& core) {
        float in = -1.0f, out = reach;
        Vec3<float> entered{};
        for (int face = 0; face < core.face_count; ++face) {
            const float height = height_over(core.plane(face), origin),
                        rise = dot(core.plane(face).xyz, direction);
            if (rise == 0.0f && height > 0.0f) return;
            if (rise < 0.0f && -height / rise > in) in = -height / rise, entered = core.plane(face).xyz;
            if (rise > 0.0f) out = minimum(out, -height / rise);
        }
        if (in <= out) take(in, entered);
    }

    // Neighbours work out a shared edge's side alike, so no ray slips between them.
    TREADLE_INLINE void meet_triangle(const Polytope& mesh, int face) {
        const Vec3<float> a = mesh.vertex(3 * face) - origin, b = mesh.vertex(3 * face + 1) - origin,
                          c = mesh.vertex(3 * face + 2) - origin;
        const Vec3<float> sides{dot(cross(a, b), direction), dot(cross(b, c), direction),
                                dot(cross(c, a), direction)};
        if (minimum(sides.x, minimum(sides.y, sides.z)) < 0.0f &&
            maximum(sides.x, maximum(sides.y, sides.z)) > 0.0f)
            return;
        const Vec3<float> across = unit_or_zero(cross(b - a, c - a));
        const float rise = dot(across, direction);
        if (rise != 0.0f) take(dot(across, a) / rise, across * (rise > 0.0f ? -1.0f : 1.0f));
    }

    TREADLE_INLINE void meet(const ShapeRecord& shape) {
        if (shape.kind <= kCapsule) return meet_round(shape);
        if (shape.kind != kMesh) return meet_planes(shape.core);
        shape.tree().walk([&](const Box& box) { return crosses(box); },
                          [&](int face) { meet_triangle(shape.core, face); });
    }
};

TREADLE_INLINE void cast_ray(const QueryRequest& request, int index) {
    const Scene& scene = request.scene;
    Ray ray{unpack(request.rows[2 * index]).xyz, unpack(request.rows[2 * index + 1]).xyz, request.reach, {}};
    int id = -1;
    tree_of(scene).walk([&](const Box& box) { return ray.crosses(box); },
                        [&](int item) {
                            const Body body = body_at(scene, scene.order[item]);
                            if (!(body.record.collision_group & request.mask)) return;
                            Ray local{unrotate(body.rotation, ray.origin - body.position),
                                      unrotate(body.rotation, ray.direction),
                                      ray.reach,
                                      {}};
                            local.meet(body.shape());
                            if (local.reach < ray.reach)
                                ray.take(local.reach, rotate(body.rotation, local.normal)),
                                    id = body.record.id;
                        });
    request.hits[index] = {index, id, ray.reach,
                           add_scaled(ray.origin, ray.direction, id < 0 ? 0.0f : ray.reach), ray.normal};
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
                    Closest found;
                    const bool is_known =
                        find_closed_form(pair, body.shape(), shape, 0.0f, request.reach, found);
                    return is_known ? found : closest_of_convexes<Search>(pair, request.reach);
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
