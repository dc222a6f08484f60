// Makes one surface of a floor, wall or ramp that is built from several bodies or triangles.
//
// A body that lies against a face cannot touch anything on or under that face's plane. Such a contact, as
// with the edge of the next tile, is dropped, or gets the normal of the face that continues from there.
#pragma once

#include "rigid/narrow.h"

namespace treadle {

constexpr float kParallel = 0.999999f;  // a cosine
constexpr float kMostBend = 0.9f;       // the cosine of what a curve may turn within a step's path

TREADLE_INLINE Vec3<float> core_point(const Pairing& pair, Vec3<float> normal, Row point) {
    return add_scaled(pair.placing.place(unpack(point).xyz), normal, pair.incident.radius);
}

// A contact whose witness is under the face of another contact. That face is its cover. All is in the frame
// of its reference shape.
struct Seam {
    const Pairing& pair;
    const Manifold& manifold;
    Vec4<float> cover;
    Vec3<float> normal, witness, centre;
    Vec3<float> lead;   // from the incident shape's position to where it arrives
    float slop, depth;  // how far under a face it may be: it has sunk into the cover

    TREADLE_INLINE Vec3<float> on_cover() const {
        return add_scaled(witness, cover.xyz, -height_over(cover, witness));
    }

    // Whether each of the contact's points is over `face` now, or will be as it arrives.
    TREADLE_INLINE bool clears(Vec4<float> face) const {
        const float least = pair.incident.radius - depth - maximum(dot(face.xyz, lead), 0.0f);
        TREADLE_ROLLED
        for (int index = 0; index < manifold.count; ++index) {
            if (height_over(face, core_point(pair, normal, manifold.points[index])) < least) return false;
        }
        return true;
    }

    // The reference shape's face that is most like the cover, of those that continue from it. Its index is -1
    // if none is better than the normal.
    TREADLE_INLINE Best next_face() const {
        // A shape that has sunk into the seam is pushed by both of its sides. It leaves the way that it came.
        const bool is_wedged = dot(normal, cover.xyz) < -kNearFace;
        Best best{-1, minimum(0.99f * dot(normal, cover.xyz) + 0.01f, kParallel)};
        TREADLE_ROLLED
        for (int face = 0; face < pair.reference.face_count; ++face) {
            const Vec4<float> plane = pair.reference.plane(face);
            if (dot(plane.xyz, cover.xyz) <= best.score) continue;
            if (is_wedged ? height_over(plane, centre) > 0.0f
                          : height_over(plane, on_cover()) >= -slop && clears(plane))
                best = {face, dot(plane.xyz, cover.xyz)};
        }
        return best;
    }

