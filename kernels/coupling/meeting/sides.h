// Which side of each other two features belong on, as a round starts.
#pragma once

#include "coupling/meeting/pairs.h"
#include "geometry/ray.h"

namespace treadle {

TREADLE_INLINE PieceFace face_at(const Meeting& all, int index, int owner) {
    const PiecePlan& plan = all.plans[owner];
    const PieceFace face = plan.mesh.faces[index - plan.first_face];
    return {face.a + plan.first_node, face.b + plan.first_node, face.c + plan.first_node, face.sides};
}

// It goes by a solid's normals at its points, since a thin face may be turned any way. A sheet that is
// behind one of those points, but off to the side, may just lie around a corner.
TREADLE_INLINE bool is_behind(const Meeting& all, const int* nodes, const Nearest& nearest, int a, int b) {
    constexpr float kSlant = 0.3f, kSteep = 0.6f;  // cosines
    const Vec3<float> way = unit_or_zero(nearest.between);
    if (all.plans[b].mesh.kind == kSolid) {
        Vec3<float> outward{};
        for (int which = 1; which < 4; ++which)
            outward = add_scaled(outward, unit_or_zero(all.facing_of(nodes[which])),
                                 maximum(-nearest.weights[which], 0.0f));
        return dot(unit_or_zero(outward), way) < -kSlant;
    }
    if (all.plans[a].mesh.kind != kSolid) return false;
    const bool is_under =
        nearest.is_inside || length(nearest.between) < thickness_between(all.pieces[a], all.pieces[b]);
    return is_under && dot(unit_or_zero(all.facing_of(nodes[0])), way) > kSteep;
}

// A solid's point that faces away from a sheet has only gone through it if most of the solid is beyond.
TREADLE_INLINE bool is_on_far_side(const Meeting& all, const int* nodes) {
    const int node = nodes[0], owner = all.nodes[node].piece;
    if (all.plans[all.nodes[nodes[3]].piece].mesh.kind != kSheet) return false;
    constexpr float kInset = 0.03f;  // spacings
    const Vec3<float> start = unit_or_zero(all.facing_of(node)) * (-kInset * all.pieces[owner].spacing);
    const Vec3<float> across = nearest_of(all, nodes, kPointAndFace).between * -2.0f;
    // Straight across, it would slip through a corner of the faces on a box's other side.
    const Vec3<float> way = across + cross(across, Vec3<float>{0.0031f, 0.0047f, 0.0073f});
    const Ray ray{all.position_of(node) + start, unit_or_zero(way), length(way)};
    bool leaves = false;
    const auto meet = [&](int index) {
        if (all.face_pieces[index] != owner) return;
        const PieceFace face = face_at(all, index, owner);
        leaves |= pierces(start, start + way, all.offset(node, face.a), all.offset(node, face.b),
                          all.offset(node, face.c)) > 0.0f;
    };
    BoxTree{all.face_boxes, all.face_count}.walk([&](const Box& box) { return !leaves && ray.crosses(box); },
                                                 meet);
    return leaves;
}

// For features that start in the very same place: a solid's way out, or else the side that is uppermost.
TREADLE_INLINE Vec3<float> parting_of(const Meeting& all, const int* nodes, MeetingPairKind kind) {
    const Vec3<float> first =
        kind == kTwoEdges ? all.offset(nodes[0], nodes[1]) : all.offset(nodes[1], nodes[2]);
    const Vec3<float> normal = unit_or_zero(cross(first, all.offset(nodes[2], nodes[3])));
    const bool is_outward = kind == kPointAndFace && all.plans[all.nodes[nodes[3]].piece].mesh.kind == kSolid;
    return !is_outward && dot(normal, all.frame.gravity) > 0.0f ? normal * -1.0f : normal;
}

}  // namespace treadle
