// Keeps a cloth's own particles apart.
#pragma once

#include "cloth/state.h"
#include "core/single_lane.h"
#include "geometry/pushes.h"

namespace treadle {

TREADLE_INLINE bool in_subset(const Track& subset, int index) {
    return subset.rows == 0 || subset.targets[index].x > 0.0f;
}

// For Pushes. Pairs that are nearer than the distance at rest are left alone.
struct SelfCollisionRule {
    const Row* rest;
    Columns predictions, velocities;
    float rest_scale, distance, duration;

    template <class Lanes, class OwnOf, class OtherOf>
    TREADLE_INLINE typename Lanes::Real collides(Lanes, OwnOf own_of, OtherOf other_of) const {
        const auto at_rest = Lanes::gather(rest, own_of).xyz - Lanes::gather(rest, other_of).xyz;
        return select(length(at_rest) * rest_scale < distance, 0.0f, 1.0f);
    }

    template <class Lanes, class IndexOf>
    TREADLE_INLINE Vec3<typename Lanes::Real> before(Lanes, IndexOf index_of) const {
        return add_scaled(predictions.gather<Lanes>(index_of), velocities.gather<Lanes>(index_of),
                          typename Lanes::Real(-duration));
    }
};

// The few particles that are squeezed hard, as under a pile, get further rounds.
template <class Team>
class SelfCollider {
  public:
    TREADLE_INLINE SelfCollider(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                float duration)
        : team_(team),
          cloth_(cloth),
          particles_(work.particles),
          sums_(reinterpret_cast<PushSum*>(work.spare)),
          hash_(work.table, cloth.fabric.particle_count, cloth.settings.self_collision_distance),
          neighbours_(team, work.particles, hash_),
          pushes_{{cloth.pins.rest, work.predictions, work.velocities, cloth.settings.rest_scale,
                   hash_.distance, duration},
                  particles_,
                  sums_,
                  hash_.distance,
                  kSqueezedGap * hash_.distance,
                  neighbours_.is_shared()} {}

    TREADLE_INLINE void run(int substep) {
        team_.for_each_single(hash_.count, [sums = sums_](int index) { sums[index] = {}; });
        neighbours_.fill(
            [](int index) { return index; },
            [subset = cloth_.self_collision_subset](int index) { return in_subset(subset, index); },
            [&](int) { return crowd_size(hash_.distance, cloth_.fabric.spacing); }, substep);
        PushOutcome outcome{};
        neighbours_.for_each_pair(IgnoresItself{},
                                  [&](auto& pairs) { outcome.add(pushes_.template add<true>(pairs)); });
        TREADLE_ROLLED
        for (int round = 0; round < kRounds;) {
            if (outcome.touched) team_.exchange(hash_.counters + kTouched + round, 1);
            if (outcome.squeezed) team_.exchange(hash_.counters + kSqueezed + round, 1);
            team_.sync();
            if (!hash_.counters[kTouched + round]) return;
            // Soft self-collision is allowed to overlap.
            const bool goes_on = round + 1 < kRounds && hash_.counters[kSqueezed + round] &&
                                 cloth_.settings.self_collision_share >= 1.0f;
            apply(++round, goes_on);
            if (!goes_on) return;
            team_.sync();
            outcome = {};
            neighbours_.for_each_listed(
                kListed + round, [&](auto& pairs) { outcome.add(pushes_.template add<false>(pairs)); });
        }
    }

  private:
    static constexpr int kRounds = 4;
    static constexpr float kSqueezedGap = 0.93f;                                    // of the distance
    static constexpr int kTouched = 0, kSqueezed = kRounds, kListed = 2 * kRounds;  // counters, by round

    TREADLE_INLINE void apply(int next_round, bool goes_on) const {
        team_.for_each_single(hash_.count, [&, sums = sums_](int index) {
            const PushSum sum = sums[index];
            if (!sum.is_touched()) return;
            const Vec4<float> particle = unpack(particles_[index]);
            const Vec3<float> moved =
                add_scaled(particle.xyz, sum.push(hash_.distance), cloth_.settings.self_collision_share);
            particles_[index] = to_row(moved, particle.w);
            if (!goes_on) return;
            neighbours_.move(index, moved);
            sums[index] = {};
            if (sum.is_squeezed()) neighbours_.add_to_list(kListed + next_round, index);
        });
    }

    Team& team_;
    const ClothRecord& cloth_;
    Row* particles_;
    PushSum* sums_;
    SpatialHash hash_;
    Neighbours<Team> neighbours_;
    Pushes<SelfCollisionRule> pushes_;
};

template <class Team>
TREADLE_INLINE void collide_with_itself(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                        float duration, int substep) {
    SelfCollider(team, cloth, work, duration).run(substep);
}

}  // namespace treadle
