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
    Vec3<float> normal, witness, centre, middle;
    Vec3<float> lead;  // from the incident shape's position to where it arrives
    float slop;
    Vec4<float> cover;
    float depth;  // how far under a face it may be: it has sunk into the cover

    TREADLE_INLINE Vec3<float> on_cover() const {
        return add_scaled(witness, cover.xyz, -height_over(cover, witness));
    }

    TREADLE_INLINE float lean() const { return dot(normal, cover.xyz); }

    // A shape that has sunk into the seam is pushed by both of its sides. It leaves the way that it came.
    TREADLE_INLINE bool is_wedged() const { return lean() < -kNearFace; }

    // Whether each of the contact's points is over `face` now, or will be as it arrives.
    TREADLE_INLINE bool clears(Vec4<float> face) const {
        const float least = pair.incident.radius - depth - maximum(dot(face.xyz, lead), 0.0f);
        TREADLE_ROLLED
        for (int index = 0; index < manifold.count; ++index) {
            const Vec3<float> core = core_point(pair, normal, manifold.points[index]);
            if (height_over(face, rolled_under(pair, core, face.xyz)) < least) return false;
        }
        return true;
    }

    // The reference shape's face that is most like the cover, of those that continue from it. Its index is -1
    // if none is better than the normal.
    TREADLE_INLINE Best next_face() const {
        constexpr float kLeastGain = 0.01f;  // of what the normal lacks
        Best best{-1, minimum((1.0f - kLeastGain) * lean() + kLeastGain, kParallel)};
        TREADLE_ROLLED
        for (int face = 0; face < pair.reference.face_count; ++face) {
            const Vec4<float> plane = pair.reference.plane(face);
            if (dot(plane.xyz, cover.xyz) <= best.score) continue;
            if (is_wedged() ? height_over(plane, middle) > 0.0f
                            : height_over(plane, on_cover()) >= -slop && clears(plane))
                best = {face, dot(plane.xyz, cover.xyz)};
        }
        return best;
    }

    // Whether the incident shape can go on along the cover's plane: none of the other is above it.
    TREADLE_INLINE bool is_passed_over() const {
        if (magnitude(lean()) >= kNearFace || !pair.reference.vertex_count) return false;
        const float top = extent_along<LoneSearch>(pair.reference, cover.xyz) + pair.reference.radius;
        return top + cover.w < pair.tolerance && clears(cover);
    }
};

// The points stay on the incident core. Those under the face's plane are before a crest, and are dropped.
TREADLE_INLINE void turn_to_face(const Pairing& pair, Vec3<float> normal, Vec4<float> face, float depth,
                                 Manifold& manifold) {
    int count = 0;
    TREADLE_ROLLED
    for (int index = 0; index < manifold.count; ++index) {
        const Vec3<float> core =
            rolled_under(pair, core_point(pair, normal, manifold.points[index]), face.xyz);
        const float gap = height_over(face, core) - pair.incident.radius;
        if (gap < -depth) continue;
        manifold.points[count] =
            to_row(pair.placing.unplace(add_scaled(core, face.xyz, -pair.incident.radius)),
                   manifold.points[index].w);
        manifold.gaps[count++] = gap;
    }
    manifold.count = count;
}

TREADLE_INLINE Vec3<float> face_of(const PairScratch& scratch) { return unpack(scratch.face).xyz; }
TREADLE_INLINE bool has_face(const PairScratch& scratch) {
    return dot(face_of(scratch), face_of(scratch)) > 0.0f;
}

// Other threads may be changing the owner's other manifolds, so only their scratch is read.
TREADLE_INLINE bool may_cover(const PairScratch& other, Vec3<float> normal) {
    return has_face(other) && dot(face_of(other), normal) <= kParallel;
}

// The face that is most like `up`, of a static solid that `witness` lies on or in. Zero if it does not. Both
// the witness and the face are measured from `centre`.
TREADLE_OUTLINE Vec4<float> face_beside(const Body& solid, Vec3<float> centre, Vec3<float> witness,
                                        Vec3<float> up, float slop) {
    const ShapeRecord& shape = solid.shape();
    if (solid.record.kind != kStatic || (shape.kind != kBox && shape.kind != kHull)) return {};
    const Vec3<float> from = unrotate(solid.rotation, centre - solid.position);
    if (solid_surface(shape, from + unrotate(solid.rotation, witness)).w > slop) return {};
    const Vec3<float> own_up = unrotate(solid.rotation, up);
    const auto alignment = [&](int index) { return dot(shape.core.plane(index).xyz, own_up); };
    const Vec4<float> face = shape.core.plane(LoneSearch::best(shape.core.face_count, alignment).index);
    return {rotate(solid.rotation, face.xyz), height_over(face, from)};
}

