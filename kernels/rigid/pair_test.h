// The test of one pair: its plane, its points, and whether it must be tested again within the step.
#pragma once

#include "geometry/closed_forms.h"
#include "geometry/mesh_triangle.h"
#include "geometry/patches.h"
#include "geometry/ray.h"
#include "geometry/shallow.h"
#include "geometry/sweep.h"
#include "rigid/broad.h"

namespace treadle {

static_assert(kPatchPoints == kManifoldPoints);

constexpr float kMostTurn = 0.1f;  // radians that a tracked pair may turn between two tests

// Calls action(pairing, triangle) for a convex `incident` shape and one part of the `reference` body, which
// is no compound. The triangle may be null.
template <class Action>
TREADLE_INLINE auto with_pairing(const Body& reference, int part, const ShapeRecord& incident,
                                 Vec3<float> position, Quaternion rotation, Action action) {
    const Placing placed = reference.placing_of(position, rotation);
    const float inner =
        reference.shape().kind < kPlane ? minimum(incident.inner, reference.shape().inner) : incident.inner;
    const float tolerance = 1e-3f * inner + 2e-6f * (length(placed.origin) + incident.outer);
    Triangle triangle;
    Polytope core;
    const bool is_mesh = reference.shape().kind == kMesh;
    if (is_mesh)
        triangle.make(reference.shape(), part, placed.place(incident.middle)), core = triangle.core();
    return action(Pairing{is_mesh ? core : reference.shape().core, incident.core, placed, tolerance},
                  is_mesh ? &triangle : nullptr);
}

// How far apart two bodies may be along `normal`, and still meet in this step.
TREADLE_INLINE float speculative_margin(const RigidStep& step, const Body& a, const Body& b,
                                        Vec3<float> normal) {
    const Vec3<float> reference_velocity = b.velocity + cross(b.spin, a.position - b.position);
    // Either may be stopped by something else, so speeds that cancel count too.
    const bool any_way = dot(normal, normal) == 0.0f;
    const auto along = [&](Vec3<float> vector) {
        return any_way ? length(vector) : maximum(dot(vector, normal), 0.0f);
    };
    const float speed = along(a.velocity * -1.0f) + along(reference_velocity) +
                        length(step.gravity) * magnitude(a.record.gravity_scale) * step.dt;
    return speed * step.dt + a.swing(step.dt) + length(b.spin) * step.dt * a.shape().outer +
           kSkin * a.shape().inner;
}

TREADLE_INLINE Vec3<float> relative_velocity(const Body& a, const Body& b) {
    return a.velocity - b.velocity - cross(b.turning(), a.centre() - b.centre());
}

// Whether a pair moves so far in a step that one set of points may not serve for all of it.
TREADLE_INLINE bool needs_tracking(const RigidStep& step, const Body& a, float travel) {
    const ShapeRecord& shape = a.shape();
    const float turn = length(a.turning()) * step.dt;
    return a.record.kind == kDynamic &&
           (travel > maximum(shape.inner, kMostTurn * shape.outer) ||
            (turn > kMostTurn && turn * (shape.outer - shape.core.radius) > 0.5f * shape.inner));
}

// The seconds of a pair's path that its plane is chosen for. A plane that the path only just clears would
// still stop the body, so it reaches past the step. The path counts as straight until `b` has turned, and is
// then tested again.
TREADLE_INLINE float look_ahead(const RigidStep& step, const Body& b, float elapsed) {
    const float substep = step.dt / step.substeps, left = step.dt - elapsed, rate = length(b.turning());
    return 1.25f * (rate * left > kMostTurn ? maximum(kMostTurn / rate - substep, 0.0f) : left) +
           2.0f * substep;
}

// Shapes that are this close count as touching.
TREADLE_INLINE float touching_distance(const Pairing& pair, const ShapeRecord& incident) {
    return maximum(0.01f * incident.inner, 2.0f * pair.tolerance);
}

// Where a point of the incident core goes when its contact takes another normal. On a lying cylinder it goes
// round to the side that faces the other shape, or it would trip the cylinder as a corner does.
TREADLE_INLINE Vec3<float> rolled_under(const Pairing& pair, Vec3<float> point, Vec3<float> normal) {
    constexpr float kMostCosine = 0.7f;  // between the normal and the axis
    const Polytope& core = pair.incident;
    if (core.rim == 0.0f) return point;
    const Vec3<float> down = pair.placing.unturn(normal * -1.0f);
    if (magnitude(dot(down, core.axis)) >= kMostCosine) return point;
    const float along = dot(pair.placing.unplace(point) - core.vertex(0), core.axis);
    return pair.placing.place(add_scaled(core.vertex(0), core.axis, along) + rim_towards(core, down));
}

// Removes ghost contacts with a mesh's internal edges: a normal that no ridge allows is replaced by the
// face's. Returns whether the witness still counts. One that is beside the triangle belongs to its neighbour.
template <class Search>
TREADLE_INLINE bool smooth(const Pairing& pair, const Triangle& triangle, float slop, bool is_now,
                           Closest& closest) {
    if (closest.gap > slop || triangle.is_on_ridge(closest.normal)) return true;
    const Vec4<float> face = pair.reference.plane(0);
    const bool is_over = clearance_over<Search>(face, pair) >= minimum(closest.gap, 0.0f) - slop;
    if (!is_over && !is_now) return true;
    closest.normal = face.xyz;
    // A corner that has sunk under a concave edge is beside both of its triangles.
    if (!is_over || closest.on_face) return closest.gap < -slop && pair.incident.vertex_count > 1;
    closest.witness = rolled_under(pair, closest.witness, face.xyz);
    closest.gap = height_over(face, closest.witness) - pair.incident.radius;
    return true;
}

// A triangle is turned to face the body's centre. Where the mesh hides it from there, as behind a ridge, that
// side is its back, and it would pull the body in.
TREADLE_OUTLINE bool is_hidden(const ShapeRecord& mesh, const Polytope& triangle, Vec3<float> centre,
                               Vec3<float> witness, float near) {
    // Clear of its edges and its plane, where rounding would decide.
    const Vec3<float> inward =
        (triangle.vertex(0) + triangle.vertex(1) + triangle.vertex(2)) * (1.0f / 3) - witness;
    const Vec3<float> point =
        add_scaled(witness + no_longer_than(inward * 0.5f, 0.1f * length(witness - centre) + 4.0f * near),
                   triangle.plane(0).xyz, near);
    const Vec3<float> eye =
        add_scaled(centre, triangle.plane(0).xyz, near);  // the centre may lie in the mesh
    Ray ray{eye, unit_or_zero(point - eye), length(point - eye), {}};
    walk_parts(
        mesh, [&](const Box& box) { return ray.crosses(box); },
        [&](int face) { ray.meet_triangle(face_of(mesh, face)); });
    return ray.reach < length(point - eye);
}

// The reference shape's face whose normal is nearly `normal`, in the world's axes and from `centre`. Zero if
// there is none.
template <class Search>
TREADLE_INLINE Row face_along(const Polytope& reference, Vec3<float> normal, Quaternion rotation,
                              Vec3<float> centre) {
    const Best face = Search::best(reference.face_count,
                                   [&](int index) { return dot(reference.plane(index).xyz, normal); });
    if (face.score < kNearFace) return {};
    return to_row(rotate(rotation, reference.plane(face.index).xyz),
                  height_over(reference.plane(face.index), centre));
}

// The test of one pair of parts, `elapsed` seconds into the step. The manifold comes with its last normal, if
// it had one.
template <class Search, bool Searches>
struct PairTest {
    const RigidStep& step;
    const Body &a, &b;
    float elapsed;
    Manifold& manifold;
    PairScratch& scratch;

