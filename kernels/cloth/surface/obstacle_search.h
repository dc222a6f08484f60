// Finds the colliders and bodies that each facet may touch within a forecast: first for whole clusters, by
// boxes, and then for their facets.
#pragma once

#include "cloth/surface/clusters.h"
#include "cloth/surface/obstacle_triangles.h"
#include "cloth/surface/pinching.h"

namespace treadle {

TREADLE_INLINE bool has_renewed_corner(const IslandView& view, int facet) {
    const int* corners = view.facet(facet).corners;
    return view.movers[corners[0]].is_renewed | view.movers[corners[1]].is_renewed |
           view.movers[corners[2]].is_renewed;
}

// A facet on its course, from now on.
struct FacetCourse {
    MovingTriangle motion;
    float slack;

    TREADLE_INLINE FacetCourse(const IslandView& view, const SurfaceMember& member, int index, int now)
        : slack(0.0f) {
        const Facet facet = view.facet(index);
        const auto drift_of = [&](int particle) { return unpack(view.courses[particle].drift).xyz; };
        motion = in_own_frame(
            member, facet,
            [&](int particle) {
                return add_scaled(unpack(view.courses[particle].origin).xyz, drift_of(particle), float(now));
            },
            drift_of);
        TREADLE_UNROLL
        for (const int corner : facet.corners) slack = maximum(slack, view.courses[corner].origin.w);
    }
};

TREADLE_INLINE Box swept_box(const MovingTriangle& triangle, float substeps) {
    Box box;
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner)
        box.add(triangle.starts[corner]),
            box.add(add_scaled(triangle.starts[corner], triangle.moves[corner], substeps));
    return box;
}

TREADLE_INLINE bool has_obstacles(const SurfaceMember& member) {
    const Colliders& active = member.cloth.active;
    const int rows = active.spheres.rows | active.capsules.rows | active.planes.rows | active.convexes.rows |
                     active.triangles.rows | active.fields.rows;
    return member.plan.running && (rows || (member.plan.features & (kBodies | kSkinnedBody)));
}

// For one cluster.
class ClusterObstacles {
  public:
    TREADLE_INLINE ClusterObstacles(const IslandView& view, const Forecast& forecast, Thinning thinning,
                                    int cluster)
        : view_(view),
          scene_(view, view.member(view.clusters[cluster].member), forecast.first + forecast.now),
          thinning_(thinning),
          cluster_(cluster),
          now_(forecast.now),
          substeps_(forecast.horizon - forecast.now) {}

    TREADLE_INLINE void list() {
        const SurfaceMember& member = scene_.member;
        if (!view_.clusters[cluster_].is_renewed || !has_obstacles(member)) return;
        box_ = SearchGroup::enclose(kClusterSize, [&](int slot) {
            const FacetCourse course(view_, member, cluster_ * kClusterSize + slot, now_);
            return swept_box(course.motion, substeps_)
                .grown(course.slack + kContactReach * obstacle_gap(member.cloth));
        });
        const Colliders& active = member.cloth.active;
        SearchGroup::for_each(0, active.spheres.rows, [&](int row) {
            if (box_.meets(swept_box(active.spheres, row))) add(kSphereCollider, row);
        });
        SearchGroup::for_each(0, active.capsules.rows / 2, [&](int capsule) {
            Box swept = swept_box(active.capsules, 2 * capsule);
            swept.add(swept_box(active.capsules, 2 * capsule + 1));
            if (box_.meets(swept)) add(kCapsuleCollider, 2 * capsule);
        });
        SearchGroup::for_each(0, active.planes.rows, [&](int row) { add(kHalfSpace, row); });
        SearchGroup::for_each(0, active.fields.rows / kRowsPerField,
                              [&](int field) { add(kField, field * kRowsPerField); });
        if (active.triangles.rows) list_own_triangles();
        if (member.plan.features & kSkinnedBody) list_skin_triangles();
        if (!SearchGroup::leads()) return;
        for (int row = 0; row < active.convexes.rows; row += 1 + int(active.convexes.targets[row].w))
            add(kConvex, row);
        if (member.plan.features & kBodies) list_bodies();
    }

  private:
    // A plane is never dropped, since losing the floor would be the worst.
    TREADLE_INLINE void add(ObstacleKind kind, int item, int face = 0) const {
        if (kind == kHalfSpace || thinning_.keeps(cluster_, item + face))
            view_.append(kNearObstacles, view_.near_obstacles,
                         ObstaclePair{cluster_, static_cast<unsigned char>(kind), 0, 0, item, face});
    }

