// The rigid motion that takes a cloth's rest shape nearest to its particles, from sums over them.
#pragma once

#include "core/atomics.h"
#include "core/matrices.h"

namespace treadle {

// Sums of floats in fixed point, which come out the same in any order.
template <int Count>
struct FixedSums {
    static constexpr float kSteps = 0x1p44f, kLargestTerm = 256.0f;

    long long steps[Count];

    TREADLE_INLINE void add(int which, float term) {
        steps[which] += magnitude(term) < kLargestTerm ? static_cast<long long>(term * kSteps) : 0;
    }
    TREADLE_INLINE void add(int first, Vec3<float> term) {
        add(first, term.x), add(first + 1, term.y), add(first + 2, term.z);
    }

    TREADLE_INLINE float at(int which) const { return static_cast<float>(steps[which]) * (1.0f / kSteps); }
    TREADLE_INLINE Vec3<float> vector_at(int first) const {
        return {at(first), at(first + 1), at(first + 2)};
    }

    // Every thread of the team calls it.
    TREADLE_INLINE void add_to(FixedSums& shared) const {
        TREADLE_UNROLL_WHOLE
        for (int which = 0; which < Count; ++which) {
            long long own = steps[which];
#ifdef __CUDACC__
            for (int distance = 16; distance > 0; distance /= 2)
                own += __shfl_xor_sync(0xffffffffu, own, distance);
            if (threadIdx.x % 32) continue;
#endif
            add_atomically(shared.steps[which], own);
        }
    }
};

// Each weighed by mass. The moments are of the points, by each axis of their places at rest.
enum MatchSum : int { kMass, kPoints, kRestPoints = kPoints + 3, kMoments = kRestPoints + 3 };
using MatchSums = FixedSums<kMoments + 9>;

TREADLE_INLINE void add_to_match(MatchSums& sums, Vec3<float> point, Vec3<float> rest, float mass) {
    const Vec3<float> weighed = point * mass;
    sums.add(kMass, mass), sums.add(kPoints, weighed), sums.add(kRestPoints, rest * mass);
    sums.add(kMoments, weighed * rest.x), sums.add(kMoments + 3, weighed * rest.y);
    sums.add(kMoments + 6, weighed * rest.z);
}

// Averaging with the cofactors, at equal sizes, evens out the stretches of a thin shape too.
TREADLE_INLINE Placing without_stretch(Placing m) {
    const auto per_size = [](Vec3<float> x, Vec3<float> y, Vec3<float> z) {
        return square_root(ratio_or_zero(0.75f, dot(x, x) + dot(y, y) + dot(z, z)));
    };
    TREADLE_ROLLED
    for (int step = 0; step < 5; ++step) {
        const Vec3<float> x = cross(m.y, m.z), y = cross(m.z, m.x), z = cross(m.x, m.y);
        const float own = per_size(m.x, m.y, m.z), other = per_size(x, y, z);
        m = {add_scaled(m.x * own, x, other), add_scaled(m.y * own, y, other),
             add_scaled(m.z * own, z, other), m.origin};
    }
    return m;
}

struct ShapeMatch {
    Placing placing;  // its origin is the centre of mass
    Vec3<float> rest_centre;
    Symmetric<float> inertia;  // for a unit mass: the torque about that centre from turning the matched shape
    float per_mass;

    TREADLE_INLINE explicit ShapeMatch(const MatchSums& sums)
        : per_mass(ratio_or_zero(1.0f, sums.at(kMass))) {
        const Vec3<float> centre = sums.vector_at(kPoints) * per_mass;
        rest_centre = sums.vector_at(kRestPoints) * per_mass;
        const auto moment = [&](int axis) {
            return add_scaled(sums.vector_at(kMoments + 3 * axis) * per_mass, centre,
                              -pick(rest_centre, axis));
        };
        const Placing moments{moment(0), moment(1), moment(2), centre};
        placing = without_stretch(moments);
        const Symmetric<float> spread =
            outer(moments.x, placing.x) + outer(moments.y, placing.y) + outer(moments.z, placing.z);
        const auto [x, y, z] = spread.diagonal;
        inertia = {{y + z, x + z, x + y}, spread.off * -1.0f};
    }

    // From the centre to where a point belongs.
    TREADLE_INLINE Vec3<float> arm_of(Vec3<float> rest) const { return placing.turn(rest - rest_centre); }
};

}  // namespace treadle
