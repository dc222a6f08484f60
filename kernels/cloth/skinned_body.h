// A skin's body during one frame: the vertices of the patches that are near the cloth, and a tree of boxes
// that move with them. It lives in the cloth's scratch memory, after its homes.
#pragma once

#include "cloth/homes.h"
#include "cloth/near_colliders.h"
#include "geometry/box_tree.h"

namespace treadle {

// The boxes of a node's children, side by side so that a CPU tests them at once.
struct alignas(16) BodyNode {
    float targets[6][kBranches];  // the low corner, and then the high one
    float changes[6][kBranches];  // in the whole frame
    float travel[kBranches];      // the most of any vertex in it, likewise
};

struct alignas(16) PosedBodyHeader {
    Box cloth;     // where it may go in this frame
    float travel;  // of the fastest patch
    float ploughing;
};

// Around some vertices, at both ends of the frame. In between, they are in the interpolated box.
struct MovingBox {
    Box start, target;
    float travel = 0.0f;

    TREADLE_INLINE void store(BodyNode& node, int child) const {
        TREADLE_UNROLL
        for (int side = 0; side < 6; ++side) {
            const float end = pick(side < 3 ? target.low : target.high, side % 3);
            node.targets[side][child] = end;
            node.changes[side][child] = end - pick(side < 3 ? start.low : start.high, side % 3);
        }
        node.travel[child] = travel;
    }
};

// `back` is a share of the frame, from its end.
TREADLE_INLINE Box box_of_child(const BodyNode& node, int child, float back) {
    const auto side = [&](int which) {
        return node.targets[which][child] - back * node.changes[which][child];
    };
    return {{side(0), side(1), side(2)}, {side(3), side(4), side(5)}};
}

struct PosedBody {
    const SkinnedBodyRecord& mesh;
    PosedBodyHeader* header;
    BodyNode* nodes;  // level by level, from the patches up
    Row* patch_boxes;
    Track vertices;

    TREADLE_INLINE PosedBody(const ClothRecord& cloth, Row* homes) : mesh(*cloth.skin.body) {
        const int home_rows = (cloth.skin.backstops ? 4 : 2) * cloth.fabric.particle_count;
        header = reinterpret_cast<PosedBodyHeader*>(homes + home_rows);
        nodes = reinterpret_cast<BodyNode*>(header + 1);
        patch_boxes = reinterpret_cast<Row*>(nodes + mesh.level_starts[mesh.levels]);
        Row* rows = patch_boxes + 2 * patches();
        vertices = {rows, rows + mesh.vertex_count, mesh.vertex_count};
    }

    TREADLE_INLINE int nodes_in(int level) const {
        return mesh.level_starts[level + 1] - mesh.level_starts[level];
    }
    TREADLE_INLINE int patches() const { return mesh.level_starts[1]; }
    TREADLE_INLINE BodyNode& node(int level, int index) const {
        return nodes[mesh.level_starts[level] + index];
    }
    TREADLE_INLINE int triangles_in(int leaf) const {
        return minimum(kBranches, mesh.triangle_count - leaf * kBranches);
    }