    // The lanes share out the tree's second level, and then each box's children.
    TREADLE_INLINE void list_own_triangles() const {
        const ClothRecord& cloth = scene_.member.cloth;
        const TriangleTree tree{cloth.active.triangles, cloth.triangle_boxes};
        const int leaves = tree.boxes_in(0);
        const auto meets_parent = [&](int parent) {
            return leaves == 1 || box_.meets(load_box(tree.boxes, leaves + parent));
        };
        SearchGroup::for_each_child<kBranches>(tree.boxes_in(1), meets_parent, [&](int leaf) {
            if (leaf < leaves && box_.meets(load_box(tree.boxes, leaf)))
                add(kOwnTriangle, 3 * kBranches * leaf);
        });
    }

    TREADLE_INLINE void list_skin_triangles() const {
        const PosedBody body = scene_.skinned_body();
        const Moment moment = scene_.moment;
        const float early = (moment.before_end + 1.0f) * moment.frame_share,
                    late = maximum(early - substeps_ * moment.frame_share, 0.0f);
        SearchGroup::for_each_child<kBranches>(
            body.patches(), [&](int patch) { return body.meets(box_, 1, patch, early, late); },
            [&](int leaf) {
                if (body.meets(box_, 0, leaf, early, late)) add(kSkinTriangle, 3 * kBranches * leaf);
            });
    }

    TREADLE_INLINE void list_bodies() const {
        const NearbyBodies nearby(scene_.nearby, *view_.frame);
        const ClothStatus& status = *next_output(scene_.member.cloth, *view_.frame).status;
        Box in_world = placing(status.from.pose.rotation, to_world(status.from.pose, {})).place(box_);
        in_world.add(placing(status.to.pose.rotation, to_world(status.to.pose, {})).place(box_));
        nearby.for_each([&](int slot) {
            const BodyProxy& body = view_.frame->proxies[slot];
            const bool is_terrain = nearby.any_ground() && has_ground(body.shape);
            const Box box = load_box(body.box, 0);
            if (!in_world.meets(is_terrain ? box.grown(kGroundDepth) : box) ||
                !NearbyBodies::collides(scene_.member.cloth.settings, body))
                return;
            if (!body.shape->has_parts()) return add(kBody, slot);
            if (nearby.is_clear(slot) && nearby.box().contains(in_world)) return;
            list_parts(slot);
            if (is_terrain) add(kBody, slot);
        });
    }

    TREADLE_INLINE void list_parts(int slot) const {
        const PlacedBody body = placed_body(scene_.coupling(), slot);
        const float duration = view_.clock.duration;
        const Vec3<float> travel = body.velocity_at(box_.middle()) * duration;
        Box swept{box_.low + travel, box_.high + travel};
        swept.add(Box{box_.low - travel * substeps_, box_.high - travel * substeps_});
        swept = swept.grown(length(body.spin) * duration * substeps_ * length(box_.half()));
        const ObstacleKind kind = body.shape->kind == kMesh ? kBodyTriangle : kBody;
        walk_parts_meeting(*body.shape, placing(body.into_body, body.origin).place(swept),
                           [&](int part) { add(kind, slot, part); });
    }

    const IslandView& view_;
    const ObstacleScene scene_;
    const Thinning thinning_;
    const int cluster_, now_;
    const float substeps_;
    Box box_;
};

// For one entry of `near_obstacles`. A GPU has a thread for each facet and each triangle.
class FacetObstacles {
  public:
    static constexpr int kParts = TREADLE_ON_GPU ? kClusterSize * kBranches : 1;

    TREADLE_INLINE FacetObstacles(const IslandView& view, const Forecast& forecast, ObstaclePair near)
        : view_(view),
          scene_(view, view.member(view.clusters[near.facet].member), forecast.first + forecast.now),
          near_(near),
          now_(forecast.now),
          substeps_(forecast.horizon - forecast.now),
          reach_(kContactReach * obstacle_gap(scene_.member.cloth)) {}

    TREADLE_INLINE void list(int part) const {
        const ClothRecord& cloth = scene_.member.cloth;
        const int rows = near_.kind == kOwnTriangle    ? cloth.active.triangles.rows
                         : near_.kind == kSkinTriangle ? 3 * cloth.skin.body->triangle_count
                                                       : near_.item + 3;
        const int others = minimum(kBranches, (rows - near_.item) / 3);
        const int first = kParts > 1 ? part / kClusterSize : 0,
                  end = kParts > 1 ? minimum(first + 1, others) : others;
        if (first >= end) return;
        near_.kind >= kOwnTriangle ? list_triangles(part, first, end) : list_solid(part);
    }

  private:
    template <class Visit>
    TREADLE_INLINE void for_each_facet(int part, Visit visit) const {
        TREADLE_ROLLED
        for (int slot = part % kClusterSize; slot < kClusterSize; slot += kParts) {
            ObstaclePair pair = near_;
            pair.facet = near_.facet * kClusterSize + slot;
            if ((view_.facet(pair.facet).flags & kIsPresent) && has_renewed_corner(view_, pair.facet))
                visit(pair, FacetCourse(view_, scene_.member, pair.facet, now_));
        }
    }

