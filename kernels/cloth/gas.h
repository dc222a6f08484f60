// The gas in a closed cloth. The fabric is its shape when it is full, in which the skin's tension and its
// seams and baffles already balance the pressure. So only departures from that have forces, and no link or
// material has to bear the pressure itself:
//
// - Where the skin has left its shape, the pressure pushes it back. A dent resists with that times its area.
// - A change of volume changes the pressure, which is found implicitly.
//
// Neither gives the cloth any momentum. All is worked out for a cloth of unit extent.
#pragma once

#include "cloth/shape_matching.h"
#include "cloth/state.h"

namespace treadle {

constexpr float kAmbientPressure = 101325.0f;
constexpr float kGasGive = 0.07f;      // how deep a dent meets the whole pressure, in radii
constexpr float kMostGasShare = 0.5f;  // of a shallower one, that a substep undoes
constexpr int kGasRowsPerTriangle = 1, kGasRowsPerParticle = 3, kGasRowsForSums = 12;

// The second is the volume's gradient squared, by inverse mass. The others are the momenta of the returns.
enum GasSum : int { kVolume, kYield, kLinear, kAngular = kLinear + 3, kGasSums = kAngular + 3 };

struct GasSums {
    MatchSums match;
    FixedSums<kGasSums> gas;
};
static_assert(sizeof(GasSums) == kGasRowsForSums * sizeof(Row));

struct GasMemory {
    GasSums* sums;
    Row* triangles;  // twice the area, outwards, and in w six times the volume
    // By particle: its place and inverse mass; how it moves for a unit of pressure; and towards its shape.
    Row *points, *swelling, *returns;

    TREADLE_INLINE explicit GasMemory(const ClothRecord& cloth)
        : sums(reinterpret_cast<GasSums*>(cloth.gas.rows)),
          triangles(cloth.gas.rows + kGasRowsForSums),
          points(triangles + cloth.faces.count),
          swelling(points + cloth.fabric.particle_count),
          returns(swelling + cloth.fabric.particle_count) {}
};

class Gas {
  public:
    TREADLE_INLINE Gas(const ClothRecord& cloth, float frequency)
        : cloth_(cloth),
          memory_(cloth),
          count_(cloth.fabric.particle_count),
          frequency_(frequency),
          extent_(cloth.settings.extent * cloth.settings.rest_scale),
          per_pascal_(extent_ / (cloth.settings.particle_mass * frequency * frequency)),
          per_rest_extent_(1.0f / cloth.settings.extent),
          per_count_(1.0f / count_),
          rest_origin_(unpack(cloth.pins.rest[cloth.faces.triangles[0].a]).xyz) {}

    // Adds a substep's impulses to the velocities, and ends with a barrier.
    template <class Team>
    TREADLE_INLINE void apply(Team& team, const Row* particles, Columns velocities) const {
        look_ahead(team, particles, velocities);
        team.sync();
        team.for_each(0, cloth_.faces.count,
                      [&](auto lanes, int index) TREADLE_INLINE_LAMBDA { measure_triangle(lanes, index); });
        sum_for_match(team);
        team.sync();
        const ShapeMatch match(memory_.sums->match);
        find_returns(team, match);
        team.sync();
        push(team, match, velocities);
        team.sync();
    }

  private:
    TREADLE_INLINE Vec3<float> rest_of(int index) const {
        return (unpack(cloth_.pins.rest[index]).xyz - rest_origin_) * per_rest_extent_;
    }

    // As a share of the whole. A pin counts as the mean, and a particle with no triangle as nothing.
    TREADLE_INLINE float mass_of(int index) const {
        const float inverse = cloth_.pins.rest[index].w;
        const int* starts = cloth_.faces.corner_starts + index;
        return starts[0] == starts[1] ? 0.0f : inverse > 0.0f ? per_count_ / inverse : per_count_;
    }

    template <class Team>
    TREADLE_INLINE void look_ahead(Team& team, const Row* particles, Columns velocities) const {
        const Vec3<float> origin = unpack(particles[cloth_.faces.triangles[0].a]).xyz;
        const float duration = 1.0f / frequency_, per_extent = 1.0f / extent_;
        team.for_each_single(kGasRowsForSums, [&](int row) {
            long long* steps = reinterpret_cast<long long*>(memory_.sums) + 2 * row;
            steps[0] = steps[1] = 0;
        });
        team.for_each(0, count_, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            using Real = typename decltype(lanes)::Real;
            const Vec4<Real> particle = lanes.load_rows(particles + index);
            const Vec3<Real> ahead = add_scaled(particle.xyz - broadcast<Real>(origin),
                                                velocities.load<decltype(lanes)>(index), Real(duration));
            lanes.store_rows(memory_.points + index, {ahead * Real(per_extent), particle.w});
        });
    }