    // False if the pair needs a search and this pass has none. `was_parted` says that it had no points.
    TREADLE_INLINE bool run(bool was_parted) {
        const float margin = speculative_margin(step, a, b, {}) + surge();
        scratch.velocity = relative_velocity(a, b);
        if (b.shape().kind < kPlane &&
            length(a.centre() - b.centre()) - a.shape().outer - b.shape().outer > margin)
            return true;
        if (was_parted && gap_along_last_normal() > margin) return true;
        return with_pairing(
            b, manifold.part_b, a.shape(), a.position, a.rotation,
            [&](Pairing pair, const Triangle* triangle) { return test(pair, triangle, margin); });
    }

  private:
    // As a distance.
    TREADLE_INLINE float surge() const {
        return (surge_of(step, manifold.a) + surge_of(step, manifold.b)) * step.dt;
    }

    // From a's centre of mass, in b's frame.
    TREADLE_INLINE Vec3<float> to_middle(const Pairing& pair) const {
        return pair.placing.turn(a.shape().middle - a.shape().centre);
    }

    // No more than the true gap.
    TREADLE_INLINE float gap_along_last_normal() const {
        if (b.shape().kind == kPlane) return 0.0f;
        const Vec3<float> normal = manifold.normal;
        const Vec3<float> up = unrotate(b.rotation, normal);
        float top;
        if (b.shape().kind == kMesh) {
            const Face face = face_of(b.shape(), manifold.part_b);
            top = largest({dot(face.a, up), dot(face.b, up), dot(face.c, up)});
        } else {
            top = extent_along<Search>(b.shape().core, up) + b.shape().core.radius;
        }
        const float depth = extent_along<Search>(a.shape().core, unrotate(a.rotation, normal * -1.0f)) +
                            a.shape().core.radius;
        return dot(normal, a.position - b.position) - top - depth;
    }

    TREADLE_INLINE Guess first_guess(const Pairing& pair, Vec3<float> middle) const {
        constexpr float kShallow = 0.1f;  // of the inner radius
        const bool is_mesh = b.shape().kind == kMesh;
        const float depth =
            kShallow * (is_mesh ? a.shape().inner : minimum(a.shape().inner, b.shape().inner));
        if (dot(manifold.normal, manifold.normal) > 0.0f)
            return {unrotate(b.rotation, manifold.normal), depth};
        return {is_mesh ? pair.reference.plane(0).xyz : unit_or_zero(middle - b.shape().middle), depth};
    }

