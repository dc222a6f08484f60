// A patch is cut from one face of each shape. Where a hull lies on two, the other's points come and go as it
// rocks. It sinks at one that is missing, and is lifted when that returns, which would keep it rocking for
// ever. So such a manifold also gets the points that it had before, and the one that it is turning towards.
#pragma once

#include "rigid/pair_test.h"

namespace treadle {

// Whether a hull lies against a plane or a solid with faces, and hardly moves on it.
TREADLE_INLINE bool may_rock(const RigidStep& step, const Body& a, const Body& b,
                             const PairScratch& scratch) {
    const int own = a.shape().kind, other = b.shape().kind;
    return (own == kHull || other == kHull) && a.shape().core.rim + b.shape().core.rim == 0.0f &&
           own > kCapsule && other > kCapsule &&
           length(scratch.velocity) * step.dt <= kSkin * a.shape().inner;
}

// Its points are on a, in its own frame.
class RockingPatch {
  public:
    TREADLE_INLINE RockingPatch(Manifold& manifold, const Body& a, const Body& b, float time)
        : manifold_(manifold),
          a_(a),
          b_(b),
          turn_(unrotate(a.rotation, a.spin - b.spin) * time),
          normal_(unrotate(a.rotation, manifold.normal)) {}

    // If there is no room, it may take the place of the most idle point.
    TREADLE_INLINE void offer(Vec3<float> point) const {
        constexpr float kSamePoint = 0.01f;  // of the outer radius
        if (room_around(point, -1) < kSamePoint * a_.shape().outer) return;
        const float gap = gap_at(point);
        if (gap > kSkin * a_.shape().inner) return;
        int place = manifold_.count;
        if (place == kManifoldPoints) {
            const Best idlest = LoneSearch::best(kManifoldPoints, [&](int index) {
                return idleness(point_at(index), manifold_.gaps[index], index);
            });
            place = idlest.index;
            if (idleness(point, gap, place) >= idlest.score || is_a_leg(place)) return;
        } else {
            ++manifold_.count;
        }
        manifold_.points[place] = to_row(point, 0.0f);
        manifold_.gaps[place] = gap;
    }

  private:
    TREADLE_INLINE Vec3<float> point_at(int index) const { return unpack(manifold_.points[index]).xyz; }

    // Whether a point is far from the others. A flat face would tip without it.
    TREADLE_INLINE bool is_a_leg(int index) const {
        constexpr float kLeastRoom = 0.7f;  // of the outer radius
        return room_around(point_at(index), index) > kLeastRoom * a_.shape().outer;
    }

    // The distance to the nearest point but that at `place`.
    TREADLE_INLINE float room_around(Vec3<float> point, int place) const {
        const auto nearness = [&](int index) {
            return index == place ? -kLargestFloat : -length(point_at(index) - point);
        };
        return -LoneSearch::best(manifold_.count, nearness).score;
    }

    // Its coming gap, but for a part that all points share. Of points that are level, a crowded one is idler.
    TREADLE_INLINE float idleness(Vec3<float> point, float gap, int place) const {
        constexpr float kRoomWeight = 1e-4f;
        return gap + dot(normal_, cross(turn_, point)) - kRoomWeight * room_around(point, place);
    }

    // The larger of two lower bounds.
    TREADLE_INLINE float gap_at(Vec3<float> point) const {
        const Vec3<float> on_b =
            unrotate(b_.rotation, a_.position - b_.position + rotate(a_.rotation, point));
        const float height = solid_surface(b_.shape(), on_b).w;
        if (b_.shape().kind == kPlane) return height;
        const Vec3<float> normal = unrotate(b_.rotation, manifold_.normal);
        return maximum(height, dot(on_b, normal) - extent_along<LoneSearch>(b_.shape().core, normal));
    }

    Manifold& manifold_;
    const Body &a_, &b_;
    const Vec3<float> turn_, normal_;
};

// The point of a that will be deepest in b after `time`. Without `Searches`, b is a plane.
template <class Search, bool Searches>
TREADLE_INLINE Vec3<float> coming_point(const Body& a, const Body& b, Vec3<float> normal, float time) {
    const Quaternion rotation = compose(rotation_by((a.spin - b.spin) * time), a.rotation);
    const Polytope& core = a.shape().core;
    if (!Searches || b.shape().kind == kPlane)
        return farthest_point<Search>(core, unrotate(rotation, normal * -1.0f));
    const Vec3<float> centre = add_scaled(a.centre(), relative_velocity(a, b), time);
    return with_pairing(
        b, -1, a.shape(), centre - rotate(rotation, a.shape().centre), rotation,
        [&](const Pairing& pair, const Triangle*) {
            const Guess guess{unrotate(b.rotation, normal), a.shape().inner};
            return pair.placing.unplace(closest_near<Search>(pair, guess, kLargestFloat).witness);
        });
}

template <class Search, bool Searches>
TREADLE_OUTLINE void add_rocking_points(Manifold& manifold, const Manifold& earlier, const Body& a,
                                        const Body& b, float dt) {
    constexpr float kStepsAhead = 2.0f, kLeastTurn = 1e-4f;
    const RockingPatch patch(manifold, a, b, kStepsAhead * dt);
    TREADLE_ROLLED
    for (int index = 0; index < earlier.count; ++index) patch.offer(unpack(earlier.points[index]).xyz);
    if (length(a.spin - b.spin) * dt > kLeastTurn)
        patch.offer(coming_point<Search, Searches>(a, b, manifold.normal, kStepsAhead * dt));
}

}  // namespace treadle
