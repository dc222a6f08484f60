// Colliders and bodies as surface contact sees them: as a signed distance, in one cloth's frame, at the end
// of a substep. All but fields and the ground under terrain are convex. cloth/surface/obstacle_triangles.h
// has the meshes.
#pragma once

#include "cloth/bodies.h"
#include "cloth/skinned_body.h"
#include "cloth/surface/island.h"

namespace treadle {

struct Obstacle {
    ObstacleKind kind;
    int item;
    const ClothRecord* cloth;
    Moment moment;
    float duration;
    Moving<float> parts[2];  // spheres, or a plane
    PlacedBody body;
    float inner;  // the radius of its thinnest part
};

// The end of one substep, for one cloth.
struct ObstacleScene {
    const SurfaceMember& member;
    void* nearby;
    const IslandView& view;
    Moment moment;

    TREADLE_INLINE ObstacleScene(const IslandView& view, const SurfaceMember& member, int substep)
        : member(member),
          nearby(view.jobs[member.job].nearby),
          view(view),
          moment(after(view.clock, substep + 1)) {}

    // The slot of the pair's body if that feels the cloth, or else zero.
    TREADLE_INLINE int pushed_body(const ObstaclePair& pair) const {
        const bool is_body = pair.kind == kBody || pair.kind == kBodyTriangle;
        return is_body && (member.plan.features & kPushes) &&
                       view.frame->proxies[pair.item].inverse_mass > 0.0f
                   ? pair.item
                   : 0;
    }

    TREADLE_INLINE PosedBody skinned_body() const { return {member.cloth, view.jobs[member.job].homes}; }

    TREADLE_INLINE BodyCoupling coupling() const {
        return {member.cloth, *view.frame, NearbyBodies(nearby, *view.frame),
                static_cast<float>(view.frame->dt) - moment.before_end * view.clock.duration};
    }
};

TREADLE_OUTLINE PlacedBody placed_body(BodyCoupling with, int slot) { return BodyContact(with).placed(slot); }

TREADLE_OUTLINE_ON_GPU void find_obstacle(Obstacle& obstacle, const ObstacleScene& scene, ObstaclePair pair) {
    const ClothRecord& cloth = scene.member.cloth;
    obstacle.kind = ObstacleKind(pair.kind), obstacle.item = pair.item, obstacle.cloth = &cloth;
    obstacle.moment = scene.moment, obstacle.duration = scene.view.clock.duration, obstacle.inner = 0.0f;
    const auto load = [&](const Track& track, int count) {
        for (int part = 0; part < count; ++part)
            obstacle.parts[part] = scene.moment.of(track, pair.item + part);
    };
    if (pair.kind == kSphereCollider) {
        load(cloth.active.spheres, 1), obstacle.inner = obstacle.parts[0].now.w;
    } else if (pair.kind == kCapsuleCollider) {
        load(cloth.active.capsules, 2),
            obstacle.inner = minimum(obstacle.parts[0].now.w, obstacle.parts[1].now.w);
    } else if (pair.kind == kHalfSpace) {
        load(cloth.active.planes, 1), obstacle.inner = kLargestFloat;
    } else if (pair.kind == kBody) {
        obstacle.body = placed_body(scene.coupling(), pair.item);
        const ShapeRecord& shape = obstacle.body.shape->child(pair.face);
        obstacle.body.shape = &shape;
        // Under a load, links pull cloth far into a corner, and it must leave by the way that it came.
        obstacle.inner = shape.kind == kPlane || shape.kind == kMesh ? kLargestFloat
                         : shape.kind <= kCapsule                    ? shape.inner
                                                                     : 0.0f;
    }
}

TREADLE_OUTLINE Contact<float> sample(const Obstacle& obstacle, Vec3<float> point) {
    const Moving<float>* parts = obstacle.parts;
    const Colliders& active = obstacle.cloth->active;
    const int item = obstacle.item;
    switch (obstacle.kind) {
        case kSphereCollider:
            return sphere_contact(point, parts[0]);
        case kCapsuleCollider:
            return sphere_contact(point, nearest_sphere(point, parts[0], parts[1]));
        case kHalfSpace:
            return plane_contact(point, parts[0]);
        case kConvex:
            return convex_contact(point, active.convexes, item + 1,
                                  item + 1 + int(active.convexes.targets[item].w), obstacle.moment);
        case kField:
            return field_contact(point, active.fields, item, obstacle.moment);
        default: {
            // The travel is that of its core's nearest point. A small body's spin would sweep far points
            // about.
            const PlacedBody& body = obstacle.body;
            const Vec3<float> inside = body.inside(point);
            if (body.shape->kind == kMesh) {
                const Vec4<float> ground = ground_surface(*body.shape, inside, obstacle_gap(*obstacle.cloth));
                return {unrotate(body.into_body, ground.xyz), -ground.w,
                        body.velocity_at(point) * obstacle.duration};
            }
            const Vec4<float> surface = solid_surface<true>(*body.shape, inside);
            const Vec3<float> normal = unrotate(body.into_body, surface.xyz),
                              core = add_scaled(point, normal, -(surface.w + body.shape->core.radius));
            return {normal, -surface.w, body.velocity_at(core) * obstacle.duration};
        }
    }
}

// What a round body's spin adds to a sample's travel, where its surface has that `normal`.
TREADLE_INLINE Vec3<float> rolling_travel(const Obstacle& obstacle, Vec3<float> normal) {
    if (obstacle.kind != kBody) return {};
    return cross(obstacle.body.spin, normal) * (obstacle.body.shape->core.radius * obstacle.duration);
}

// How much further than the `nearest` sample's surface any part that matters may come in a substep.
TREADLE_INLINE float unforeseen_travel(const Obstacle& obstacle, const Contact<float>& nearest) {
    if (obstacle.kind == kCapsuleCollider) {
        float most = 0.0f;
        for (int part = 0; part < 2; ++part)
            most =
                maximum(most, dot(obstacle.parts[part].change.xyz - nearest.surface_travel, nearest.normal));
        return most;
    }
    if (obstacle.kind == kSphereCollider) return 0.0f;
    // These may turn, and cloth may stop a body.
    const bool is_pushed = obstacle.kind == kBody && obstacle.cloth->settings.pushes_bodies;
    const float turning = obstacle.kind == kBody
                              ? length(obstacle.body.spin) * obstacle.duration *
                                    minimum(2.0f * obstacle.body.shape->outer,
                                            magnitude(nearest.depth) + obstacle.cloth->fabric.spacing)
                              : 0.0f;
    return (is_pushed ? 1.0f : 0.25f) * length(nearest.surface_travel) + turning;
}

}  // namespace treadle
