// Finds where the hide touches things. Its points meet them directly. A face feels for what is small or sharp
// enough to come between the points, with a ball that slides beneath it.
#pragma once

#include "soft/body.h"
#include "soft/element.h"

namespace treadle::soft {

constexpr float kSkin = 0.005f;  // in cells: a point's radius, which keeps it to one side of a triangle
constexpr float kFlat = 0.04f;  // in cells: how far an obstacle may curve away beneath a face that ignores it

constexpr float kLeastMargin = 0.15f;  // in cells, within which something is near

TREADLE_INLINE Vector blend(Vector a, Vector b, Vector c, Vector weights) {
    return add_scaled(add_scaled(a * weights.x, b, weights.y), c, weights.z);
}

// The mean of its four edges along each axis.
TREADLE_INLINE Columns<float> cell_edges(const Body& body, int hide_point) {
    const int* corners = body.corners + 8 * body.embeddings[body.vertex_count + hide_point].cell;
    Vector modes[8];
    TREADLE_UNROLL_CORNERS
    for (int corner = 0; corner < 8; ++corner) modes[corner] = xyz(body.positions[corners[corner]]);
    to_modes(modes, {0.5f, 0.5f, 0.5f});
    return {modes[1] * (1.0f / body.sides.x), modes[2] * (1.0f / body.sides.y),
            modes[4] * (1.0f / body.sides.z)};
}

// Only after an edit, since in a hard landing the material may be behind the mesh and the hide before it.
TREADLE_INLINE bool may_be_hooked(const Obstacles& obstacles) {
    if (obstacles.item().woken_at < obstacles.frame().number) return false;
    const DeformableWork& work = *obstacles.item().work;
    for (int index = 0; index < work.near_count; ++index) {
        if (obstacles.frame().proxies[work.near[index].slot].shape->kind == kMesh) return true;
    }
    return false;
}

// A triangle has no inside, so a point that was placed on it or just through it would stay behind it. This
// brings its clear place to the side that the material beneath it is on.
TREADLE_INLINE Vector unhooked(const Body& body, const Obstacles& obstacles, int point, Vector place) {
    const Columns<float> strain = cell_edges(body, point);
    const Vec4<float> out = unpack(body.rest_hide[2 * point + 1]);
    if (!(dot(strain.x, cross(strain.y, strain.z)) > 0.5f)) return place;
    const Vector inside = add_scaled(place, blend(strain.x, strain.y, strain.z, out.xyz), -out.w),
                 start = place;
    obstacles.touch_point({body.origin + inside, body.origin + place, 1.0f}, kSkin * body.spacing,
                          [&](const ObstacleContact& contact) {
                              if (dot(contact.normal, inside - start) <= 0.0f) return Response{};
                              const Vector shift = contact.normal * contact.depth;
                              place = place + shift;
                              return Response{shift, shift * (1.0f / obstacles.duration())};
                          });
    return place;
}

// Only those that a scout has found near something are tested in the substeps until the next.
struct Scout {
    const Body& body;
    const Obstacles& obstacles;
    float margin;
    bool unhooks;

    TREADLE_INLINE float range() const { return 0.6f * body.reach + margin; }

    template <class Visit>
    TREADLE_INLINE void look(Vector place, float radius, Visit visit) const {
        const Vector point = body.origin + place;
        obstacles.touch_point({point, point, 1.0f}, radius, [&](const ObstacleContact& contact) {
            visit(contact, radius - contact.depth);
            return Response{};
        });
    }

    TREADLE_INLINE bool from_point(int point) const {
        Feeler& feeler = body.feelers[point];
        if (!feeler.is_near) feeler.place = body.at_hide(point, body.positions);
        float clearance = kLargestFloat;
        look(feeler.place, range(),
             [&](const ObstacleContact&, float distance) { clearance = minimum(clearance, distance); });
        feeler.clearance = clearance;
        if (unhooks && clearance < margin + body.rest_hide[2 * point + 1].w) {
            feeler.place = unhooked(body, obstacles, point, feeler.place);
            return feeler.is_near = !feeler.is_held;
        }
        return feeler.is_near = clearance < margin && !feeler.is_held;
    }

