// Makes one surface of a floor, wall or ramp that is built from several bodies or triangles.
//
// A body that lies against a face cannot touch anything on or under that face's plane. A contact that claims
// to, such as with the edge of the next tile, gets the normal of the face that goes on from there.
#pragma once

#include "physics/rigid/narrow.h"

namespace treadle {

constexpr float kParallel = 0.999999f;  // a cosine

// A contact whose witness is under the face of another, its cover. All is in the frame of its base.
struct Seam {
    const Pairing& pair;
    Vec4<float> cover;
    Vec3<float> normal, witness, centre;
    float slop;

    TREADLE_INLINE Vec3<float> on_cover() const {
        return add_scaled(witness, cover.xyz, -height_over(cover, witness));
    }

    // The base's face that is most like the cover, of those that the guest is over, give or take `depth`. Its
    // index is -1 if none is better than the normal.
    TREADLE_INLINE Best next_face(float depth) const {
        // A guest that has sunk into the seam is pushed at by both of its sides. It leaves the way that it
        // came.
        const bool is_wedged = dot(normal, cover.xyz) < -kNearFace;
        Best best{-1, minimum(dot(normal, cover.xyz) + 0.01f, kParallel)};
        TREADLE_ROLLED
        for (int face = 0; face < pair.base.face_count; ++face) {
            const Vec4<float> plane = pair.base.plane(face);
            if (dot(plane.xyz, cover.xyz) <= best.score) continue;
            if (is_wedged ? height_over(plane, centre) > 0.0f
                          : height_over(plane, on_cover()) >= -slop &&
                                clearance_over<LoneSearch>(plane, pair) >= -depth - slop)
                best = {face, dot(plane.xyz, cover.xyz)};
        }
        return best;
    }

    TREADLE_INLINE bool is_flush(Vec4<float> face) const {
        return dot(face.xyz, cover.xyz) > kParallel &&
               magnitude(height_over(face, on_cover())) < pair.tolerance;
    }
};

// The points stay where they are on the guest's core.
TREADLE_INLINE void turn_to_face(const Pairing& pair, Vec3<float> normal, Vec4<float> face,
                                 Manifold& manifold) {
    TREADLE_ROLLED
    for (int index = 0; index < manifold.count; ++index) {
        Row& point = manifold.points[index];
        const Vec3<float> core = add_scaled(pair.placing.place(unpack(point).xyz), normal, pair.guest.radius);
        point = to_row(pair.placing.unplace(add_scaled(core, face.xyz, -pair.guest.radius)), point.w);
        manifold.gaps[index] = height_over(face, core) - pair.guest.radius;
    }
}

// Other threads may be changing the owner's other manifolds, so only their scratch is read.
TREADLE_INLINE bool may_cover(const PairScratch& other, Vec3<float> normal) {
    const Vec3<float> face = unpack(other.face).xyz;
    return dot(face, face) > 0.0f && dot(face, normal) <= kParallel;
}

// Of the faces that cover this contact, the one that its owner meets first counts.
TREADLE_INLINE void close_seam(const RigidStep& step, int index, const Pairing& pair, const Body& a,
                               const Body& b) {
    Manifold& manifold = step.after.all[index];
    const Vec3<float> witness = step.pair_scratch[index].witness,
                      centre = pair.placing.place(a.shape().centre),
                      normal = unrotate(b.rotation, manifold.normal);
    const float slop = meeting_distance(pair, a.shape()) + 2e-7f * length(a.position);
    float soonest = kLargestFloat;
    Best chosen{-1, 0.0f};
    bool is_flush = false;
    TREADLE_ROLLED
    for (int other = step.after.firsts[manifold.a]; other < step.after.firsts[manifold.a + 1]; ++other) {
        const PairScratch& cover = step.pair_scratch[other];
        const Vec4<float> plane = unpack(cover.face);
        if (other == index || !may_cover(cover, manifold.normal) || cover.arrival > soonest ||
            height_over(plane, witness) > slop)
            continue;
        const Vec3<float> up = unrotate(b.rotation, plane.xyz);
        const Seam seam{pair,   {up, plane.w - dot(up, centre)},
                        normal, centre + unrotate(b.rotation, witness),
                        centre, slop};
        const Best face = seam.next_face(maximum(-2.0f * cover.gap, 0.0f));
        if (face.index < 0 || (cover.arrival == soonest && face.score <= chosen.score)) continue;
        chosen = face, soonest = cover.arrival, is_flush = seam.is_flush(pair.base.plane(face.index));
    }
    if (chosen.index < 0) return;
    const Vec4<float> face = pair.base.plane(chosen.index);
    // The cover holds the body up for the rest of the step, unless it relies on this contact likewise.
    if (is_flush && dot(face.xyz, normal) < kNearFace) manifold.count = 0;
    turn_to_face(pair, normal, face, manifold);
    manifold.normal = rotate(b.rotation, face.xyz);
}

TREADLE_OUTLINE void close_seam(const RigidStep& step, int index, const Body& a, const Body& b) {
    with_pairing(b, step.after.all[index].triangle, a.shape(), a.position, a.rotation,
                 [&](const Pairing& pair, const Triangle*) { close_seam(step, index, pair, a, b); });
}

TREADLE_INLINE bool may_be_at_seam(const RigidStep& step, int index) {
    const Manifold& manifold = step.after.all[index];
    if (!step.pair_scratch[index].is_level || !manifold.count) return false;
    TREADLE_ROLLED
    for (int other = step.after.firsts[manifold.a]; other < step.after.firsts[manifold.a + 1]; ++other) {
        if (other != index && may_cover(step.pair_scratch[other], manifold.normal)) return true;
    }
    return false;
}

TREADLE_INLINE void close_seam_at_start(const RigidStep& step, int index) {
    const Manifold& manifold = step.after.all[index];
    if (may_be_at_seam(step, index))
        close_seam(step, index, body_at(step.scene, manifold.a), body_at(step.scene, manifold.b));
}

}  // namespace treadle