// Chooses the face that one contact takes its normal from.
class SeamCloser {
  public:
    TREADLE_INLINE SeamCloser(const RigidStep& step, int index, const Pairing& pair, const Body& a,
                              const Body& b, float elapsed)
        : step_(step),
          index_(index),
          a_(a),
          b_(b),
          manifold_(step.after.all[index]),
          own_(step.pair_scratch[index]),
          seam_{pair, manifold_} {
        constexpr float kRounding = 2e-7f;  // of a position
        seam_.normal = unrotate(b.rotation, manifold_.normal);
        seam_.centre = pair.placing.place(a.shape().centre),
        seam_.middle = pair.placing.place(a.shape().middle);
        seam_.witness = seam_.centre + unrotate(b.rotation, own_.witness);
        seam_.lead = unrotate(b.rotation, own_.velocity) * (own_.arrival - elapsed);
        seam_.slop = touching_distance(pair, a.shape()) + kRounding * length(a.position);
    }

    TREADLE_INLINE void run() {
        const Run pairs{step_.after.firsts[manifold_.a], step_.after.firsts[manifold_.a + 1]};
        const bool is_kept = choose_by_covers(pairs);
        if (is_kept && ground_ != chooser_) choose_by_solids(pairs);
        if (!is_kept || (chosen_.index < 0 && own_.is_ghost)) {
            manifold_.count = 0;
        } else if (chosen_.index >= 0) {
            const Vec4<float> face = seam_.pair.reference.plane(chosen_.index);
            turn_to_face(seam_.pair, seam_.normal, face, depth_, manifold_);
            manifold_.normal = rotate(b_.rotation, face.xyz);
        }
    }

  private:
    // `plane` is in the world's axes, from the owner's centre.
    TREADLE_INLINE void put_under(Vec4<float> plane, const PairScratch& cover) {
        constexpr float kSinkings = 2.0f;  // it may go on sinking in this step
        const Vec3<float> up = unrotate(b_.rotation, plane.xyz);
        seam_.cover = {up, plane.w - dot(up, seam_.centre)};
        seam_.depth = maximum(-kSinkings * cover.gap, 0.0f) + seam_.slop;
    }

    static TREADLE_INLINE bool is_met_before(const PairScratch& one, const PairScratch& other) {
        return one.arrival < other.arrival || (one.arrival == other.arrival && one.gap < other.gap);
    }

    // Of the faces that cover the contact, the one that its owner meets first counts. False if the contact is
    // not needed at all.
    TREADLE_INLINE bool choose_by_covers(Run pairs) {
        return !any_other(step_.after, pairs, index_, [&](int other) {
            const PairScratch& cover = step_.pair_scratch[other];
            if (!may_cover(cover, manifold_.normal)) return false;
            if (!ground_ || is_met_before(cover, *ground_)) ground_ = &cover;
            if (height_over(unpack(cover.face), own_.witness) > seam_.slop) return false;
            put_under(unpack(cover.face), cover);
            // The cover supports the body for the rest of the step, unless it relies on this contact too.
            if (cover.arrival <= own_.arrival && seam_.is_passed_over()) return true;
            if (!chooser_ || cover.arrival <= chooser_->arrival) offer(cover);
            return false;
        });
    }

    TREADLE_INLINE void offer(const PairScratch& cover) {
        const Best face = seam_.next_face();
        const bool is_tied = chooser_ && cover.arrival == chooser_->arrival;
        if (face.index < 0 || (is_tied && face.score <= chosen_.score)) return;
        chosen_ = face;
        chooser_ = &cover;
        depth_ = seam_.is_wedged() ? kLargestFloat : seam_.depth;
    }

