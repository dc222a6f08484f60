// The point nearest to a wanted one, within a few half-spaces.
#pragma once

#include "core/vec3.h"

namespace treadle {

class HalfSpaces {
  public:
    static constexpr int kMost = 8;

    TREADLE_INLINE int count() const { return count_; }

    // The point's dot product with the unit `normal` must be at least `least`.
    TREADLE_INLINE void add(Vec3<float> normal, float least) { sides_[count_++] = {normal, least}; }

    // From then on, a side that leaves out the origin only passes through it.
    TREADLE_INLINE void take_in_origin() {
        for (int index = 0; index < count_; ++index) sides_[index].w = minimum(sides_[index].w, 0.0f);
    }

    // A difference in y counts `ease` times less. False if they have no point in common, to that tolerance.
    TREADLE_OUTLINE bool find_nearest(const HalfSpaces& self, Vec3<float> wanted, float ease, float tolerance,
                                      Vec3<float>& nearest) {
        float shortest = kLargestFloat;
        TREADLE_ROLLED
        for (unsigned chosen = 0; chosen < 1u << self.count_; ++chosen) {
            Vec3<float> change;
            if (count_bits(chosen) > 3 || !self.reach_sides(chosen, wanted, ease, change) ||
                !(dot(change, change) < shortest))
                continue;
            const Vec3<float> point = wanted + by_axis(change, {1.0f, ease, 1.0f});
            if (self.holds(point, tolerance)) nearest = point, shortest = dot(change, change);
        }
        return shortest < kLargestFloat;
    }

  private:
    TREADLE_INLINE bool holds(Vec3<float> point, float tolerance) const {
        for (int index = 0; index < count_; ++index) {
            if (dot(sides_[index].xyz, point) < sides_[index].w - tolerance) return false;
        }
        return true;
    }

    // The least change, with y divided by `ease`, that puts a point on each chosen side. False if two are
    // parallel.
    TREADLE_INLINE bool reach_sides(unsigned chosen, Vec3<float> wanted, float ease,
                                    Vec3<float>& change) const {
        Vec3<float> taken[2] = {};
        change = {};
        for (; chosen; chosen &= chosen - 1) {
            const Vec4<float> side = sides_[lowest_bit(chosen)];
            const Vec3<float> normal = by_axis(side.xyz, {1.0f, ease, 1.0f});
            Vec3<float> fresh = add_scaled(normal, taken[0], -dot(normal, taken[0]));
            fresh = add_scaled(fresh, taken[1], -dot(fresh, taken[1]));
            if (dot(fresh, fresh) < 1e-9f * dot(normal, normal)) return false;
            change = add_scaled(change, fresh,
                                (side.w - dot(side.xyz, wanted) - dot(normal, change)) / dot(fresh, fresh));
            taken[1] = taken[0], taken[0] = unit_or_zero(fresh);
        }
        return true;
    }

    Vec4<float> sides_[kMost];
    int count_ = 0;
};

}  // namespace treadle
