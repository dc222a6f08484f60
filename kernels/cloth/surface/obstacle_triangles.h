// A facet against one triangle of a collider or of a mesh body: corners against faces, and sides against
// sides.
//
// A body's triangle has two sides, and cloth stays on the one that it is on. A collider's has one, and cloth
// that has got behind it is brought back. A height field's leaves such cloth to geometry/ground.h. A skin's
// is a collider's, unless it is of a sheet.
#pragma once

#include "cloth/surface/moving_facet.h"

namespace treadle {

TREADLE_INLINE MovingTriangle face_of(const PlacedBody& body, int face, float duration) {
    const Face own = face_of(*body.shape, face);
    const Vec3<float> corners[3] = {own.a, own.b, own.c};
    MovingTriangle triangle;
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner) {
        const Vec3<float> end = unrotate(body.into_body, corners[corner] - body.origin);
        triangle.moves[corner] = body.velocity_at(end) * duration,
        triangle.starts[corner] = end - triangle.moves[corner];
    }
    return triangle;
}

// Whether the pair's obstacle is a triangle that has a solid behind it.
TREADLE_INLINE bool is_one_sided(const ObstaclePair& pair) {
    return (pair.kind == kOwnTriangle || pair.kind == kSkinTriangle) && !pair.face;
}

// Whether the pair's triangle is a height field's.
TREADLE_INLINE bool is_ground(const IslandView& view, const ObstaclePair& pair) {
    return pair.kind == kBodyTriangle && has_ground(view.frame->proxies[pair.item].shape);
}

TREADLE_INLINE MovingTriangle triangle_of(const ObstacleScene& scene, const ObstaclePair& pair) {
    if (pair.kind == kBodyTriangle)
        return face_of(placed_body(scene.coupling(), pair.item), pair.face, scene.view.clock.duration);
    Track track = scene.member.cloth.active.triangles;
    int rows[3] = {pair.item, pair.item + 1, pair.item + 2};
    if (pair.kind == kSkinTriangle) {
        const PosedBody body = scene.skinned_body();
        const Corners at = body.mesh.triangles[pair.item / 3];
        track = body.vertices, rows[0] = at.a, rows[1] = at.b, rows[2] = at.c;
    }
    MovingTriangle triangle;
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner) {
        const Moving<float> own = scene.moment.of(track, rows[corner]);
        triangle.starts[corner] = own.now.xyz - own.change.xyz, triangle.moves[corner] = own.change.xyz;
    }
    return triangle;
}

// Without an index, which would keep a GPU from holding them in registers.
TREADLE_INLINE Vec3<float> corner_of(const Vec3<float>* corners, int which) {
    return where_positive(float(which % 3 == 0), corners[0],
                          where_positive(float(which % 3 == 1), corners[1], corners[2]));
}

// The two features of one Meeting. Its normal points from the obstacle to the cloth.
struct MeetingFeatures {
    int meeting;

    TREADLE_INLINE bool are_edges() const { return meeting >= kSideAndSide; }
    TREADLE_INLINE bool is_particle() const { return meeting < kFaceAndCorner; }
    TREADLE_INLINE int own_part() const { return are_edges() ? (meeting - kSideAndSide) / 3 : meeting; }
    TREADLE_INLINE int other_part() const { return meeting % 3; }
    TREADLE_INLINE float sign() const { return are_edges() || is_particle() ? 1.0f : -1.0f; }

    TREADLE_INLINE Quartet<float> quartet(const Vec3<float>* own, const Vec3<float>* other) const {
        if (is_particle()) return around(corner_of(own, meeting), other[0], other[1], other[2]);
        if (!are_edges()) return around(corner_of(other, other_part()), own[0], own[1], own[2]);
        return around(corner_of(own, own_part()), corner_of(own, own_part() + 1),
                      corner_of(other, other_part()), corner_of(other, other_part() + 1));
    }

    // Of the facet's corners.
    TREADLE_INLINE Vec3<float> weights(Vec4<float> of_pair) const {
        if (sign() < 0.0f) return {-of_pair.xyz.y, -of_pair.xyz.z, -of_pair.w};
        const float first = of_pair.xyz.x, second = are_edges() ? of_pair.xyz.y : 0.0f;
        const Vec3<float> turns[3] = {{first, second, 0.0f}, {0.0f, first, second}, {second, 0.0f, first}};
        return corner_of(turns, own_part());
    }

    // Whether the obstacle's triangle falls away from its own feature on the side that `normal` points to.
    TREADLE_INLINE bool is_poking(const MovingTriangle& other, Vec3<float> normal) const {
        const Vec3<float> from = corner_of(other.starts, other_part());
        return dot(normal, corner_of(other.starts, other_part() + 2) - from) > 0.0f &&
               (are_edges() || dot(normal, corner_of(other.starts, other_part() + 1) - from) > 0.0f);
    }

    static TREADLE_INLINE Quartet<float> around(Vec3<float> a, Vec3<float> b, Vec3<float> c, Vec3<float> d) {
        return {b - a, c - a, d - a};
    }
};

// A particle is inside if it is behind the nearest of the one-sided triangles, which has the highest key. Of
// those around a shared edge, the one that faces it most decides; of two that coincide, the one that it is in
// front of.
TREADLE_INLINE Bits key_of_triangle(float distance, float facing, int row) {
    const float score = distance * (1.0f - 1e-3f * facing * facing + (facing < 0.0f ? 1e-4f : 0.0f));
    return Bits{~bits_of(score)} << 32 | unsigned(row) << 1 | (facing < -0.3f);
}