    // It is not needed where its corners see just what a plane would show them.
    TREADLE_INLINE bool from_face(int face) const {
        const int* points = body.hide_faces[face].points;
        const Feeler a = body.feelers[points[0]], b = body.feelers[points[1]], c = body.feelers[points[2]];
        bool is_needed = false;
        if (minimum(a.clearance, minimum(b.clearance, c.clearance)) < range() &&
            !(a.is_held && b.is_held && c.is_held)) {
            const Vector middle = (a.place + b.place + c.place) * (1.0f / 3);
            look(middle, range(), [&](const ObstacleContact& contact, float distance) {
                const Vector normal = contact.normal;
                const Vector expected = Vector{dot(a.place - middle, normal), dot(b.place - middle, normal),
                                               dot(c.place - middle, normal)} +
                                        Vector{distance, distance, distance};
                const Vector most{range(), range(), range()}, seen{a.clearance, b.clearance, c.clearance};
                // Something small that is still far off looks nearly flat.
                const float flat = kFlat * body.spacing * body.reach / maximum(distance, body.reach);
                const Vector surprise = least(seen, most) - least(expected, most);
                // The corners see only what is nearest, which something fast may soon be.
                const bool is_fast = dot(contact.velocity, normal) * obstacles.frame().dt > body.spacing;
                is_needed |=
                    smallest(expected) < margin && largest(is_fast ? absolute(surprise) : surprise) > flat;
            });
        }
        return body.feelers[body.hide_point_count + face].is_near = is_needed;
    }
};

// Whether a small body meets the point from within. It is let out, or it would rattle there for ever.
TREADLE_INLINE bool is_swallowed(const Body& body, const Obstacles& obstacles, int point,
                                 const ObstacleContact& contact) {
    if (contact.inverse_mass == 0.0f) return false;
    if (obstacles.frame().proxies[obstacles.item().work->pushed[contact.obstacle].slot].shape->outer >
        0.5f * body.size)
        return false;
    const Columns<float> strain = cell_edges(body, point), areas = cofactors(strain);
    const Vector out = blend(areas.x, areas.y, areas.z, xyz(body.rest_hide[2 * point + 1]));
    return dot(strain.x, areas.x) > 0.5f && dot(out, contact.normal) > 0.3f * length(out);
}

// A point comes from its last clear place, so what is left of an overlap never takes it through a mesh.
TREADLE_INLINE int feel_point(const Body& body, const Obstacles& obstacles, int point) {
    Feeler& feeler = body.feelers[point];
    Vector end = add_scaled(body.at_hide(point, body.positions), body.at_hide(point, body.trials),
                            obstacles.duration());
    StoredContact* contacts = body.contacts + body.first_slot(point);
    int count = 0;
    const Probe probe{body.origin + feeler.place, body.origin + end,
                      body.positions[body.corners[8 * body.embeddings[body.vertex_count + point].cell]].w};
    obstacles.touch_point(probe, kSkin * body.spacing, [&](const ObstacleContact& contact) {
        if (is_swallowed(body, obstacles, point, contact)) return Response{};
        if (count < kContactsOfPoint) contacts[count++].contact = contact;
        const Vector shift = contact.normal * contact.depth;
        end = end + shift;
        return Response{shift, shift * (1.0f / obstacles.duration())};
    });
    feeler.place = end;
    return count;
}

// The weights of a point in the triangle's plane, moved into the triangle.
TREADLE_INLINE Vector weights_in(Vector a, Vector b, Vector c, Vector area, Vector point) {
    const Vector weights =
        greatest(Vector{dot(cross(b - point, c - point), area), dot(cross(c - point, a - point), area),
                        dot(cross(a - point, b - point), area)},
                 Vector{});
    return weights * ratio_or_zero(1.0f, weights.x + weights.y + weights.z);
}

// The ball slides to beneath the nearest point of what it finds, which leads it to the deepest.
TREADLE_INLINE int feel_face(const Body& body, const Obstacles& obstacles, int index) {
    constexpr int kSlides = 3;
    constexpr float kFacing = -0.5f, kAside = 0.15f;
    const HideFace face = body.hide_faces[index];
    Feeler& feeler = body.feelers[body.hide_point_count + index];
    feeler.clearance = kLargestFloat;
    Vector ends[3], moves[3];
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner) {
        moves[corner] = body.at_hide(face.points[corner], body.trials) * obstacles.duration();
        ends[corner] = body.at_hide(face.points[corner], body.positions) + moves[corner];
    }
    const Vector area = cross(ends[1] - ends[0], ends[2] - ends[0]), out = unit_or_zero(area);
    const float radius = face.depth + 0.6f * body.reach;
    Vector weights{1.0f / 3, 1.0f / 3, 1.0f / 3};
    ObstacleContact& best = body.contacts[body.first_slot(body.hide_point_count + index)].contact;
    TREADLE_ROLLED
    for (int slide = 0; slide < kSlides; ++slide) {
        const Vector place = body.origin + blend(ends[0], ends[1], ends[2], weights),
                     centre = add_scaled(place, out, -face.depth);
        float deepest = 0.0f;
        obstacles.touch_point({centre - blend(moves[0], moves[1], moves[2], weights), centre, 1.0f}, radius,
                              [&](const ObstacleContact& contact) {
                                  if (contact.depth > deepest && dot(contact.normal, out) < kFacing)
                                      deepest = contact.depth, best = contact;
                                  return Response{};
                              });
        if (deepest == 0.0f) return 0;
        const Vector met = best.point - body.origin;
        const Vector next = weights_in(ends[0], ends[1], ends[2], area, met);
        const Vector offset = met - blend(ends[0], ends[1], ends[2], next);
        const bool has_arrived = largest(absolute(next - weights)) < 0.03f;
        weights = next;
        if (!has_arrived && slide + 1 < kSlides) continue;
        best.depth = dot(offset, best.normal) + kSkin * body.spacing;
        if (!(weights.x + weights.y + weights.z > 0.0f)) return 0;
        const float beyond = length(cross(offset, out)) - kAside * body.spacing;
        feeler.place = weights, feeler.clearance = maximum(-best.depth, beyond);
        return feeler.clearance < 0.0f;
    }
    return 0;
}

}  // namespace treadle::soft
