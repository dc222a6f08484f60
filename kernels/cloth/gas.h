// The gas in a closed cloth. Its pressure is found implicitly, so it is stable however stiff it is.
//
// One pass over the links is far softer than they should be, and would let the cloth swell. So where they
// are rigid, an even tension that keeps the whole area is found together with the pressure. Neither gives
// the cloth any momentum.
#pragma once

#include "cloth/state.h"

namespace treadle {

constexpr float kAmbientPressure = 101325.0f;
// Tensions over a particle's mass and the frequency squared: the most at rest, and the most under a load.
constexpr float kBearableTension = 0.06f, kMostTension = 0.3f;
constexpr int kGasRowsPerTriangle = 4, kGasRowsPerParticle = 3, kGasRowsForSums = 3;

// For a cloth of unit extent. The last three are products of the gradients, weighed by inverse mass.
enum GasSum : int { kVolume, kArea, kVolumeByVolume, kVolumeByArea, kAreaByArea, kGasSums };
constexpr float kGasSteps = 0x1p48f;

struct GasMemory {
    long long* sums;
    Row* by_corner;  // six times the area's gradient; after each three, the same for the volume
    Row *points, *swelling, *spreading;  // by particle: its place, and the gradients of volume and area

    TREADLE_INLINE explicit GasMemory(const ClothRecord& cloth)
        : sums(reinterpret_cast<long long*>(cloth.gas.rows)),
          by_corner(cloth.gas.rows + kGasRowsForSums),
          points(by_corner + kGasRowsPerTriangle * cloth.faces.count),
          swelling(points + cloth.fabric.particle_count),
          spreading(swelling + cloth.fabric.particle_count) {}
};

// In w are six times its volume, and twice its area.
template <class Lanes>
TREADLE_INLINE void measure_triangle(Lanes lanes, const ClothRecord& cloth, const GasMemory& memory,
                                     int index) {
    using Real = typename Lanes::Real;
    const auto at = [&](int Corners::* corner) TREADLE_INLINE_LAMBDA {
        return lanes
            .gather(memory.points, [&](int lane) { return cloth.faces.triangles[index + lane].*corner; })
            .xyz;
    };
    const auto store = [&](int row, Vec4<Real> value) TREADLE_INLINE_LAMBDA {
        lanes.scatter(
            memory.by_corner + kGasRowsPerTriangle * index + row,
            [](int lane) { return kGasRowsPerTriangle * lane; }, value);
    };
    const Vec3<Real> a = at(&Corners::a), b = at(&Corners::b), c = at(&Corners::c);
    const Vec3<Real> across = cross(b - a, c - a), outward = across * lanes.load(cloth.gas.senses + index);
    const Real size = length(across);
    const Vec3<Real> normal = across * ratio_or_zero(Real(3.0f), size);
    store(0, {cross(normal, c - b), size}), store(1, {cross(normal, a - c), size});
    store(2, {cross(normal, b - a), size}), store(3, {outward, dot(outward, a)});
}

// Every thread of the team calls it. Integers make the sum the same in any order.
TREADLE_INLINE void add_from_each(long long& sum, long long own) {
#ifdef __CUDACC__
    for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(0xffffffffu, own, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(reinterpret_cast<unsigned long long*>(&sum), static_cast<unsigned long long>(own));
#else
    __atomic_fetch_add(&sum, own, __ATOMIC_RELAXED);
#endif
}

template <class Team>
TREADLE_INLINE void gather_gradients(Team& team, const FacesRecord& faces, const GasMemory& memory,
                                     int count) {
    long long sums[kGasSums] = {};
    const auto add = [&](GasSum which, float term) TREADLE_INLINE_LAMBDA {
        sums[which] += magnitude(term) < 8.0f ? static_cast<long long>(term * kGasSteps) : 0;
    };
    team.for_each_single(count, [&](int index) TREADLE_INLINE_LAMBDA {
        Vec4<float> volume{}, area{};
        for (int slot = faces.corner_starts[index], end = faces.corner_starts[index + 1]; slot < end;
             ++slot) {
            const int corner = faces.corners[slot];
            area = area + unpack(memory.by_corner[corner]),
            volume = volume + unpack(memory.by_corner[corner | 3]);
        }
        volume = volume * (1.0f / 6), area = area * (1.0f / 6);
        const float mobility = memory.points[index].w;
        memory.swelling[index] = to_row(volume.xyz * mobility, 0.0f);
        memory.spreading[index] = to_row(area.xyz * mobility, 0.0f);
        add(kVolume, volume.w * (1.0f / 3)), add(kArea, area.w);
        add(kVolumeByVolume, mobility * dot(volume.xyz, volume.xyz));
        add(kVolumeByArea, mobility * dot(volume.xyz, area.xyz));
        add(kAreaByArea, mobility * dot(area.xyz, area.xyz));
    });
    TREADLE_UNROLL
    for (int which = 0; which < kGasSums; ++which) add_from_each(memory.sums[which], sums[which]);
}

TREADLE_INLINE bool keeps_area(const ClothRecord& cloth) {
    return cloth.settings.shares[kStretch] >= 1.0f && !cloth.fabric.link_stiffness && !cloth.elements.count;
}

// Both in a cloth of unit extent, whose particles move by their gradients times these.
struct GasStep {
    float pressure, tension;
};

TREADLE_INLINE GasStep solve_gas(const ClothRecord& cloth, const long long* sums, float frequency) {
    constexpr float kLeastVolume = 0.05f;  // of that at rest, should it be crushed or inside out
    const ClothSettings& settings = cloth.settings;
    const auto sum = [&](GasSum which) { return static_cast<float>(sums[which]) * (1.0f / kGasSteps); };
    const float per_pascal =
        settings.extent * settings.rest_scale / (settings.particle_mass * frequency * frequency);
    if (cloth.gas.blast > 0.0f) return {cloth.gas.blast * per_pascal, 0.0f};
    const float rest = cloth.gas.rest_volume, per_tension = 2.0f / (3.0f * rest);  // as in a sphere
    const float given = minimum(settings.pressure * per_pascal, kBearableTension * per_tension);
    const float ambient = kAmbientPressure * per_pascal, volume = maximum(sum(kVolume), kLeastVolume * rest);
    // How much it would swell before its pressure were gone, and by how much for a unit of pressure.
    const float compliance = volume * volume / ((given + ambient) * rest);
    const float swell = compliance * (given * rest + ambient * (rest - volume)) / volume;
    const float yield = compliance + sum(kVolumeByVolume), both = sum(kVolumeByArea);
    float tension = 0.0f;
    if (keeps_area(cloth)) {
        constexpr float kSlack = 1.001f;  // in a sphere the two gradients are parallel
        const float spread = sum(kArea) - 1.0f + both * swell / yield;
        tension =
            clamp(ratio_or_zero(spread, kSlack * sum(kAreaByArea) - both * both / yield), 0.0f, kMostTension);
    }
    const float most = kMostTension * per_tension;
    return {clamp((swell + both * tension) / yield, -most, most), tension};
}

// Adds a substep's impulses to the velocities, and ends with a barrier.
template <class Team>
TREADLE_OUTLINE void apply_gas(Team& team, const ClothRecord& cloth, const Row* particles, Columns velocities,
                               float frequency) {
    const GasMemory memory(cloth);
    const int count = cloth.fabric.particle_count;
    const float extent = cloth.settings.extent * cloth.settings.rest_scale, duration = 1.0f / frequency;
    const Vec3<float> origin = unpack(particles[cloth.faces.triangles[0].a]).xyz;
    team.for_each_single(kGasSums, [&](int which) { memory.sums[which] = 0; });
    team.for_each(0, count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        using Real = typename decltype(lanes)::Real;
        const Vec4<Real> particle = lanes.load_rows(particles + index);
        const Vec3<Real> ahead = add_scaled(particle.xyz - broadcast<Real>(origin),
                                            velocities.load<decltype(lanes)>(index), Real(duration));
        lanes.store_rows(memory.points + index, {ahead * Real(1.0f / extent), particle.w});
    });
    team.sync();
    team.for_each(0, cloth.faces.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        measure_triangle(lanes, cloth, memory, index);
    });
    team.sync();
    gather_gradients(team, cloth.faces, memory, count);
    team.sync();
    const GasStep step = solve_gas(cloth, memory.sums, frequency);
    team.for_each(0, count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        using Lanes = decltype(lanes);
        using Real = typename Lanes::Real;
        const Vec3<Real> shift = lanes.load_rows(memory.swelling + index).xyz * Real(step.pressure) -
                                 lanes.load_rows(memory.spreading + index).xyz * Real(step.tension);
        velocities.store<Lanes>(index,
                                add_scaled(velocities.load<Lanes>(index), shift, Real(extent * frequency)));
    });
    team.sync();
}

}  // namespace treadle