    // Where a curve's pieces are shorter than a step's path, no cover may reach the contact. The face of the
    // piece before it is used.
    TREADLE_INLINE void choose_by_solids(Run pairs) {
        const Vec3<float> up = face_of(*ground_);
        const auto after = [&](int pair) {
            return is_on_mesh(step_.scene, step_.after.all[pair]) ? end_of_run(step_.after, pair, pairs.end)
                                                                  : pair + 1;
        };
        TREADLE_ROLLED
        for (int other = pairs.first; other < pairs.end; other = after(other)) {
            if (other == index_ || &step_.pair_scratch[other] == ground_) continue;
            const Body solid =
                body_at(step_.scene, step_.after.all[other].b).only(step_.after.all[other].part_b);
            const Vec4<float> plane = face_beside(solid, a_.centre(), own_.witness, up, seam_.slop);
            if (dot(plane.xyz, up) < kMostBend) continue;
            put_under(plane, *ground_);
            const Best face = seam_.next_face();
            if (face.index < 0) continue;
            chosen_ = face;
            depth_ = seam_.depth;
            return;
        }
    }

    const RigidStep& step_;
    const int index_;
    const Body &a_, &b_;
    Manifold& manifold_;
    const PairScratch& own_;
    Seam seam_;
    const PairScratch* ground_ = nullptr;   // of all that may cover it, the one that is met first
    const PairScratch* chooser_ = nullptr;  // the cover that `chosen_` continues from
    Best chosen_{-1, 0.0f};
    float depth_ = 0.0f;
};

TREADLE_OUTLINE void close_seam(const RigidStep& step, int index, const Body& a, const Body& b,
                                float elapsed) {
    with_pairing(
        b, step.after.all[index].part_b, a.shape(), a.position, a.rotation,
        [&](const Pairing& pair, const Triangle*) { SeamCloser(step, index, pair, a, b, elapsed).run(); });
}

// The normals of all the faces that a body lies against are within `spread` of `axis`.
struct Fan {
    Vec3<float> axis;
    float spread;

    TREADLE_INLINE float least_cosine_with(Vec3<float> normal) const {
        const float chord = length(normal - axis) + spread;
        return 1.0f - 0.5f * chord * chord;
    }
};

template <class Group>
TREADLE_INLINE Fan fan_of(const PairScratch* scratch, int count) {
    const int one = Group::first(0, count, [&](int pair) { return has_face(scratch[pair]); });
    if (one == count) return {};
    const Vec3<float> axis = face_of(scratch[one]);
    const Best widest = Group::best(count, [&](int pair) {
        const Vec3<float> apart = face_of(scratch[pair]) - axis;
        return has_face(scratch[pair]) ? dot(apart, apart) : 0.0f;
    });
    return {axis, square_root(widest.score)};
}

// The fan spares a body on many triangles from comparing each with all the others.
TREADLE_INLINE bool may_be_at_seam(const RigidStep& step, int index, Run pairs, const Fan& fan) {
    const Manifold& manifold = step.after.all[index];
    const PairScratch& own = step.pair_scratch[index];
    if (!own.near_static || !manifold.count) return false;
    if (own.is_ghost) return true;
    // A triangle has no other face to turn to, and is only passed over under a steeper cover.
    const bool is_on_triangle =
        is_on_mesh(step.scene, manifold) && dot(face_of(own), manifold.normal) > kParallel;
    if (fan.least_cosine_with(manifold.normal) > (is_on_triangle ? kNearFace : kParallel)) return false;
    return any_other(step.after, pairs, index,
                     [&](int other) { return may_cover(step.pair_scratch[other], manifold.normal); });
}

// For all the pairs of one owner, `elapsed` seconds into the step. body_of(slot) is a body as it then is.
template <class Group, class BodyOf>
TREADLE_INLINE void close_seams_of(const RigidStep& step, int slot, float elapsed, BodyOf body_of) {
    const Run pairs{step.after.firsts[slot], step.after.firsts[slot + 1]};
    const Fan fan = fan_of<Group>(step.pair_scratch + pairs.first, pairs.end - pairs.first);
    Group::for_each(pairs.first, pairs.end, [&](int pair) {
        const Manifold& manifold = step.after.all[pair];
        if (may_be_at_seam(step, pair, pairs, fan))
            close_seam(step, pair, body_of(slot).only(manifold.part_a),
                       body_of(manifold.b).only(manifold.part_b), elapsed);
    });
}

}  // namespace treadle