// A collider's rows are multiples of three, so a skin's triangles fit between them.
TREADLE_INLINE int number_of(const ObstaclePair& pair) { return pair.item + (pair.kind == kSkinTriangle); }

TREADLE_INLINE bool is_inside_at(const Course& course, int row) {
    return unsigned(course.nearest) == (unsigned(row) << 1 | 1);
}

// `own` is on its course, and `slack` is how far from that it may stray. The forecast has `substeps` left.
TREADLE_INLINE void pair_with_triangle(const IslandView& view, ObstaclePair pair, const MovingTriangle& own,
                                       const MovingTriangle& other, float slack, float substeps) {
    const Facet facet = view.facet(pair.facet);
    const ClothRecord& cloth = view.member_of(facet.corners[0]).cloth;
    const float reach = kContactReach * obstacle_gap(cloth);
    const Vec3<float> face = other.normal();
    unsigned meetings = (facet.flags & 7) | 7 << kFaceAndCorner, listed = 0;
    TREADLE_UNROLL
    for (int side = 0; side < 3; ++side) {
        if (facet.flags & kOwnsSide << side) meetings |= 7 << (kSideAndSide + 3 * side);
        if (!is_one_sided(pair)) continue;
        pair.is_pierced |= pierces(own.starts[side], own.starts[(side + 1) % 3], other.starts[0],
                                   other.starts[1], other.starts[2]) > 0.0f ||
                           pierces(other.starts[side], other.starts[(side + 1) % 3], own.starts[0],
                                   own.starts[1], own.starts[2]) > 0.0f;
    }
    // Cloth is brought back from where it goes in, a ring of particles at a time.
    if (pair.is_pierced) meetings |= 7 << kCornerAndFace;
    const float depth = !is_one_sided(pair) ? 0.0f
                        : pair.is_pierced   ? 2.0f * cloth.fabric.spacing
                                            : reach + slack;
    TREADLE_ROLLED
    for (; meetings; meetings &= meetings - 1) {
        const MeetingFeatures features{lowest_bit(meetings)};
        const Quartet<float> starts = features.quartet(own.starts, other.starts);
        const Proximity<float> near = proximity_of(starts, features.are_edges());
        const float end = starts.moved(features.quartet(own.moves, other.moves), substeps)
                              .separation(near.normal, features.are_edges());
        const float facing = features.sign() * dot(near.normal, face);
        const bool may_be_inside =
            near.distance < depth && facing < -0.3f && (features.is_particle() || pair.is_pierced);
        if (features.is_particle() && near.distance < depth)
            raise_atomically(view.courses[facet.corners[features.meeting]].nearest,
                             key_of_triangle(near.distance, facing, number_of(pair)));
        if (may_be_inside ||
            minimum(near.distance, end) < (features.is_particle() ? reach : kInnerGap * reach) + slack)
            listed |= 1u << features.meeting;
    }
    view.append_lanes(kObstaclePairs, listed, [&](int meeting, int place) {
        pair.meeting = meeting, view.obstacle_pairs[place] = pair;
    });
}

TREADLE_INLINE void add_triangle_contact(ContactMaker& maker, ObstaclePair pair, int substep) {
    const IslandView& view = maker.view;
    const Facet facet = view.facet(pair.facet);
    const ObstacleScene scene(view, view.member_of(facet.corners[0]), substep);
    const MovingTriangle own = wanted_motion(view, scene.member, facet), other = triangle_of(scene, pair);
    const MeetingFeatures features{pair.meeting};
    const bool are_edges = features.are_edges();
    const float gap = obstacle_gap(scene.member.cloth) * (features.is_particle() ? 1.0f : kInnerGap);
    const Quartet<float> starts = features.quartet(own.starts, other.starts),
                         moves = features.quartet(own.moves, other.moves);
    Proximity<float> near = proximity_of(starts, are_edges);
    float side = features.sign(), start = near.distance, left = 1.0f;
    const bool is_solid = is_ground(view, pair);
    if (is_solid && side * dot(near.normal, other.normal()) < -0.3f) return;
    if (is_one_sided(pair) && side * dot(near.normal, other.normal()) < -0.3f) {
        // It may be outside all the same: beyond a thin limb, or around a sharp ridge.
        const bool is_over = near.is_inside(are_edges) > 0.0f,
                   has_just_crossed = is_over && near.distance < 0.5f * gap;
        const bool is_inside =
            features.is_particle()
                ? has_just_crossed || is_inside_at(view.courses[facet.corners[pair.meeting]], number_of(pair))
                : (has_just_crossed || (is_over && pair.is_pierced)) &&
                      features.is_poking(other, near.normal * side);
        if (!is_inside) return;
        near.distance = start = -start, near.normal = near.normal * -1.0f;
    } else if (near.distance == 0.0f && features.is_particle()) {
        near.normal = other.normal();
    } else {
        if (starts.moved(moves, 1.0f).separation(near.normal, are_edges) > kContactReach * gap) return;
        if (slips_fast(moves.mixed(near.weights), near.normal, gap) > 0.0f)
            left = advance(near, starts, moves, are_edges, gap);
        if (!features.is_particle() && !(near.is_inside(are_edges) > 0.0f && near.distance > 0.0f)) return;
    }
    const Vec3<float> move = moves.mixed(near.weights);
    const float end = near.distance + left * dot(near.normal, move);
    if (end < kContactReach * gap)
        add_obstacle_contact(maker, scene.member, pair, features.weights(near.weights),
                             {near.normal * side, move * side, start, end}, gap, scene.pushed_body(pair),
                             false, is_solid);
}

}  // namespace treadle
