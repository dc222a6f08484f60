// The plain path's `turn_over`, as a processor likes it. One loop with every stage would run out of registers
// and wait for each root in turn, so a few packs of particles go through a short loop for each stage.
#pragma once

#include "cloth/cpu/collider_bounds.h"
#include "cloth/substeps.h"
#include "core/cpu/pack.h"

namespace treadle {
namespace {  // compiled once for each instruction set

constexpr int kPacksPerStretch = 32;

// `FabricLanes` read what belongs to the fabric, which has a particle for several lanes if those are cloths.
template <class Lanes, class FabricLanes = Lanes>
class Stretch {
  public:
    TREADLE_INLINE Stretch(const ClothRecord& cloth, const WorkingState& work, const Clock& clock, int first,
                           int packs)
        : cloth_(cloth), work_(work), clock_(clock), first_(first), packs_(packs) {}

    // Ends substep number `done`, and starts the next. `collider_at(kind, row)` gives a row as it then is.
    template <class ColliderAt>
    TREADLE_INLINE void turn_over(Vec3<float> gravity, int done, ColliderAt collider_at) const {
        State states[kPacksPerStretch];
        for_each_pack([&](long pack, long index) TREADLE_INLINE_LAMBDA {
            State state = load_state<Lanes>(work_, index);
            if (done > 0) take_corrections(state, work_.predictions.load<Lanes>(index), clock_);
            assign(states[pack].particle, state.particle), assign(states[pack].velocity, state.velocity);
        });
        if (done > 0) collide(states, collider_at);
        done < clock_.substeps ? start_substep(states, gravity) : store(states);
    }

  private:
    using Real = typename Lanes::Real;
    using State = ParticleState<Real>;

    template <class Body>
    TREADLE_INLINE void for_each_pack(Body body) const {
#pragma GCC unroll 1
        for (long pack = 0; pack < packs_; ++pack) body(pack, first_ + pack * Lanes::kWidth);
    }

    static TREADLE_INLINE int particle_at(unsigned index) {
        return index / (Lanes::kWidth / FabricLanes::kWidth);
    }

    TREADLE_INLINE Toucher<Real> toucher(State& state) const { return {state, cloth_.settings, clock_}; }

    // In the order of cloth/colliders.h.
    template <class ColliderAt>
    TREADLE_INLINE void collide(State* states, ColliderAt collider_at) const {
        const Colliders& active = cloth_.active;
        for (int row = 0; row < active.spheres.rows; ++row) {
            const auto ball = collider_at(&Colliders::spheres, row);
            for_each_near(states, SphereBound(ball),
                          [&](State& state) TREADLE_INLINE_LAMBDA { touch_sphere(toucher(state), ball); });
        }
        for (int row = 0; row < active.capsules.rows; row += 2) {
            const auto a = collider_at(&Colliders::capsules, row),
                       b = collider_at(&Colliders::capsules, row + 1);
            for_each_near(states, CapsuleBound(a, b),
                          [&](State& state) TREADLE_INLINE_LAMBDA { touch_capsule(toucher(state), a, b); });
        }
        for (int row = 0; row < active.planes.rows; ++row) {
            const auto plane = collider_at(&Colliders::planes, row);
            for_each_pack([&](long pack, long)
                              TREADLE_INLINE_LAMBDA { touch_plane(toucher(states[pack]), plane); });
        }
    }

    // Passes over the packs whose gaps are all longer than their paths, which it finds with no root: (a +
    // b)^2 is at most 9/8 a^2 + 9 b^2. A little more allows for rounding.
    template <class Bound, class Touch>
    TREADLE_INLINE void for_each_near(State* states, Bound bound, Touch touch) const {
        const Real radius = bound.radius + cloth_.settings.thickness;
        const Real at_rest = 1.13f * radius * radius, by_speed = 9.1f * clock_.duration * clock_.duration;
        unsigned long long near = 0;  // a bit for each pack
        for_each_pack([&](long pack, long) TREADLE_INLINE_LAMBDA {
            const Vec3<Real> offset = bound.offset_of(states[pack].particle.xyz),
                             velocity = states[pack].velocity;
            const bool may_meet =
                any_positive(at_rest + by_speed * dot(velocity, velocity) - dot(offset, offset));
            near |= static_cast<unsigned long long>(may_meet) << pack;
        });
        for (; near; near &= near - 1) touch(states[lowest_bit(near)]);
    }

    TREADLE_INLINE void start_substep(State* states, Vec3<float> gravity) const {
        for_each_pack([&](long pack, long index) TREADLE_INLINE_LAMBDA {
            State state = states[pack];
            predict(state, cloth_.settings, clock_, broadcast<Real>(gravity));
            work_.predictions.store<Lanes>(index, state.particle.xyz);
            work_.velocities.store<Lanes>(index, state.velocity);
            if (cloth_.settings.tethers) {
                const auto tether = load_tether<FabricLanes>(cloth_, cloth_.pins.rest, particle_at(index));
                state.particle.xyz = tethered(state.particle.xyz, tether, cloth_.settings);
            }
            Lanes::store_rows(work_.particles + index, state.particle);
        });
    }

    TREADLE_INLINE void store(const State* states) const {
        for_each_pack([&](long pack, long index) TREADLE_INLINE_LAMBDA {
            Lanes::store_rows(work_.particles + index, states[pack].particle);
            work_.velocities.store<Lanes>(index, states[pack].velocity);
        });
    }

    const ClothRecord& cloth_;
    const WorkingState& work_;
    const Clock& clock_;
    const long first_, packs_;
};

}  // namespace
}  // namespace treadle