    TREADLE_INLINE void list_triangles(int part, int first, int end) const {
        constexpr int kMost = kParts > 1 ? 1 : kBranches;
        MovingTriangle others[kMost];
        Box boxes[kMost];
        TREADLE_UNROLL_WHOLE
        for (int which = 0; which < kMost && first + which < end; ++which) {
            ObstaclePair pair = near_;
            pair.item += 3 * (first + which);
            others[which] = triangle_of(scene_, pair), boxes[which] = swept_box(others[which], substeps_);
        }
        for_each_facet(part, [&](ObstaclePair pair, const FacetCourse& course) {
            const Box box = swept_box(course.motion, substeps_).grown(reach_ + course.slack);
            TREADLE_UNROLL_WHOLE
            for (int which = 0; which < kMost && first + which < end; ++which) {
                pair.item = near_.item + 3 * (first + which);
                if (!box.meets(boxes[which]) || !may_touch(pair.facet, course, others[which])) continue;
                if (pair.kind == kSkinTriangle)
                    pair.face = (scene_.member.cloth.skin.body->triangles[pair.item / 3].d & kOfSheet) != 0;
                pair_with_triangle(view_, pair, course.motion, others[which], course.slack, substeps_);
            }
        });
    }

    // By the plane through the triangle's nearest point to the facet's middle.
    TREADLE_INLINE bool may_touch(int facet, const FacetCourse& course, const MovingTriangle& other) const {
        const MovingTriangle& own = course.motion;
        const Vec3<float> middle = (own.starts[0] + own.starts[1] + own.starts[2]) * (1.0f / 3);
        const Vec3<float> normal =
            proximity_of(MeetingFeatures::around(middle, other.starts[0], other.starts[1], other.starts[2]),
                         false)
                .normal;
        const auto apart_after = [&](float substeps) {
            float lowest = kLargestFloat, highest = -kLargestFloat;
            TREADLE_UNROLL
            for (int corner = 0; corner < 3; ++corner) {
                lowest = minimum(
                    lowest,
                    dot(normal, add_scaled(own.starts[corner], own.moves[corner], substeps) - middle));
                highest = maximum(
                    highest,
                    dot(normal, add_scaled(other.starts[corner], other.moves[corner], substeps) - middle));
            }
            return lowest - highest;
        };
        const float distance = minimum(apart_after(0.0f), apart_after(substeps_));
        // A height field's ground tells which side it is on. Its triangles would pinch a facet that is in it.
        if (is_ground(view_, near_)) return distance < reach_ + course.slack;
        return is_within(facet, normal, distance, course.slack);
    }

    TREADLE_INLINE void list_solid(int part) const {
        Obstacle obstacle;
        find_obstacle(obstacle, scene_, near_);
        for_each_facet(part, [&](ObstaclePair pair, const FacetCourse& course) {
            const bool needs_corners = obstacle.inner == kLargestFloat;
            if (may_touch(pair.facet, course, obstacle) &&
                (!needs_corners || (view_.facet(pair.facet).flags & 7 * kOwnsCorner)))
                view_.append(kObstaclePairs, view_.obstacle_pairs, pair);
        });
    }

    // A convex obstacle is all behind the plane of any one sample.
    TREADLE_INLINE bool may_touch(int facet, const FacetCourse& course, const Obstacle& obstacle) const {
        const MovingTriangle& own = course.motion;
        const Vec3<float> middle = (own.starts[0] + own.starts[1] + own.starts[2]) * (1.0f / 3);
        const Contact<float> nearest = sample(obstacle, middle);
        float lowest = 0.0f;
        const auto add = [&](Vec3<float> offset) {
            lowest = minimum(lowest, obstacle.kind == kField ? -length(offset) : dot(nearest.normal, offset));
        };
        TREADLE_UNROLL
        for (int corner = 0; corner < 3; ++corner) {
            // The obstacle is as it will be after one substep, and goes on.
            const Vec3<float> offset = own.starts[corner] + nearest.surface_travel - middle;
            add(offset), add(add_scaled(offset, own.moves[corner] - nearest.surface_travel, substeps_));
        }
        return is_within(facet, nearest.normal, lowest - nearest.depth,
                         course.slack + unforeseen_travel(obstacle, nearest) * substeps_);
    }

    TREADLE_INLINE bool is_within(int facet, Vec3<float> normal, float distance, float slack) const {
        if (distance < kPinchReach * reach_)
            note_obstacle_side(view_, facet, rotate(scene_.member.to.rotation, normal),
                               is_barrier(view_, near_));
        return distance < reach_ + slack;
    }

    const IslandView& view_;
    const ObstacleScene scene_;
    const ObstaclePair near_;
    const int now_;
    const float substeps_, reach_;
};

}  // namespace treadle
