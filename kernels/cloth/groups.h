// A group is the particles that one thread has loaded, to take them through several stages. It provides
//   load(stage)                            stage(state, prediction) for each; it must be the first call
//   for_each(stage)                        stage(state) for each
//   for_each_near(stage, spheres...)       the same, but it may skip those far from a sphere or a capsule
//   collider(active, kind, row, moment)    a row of the colliders that its particles meet
// cloth/cpu/chunk.h has a group of many SIMD packs.
#pragma once

#include "cloth/state.h"

namespace treadle {

// One particle, or one for each lane of `Number`.
template <class Number>
struct Particle {
    using Real = Number;

    ParticleState<Real> state;
    Vec3<Real> prediction;
    int index;
    Vec3<Real> before_contacts;

    template <class Stage>
    TREADLE_INLINE void load(Stage stage) {
        stage(state, prediction);
        before_contacts = state.particle.xyz;
    }

    template <class Stage>
    TREADLE_INLINE void for_each(Stage stage) {
        stage(state);
    }

    template <class Stage, class... Spheres>
    TREADLE_INLINE void for_each_near(Stage stage, Spheres...) {
        stage(state);
    }

    static TREADLE_INLINE Moving<float> collider(const Colliders& active, Track Colliders::* kind, int row,
                                                 Moment moment) {
        return moment.of(active.*kind, row);
    }
};

template <class Real>
struct Tether {
    Vec3<Real> anchor;
    Real length;
};

template <class Lanes>
TREADLE_INLINE Tether<typename Lanes::Real> load_tether(const ClothRecord& cloth, const Row* pins,
                                                        int index) {
    const int* anchors = cloth.pins.anchors + index;
    return {Lanes::gather(pins, [&](int lane) { return anchors[lane]; }).xyz,
            Lanes::load(cloth.pins.tether_lengths + index)};
}

// A particle of a basic cloth. `tether()` gives its tether, whose anchor stays at its rest position.
template <class Real, class TetherOf>
struct BasicParticle : Particle<Real> {
    TetherOf tether;
};

template <class Real, class TetherOf>
TREADLE_INLINE BasicParticle<Real, TetherOf> basic_particle(ParticleState<Real> state, Vec3<Real> prediction,
                                                            TetherOf tether) {
    return {{state, prediction}, tether};
}

}  // namespace treadle
