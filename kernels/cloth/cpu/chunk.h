// A group of a cloth's particles, for a CPU. One loop with every stage would run out of registers and
// wait for each square root in turn, so a few SIMD packs go through a short loop for each stage.
#pragma once

#include <type_traits>

#include "cloth/cpu/collider_bounds.h"
#include "cloth/substep.h"
#include "core/cpu/pack.h"

namespace treadle {
namespace {  // compiled once for each instruction set

constexpr int kPacksPerChunk = 32;

// Which stages one pass over the particles runs: the end of the substep before, and the start of this one.
struct Turn {
    bool ends, starts;
};

struct NoLap {
    explicit NoLap(ClothStage) {}
    void next(ClothStage) const {}
};

// `FabricLanes` read the fabric's arrays, which the lanes share if each is a cloth.
// `collider_at(kind, row)` gives a row of the colliders as of the end of the last substep.
template <class Lanes, class FabricLanes, class ColliderAt>
class Chunk {
  public:
    using Real = typename Lanes::Real;
    using State = ParticleState<Real>;
    static constexpr bool kIsOnePack = false;

    TREADLE_INLINE Chunk(Lanes, FabricLanes, const Substep& next, ptrdiff_t first, ptrdiff_t packs,
                         ColliderAt collider_at)
        : next_(next), first_(first), packs_(packs), collider_at_(collider_at) {}

    // `air_on(index)` gives the sum of the forces around a pack.
    template <Features Mask, class ChunkLap = Lap, class Felt, class AirOn>
    TREADLE_INLINE void run(Turn turn, const Felt& forces, AirOn air_on) {
        State states[kPacksPerChunk];
        states_ = states;
        const ChunkLap lap(turn.ends && !std::is_same_v<ChunkLap, NoLap> ? ending_stage(next_)
                                                                         : ClothStage::kMotion);
        if (turn.ends) {
            end_substep<Mask>(*this, next_.numbered(next_.number - 1));
        } else {
            load([](State&, Vec3<Real>) {}, 0.0f);
        }
        if (!turn.starts)
            return for_each_pack([&](ptrdiff_t pack, ptrdiff_t index)
                                     TREADLE_INLINE_LAMBDA { store(index, states[pack]); });
        lap.next(ClothStage::kMotion);
        for_each_pack([&](ptrdiff_t pack, ptrdiff_t index) TREADLE_INLINE_LAMBDA {
            Particle<Lanes> own{
                states[pack], {}, int(unsigned(index) / (Lanes::kWidth / FabricLanes::kWidth))};
            start_substep<Mask>(
                own, next_, forces, [&]() TREADLE_INLINE_LAMBDA { return air_on(index); },
                [&]() TREADLE_INLINE_LAMBDA { return load_tether<Mask>(FabricLanes{}, next_, own.index); });
            next_.work.predictions.store<Lanes>(index, own.prediction);
            store(index, own.state);
        });
    }

    template <class Stage>
    TREADLE_INLINE void load(Stage stage, float) {
        for_each_pack([&](ptrdiff_t pack, ptrdiff_t index) TREADLE_INLINE_LAMBDA {
            State state = load_state<Lanes>(next_.work, index);
            stage(state, next_.work.predictions.load<Lanes>(index));
            assign(states_[pack].particle, state.particle), assign(states_[pack].velocity, state.velocity);
            states_[pack].pull = state.pull;
        });
        is_enclosed_ = false;
    }

    template <class Stage>
    TREADLE_INLINE void for_each(Stage stage) {
        for_each_pack([&](ptrdiff_t pack, ptrdiff_t) TREADLE_INLINE_LAMBDA { stage(states_[pack]); });
    }

    template <class Stage>
    TREADLE_INLINE void for_each_indexed(Stage stage) const {
        for_each_pack([&](ptrdiff_t pack, ptrdiff_t index)
                          TREADLE_INLINE_LAMBDA { stage(Lanes{}, states_[pack], index); });
    }

    template <class Test>
    TREADLE_INLINE bool any(Test test) const {
        bool found = false;
        for_each_pack([&](ptrdiff_t pack, ptrdiff_t)
                          TREADLE_INLINE_LAMBDA { found |= any_positive(test(states_[pack])); });
        return found;
    }

    TREADLE_INLINE Vec3<Real> before_contacts(int index) const {
        return Lanes::load_rows(next_.work.particles + index).xyz;
    }

    TREADLE_INLINE Vec3<Real> start_of(int index) const {
        return add_scaled(next_.work.predictions.load<Lanes>(index), next_.work.velocities.load<Lanes>(index),
                          Real(-next_.clock.duration));
    }

    // Skips the packs whose gaps are all longer than their paths. The test needs no square root, since
    // (a + b)^2 is at most 9/8 a^2 + 9 b^2. A little more allows for rounding.
    template <class Stage, class... Spheres>
    TREADLE_INLINE void for_each(Stage stage, Spheres... spheres) {
        const auto bound = bound_of(spheres...);
        const float duration = next_.clock.duration;
        const Real radius = bound.radius + next_.cloth.settings.thickness;
        const Real at_rest = 1.13f * radius * radius, by_speed = 9.1f * duration * duration;
        const bool has_many =
            next_.cloth.active.spheres.rows + next_.cloth.active.capsules.rows / 2 >= kLeastToEnclose;
        if (has_many && !is_enclosed_) enclose();
        if (has_many &&
            !any_positive(at_rest + by_speed * extremes_.top_speed_squared - squared_gap(bound, extremes_)))
            return;
        unsigned long long near = 0;  // a bit for each pack
        for_each_pack([&](ptrdiff_t pack, ptrdiff_t) TREADLE_INLINE_LAMBDA {
            const Vec3<Real> offset = bound.offset_of(states_[pack].particle.xyz),
                             velocity = states_[pack].velocity;
            const bool may_meet =
                any_positive(at_rest + by_speed * dot(velocity, velocity) - dot(offset, offset));
            near |= static_cast<unsigned long long>(may_meet) << pack;
        });
        for (; near; near &= near - 1) {
            State& state = states_[lowest_bit(near)];
            stage(state);
            if (has_many) extremes_.add(state.particle.xyz, state.velocity);
        }
    }

    TREADLE_INLINE auto collider(const Colliders&, Track Colliders::* kind, int row, Moment) const {
        return collider_at_(kind, row);
    }

  private:
    static constexpr int kLeastToEnclose = 4;  // spheres and capsules

    TREADLE_INLINE void enclose() {
        Extremes<Real> all;
        for_each_pack([&](ptrdiff_t pack, ptrdiff_t) TREADLE_INLINE_LAMBDA {
            all.add(states_[pack].particle.xyz, states_[pack].velocity);
        });
        extremes_ = all, is_enclosed_ = true;
    }

    template <class Body>
    TREADLE_INLINE void for_each_pack(Body body) const {
#pragma GCC unroll 1
        for (ptrdiff_t pack = 0; pack < packs_; ++pack) body(pack, first_ + pack * Lanes::kWidth);
    }

    TREADLE_INLINE void store(ptrdiff_t index, const State& state) const {
        next_.work.velocities.store<Lanes>(index, state.velocity);
        Lanes::store_rows(next_.work.particles + index, state.particle);
    }

    const Substep& next_;
    const ptrdiff_t first_, packs_;
    const ColliderAt collider_at_;
    State* states_;
    Extremes<Real> extremes_;  // of each lane, while spheres and capsules are tested
    bool is_enclosed_;
};

}  // namespace
}  // namespace treadle
