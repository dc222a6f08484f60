// Makes one surface of a floor, wall or ramp that is built from several bodies or triangles.
//
// A body that lies against a face cannot touch anything on or under that face's plane. A contact that claims
// to, such as with the edge of the next tile, gets the normal of the face that goes on from there.
#pragma once

#include "physics/rigid/narrow.h"

namespace treadle {

constexpr float kParallel = 0.999999f;  // a cosine

// One contact, and another whose face may cover it. All is in the frame of the first one's base.
struct Seam {
    const Pairing& pair;
    Vec4<float> cover;
    Vec3<float> witness;
    float slop;

    // The base's face that is most like the cover, of those that the guest is over. -1 if none beats
    // `normal`.
    TREADLE_INLINE int next_face(Vec3<float> normal, float depth) const {
        const Vec3<float> on_cover = add_scaled(witness, cover.xyz, -height_over(cover, witness));
        Best best{-1, -kLargestFloat};
        TREADLE_ROLLED
        for (int face = 0; face < pair.base.face_count; ++face) {
            const Vec4<float> plane = pair.base.plane(face);
            const float likeness = dot(plane.xyz, cover.xyz);
            if (likeness > best.score && height_over(plane, on_cover) >= -slop &&
                clearance_over<LoneSearch>(plane, pair) >= -depth - slop)
                best = {face, likeness};
        }
        return best.score > dot(normal, cover.xyz) ? best.index : -1;
    }

    TREADLE_INLINE bool is_flush(Vec4<float> face) const {
        const Vec3<float> on_cover = add_scaled(witness, cover.xyz, -height_over(cover, witness));
        return dot(face.xyz, cover.xyz) > kParallel &&
               magnitude(height_over(face, on_cover)) < pair.tolerance;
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

TREADLE_INLINE bool has_face(const PairScratch& scratch) {
    return dot(unpack(scratch.face).xyz, unpack(scratch.face).xyz) > 0.0f;
}

// Of the owner's faces that cover this contact, the one that it meets first counts. Other threads may be
// doing the same for those, so only their scratch is read.
TREADLE_OUTLINE void close_seam(const RigidStep& step, int index, const Body& a, const Body& b) {
    Manifold& manifold = step.after.all[index];
    const PairScratch& own = step.pair_scratch[index];
    with_pairing(
        b, manifold.triangle, a.shape(), a.position, a.rotation, [&](const Pairing& pair, const Triangle*) {
            const float slop = meeting_distance(pair, a.shape()) + 2e-7f * length(a.position);
            const Vec3<float> centre = pair.placing.place(a.shape().centre),
                              normal = unrotate(b.rotation, manifold.normal);
            float soonest = kLargestFloat;
            int chosen = -1;
            bool is_flush = false;
            TREADLE_ROLLED
            for (int other = step.after.firsts[manifold.a]; other < step.after.firsts[manifold.a + 1];
                 ++other) {
                const PairScratch& cover = step.pair_scratch[other];
                const Vec4<float> plane = unpack(cover.face);
                if (other == index || !has_face(cover) || cover.arrival >= soonest ||
                    dot(plane.xyz, manifold.normal) > kParallel || height_over(plane, own.witness) > slop)
                    continue;
                const Vec3<float> up = unrotate(b.rotation, plane.xyz);
                const Seam seam{
                    pair, {up, plane.w - dot(up, centre)}, centre + unrotate(b.rotation, own.witness), slop};
                const int face = seam.next_face(normal, maximum(-cover.gap, 0.0f));
                if (face >= 0)
                    chosen = face, soonest = cover.arrival, is_flush = seam.is_flush(pair.base.plane(face));
            }
            if (chosen < 0) return;
            const Vec4<float> face = pair.base.plane(chosen);
            // The cover holds the body up for the rest of the step, unless it relies on this contact
            // likewise.
            if (is_flush && dot(face.xyz, normal) < kNearFace) return void(manifold.count = 0);
            turn_to_face(pair, normal, face, manifold);
            manifold.normal = rotate(b.rotation, face.xyz);
        });
}

TREADLE_INLINE bool may_be_at_seam(const RigidStep& step, int index) {
    const Manifold& manifold = step.after.all[index];
    if (!manifold.count || step.scene.bodies[manifold.b].kind == kDynamic) return false;
    for (int other = step.after.firsts[manifold.a]; other < step.after.firsts[manifold.a + 1]; ++other) {
        const PairScratch& cover = step.pair_scratch[other];
        if (other != index && has_face(cover) && dot(unpack(cover.face).xyz, manifold.normal) <= kParallel)
            return true;
    }
    return false;
}

TREADLE_INLINE void close_seam_at_start(const RigidStep& step, int index) {
    const Manifold& manifold = step.after.all[index];
    const BodyStatus* status = step.scene.next.status;
    if (may_be_at_seam(step, index) && !(status[manifold.a].asleep && status[manifold.b].asleep))
        close_seam(step, index, body_at(step.scene, manifold.a), body_at(step.scene, manifold.b));
}

}  // namespace treadle
