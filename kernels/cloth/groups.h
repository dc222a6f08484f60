// A group is the particles that one thread has loaded, to take them through several stages. It provides
//   load(stage)                            stage(state, prediction) for each; it must be the first call
//   for_each(stage, spheres...)            stage(state) for each; given a sphere or a capsule's two, it may
//                                          skip those that are far from it
//   collider(active, kind, row, moment)    a row of the colliders that its particles meet
// cloth/cpu/chunk.h has a group of many SIMD packs.
#pragma once

#include "cloth/state.h"

namespace treadle {

// One particle, or one for each lane of `Number`. Only basic cloths give it a `tether`.
template <class Number, class TetherOf = int>
struct Particle {
    using Real = Number;

    ParticleState<Real> state;
    Vec3<Real> prediction;
    int index;
    TetherOf tether;  // a function that gives its Tether, with the anchor at its rest position
    Vec3<Real> before_contacts;

    template <class Stage>
    TREADLE_INLINE void load(Stage stage) {
        stage(state, prediction);
        before_contacts = state.particle.xyz;
    }

    template <class Stage, class... Spheres>
    TREADLE_INLINE void for_each(Stage stage, Spheres...) {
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

}  // namespace treadle