    // For a pair with no closed form. False if it needs a search and this pass has none.
    TREADLE_INLINE bool search(const Pairing& pair, Guess guess, float margin, Closest& closest) const {
        if (b.shape().kind == kMesh) {
            if (find_corner_on_triangle<Search>(pair, guess, margin, closest)) return true;
            if (a.shape().kind == kBox && find_corner_on_box(pair, a.shape().high, guess, closest))
                return true;
        }
        if constexpr (Searches) closest = closest_near<Search>(pair, guess, margin);
        return Searches;
    }

    TREADLE_INLINE bool test(Pairing& pair, const Triangle* triangle, float margin) {
        const float skin = kSkin * a.shape().inner, left = look_ahead(step, b, elapsed);
        const bool is_moving = b.shape().kind != kPlane && length(scratch.velocity) * left > skin;
        Sweep sweep{is_moving ? unrotate(b.rotation, scratch.velocity) * left : Vec3<float>{},
                    touching_distance(pair, a.shape())};
        const Vec3<float> centre = pair.placing.place(a.shape().centre);
        const bool is_measured = sweep.run(pair, margin, [&](Closest& closest) TREADLE_INLINE_LAMBDA {
            if (find_closed_form(pair, b.shape(), a.shape(), is_moving ? 0.0f : skin, margin, closest))
                return true;
            const bool is_first = dot(sweep.closest.normal, sweep.closest.normal) == 0.0f;
            Guess guess = first_guess(pair, centre + to_middle(pair));
            if (!is_first) guess.normal = sweep.closest.normal;
            return search(pair, guess, margin, closest);
        });
        if (!is_measured) return false;
        if (sweep.closest.gap > margin) {
            manifold.normal = rotate(b.rotation, sweep.closest.normal);
            return true;
        }
        // A face that is passed by turns with its body, so there is no point on it to aim for.
        const bool is_aimed = sweep.closest.gap <= 2.0f * sweep.near || pair.reference.radius > 0.0f ||
                              b.record.kind == kStatic;
        scratch.arrival = elapsed + sweep.share * left * is_aimed;
        scratch.tracked = needs_tracking(step, a, length(scratch.velocity) * step.dt + surge()),
        scratch.near_static = b.record.kind != kDynamic;
        make_points(pair, triangle, sweep, centre);
        return true;
    }

    // `pair` is where the sweep left it, and `centre` where a's was before.
    TREADLE_INLINE void make_points(const Pairing& pair, const Triangle* triangle, Sweep& sweep,
                                    Vec3<float> centre) {
        Closest& closest = sweep.closest;
        const bool needs_witness =
            !triangle || smooth<Search>(pair, *triangle, 2.0f * sweep.near, sweep.share == 0.0f, closest);
        manifold.normal = rotate(b.rotation, closest.normal);
        const float margin = speculative_margin(step, a, b, manifold.normal) + surge();
        if (closest.gap > margin) return;
        const Patch patch = find_patch<Search>(pair, closest, margin, needs_witness, turns_far());
        if (!patch.count) return;
        const Vec4<float> nearest = nearest_of(patch);
        const Vec3<float> witness =
            add_scaled(nearest.xyz, closest.normal, -nearest.w - pair.incident.radius);
        if (triangle && nearest.w < -sweep.near &&
            is_hidden(b.shape(), pair.reference, centre + to_middle(pair), witness, sweep.near))
            return;
        if (scratch.near_static) {
            scratch.witness = rotate(b.rotation, witness - centre), scratch.gap = nearest.w;
            scratch.face = face_along<Search>(pair.reference, closest.normal, b.rotation, centre);
            scratch.is_ghost = triangle && dot(closest.normal, pair.reference.plane(0).xyz) < kNearFace &&
                               !triangle->is_on_ridge(closest.normal);
        }
        const float ahead = dot(closest.normal, sweep.travel) * sweep.share;
        // A body that slides along a turning face is pushed by it as it is halfway through the substep.
        if (scratch.tracked && pair.reference.radius == 0.0f && !is_still(b)) {
            manifold.normal = rotate(rotation_by(b.spin * (0.5f * step.dt / step.substeps)), manifold.normal);
            closest.normal = unrotate(b.rotation, manifold.normal);
        }
        manifold.count = patch.count;
        for (int index = 0; index < patch.count; ++index) {
            const Vec3<float> on_surface =
                add_scaled(patch.points[index].xyz, closest.normal, -pair.incident.radius);
            manifold.points[index] = to_row(pair.placing.unplace(on_surface), 0.0f);
            manifold.gaps[index] = patch.points[index].w - ahead;
        }
    }

    // Whether a single substep may turn the incident shape far.
    TREADLE_INLINE bool turns_far() const {
        const float lever = a.shape().outer,
                    speed = maximum(-dot(scratch.velocity, manifold.normal), length(a.turning()) * lever);
        return speed * step.dt > kMostTurn * lever * step.substeps;
    }
};

}  // namespace treadle
