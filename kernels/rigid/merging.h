// A body on flat ground gets one manifold, however many triangles or static bodies it covers. Several would
// be solved one after another, which would tip it.
#pragma once

#include "rigid/seams.h"

namespace treadle {

constexpr float kSameWay = 0.9995f;  // the cosine between two normals

// Whether what two manifolds of one owner touch acts as one body.
TREADLE_INLINE bool is_same_ground(const Scene& scene, const Manifold& one, const Manifold& other) {
    if (one.b_id == other.b_id) return true;
    const BodyRecord &first = scene.bodies[one.b], &second = scene.bodies[other.b];
    return first.kind == kStatic && second.kind == kStatic && first.friction == second.friction &&
           first.restitution == second.restitution && first.rolling_resistance == second.rolling_resistance &&
           !is_belt(first) && !is_belt(second) && scene.bodies[one.a].kind == kDynamic;
}

// A manifold has one radius for all its points, so a round child keeps its own. `other` may be from before
// the body had this shape.
TREADLE_INLINE bool have_like_parts(const Scene& scene, const Manifold& one, const Manifold& other) {
    if (one.part_a == other.part_a) return true;
    const ShapeRecord& shape = *scene.bodies[one.a].shape;
    return other.part_a != kWhole && other.part_a < shape.item_count &&
           shape.child(one.part_a).has_corners() && shape.child(other.part_a).has_corners();
}

TREADLE_INLINE bool can_merge(const Scene& scene, const Manifold& one, const Manifold& other) {
    return other.count && one.a_id == other.a_id && dot(one.normal, other.normal) > kSameWay &&
           is_same_ground(scene, one, other) && have_like_parts(scene, one, other);
}

TREADLE_INLINE float least_gap(const Manifold& manifold) {
    float least = kLargestFloat;
    TREADLE_ROLLED
    for (int point = 0; point < manifold.count; ++point) least = minimum(least, manifold.gaps[point]);
    return least;
}

// Keeps the widest four of both manifolds' points, with no impulses.
TREADLE_OUTLINE void absorb(Manifold& manifold, const Manifold& other, Vec3<float> local_normal) {
    Vec4<float> points[2 * kManifoldPoints];
    int count = 0;
    const auto take_from = [&](const Manifold& source) {
        TREADLE_ROLLED
        for (int index = 0; index < source.count; ++index)
            points[count++] = {unpack(source.points[index]).xyz, source.gaps[index]};
    };
    take_from(manifold);
    take_from(other);
    const Patch patch = widest_four(points, count, local_normal);
    TREADLE_ROLLED
    for (int index = 0; index < patch.count; ++index) {
        manifold.points[index] = to_row(patch.points[index].xyz, 0.0f);
        manifold.gaps[index] = patch.points[index].w;
    }
    manifold.count = patch.count;
    manifold.friction = manifold.rolling = {};
    manifold.twist = 0.0f;
}

// Merges the manifolds of one owner. Of each set, the one that is met first survives, and keeps the points.
// Those that are as near as it store it in `merged_into`, and touch when it does.
template <class Group>
class Merger {
  public:
    TREADLE_INLINE Merger(const RigidStep& step, int slot, Quaternion rotation)
        : step_(step),
          all_(step.after.all),
          scratch_(step.pair_scratch),
          first_(step.after.firsts[slot]),
          end_(step.after.firsts[slot + 1]),
          is_long_(end_ - first_ >= kLongList),
          skin_(kSkin * step.scene.bodies[slot].shape->inner),
          rotation_(rotation) {}

    TREADLE_INLINE void run() {
        const auto starts_set = [&](int pair) {
            return all_[pair].count && scratch_[pair].near_static && !scratch_[pair].has_merged;
        };
        while ((first_ = Group::first(first_, end_, starts_set)) < end_ - 1) {
            const int survivor = find_survivor();
            mark_set(survivor);
            if (next_marked(first_) < end_) {
                keep_to_one_face(survivor);
                take_points(survivor);
            }
            ++first_;
        }
    }

  private:
    static constexpr int kLongList = 32;

