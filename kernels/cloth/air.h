// Drag and lift. Each triangle works out its force, and each particle then gathers its own: no atomics.
#pragma once

#include "cloth/features.h"
#include "cloth/local_frame.h"
#include "geometry/grid.h"

namespace treadle {

// The air in one substep, relative to the cloth's frame. `Given` is float, or a pack with a cloth in each
// lane.
template <class Given>
struct Air {
    Vec3<Given> steady, spin;
    Vec3<Given> gust, sideways, phase_slope;
    Given phase;
    Given drag, lift, density, particle_mass;
    Vec3<Given> origin;  // of the frame, for a field
    Vec4<Given> rotation;
};

TREADLE_INLINE Air<float> air_around(const ClothSettings& settings, const WorldRecord& world,
                                     const FrameMotion& motion, const Pose& pose, double time) {
    constexpr double kGustCycle = 100;  // periods, after which all four waves repeat
    const Vec3<float> wind = settings.wind + world.wind, local = unrotate(motion.rotation, wind);
    // Gusts travel with the wind, so they reach a row of cloths one after another.
    const float per_wave = ratio_or_zero(1.0f, dot(wind, wind) * settings.gust_period);
    const double downwind = wind.x * pose.origin[0] + wind.y * pose.origin[1] + wind.z * pose.origin[2];
    const double phase = time / settings.gust_period - downwind * per_wave;

    Air<float> air;
    air.steady = local - motion.velocity, air.spin = motion.spin;
    air.gust = local * settings.gusts;
    air.sideways = unrotate(motion.rotation, {-wind.z, 0.0f, wind.x}) * (0.5f * settings.gusts);
    air.phase_slope = local * -per_wave;
    air.phase = static_cast<float>(phase - kGustCycle * round_down(phase / kGustCycle));
    air.drag = settings.drag, air.lift = settings.lift;
    air.density = settings.air_density, air.particle_mass = settings.particle_mass;
    air.origin = to_world(pose, {}), air.rotation = motion.rotation;
    return air;
}

// Like a sine of period 1, but with the same bits on every processor.
template <class Real>
TREADLE_INLINE Real wave(Real phase) {
    const Real x = 2.0f * (phase - round_down(phase)) - 1.0f;
    return 4.0f * x * (magnitude(x) - 1.0f);
}

template <class Real>
TREADLE_OUTLINE Vec3<Real> field_wind_at(Vec3<Real> point, const Air<float>& air, const Grid& field) {
    const Vec3<Real> in_world = broadcast<Real>(air.origin) + rotate(air.rotation, point);
    return unrotate(air.rotation, Cell<Vec3<Real>, Real>(field, in_world).value());
}

// Whether the wind differs from place to place.
constexpr Features kUnevenWind = kTurningFrame | kGusts | kWindField;

template <class Real, class Given, Features Mask>
TREADLE_INLINE Vec3<Real> wind_at(Vec3<Real> point, const Air<Given>& air, Using<Mask> uses,
                                  const WorldRecord* world) {
    const auto wide = [](const Vec3<Given>& value) TREADLE_INLINE_LAMBDA { return broadcast<Real>(value); };
    Vec3<Real> wind = wide(air.steady);
    if (uses.any(kTurningFrame)) wind = wind - cross(wide(air.spin), point);
    if (uses.any(kGusts)) {
        const Real phase = air.phase + dot(wide(air.phase_slope), point);
        wind = wind + wide(air.gust) * (0.6f * wave(phase) + 0.4f * wave(2.37f * phase)) +
               wide(air.sideways) * (0.6f * wave(1.63f * phase) + 0.4f * wave(5.11f * phase));
    }
    if constexpr (Mask & kWindField) {
        if (uses.any(kWindField)) wind = wind + field_wind_at(point, air, world->wind_field);
    }
    return wind;
}

template <class Real>
struct Corner {
    Vec3<Real> position, velocity;
};

// Each corner's third of the force on a triangle, and in w of that force for each m/s of the air's speed.
template <class Real, class Given, Features Mask>
TREADLE_INLINE Vec4<Real> air_force(const Corner<Real>& a, const Corner<Real>& b, const Corner<Real>& c,
                                    const Air<Given>& air, Using<Mask> uses, const WorldRecord* world) {
    const Real third = 1.0f / 3;
    Vec3<Real> wind = broadcast<Real>(air.steady);
    if (uses.any(kUnevenWind))
        wind = wind_at((a.position + b.position + c.position) * third, air, uses, world);
    wind = add_scaled(wind, a.velocity + b.velocity + c.velocity, -third);
    const Vec3<Real> twice_area = cross(b.position - a.position, c.position - a.position);
    const Real flow = (air.density * (1.0f / 12)) * dot(twice_area, wind);
    const Real resistance = air.drag * magnitude(flow);
    if (!uses.any(kLift)) return {wind * resistance, resistance};
    const Vec3<Real> normal = unit_or_zero(twice_area);
    const Vec3<Real> across = normal * length(wind) - unit_or_zero(wind) * dot(normal, wind);
    return {add_scaled(wind * resistance, across, air.lift * flow), resistance + air.lift * magnitude(flow)};
}

template <class Real>
TREADLE_INLINE Vec4<Real> operator+(Vec4<Real> a, Vec4<Real> b) {
    return {a.xyz + b.xyz, a.w + b.w};
}

// Adds force_on(triangle) for some of the triangles around a particle, in their order. The force after the
// last triangle's must be zero.
template <class Sum, class ForceOn>
TREADLE_INLINE Sum add_fan(Sum sum, ShortFan fan, ForceOn force_on) {
    TREADLE_UNROLL
    for (const unsigned pair : fan.pairs) sum = sum + force_on(pair & 0xffff) + force_on(pair >> 16);
    return sum;
}

// `first` is the first part of the particle's fan, which the caller may have loaded early.
template <class Record, class ForceOn>
TREADLE_INLINE auto sum_over_fan(const Record& record, long long index, ShortFan first, ForceOn force_on) {
    auto sum = add_fan(decltype(force_on(0)){}, first, force_on);
    TREADLE_ROLLED
    for (int part = 1; part < record.fan_parts; ++part)
        sum = add_fan(sum, record.short_fans[index * record.fan_parts + part], force_on);
    return sum;
}

template <class Record>
TREADLE_INLINE ShortFan first_of_fan(const Record& record, long long index) {
    return record.short_fans ? record.short_fans[index * record.fan_parts] : ShortFan{};
}

template <class ForceOn>
TREADLE_INLINE auto sum_around(const FacesRecord& faces, int index, ShortFan first, ForceOn force_on) {
    if (faces.short_fans) return sum_over_fan(faces, index, first, force_on);
    decltype(force_on(0)) sum{};
    TREADLE_ROLLED
    for (int slot = faces.corner_starts[index]; slot < faces.corner_starts[index + 1]; ++slot)
        sum = sum + force_on(unsigned(faces.corners[slot]) / 4);
    return sum;
}

// The step is implicit, so a particle's speed never overshoots the air's.
template <class Real, class Given>
TREADLE_INLINE Vec3<Real> air_acceleration(Vec4<Real> force, Real inverse_mass, const Air<Given>& air,
                                           float duration) {
    return force.xyz * (inverse_mass / (air.particle_mass + inverse_mass * force.w * duration));
}

}  // namespace treadle
