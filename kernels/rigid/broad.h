// The broad phase: bodies are sorted by size and then along a Z curve, and a tree is fitted over that order.
// Each dynamic body counts its pairs, the counts are scanned, and it lists them.
#pragma once

#include "core/search.h"
#include "geometry/flats.h"
#include "rigid/bodies.h"

namespace treadle {

// Each class of size has its own curve and cell size, so that a large body enlarges no box of small ones.
TREADLE_INLINE Bits sort_key(const Box& box) {
    constexpr int kBitsPerAxis = 12, kClasses = 16;
    const float size = largest(box.half());
    if (!(size > 0.0f)) return (Bits{1} << kKeyBits) - 1;
    int size_class = 0;
    float cell = 0x1p-11f;
    for (; cell < 0.5f * size && size_class < kClasses - 2; cell *= 4.0f) ++size_class;
    const auto spread = [&](float place) {
        Bits bits =
            static_cast<int>(round_down(clamp(place / cell, -1e9f, 1e9f))) & ((1 << kBitsPerAxis) - 1);
        bits = (bits | bits << 16) & 0xff0000ffull;
        bits = (bits | bits << 8) & 0x0f00f00full;
        bits = (bits | bits << 4) & 0xc30c30c3ull;
        return (bits | bits << 2) & 0x249249249ull;
    };
    const Vec3<float> middle = box.middle();
    return Bits(size_class) << 3 * kBitsPerAxis | spread(middle.x) << 2 | spread(middle.y) << 1 |
           spread(middle.z);
}

TREADLE_INLINE void bound_body(const Scene& scene, int slot, float dt, Vec3<float> gravity, float margin) {
    const Box box =
        is_present(scene.bodies[slot]) ? body_at(scene, slot).sweep(dt, gravity).grown(margin) : Box{};
    store_box(scene.boxes, slot, box);
    scene.keys[slot] = sort_key(box), scene.order[slot] = slot;
}

TREADLE_INLINE void bound_for_step(const RigidStep& step, int slot) {
    step.burdens[slot] = 0;
    if (step.loads) step.loads[slot] = {};
    bound_body(step.scene, slot, step.dt, step.gravity, surge_of(step, slot) * step.dt);
}

TREADLE_INLINE BoxTree tree_of(const Scene& scene) { return {scene.tree, scene.slots}; }

TREADLE_INLINE bool is_dynamic(const Scene& scene, int slot) {
    return is_present(scene.bodies[slot]) && scene.bodies[slot].kind == kDynamic;
}

// A dynamic body owns no pair with a smaller dynamic one, so it can skip the branches that hold only such.
// Sensors rank highest, so that a search for them skips all else.
constexpr float kSensorRank = kLargestFloat;

TREADLE_INLINE float rank_of(const Scene& scene, int slot) {
    if (scene.bodies[slot].sensor) return kSensorRank;
    return is_dynamic(scene, slot) ? scene.bodies[slot].shape->outer : 0.5f * kSensorRank;
}

// After the sort. The number of slots is a multiple of eight.
TREADLE_INLINE void place_in_tree(const Scene& scene, int item, int slot) {
    tree_of(scene).store(item, load_box(scene.boxes, slot), rank_of(scene, slot));
}

// Calls visit(part) for each part of `body` that may be in `box`.
template <class Group = LoneGroup, class Visit>
TREADLE_INLINE void visit_parts(const Body& body, const Box& box, Visit visit) {
    const ShapeRecord& shape = body.shape();
    if (shape.kind < kPlane) return visit(kWhole);
    const Placing frame = placing(body.rotation, body.position);
    if (shape.has_parts()) return walk_parts_meeting<Group>(shape, frame.unplace(box), visit);
    const Vec4<float> plane = shape.core.plane(0);
    if (height_over(plane, frame.unplace(box.middle())) <= dot(absolute(frame.turn(plane.xyz)), box.half()))
        visit(kWhole);
}

TREADLE_INLINE bool are_unpaired(const RigidStep& step, int a, int b) {
    const Bits key = Bits(minimum(a, b)) << 32 | maximum(a, b);
    const auto& plan = step.joint_plan;
    const int found =
        first_to_fail(0, plan.unpaired_count, [&](int pair) { return plan.unpaired[pair] < key; });
    return found < plan.unpaired_count && plan.unpaired[found] == key;
}

TREADLE_INLINE bool layers_meet(const BodyRecord& one, const BodyRecord& other) {
    return one.collision_group & other.collision_mask && other.collision_group & one.collision_mask;
}

TREADLE_INLINE bool may_meet(const RigidStep& step, int a, int b) {
    return a != b && layers_meet(step.scene.bodies[a], step.scene.bodies[b]) && !are_unpaired(step, a, b);
}

TREADLE_INLINE bool owns_pair(const RigidStep& step, int a, int b) {
    const BodyRecord &own = step.scene.bodies[a], &other = step.scene.bodies[b];
    if (!layers_meet(own, other) || other.sensor) return false;
    if (other.kind == kDynamic && own.kind != kDynamic) return false;
    if (other.kind == own.kind && seeks_pairs(other)) {
        const float larger = other.shape->outer - own.shape->outer;
        if (larger < 0.0f || (larger == 0.0f && a <= b)) return false;
    }
    return !are_unpaired(step, a, b);
}

TREADLE_INLINE bool seeks_pairs(const Scene& scene, int slot) {
    return is_present(scene.bodies[slot]) && seeks_pairs(scene.bodies[slot]);
}

// As visit_parts, but a polytope that stays nearly where it is skips the flat triangles under its faces.
// `box` holds all of it throughout the step.
template <class Group, class Visit>
TREADLE_INLINE void visit_needed_parts(const Body& body, const Body& other, const Box& box, Visit visit) {
    const ShapeRecord& shape = body.shape();
    if (other.shape().kind != kMesh || other.shape().grid.samples || !shape.has_corners())
        return visit_parts<Group>(other, box, visit);
    const Box still = body.sweep(0.0f, {});
    const float travel = length(greatest(still.low - box.low, box.high - still.high));
    if (travel > shape.inner) return visit_parts<Group>(other, box, visit);
    const Box local = placing(other.rotation, other.position).unplace(box);
    const Spokes spokes{shape, other.placing_of(body.position, body.rotation),
                        travel + 2.0f * kSkin * shape.inner};
    const auto is_needed = [&](const Row* rows) {
        const Box part = load_box(rows, 0);
        return local.meets(part) && (!is_flat(rows) || spokes.come_near(part));
    };
    other.shape().tree().template walk_rows<Group>(is_needed, visit);
}

struct NotedPair {
    int b, part_a, part_b;
};

// Calls visit(pair) for those that body `a` has with `b`, whose box meets its `box`.
template <class Group, class Visit>
TREADLE_INLINE void visit_pairs_with(const RigidStep& step, int a, const Box& box, int b, Visit visit) {
    if (!owns_pair(step, a, b)) return;
    const BodyRecord* records = step.scene.bodies;
    if (records[b].kind == kDynamic && records[a].shape->kind != kCompound &&
        records[b].shape->kind != kCompound)
        return visit(NotedPair{b, kWhole, kWhole});
    const Body body = body_at(step.scene, a), other = body_at(step.scene, b);
    const float falling =
        other.record.kind == kDynamic ? length(step.gravity) * step.dt + surge_of(step, b) : 0.0f;
    const float travel =
        (length(other.velocity) + length(other.spin) * length(box.middle() - other.position) + falling) *
        step.dt;
    for_each_convex(body.shape(), [&](int part_a) {
        const Body own = body.only(part_a);
        const Box own_box =
            part_a == kWhole ? box : own.sweep(step.dt, step.gravity).grown(surge_of(step, a) * step.dt);
        if (part_a != kWhole && !own_box.meets(load_box(step.scene.boxes, b))) return;
        visit_needed_parts<Group>(own, other, own_box.grown(travel),
                                  [&](int part_b) { visit(NotedPair{b, part_a, part_b}); });
    });
}

template <class Group, class Visit>
TREADLE_INLINE void visit_pairs(const RigidStep& step, int a, Visit visit) {
    const Scene& scene = step.scene;
    if (!seeks_pairs(scene, a)) return;
    const Box box = load_box(scene.boxes, a);
    const auto meet = [&](int item) { visit_pairs_with<Group>(step, a, box, scene.order[item], visit); };
    tree_of(scene).walk_meeting<Group>(box, meet, is_dynamic(scene, a) ? rank_of(scene, a) : 0.0f);
}

// Calls visit(other) for each body that collides with this one, and whose box meets `box`.
template <class Group = LoneGroup, class Visit>
TREADLE_INLINE void visit_colliders(const RigidStep& step, int slot, const Box& box, Visit visit) {
    const Scene& scene = step.scene;
    tree_of(scene).walk_meeting<Group>(box, [&](int item) {
        const int other = scene.order[item];
        if (!scene.bodies[other].sensor && !scene.bodies[slot].sensor && may_meet(step, slot, other))
            visit(other);
    });
}

// A body's first pairs are stored in its idle solver rows, so that few bodies need a second walk.
constexpr int kNotedPairs = kRowsPerSolverBody * sizeof(Row) / sizeof(NotedPair);

TREADLE_INLINE NotedPair* noted_pairs(const RigidStep& step, int slot) {
    return reinterpret_cast<NotedPair*>(step.solver_bodies + kRowsPerSolverBody * slot);
}

TREADLE_INLINE void note_pair(const RigidStep& step, int slot, int& count, NotedPair pair) {
    if (count < kNotedPairs) noted_pairs(step, slot)[count] = pair;
    ++count;
}

TREADLE_INLINE void store_count(const RigidStep& step, int item, int slot, int count) {
    constexpr int kMostPairs = 1 << 24;
    step.pair_counts[slot] = count;
    if (item == 0)
        step.pair_counts[step.scene.slots] = 0, step.counters->hard_pairs = step.counters->hubs = 0;
    // A total that would wrap the scan's sum must still be noticed.
    if (count > kMostPairs / step.scene.slots)
        add_atomically(step.counters->crowding, static_cast<long long>(count));
}

// Groups take the tree's items rather than slots, since neighbours walk the tree alike. All of a group's
// lanes write the same pairs.
template <class Group>
TREADLE_INLINE void count_pairs(const RigidStep& step, int item) {
    const int slot = step.scene.order[item];
    int count = 0;
    visit_pairs<Group>(step, slot, [&](NotedPair pair) { note_pair(step, slot, count, pair); });
    if (Group::leads()) store_count(step, item, slot, count);
}

// After the scan. Once a step of the frame has lacked room, the rest do nothing.
TREADLE_INLINE int pairs_wanted(const RigidStep& step) {
    if (step.counters->crowding >= kMostPairsInAll) return kMostPairsInAll;
    return maximum(step.pair_counts[step.scene.slots], step.counters->outcome.pairs);
}

TREADLE_INLINE bool has_room(const RigidStep& step) { return pairs_wanted(step) <= step.pair_room; }

TREADLE_INLINE int pair_count(const RigidStep& step) {
    return has_room(step) ? step.pair_counts[step.scene.slots] : 0;
}

template <class Group>
TREADLE_INLINE void list_pairs(const RigidStep& step, int item) {
    if (!has_room(step)) return;
    const int a = step.scene.order[item];
    const int first = step.after.firsts[a] = step.pair_counts[a], count = step.pair_counts[a + 1] - first;
    if (item == 0) step.after.firsts[step.scene.slots] = step.pair_counts[step.scene.slots];
    const auto list = [&, all = step.after.all + first](int index, NotedPair pair) {
        all[index].a = a, all[index].b = pair.b, all[index].part_a = pair.part_a,
        all[index].part_b = pair.part_b;
    };
    if (count <= kNotedPairs)
        return Group::for_each(0, count, [&](int index) { list(index, noted_pairs(step, a)[index]); });
    int listed = 0;
    visit_pairs<Group>(step, a, [&](NotedPair pair) { list(listed++, pair); });
}

}  // namespace treadle