    template <class Lanes>
    TREADLE_INLINE void measure_triangle(Lanes lanes, int index) const {
        using Real = typename Lanes::Real;
        const auto at = [&](int Corners::* corner) TREADLE_INLINE_LAMBDA {
            return lanes
                .gather(memory_.points,
                        [&](int lane) { return cloth_.faces.triangles[index + lane].*corner; })
                .xyz;
        };
        const Vec3<Real> a = at(&Corners::a), b = at(&Corners::b), c = at(&Corners::c);
        const Vec3<Real> outward = cross(b - a, c - a) * lanes.load(cloth_.gas.senses + index);
        lanes.store_rows(memory_.triangles + index, {outward, dot(outward, a)});
    }

    template <class Team>
    TREADLE_INLINE void sum_for_match(Team& team) const {
        MatchSums sums{};
        team.for_each_single(count_, [&](int index) TREADLE_INLINE_LAMBDA {
            add_to_match(sums, unpack(memory_.points[index]).xyz, rest_of(index), mass_of(index));
        });
        sums.add_to(memory_.sums->match);
    }

    // The volume's gradient, and in w three times its share of the volume.
    TREADLE_INLINE Vec4<float> gradient_at(int index) const {
        const FacesRecord& faces = cloth_.faces;
        Vec4<float> sum{};
        for (int slot = faces.corner_starts[index], end = faces.corner_starts[index + 1]; slot < end; ++slot)
            sum = sum + unpack(memory_.triangles[faces.corners[slot] >> 2]);
        return sum * (1.0f / 6);
    }

    // The volume is summed as it will be after the returns.
    template <class Team>
    TREADLE_INLINE void find_returns(Team& team, const ShapeMatch& match) const {
        const float pressure = cloth_.gas.blast > 0.0f ? 0.0f : cloth_.settings.pressure * per_pascal_;
        const float share =
            minimum(pressure * per_count_ / (kGasGive * radius_of(cloth_.gas)), kMostGasShare);
        constexpr float kTautness =
            0.25f;  // the share of the stiffness that a deep dent keeps, as the skin tightens
        FixedSums<kGasSums> sums{};
        team.for_each_single(count_, [&](int index) TREADLE_INLINE_LAMBDA {
            const auto [point, mobility] = unpack(memory_.points[index]);
            const Vec4<float> gradient = gradient_at(index);
            const Vec3<float> swelling = gradient.xyz * mobility, arm = point - match.placing.origin;
            const float yield = dot(gradient.xyz, swelling);
            const Vec3<float> whole = (match.arm_of(rest_of(index)) - arm) * share;
            const Vec3<float> back =
                lerp(no_longer_than(whole, pressure * square_root(yield * mobility)), whole, kTautness);
            memory_.swelling[index] = to_row(swelling, 0.0f), memory_.returns[index] = to_row(back, 0.0f);
            sums.add(kVolume, gradient.w * (1.0f / 3) + dot(gradient.xyz, back)), sums.add(kYield, yield);
            const Vec3<float> momentum = back * mass_of(index);
            sums.add(kLinear, momentum), sums.add(kAngular, cross(arm, momentum));
        });
        sums.add_to(memory_.sums->gas);
    }

    // Over that at rest, by Boyle's law.
    TREADLE_INLINE float added_pressure() const {
        constexpr float kLeastVolume = 0.05f;  // of that at rest, should it be crushed or inside out
        if (cloth_.gas.blast > 0.0f) return cloth_.gas.blast * per_pascal_;
        const float rest = cloth_.gas.rest_volume,
                    volume = maximum(memory_.sums->gas.at(kVolume), kLeastVolume * rest);
        const float whole = (cloth_.settings.pressure + kAmbientPressure) * per_pascal_;
        const float compliance = volume * volume / (whole * rest),
                    most = kGasGive * radius_of(cloth_.gas) * count_;
        return clamp(volume * (rest - volume) / (rest * (compliance + memory_.sums->gas.at(kYield))), -most,
                     most);
    }

    // The whole cloth takes the returns' reaction.
    template <class Team>
    TREADLE_INLINE void push(Team& team, const ShapeMatch& match, Columns velocities) const {
        const float pressure = added_pressure(), speed = extent_ * frequency_;
        const Vec3<float> drift = memory_.sums->gas.vector_at(kLinear) * match.per_mass,
                          turn = solve(match.inertia, memory_.sums->gas.vector_at(kAngular) * match.per_mass);
        team.for_each_single(count_, [&](int index) TREADLE_INLINE_LAMBDA {
            const Vec3<float> shift = add_scaled(unpack(memory_.returns[index]).xyz,
                                                 unpack(memory_.swelling[index]).xyz, pressure) -
                                      (drift + cross(turn, match.arm_of(rest_of(index))));
            velocities.store<SingleLane>(index, add_scaled(velocities.load<SingleLane>(index), shift, speed));
        });
    }

    const ClothRecord& cloth_;
    const GasMemory memory_;
    const int count_;
    const float frequency_, extent_, per_pascal_, per_rest_extent_, per_count_;
    const Vec3<float> rest_origin_;
};

template <class Team>
TREADLE_OUTLINE void apply_gas(Team& team, const ClothRecord& cloth, const Row* particles, Columns velocities,
                               float frequency) {
    Gas(cloth, frequency).apply(team, particles, velocities);
}

}  // namespace treadle
