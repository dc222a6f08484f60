// A group of a basic cloth's particles, for a CPU. One loop with every stage would run out of registers and
// wait for each square root in turn, so a few SIMD packs go through a short loop for each stage.
#pragma once

#include "cloth/cpu/collider_bounds.h"
#include "cloth/substep.h"
#include "core/cpu/pack.h"

namespace treadle {
namespace {  // compiled once for each instruction set

constexpr int kPacksPerChunk = 32;

// `FabricLanes` read the fabric's arrays, which the lanes share if each is a cloth.
// `collider_at(kind, row)` gives a row of the colliders as of the end of the last substep.
template <class Lanes, class FabricLanes, class ColliderAt>
class Chunk {
  public:
    using Real = typename Lanes::Real;
    using State = ParticleState<Real>;

    TREADLE_INLINE Chunk(Lanes, FabricLanes, const Substep& next, long first, long packs,
                         ColliderAt collider_at)
        : next_(next), first_(first), packs_(packs), collider_at_(collider_at) {}

    // Ends the substep before `next`, if there is one, and starts `next`, if there is one.
    TREADLE_INLINE void run_between_links() {
        State states[kPacksPerChunk];
        states_ = states;
        if (next_.number > 0) {
            end_substep<kBasic>(*this, {next_.cloth, next_.work, next_.clock, next_.number - 1});
        } else {
            load([](State&, Vec3<Real>) {});
        }
        if (next_.number == next_.clock.substeps)
            return for_each_pack([&](long pack, long index)
                                     TREADLE_INLINE_LAMBDA { store(index, states[pack]); });
        for_each_pack([&](long pack, long index) TREADLE_INLINE_LAMBDA {
            const int own = unsigned(index) / (Lanes::kWidth / FabricLanes::kWidth);
            const auto tether = [&]() TREADLE_INLINE_LAMBDA {
                return load_tether<FabricLanes>(next_.cloth, next_.cloth.pins.rest, own);
            };
            Particle<Real, decltype(tether)> particle{states[pack], {}, own, tether};
            start_substep<kBasic>(particle, next_);
            next_.work.predictions.store<Lanes>(index, particle.prediction);
            store(index, particle.state);
        });
    }

    template <class Stage>
    TREADLE_INLINE void load(Stage stage) const {
        for_each_pack([&](long pack, long index) TREADLE_INLINE_LAMBDA {
            State state = load_state<Lanes>(next_.work, index);
            stage(state, next_.work.predictions.load<Lanes>(index));
            assign(states_[pack].particle, state.particle), assign(states_[pack].velocity, state.velocity);
        });
    }

    template <class Stage>
    TREADLE_INLINE void for_each(Stage stage) const {
        for_each_pack([&](long pack, long) TREADLE_INLINE_LAMBDA { stage(states_[pack]); });
    }

    // Skips the packs whose gaps are all longer than their paths. The test needs no square root, since
    // (a + b)^2 is at most 9/8 a^2 + 9 b^2. A little more allows for rounding.
    template <class Stage, class... Spheres>
    TREADLE_INLINE void for_each(Stage stage, Spheres... spheres) const {
        const auto bound = bound_of(spheres...);
        const float duration = next_.clock.duration;
        const Real radius = bound.radius + next_.cloth.settings.thickness;
        const Real at_rest = 1.13f * radius * radius, by_speed = 9.1f * duration * duration;
        unsigned long long near = 0;  // a bit for each pack
        for_each_pack([&](long pack, long) TREADLE_INLINE_LAMBDA {
            const Vec3<Real> offset = bound.offset_of(states_[pack].particle.xyz),
                             velocity = states_[pack].velocity;
            const bool may_meet =
                any_positive(at_rest + by_speed * dot(velocity, velocity) - dot(offset, offset));
            near |= static_cast<unsigned long long>(may_meet) << pack;
        });
        for (; near; near &= near - 1) stage(states_[lowest_bit(near)]);
    }

    TREADLE_INLINE auto collider(const Colliders&, Track Colliders::* kind, int row, Moment) const {
        return collider_at_(kind, row);
    }

  private:
    template <class Body>
    TREADLE_INLINE void for_each_pack(Body body) const {
#pragma GCC unroll 1
        for (long pack = 0; pack < packs_; ++pack) body(pack, first_ + pack * Lanes::kWidth);
    }

    TREADLE_INLINE void store(long index, const State& state) const {
        next_.work.velocities.store<Lanes>(index, state.velocity);
        Lanes::store_rows(next_.work.particles + index, state.particle);
    }

    const Substep& next_;
    const long first_, packs_;
    const ColliderAt collider_at_;
    State* states_;
};

}  // namespace
}  // namespace treadle
