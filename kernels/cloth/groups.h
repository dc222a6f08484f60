// A group is the particles that one thread has loaded, to take them through several stages. It provides
//   load(stage, duration)                  stage(state, prediction) for each; it must be the first call
//   for_each(stage, spheres...)            stage(state) for each; given a sphere or a capsule's two, it may
//                                          skip those that are far from it
//   for_each_indexed(stage)                stage(lanes, state, index) for each
//   any(test)                              whether test(state) is positive for any
//   before_contacts(index)                 a position as `load` found it
//   start_of(index)                        a position as the substep found it
//   collider(active, kind, row, moment)    a row of the colliders that its particles meet
// cloth/cpu/chunk.h has a group of many SIMD packs.
#pragma once

#include "cloth/state.h"

namespace treadle {

// One particle, or one for each lane.
template <class Lanes>
struct Particle {
    using Real = typename Lanes::Real;
    static constexpr bool kIsOnePack = true;

    ParticleState<Real> state;
    Vec3<Real> prediction;
    int index;
    Vec3<Real> loaded, start;

    template <class Stage>
    TREADLE_INLINE void load(Stage stage, float duration) {
        start = add_scaled(prediction, state.velocity, Real(-duration));
        stage(state, prediction);
        loaded = state.particle.xyz;
    }

    template <class Stage, class... Spheres>
    TREADLE_INLINE void for_each(Stage stage, Spheres...) {
        stage(state);
    }

    template <class Stage>
    TREADLE_INLINE void for_each_indexed(Stage stage) {
        stage(Lanes{}, state, index);
    }

    template <class Test>
    TREADLE_INLINE bool any(Test test) const {
        return any_positive(test(state));
    }

    TREADLE_INLINE Vec3<Real> before_contacts(int) const { return loaded; }
    TREADLE_INLINE Vec3<Real> start_of(int) const { return start; }

    static TREADLE_INLINE Moving<float> collider(const Colliders& active, Track Colliders::* kind, int row,
                                                 Moment moment) {
        return moment.of(active.*kind, row);
    }
};

}  // namespace treadle
