// What contacts cannot promise, a swept test after the step does. A ball inside each body is moved from where
// the step began to where it ended, and stopped at what it would enter. So no load, spin or ricochet takes a
// body through the level. The velocity is kept, for the next step's contacts to deal with.
#pragma once

#include "physics/rigid/broad.h"
#include "physics/rigid/solver_body.h"
#include "physics/surfaces.h"

namespace treadle {

struct BallCast {
    Vec3<float> start, shift;
    float radius;
    float share = 1.0f;  // of the shift, up to the first hit
    Vec3<float> normal{};

    TREADLE_INLINE Box box() const {
        Box around{start, start};
        around.add(start + shift);
        return around.grown(radius);
    }
};

// Shortens the cast to a convex shape, or to the triangle `part` of a mesh. A ball that starts in it may not
// go deeper.
TREADLE_OUTLINE void cast_at_part(const ShapeRecord& shape, int part, BallCast& cast) {
    constexpr int kMostSteps = 16;
    const Polytope& core = shape.core;
    float at = 0.0f;
    TREADLE_ROLLED
    for (int step = 0; step <= kMostSteps; ++step) {
        const Vec3<float> point = add_scaled(cast.start, cast.shift, at);
        const Vec4<float> nearest = shape.kind == kMesh
                                        ? triangle_surface(core.vertex(3 * part), core.vertex(3 * part + 1),
                                                           core.vertex(3 * part + 2), point)
                                        : surface_of(shape, point, 0.0f);
        const float slope = dot(nearest.xyz, cast.shift), least = minimum(cast.radius, nearest.w);
        if (step == 0 && nearest.w <= 0.0f) return;
        if (nearest.w + slope * (cast.share - at) >= 0.999f * least) return;
        if (nearest.w <= 1.01f * cast.radius || step == kMostSteps) {
            cast.share = at, cast.normal = nearest.xyz;
            return;
        }
        at += (nearest.w - cast.radius) / -slope;
    }
}

// Other threads are storing their bodies, so it reads the solver's rows alone.
class Backstop {
  public:
    TREADLE_INLINE Backstop(const RigidStep& step, int slot)
        : step_(step), slot_(slot), inner_(step.scene.bodies[slot].shape->inner) {}

    // `expected` is the shift that the step's pairs were found for.
    TREADLE_INLINE Vec3<float> allow(Vec3<float> shift, Vec3<float> expected) const {
        const bool is_astray = minimum(length(shift), length(shift - expected)) > 0.25f * inner_;
        if (!is_astray && !has_static_pair()) return shift;
        return correct(*this, shift, is_astray);
    }

  private:
    static constexpr float kBallShare = 0.9f;  // of the inner radius: contacts may give a little
    static constexpr int kMostSlides = 4;

    TREADLE_OUTLINE Vec3<float> correct(Backstop self, Vec3<float> shift, bool is_astray) {
        return self.slide_along_level(is_astray ? self.stop_at_unpaired(shift) : shift, is_astray);
    }

    TREADLE_INLINE bool is_static(int slot) const { return step_.scene.bodies[slot].kind == kStatic; }
    TREADLE_INLINE Vec3<float> start() const { return unpack(rows_of(step_, slot_)[kStartCentre]).xyz; }

    TREADLE_INLINE bool has_static_pair() const {
        for (int index = step_.after.firsts[slot_]; index < step_.after.firsts[slot_ + 1]; ++index) {
            if (is_static(step_.after.all[index].b)) return true;
        }
        return false;
    }

    TREADLE_INLINE bool was_solved(int a, int b) const {
        for (int index = step_.after.firsts[a]; index < step_.after.firsts[a + 1]; ++index) {
            if (step_.after.all[index].b == b && step_.after.all[index].colour >= 0) return true;
        }
        return false;
    }

    // Calls visit(other) for the bodies that this one collides with, whose box meets `box`.
    template <class Visit>
    TREADLE_INLINE void visit_near(const Box& box, Visit visit) const {
        const Scene& scene = step_.scene;
        tree_of(scene).walk_meeting(box, [&](int item) {
            const int other = scene.order[item];
            if (other != slot_ && layers_meet(scene.bodies[slot_], scene.bodies[other]) &&
                !are_unpaired(step_, slot_, other))
                visit(other);
        });
    }

    // `cast` is in the world, and `part` may be kEveryPart.
    static constexpr int kEveryPart = -2;
    TREADLE_OUTLINE void cast_at(const Body& body, int part, BallCast& cast) {
        BallCast local{unrotate(body.rotation, cast.start - body.position),
                       unrotate(body.rotation, cast.shift), cast.radius, cast.share};
        const auto meet = [&](int each) { cast_at_part(body.shape(), each, local); };
        if (part == kEveryPart && body.shape().kind == kMesh)
            body.shape().tree().walk_meeting(local.box(), meet);
        else
            meet(part);
        if (local.share < cast.share)
            cast.share = local.share, cast.normal = rotate(body.rotation, local.normal);
    }

    // A body that was struck within the step has no contacts with what lies on its new course.
    TREADLE_INLINE Vec3<float> stop_at_unpaired(Vec3<float> shift) const {
        const BallCast path{start(), shift, kBallShare * inner_};
        Vec3<float> allowed = shift;
        float soonest = 1.0f;
        visit_near(path.box(), [&](int other) {
            const Vec3<float> moved = unpack(rows_of(step_, other)[kShift]).xyz;
            if (is_static(other) || !(dot(moved, moved) < dot(shift, shift)) || was_solved(slot_, other) ||
                was_solved(other, slot_))
                return;
            BallCast cast{path.start + moved, shift - moved, path.radius, soonest};
            cast_at(body_in_solver(step_, other), kEveryPart, cast);
            if (cast.share < soonest) soonest = cast.share, allowed = add_scaled(moved, cast.shift, soonest);
        });
        return allowed;
    }

    TREADLE_INLINE Vec3<float> slide_along_level(Vec3<float> shift, bool is_astray) const {
        Vec3<float> done{};
        TREADLE_ROLLED
        for (int slide = 0; slide < kMostSlides; ++slide) {
            BallCast cast{start() + done, shift, kBallShare * inner_};
            const auto meet = [&](int other, int part) {
                if (is_static(other)) cast_at(body_in_solver(step_, other), part, cast);
            };
            if (is_astray || slide > 0) {
                visit_near(cast.box(), [&](int other) { meet(other, kEveryPart); });
            } else {
                TREADLE_ROLLED
                for (int index = step_.after.firsts[slot_]; index < step_.after.firsts[slot_ + 1]; ++index)
                    meet(step_.after.all[index].b, step_.after.all[index].triangle);
            }
            done = add_scaled(done, shift, cast.share);
            // What meets a part with no contact has not slid yet: the next step decides whether it bounces.
            if (cast.share == 1.0f || (is_astray && cast.share > 0.0f)) break;
            shift = add_scaled(shift, cast.normal, -dot(shift, cast.normal)) * (1.0f - cast.share);
        }
        return done;
    }

    const RigidStep& step_;
    const int slot_;
    const float inner_;
};

}  // namespace treadle