    TREADLE_INLINE bool merges(int one, int other) const {
        constexpr float kMostStray = 0.25f;  // skins in a step: at speed, even a slight bend matters
        constexpr float kMostRise = 0.1f;    // skins: a dome's top would be lost among the widest points
        if (other == one || scratch_[other].has_merged || !can_merge(step_.scene, all_[one], all_[other]))
            return false;
        const float stray = dot(all_[one].normal - all_[other].normal, scratch_[one].velocity) * step_.dt;
        const float rise = dot(all_[one].normal, scratch_[one].witness - scratch_[other].witness);
        return magnitude(stray) < kMostStray * skin_ && (!is_long_ || magnitude(rise) < kMostRise * skin_);
    }

    TREADLE_INLINE int find_survivor() const {
        constexpr float kWayWeight = 0.01f;  // of the way to a contact, beside its gap
        const auto nearness = [&](int offset) {
            const int pair = first_ + offset;
            if (offset && !merges(first_, pair)) return -kLargestFloat;
            const float way = kWayWeight * length(scratch_[pair].velocity) * scratch_[pair].arrival;
            return -(least_gap(all_[pair]) + way);
        };
        return first_ + Group::best(end_ - first_, nearness).index;
    }

    TREADLE_INLINE void mark_set(int survivor) const {
        constexpr float kAsNear = 0.5f;  // skins
        const float near = least_gap(all_[survivor]) + kAsNear * skin_;
        Group::for_each(first_, end_, [&](int pair) {
            if (!merges(survivor, pair)) return;
            PairScratch& scratch = scratch_[pair];
            scratch.is_merging = true;
            scratch.gap = least_gap(all_[pair]);
            if (scratch.gap < near) scratch.merged_into = survivor + 1;
        });
    }

    TREADLE_INLINE int next_marked(int from) const {
        return Group::first(from, end_, [&](int pair) { return scratch_[pair].is_merging; });
    }

    // Each triangle may meet another face of the owner. Their far corners would be the widest, and would
    // crowd out the edge that bears it.
    TREADLE_INLINE void keep_to_one_face(int survivor) const {
        constexpr float kTolerance = 0.025f, kBearing = 0.1f;  // skins
        const ShapeRecord& shape = *step_.scene.bodies[all_[survivor].a].shape;
        const int part = all_[survivor].part_a;
        if (!shape.child(part).has_corners()) return;
        const Polytope& core = shape.child(part).core;
        const Vec3<float> down = unrotate(rotation_, all_[survivor].normal * -1.0f);
        const Vec4<float> shared = core.plane(outermost_face<Group>(core, down, kTolerance * skin_));
        const float bearing = least_gap(all_[survivor]) + kBearing * skin_;
        Group::for_each(first_, end_, [&](int pair) {
            if (pair != survivor && !scratch_[pair].is_merging) return;
            Manifold& manifold = all_[pair];
            const Polytope& own = shape.child(manifold.part_a).core;
            const Vec4<float> face =
                manifold.part_a == part
                    ? shared
                    : own.plane(outermost_face<LoneSearch>(own, down, kTolerance * skin_));
            int kept = 0;
            TREADLE_ROLLED
            for (int index = 0; index < manifold.count; ++index) {
                const bool is_on_face =
                    height_over(face, unpack(manifold.points[index]).xyz) > -2.0f * kTolerance * skin_;
                if (!is_on_face && manifold.gaps[index] > bearing) continue;
                manifold.points[kept] = manifold.points[index];
                manifold.gaps[kept++] = manifold.gaps[index];
            }
            manifold.count = kept;
        });
    }

    // In a long list, only the manifolds that reach farthest in one of a few directions give their points.
    TREADLE_INLINE void take_points(int survivor) const {
        constexpr int kDirections = 8;
        constexpr float kDiagonal = 0.70710678f;  // the cosine and the sine of the turn between two of those
        const Vec3<float> normal = unrotate(rotation_, all_[survivor].normal);
        if (!is_long_) {
            for (int pair = next_marked(first_); pair < end_; pair = next_marked(pair + 1))
                give(pair, survivor, normal);
            return;
        }
        // Askew, or a whole side of a box would tie.
        const Vec3<float> side = any_perpendicular(normal);
        Vec3<float> direction = add_scaled(side, cross(normal, side), 1.0f / 3);
        TREADLE_ROLLED
        for (int turn = 0; turn < kDirections; ++turn) {
            const Best outermost =
                Group::best(end_ - first_, [&](int offset) { return reach_of(first_ + offset, direction); });
            if (outermost.score > -kLargestFloat) give(first_ + outermost.index, survivor, normal);
            direction = (direction + cross(normal, direction)) * kDiagonal;
        }
        Group::for_each(first_, end_, [&](int pair) {
            if (scratch_[pair].is_merging) empty(pair);
        });
    }