    // Whether the incident shape can go on along the cover's plane: none of the other is above it.
    TREADLE_INLINE bool is_passed_over() const {
        return pair.reference.vertex_count &&
               farthest<LoneSearch>(pair.reference, cover.xyz).score + pair.reference.radius + cover.w <
                   pair.tolerance &&
               clears(cover);
    }
};

// The points stay on the incident core. Those under the face's plane are before a crest, and are dropped.
TREADLE_INLINE void turn_to_face(const Pairing& pair, Vec3<float> normal, Vec4<float> face, float depth,
                                 Manifold& manifold) {
    int count = 0;
    TREADLE_ROLLED
    for (int index = 0; index < manifold.count; ++index) {
        const Vec3<float> core = core_point(pair, normal, manifold.points[index]);
        const float gap = height_over(face, core) - pair.incident.radius;
        if (gap < -depth) continue;
        manifold.points[count] =
            to_row(pair.placing.unplace(add_scaled(core, face.xyz, -pair.incident.radius)),
                   manifold.points[index].w);
        manifold.gaps[count++] = gap;
    }
    manifold.count = count;
}

// Other threads may be changing the owner's other manifolds, so only their scratch is read.
TREADLE_INLINE bool may_cover(const PairScratch& other, Vec3<float> normal) {
    const Vec3<float> face = unpack(other.face).xyz;
    return dot(face, face) > 0.0f && dot(face, normal) <= kParallel;
}

// The face that is most like `up`, of a static solid that `witness` lies on or in. Zero if it does not. Both
// the witness and the face are measured from `centre`.
TREADLE_OUTLINE Vec4<float> face_beside(const Body& solid, Vec3<float> centre, Vec3<float> witness,
                                        Vec3<float> up, float slop) {
    const ShapeRecord& shape = solid.shape();
    if (solid.record.kind != kStatic || (shape.kind != kBox && shape.kind != kHull)) return {};
    const Vec3<float> from = unrotate(solid.rotation, centre - solid.position),
                      own_up = unrotate(solid.rotation, up);
    if (surface_of(shape, from + unrotate(solid.rotation, witness), 0.0f).w > slop) return {};
    const auto alignment = [&](int index) { return dot(shape.core.plane(index).xyz, own_up); };
    const Vec4<float> face = shape.core.plane(LoneSearch::best(shape.core.face_count, alignment).index);
    return {rotate(solid.rotation, face.xyz), height_over(face, from)};
}

// Of the faces that cover this contact, the one that its owner meets first counts. Where a curve's pieces are
// shorter than a step's path, none of those may reach it, and the face of the piece before is used.
TREADLE_INLINE void close_seam(const RigidStep& step, int index, const Pairing& pair, const Body& a,
                               const Body& b, float elapsed) {
    Manifold& manifold = step.after.all[index];
    const PairScratch& own = step.pair_scratch[index];
    const Vec3<float> centre = pair.placing.place(a.shape().centre),
                      normal = unrotate(b.rotation, manifold.normal);
    const Vec3<float> witness = centre + unrotate(b.rotation, own.witness),
                      lead = unrotate(b.rotation, own.velocity) * (own.arrival - elapsed);
    const float slop = touching_distance(pair, a.shape()) + 2e-7f * length(a.position);
    const auto seam_under = [&](Vec4<float> plane, const PairScratch& cover) {
        const Vec3<float> up = unrotate(b.rotation, plane.xyz);
        return Seam{pair, manifold, {up, plane.w - dot(up, centre)},        normal, witness, centre,
                    lead, slop,     maximum(-2.0f * cover.gap, 0.0f) + slop};
    };
    const int first = step.after.firsts[manifold.a], end = step.after.firsts[manifold.a + 1];
    const PairScratch *ground = nullptr, *chooser = nullptr;
    float soonest = kLargestFloat, depth = 0.0f;
    Best chosen{-1, 0.0f};
    TREADLE_ROLLED
    for (int other = first; other < end; ++other) {
        const PairScratch& cover = step.pair_scratch[other];
        if (other == index || !may_cover(cover, manifold.normal)) continue;
        if (!ground || cover.arrival < ground->arrival ||
            (cover.arrival == ground->arrival && cover.gap < ground->gap))
            ground = &cover;
        if (height_over(unpack(cover.face), own.witness) > slop) continue;
        const Seam seam = seam_under(unpack(cover.face), cover);
        const float lean = dot(seam.cover.xyz, normal);
        // The cover supports the body for the rest of the step, unless it relies on this contact too.
        if (magnitude(lean) < kNearFace && cover.arrival <= own.arrival && seam.is_passed_over())
            return void(manifold.count = 0);
        if (cover.arrival > soonest) continue;
        const Best face = seam.next_face();
        if (face.index < 0 || (cover.arrival == soonest && face.score <= chosen.score)) continue;
        chosen = face, chooser = &cover, soonest = cover.arrival,
        depth = lean < -kNearFace ? kLargestFloat : seam.depth;
    }
    const int last = ground == chooser ? first : end;
    TREADLE_ROLLED
    for (int other = first; other < last; ++other) {
        if (other == index || &step.pair_scratch[other] == ground) continue;
        const Vec4<float> plane = face_beside(body_at(step.scene, step.after.all[other].b), a.centre(),
                                              own.witness, unpack(ground->face).xyz, slop);
        if (dot(plane.xyz, unpack(ground->face).xyz) < kMostBend) continue;
        const Seam seam = seam_under(plane, *ground);
        const Best face = seam.next_face();
        if (face.index < 0) continue;
        chosen = face, depth = seam.depth;
        break;
    }
    if (chosen.index < 0) return void(manifold.count = own.is_ghost ? 0 : manifold.count);
    turn_to_face(pair, normal, pair.reference.plane(chosen.index), depth, manifold);
    manifold.normal = rotate(b.rotation, pair.reference.plane(chosen.index).xyz);
}

TREADLE_OUTLINE void close_seam(const RigidStep& step, int index, const Body& a, const Body& b,
                                float elapsed) {
    with_pairing(b, step.after.all[index].triangle, a.shape(), a.position, a.rotation,
                 [&](const Pairing& pair, const Triangle*) { close_seam(step, index, pair, a, b, elapsed); });
}

TREADLE_INLINE bool may_be_at_seam(const RigidStep& step, int index) {
    const Manifold& manifold = step.after.all[index];
    if (!step.pair_scratch[index].near_static || !manifold.count) return false;
    if (step.pair_scratch[index].is_ghost) return true;
    TREADLE_ROLLED
    for (int other = step.after.firsts[manifold.a]; other < step.after.firsts[manifold.a + 1]; ++other) {
        if (other != index && may_cover(step.pair_scratch[other], manifold.normal)) return true;
    }
    return false;
}

TREADLE_INLINE void close_seam_at_start(const RigidStep& step, int index) {
    const Manifold& manifold = step.after.all[index];
    if (may_be_at_seam(step, index))
        close_seam(step, index, body_at(step.scene, manifold.a), body_at(step.scene, manifold.b), 0.0f);
}

}  // namespace treadle