    // Whether the `item` of a level, which is a leaf for level 0, meets a box between two moments.
    TREADLE_INLINE bool meets(const Box& box, int level, int item, float early, float late) const {
        const BodyNode& parent = node(level, item / kBranches);
        Box swept = box_of_child(parent, item % kBranches, early);
        swept.add(box_of_child(parent, item % kBranches, late));
        return box.meets(swept);
    }
};

struct PatchSweep {
    Box box;
    float travel = 0.0f;
};

// A patch lies among the boxes that its bones make of their parts of it. `shift` is taken from its motion.
TREADLE_OUTLINE PatchSweep sweep_patch(const ClothRecord& cloth, int patch, Vec3<float> shift) {
    const SkinnedBodyRecord& mesh = *cloth.skin.body;
    PatchSweep sweep;
    TREADLE_ROLLED
    for (int part = mesh.part_starts[patch]; part < mesh.part_starts[patch + 1]; ++part) {
        const Box rest = load_box(mesh.part_boxes, part);
        const auto add = [&](const Row* bones, Vec3<float> back) {
            Vec3<float> middle = rest.middle(), half = rest.half();
            if (cloth.bones.rows) {
                const Row* bone = bones + kRowsPerBone * mesh.part_bones[part];
                const auto reach = [&](int row) { return dot(absolute(unpack(bone[row]).xyz), rest.half()); };
                middle = by_bone(SingleLane{}, bone, [](int) { return 0; }, Vec4<float>{middle, 1.0f}) - back;
                half = {reach(0), reach(1), reach(2)};
            }
            sweep.box.add(Box{middle - half, middle + half});
            return middle;
        };
        const Vec3<float> start = add(cloth.bones.starts, {});
        sweep.travel = maximum(sweep.travel, length(add(cloth.bones.targets, shift) - start));
    }
    return sweep;
}

// The speed of the fastest patch that comes into the cloth's box in this frame, relative to its skin.
template <class Team>
TREADLE_INLINE float foresee_ploughing(Team& team, const ClothRecord& cloth, Row* homes,
                                       const FrameInput& frame) {
    const ClothStatus& last = *last_output(cloth, frame).status;
    const int commands = commands_of(cloth, frame);
    if (!last.started || (commands & kTeleport) || (last.asleep && !commands)) return 0.0f;
    const PosedBody body(cloth, homes);
    if (team.leads()) body.header->ploughing = 0.0f;
    team.sync();
    const Box box = Box{last.low, last.high}.grown(cloth.settings.thickness);
    const Vec3<float> shift =
        skinned_middle(cloth, cloth.bones.targets) - skinned_middle(cloth, cloth.bones.starts);
    float travel = 0.0f;
    team.for_each_single(body.patches(), [&](int patch) {
        const PatchSweep sweep = sweep_patch(cloth, patch, shift);
        if (box.meets(sweep.box)) travel = maximum(travel, sweep.travel);
    });
    team.raise(body.header->ploughing,
               travel / static_cast<float>(frame.dt + last.carry / cloth.settings.frequency));
    team.sync();
    return body.header->ploughing;
}

// A patch's vertices are dealt out among its leaves.
TREADLE_INLINE void pose_vertices(const ClothRecord& cloth, const PosedBody& body, int leaf) {
    const SkinnedBodyRecord& mesh = body.mesh;
    const int patch = leaf / kBranches, end = mesh.vertex_starts[patch + 1];
    TREADLE_ROLLED
    for (int vertex = mesh.vertex_starts[patch] + leaf % kBranches; vertex < end; vertex += kBranches) {
        const Vec4<float> rest{unpack(mesh.vertices[vertex]).xyz, 1.0f};
        const auto posed = [&](const Row* bones) {
            if (!cloth.bones.rows) return rest.xyz;
            return blend_bones(SingleLane{}, mesh.bones, mesh.weights, bones, vertex, rest);
        };
        body.vertices.starts[vertex] = to_row(posed(cloth.bones.starts), 0.0f);
        body.vertices.targets[vertex] = to_row(posed(cloth.bones.targets), 0.0f);
    }
}

TREADLE_INLINE MovingBox bound_leaf(const PosedBody& body, int leaf) {
    MovingBox box;
    TREADLE_ROLLED
    for (int which = 0; which < body.triangles_in(leaf); ++which) {
        const Corners corners = body.mesh.triangles[leaf * kBranches + which];
        const auto add = [&](int vertex) {
            const Vec3<float> start = unpack(body.vertices.starts[vertex]).xyz,
                              target = unpack(body.vertices.targets[vertex]).xyz;
            box.start.add(start), box.target.add(target);
            box.travel = maximum(box.travel, dot(target - start, target - start));
        };
        add(corners.a), add(corners.b), add(corners.c);
    }
    box.travel = square_root(box.travel);
    return box;
}

TREADLE_INLINE MovingBox bound_node(const BodyNode& node) {
    MovingBox box;
    TREADLE_ROLLED
    for (int child = 0; child < kBranches; ++child) {
        box.start.add(box_of_child(node, child, 1.0f)), box.target.add(box_of_child(node, child, 0.0f));
        box.travel = maximum(box.travel, node.travel[child]);
    }
    return box;
}

// Where the particles would go at their own velocities, or with their homes, and what a jolt of the frame
// adds.
template <class Team>
TREADLE_INLINE Box foresee_cloth(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                 const Clock& clock, const FrameInput& frame) {
    const ClothStatus& status = *next_output(cloth, frame).status;
    const StoredHomes homes(work.homes, cloth.fabric.particle_count);
    Box box;
    team.for_each_single(cloth.fabric.particle_count, [&](int index) {
        const ParticleState<float> state = load_state<SingleLane>(work, index);
        const Vec3<float> point = state.particle.xyz;
        const Vec3<float> jolt =
            unrotate(status.to.pose.rotation, status.from.velocity - status.to.velocity) +
            cross(unrotate(status.to.pose.rotation, status.from.spin - status.to.spin), point);
        box.add(point), box.add(add_scaled(point, state.velocity + jolt, clock.owed * clock.duration));
        box.add(add_scaled(point, unpack(homes[kHomeChanges][index]).xyz, clock.owed));
    });
    return box;
}

// After a barrier that makes the homes visible. It ends with one.
template <class Team>
TREADLE_OUTLINE void pose_body(Team& team, const ClothRecord& cloth, const WorkingState& work,
                               const Clock& clock, const FrameInput& frame) {
    const PosedBody body(cloth, work.homes);
    PosedBodyHeader& header = *body.header;
    if (team.leads()) header = {};
    team.sync();
    float travel = 0.0f;
    team.for_each_single(body.patches(), [&](int patch) {
        const PatchSweep sweep = sweep_patch(cloth, patch, {});
        store_box(body.patch_boxes, patch, sweep.box), travel = maximum(travel, sweep.travel);
    });
    team.raise(header.travel, travel);
    merge_box(team, foresee_cloth(team, cloth, work, clock, frame), header.cloth.low, header.cloth.high);
    team.sync();

    // A limb may carry the cloth as far as it goes itself.
    const Box reach =
        expected_box(header.cloth, cloth.settings, frame).grown(header.travel + cloth.fabric.spacing);
    const auto is_near = [&](int leaf) { return reach.meets(load_box(body.patch_boxes, leaf / kBranches)); };
    team.for_each_single(body.patches() * kBranches, [&](int leaf) {
        if (is_near(leaf)) pose_vertices(cloth, body, leaf);
    });
    team.sync();
    TREADLE_ROLLED
    for (int level = 0; level < body.mesh.levels; ++level) {
        team.for_each_single(body.nodes_in(level) * kBranches, [&](int item) {
            MovingBox box;
            if (level == 0 && !is_near(item)) return;  // its parent's box is empty, so nothing reads it
            if (level == 0) {
                box = bound_leaf(body, item);
            } else if (item < body.nodes_in(level - 1) && (level > 1 || is_near(item * kBranches))) {
                box = bound_node(body.node(level - 1, item));
            }
            box.store(body.node(level, item / kBranches), item % kBranches);
        });
        team.sync();
    }
}

}  // namespace treadle
