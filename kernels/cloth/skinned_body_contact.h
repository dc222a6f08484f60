// A particle against its skin's body. The nearest triangle decides, so parts that are buried in others do not
// matter to cloth that is outside.
#pragma once

#include "cloth/colliders.h"
#include "cloth/skinned_body.h"

namespace treadle {

// Finds the nearest triangle within `reach`, plus what that triangle moves in a substep.
class BodySearch {
  public:
    TREADLE_INLINE BodySearch(const PosedBody& body, Moment moment, Vec3<float> point, float reach)
        : body_(body), moment_(moment), point_(point), reach_(reach) {}

    // A sheet has no inside, so it gets a `margin`.
    TREADLE_INLINE Contact<float> contact(float margin) {
        walk();
        const Contact<float> none{{0.0f, 1.0f, 0.0f}, -reach_, {}};
        if (triangle_ < 0) return none;
        const Corners at = body_.mesh.triangles[triangle_];
        const Moving<float> a = corner(at.a), b = corner(at.b), c = corner(at.c);
        const Touch touch = touch_of(a.now.xyz, b.now.xyz, c.now.xyz);
        const Vec3<float> by = touch.weights,
                          travel = a.change.xyz * by.x + b.change.xyz * by.y + c.change.xyz * by.z;
        const float distance = length(touch.outward);
        if (distance > reach_ + length(travel)) return none;  // a nearer one may have been passed over
        const Vec3<float> face = unit_or_zero(touch.area);
        const float height = dot(touch.outward, face);
        const int touched = (by.x > 0.0f) | (by.y > 0.0f) << 1 | (by.z > 0.0f) << 2;
        const bool is_over = touched == 7, is_sheet = at.d & kOfSheet;
        const bool is_at_rim = !is_over && !(touched * kCornerAtRim & ~at.d);
        const bool is_inside = !is_sheet && !is_at_rim && height < (is_over ? 0.0f : -0.3f * distance);
        const float side = is_inside ? -1.0f : 1.0f;
        // Very near the triangle, rounding would decide the direction to it.
        const Vec3<float> normal = is_over || distance < 0.01f * margin
                                       ? face * (height < 0.0f ? -side : 1.0f)
                                       : touch.outward * (side / distance);
        return {normal, (is_sheet ? margin : 0.0f) - side * distance, travel};
    }

  private:
    struct Touch {
        Vec3<float> weights, outward, area;
    };

    TREADLE_INLINE Moving<float> corner(int vertex) const { return moment_.of(body_.vertices, vertex); }

    TREADLE_INLINE Touch touch_of(Vec3<float> a, Vec3<float> b, Vec3<float> c) const {
        const Vec3<float> weights = nearest_weights(point_, a, b, c);
        return {weights, point_ - a - (b - a) * weights.y - (c - a) * weights.z, cross(b - a, c - a)};
    }

    // The squared distance to each child's box, or the largest float if that is out of reach.
    TREADLE_INLINE void measure(const BodyNode& node, float* gaps) const {
        const float back = moment_.before_end * moment_.frame_share;
        float found[kBranches];
        for (int child = 0; child < kBranches; ++child) {
            const Box box = box_of_child(node, child, back);
            const Vec3<float> gap = greatest(greatest(box.low - point_, point_ - box.high), Vec3<float>{});
            const float reach = reach_ + node.travel[child] * moment_.frame_share, squared = dot(gap, gap);
            found[child] = squared < reach * reach ? squared : kLargestFloat;
        }
        for (int child = 0; child < kBranches; ++child) gaps[child] = found[child];
    }

    // Nearest first, so that most boxes are further than a triangle that has been found.
    TREADLE_INLINE void walk() {
        float gaps[kBodyLevels][kBranches];
        const int top = body_.mesh.levels - 1;
        bool is_new = true;
        for (int level = top, index = 0; level <= top;) {
            if (is_new) measure(body_.node(level, index), gaps[level]);
            int nearest = -1;
            float least = bound_;
            for (int child = 0; child < kBranches; ++child) {
                const float gap = gaps[level][child];
                nearest = gap < least ? child : nearest, least = gap < least ? gap : least;
            }
            is_new = nearest >= 0 && level > 0;
            if (nearest < 0) {
                ++level, index /= kBranches;
                continue;
            }
            gaps[level][nearest] = kLargestFloat;
            if (level == 0) {
                consider(index * kBranches + nearest);
            } else {
                --level, index = index * kBranches + nearest;
            }
        }
    }

    TREADLE_INLINE void consider(int leaf) {
        const int first = leaf * kBranches, end = first + body_.triangles_in(leaf);
        TREADLE_ROLLED
        for (int triangle = first; triangle < end; ++triangle) {
            const Corners at = body_.mesh.triangles[triangle];
            const Vec3<float> a = corner(at.a).now.xyz, b = corner(at.b).now.xyz, c = corner(at.c).now.xyz;
            const Vec3<float> gap =
                point_ - least(greatest(point_, least(a, least(b, c))), greatest(a, greatest(b, c)));
            if (!(dot(gap, gap) < bound_)) continue;
            const Touch touch = touch_of(a, b, c);
            const float height = dot(touch.outward, touch.area), size = dot(touch.area, touch.area);
            // Of the triangles around a shared edge, the one that faces the point most decides its side.
            const float score = dot(touch.outward, touch.outward) - 1e-3f * height * height / size;
            if (size > 0.0f && score < score_) triangle_ = triangle, score_ = score, bound_ = 1.002f * score;
        }
    }

    const PosedBody& body_;
    const Moment moment_;
    const Vec3<float> point_;
    const float reach_;
    int triangle_ = -1;
    float score_ = kLargestFloat, bound_ = kLargestFloat;  // about the squared distance, and no less than it
};

TREADLE_OUTLINE Contact<float> body_contact(const ClothRecord& cloth, Row* homes, Moment moment,
                                            Vec3<float> point, float reach) {
    const PosedBody body(cloth, homes);
    Contact<float> contact = BodySearch(body, moment, point, reach).contact(mesh_skin(cloth));
    contact.depth += cloth.settings.thickness;
    return contact;
}

TREADLE_OUTLINE ParticleState<float> touch_skinned_body(ParticleState<float> state, const ClothRecord& cloth,
                                                        Row* homes, Clock clock, Moment moment) {
    constexpr float kRecovery = 0.125f;  // of the spacing, in a substep
    const ContactResponder<float> responder{state, cloth.settings, clock};
    const float reach = responder.reach() + cloth.fabric.spacing;
    const Vec3<float> travel = state.velocity * clock.duration;
    Contact<float> contact = swept_contact(
        state.particle.xyz, travel, cloth.settings.swept ? cloth.settings.thickness : kLargestFloat,
        state.pull, [&](Vec3<float> point) { return body_contact(cloth, homes, moment, point, reach); });
    // Cloth that was inside already comes out gradually, or its links would throw its neighbours.
    const float approach = maximum(dot(contact.surface_travel - travel, contact.normal), 0.0f);
    contact.depth = minimum(contact.depth, approach + kRecovery * cloth.fabric.spacing);
    responder.respond(contact);
    return state;
}

template <class Real>
TREADLE_INLINE void touch_skinned_body_by_lane(ParticleState<Real>& state, const ClothRecord& cloth,
                                               Row* homes, const Clock& clock, Moment moment) {
    for_each_positive_lane(state.particle.w, [&](int lane) {
        ParticleState<float> own = lane_of(state, lane);
        own.pull = lane_of(state.pull, lane);
        set_lane(state, lane, touch_skinned_body(own, cloth, homes, clock, moment));
    });
}

}  // namespace treadle