    TREADLE_INLINE float reach_of(int pair, Vec3<float> direction) const {
        if (!scratch_[pair].is_merging) return -kLargestFloat;
        const Manifold& manifold = all_[pair];
        const auto reach = [&](int point) {
            return dot(unpack(manifold.points[point]).xyz, direction) - kGapWeight * manifold.gaps[point];
        };
        return LoneSearch::best(manifold.count, reach).score;
    }

    TREADLE_INLINE void give(int pair, int survivor, Vec3<float> normal) const {
        by_leader<Group>([&] {
            absorb(all_[survivor], all_[pair], normal);
            scratch_[survivor].has_merged = true;
            empty(pair);
        });
    }

    TREADLE_INLINE void empty(int pair) const {
        all_[pair].count = 0;
        scratch_[pair].is_merging = false;
    }

    const RigidStep& step_;
    Manifold* const all_;
    PairScratch* const scratch_;
    int first_;  // of the pairs that are not yet in a set
    const int end_;
    const bool is_long_;
    const float skin_;
    const Quaternion rotation_;
};

// Which manifold keeps the points may change as the body slides, so last step's is found by its normal.
template <class Group>
TREADLE_INLINE void inherit_by_normal(const RigidStep& step, Manifold& manifold) {
    const int end = step.before.firsts[manifold.a + 1];
    const int found = Group::first(step.before.firsts[manifold.a], end, [&](int index) {
        return can_merge(step.scene, manifold, step.before.all[index]);
    });
    if (found == end) return;
    by_leader<Group>([&] {
        const Manifold& earlier = step.before.all[found];
        inherit(manifold, earlier, *step.scene.bodies[manifold.a].shape);
        manifold.touching |= earlier.touching && earlier.b_id == manifold.b_id;
    });
}

// A tracked pair takes a colour even if it has no points. A few such colours are enough for the static
// geometry that a body meets later in the step.
template <class Group>
TREADLE_INLINE void limit_spare_colours(const RigidStep& step, Run pairs) {
    constexpr int kSpareColours = 2;
    const auto is_spare = [&](int pair) {
        const PairScratch& scratch = step.pair_scratch[pair];
        return scratch.tracked && scratch.near_static && !step.after.all[pair].count;
    };
    for (int spare = 0; spare < kSpareColours && pairs.first < pairs.end; ++spare)
        pairs.first = Group::first(pairs.first, pairs.end, is_spare) + 1;
    Group::for_each(pairs.first, pairs.end, [&](int pair) {
        if (is_spare(pair)) step.pair_scratch[pair].tracked = false;
    });
}

// At the start of a step: the seams and the merging of one body's contacts with what is not dynamic.
template <class Group>
TREADLE_INLINE void join_ground(const RigidStep& step, int slot) {
    const Run pairs{step.after.firsts[slot], step.after.firsts[slot + 1]};
    const auto is_near_static = [&](int pair) { return step.pair_scratch[pair].near_static; };
    if (Group::first(pairs.first, pairs.end, is_near_static) == pairs.end) return;
    close_seams_of<Group>(step, slot, 0.0f, [&](int body) { return body_at(step.scene, body); });
    Merger<Group>(step, slot, step.scene.next.rotations[slot]).run();
    const auto lacks_impulses = [&](int pair) {
        const Manifold& manifold = step.after.all[pair];
        return manifold.count && is_near_static(pair) &&
               (step.pair_scratch[pair].has_merged || is_on_mesh(step.scene, manifold));
    };
    for (int pair = pairs.first; (pair = Group::first(pair, pairs.end, lacks_impulses)) < pairs.end; ++pair)
        inherit_by_normal<Group>(step, step.after.all[pair]);
    limit_spare_colours<Group>(step, pairs);
}

}  // namespace treadle
