// Drag and lift. Each triangle works out its force, and each particle then gathers its own: no atomics.
#pragma once

#include "cloth/features.h"
#include "cloth/local_frame.h"
#include "geometry/grid.h"

namespace treadle {

// Real flags flap because the air that they carry has inertia. In its place, the air crosses the cloth in two
// waves, an octave apart, that travel with the wind.
template <class Given>
struct Ripples {
    Vec3<Given> phase_slope;
    Given phase;
    Given slow, fast;  // their heights, as shares of the air's speed along the cloth
    Given strength;    // from 0 to 1: how closely the cloth follows them
};

// The square of the wind's speed at which its pressure lifts the cloth enough to flap.
TREADLE_INLINE float flutter_onset(const ClothRecord& cloth, const FrameInput& frame) {
    constexpr float kWeights = 3.0f;
    const ClothSettings& settings = cloth.settings;
    const float density =
        settings.particle_mass * cloth.fabric.particle_count / (settings.extent * settings.extent);
    return 2.0f * kWeights * density * length(frame.gravity) * magnitude(settings.gravity_scale) /
           settings.air_density;
}

TREADLE_INLINE bool flutters(const ClothRecord& cloth, const FrameInput& frame) {
    const Vec3<float> wind = cloth.settings.wind + frame.world->wind;
    return cloth.settings.flutter > 0.0f && dot(wind, wind) > flutter_onset(cloth, frame);
}

// Only whole octaves are used as frequencies, so that a wind that changes makes no phase jump.
TREADLE_OUTLINE Ripples<float> ripples_in(Vec3<float> flow, const ClothRecord& cloth, const FrameInput& frame,
                                          double time) {
    constexpr float kWaveSpeed = 0.5f, kWavelength = 0.7f, kHeight = 0.11f;  // of the flow; of the extent
    // Frames would show a faster flap as flicker, so its waves get longer.
    constexpr float kFastest = 8.0f;  // Hz
    constexpr unsigned kExponentBits = 0x7f800000;
    const ClothSettings& settings = cloth.settings;
    const Vec3<float> wind = settings.wind + frame.world->wind;
    const float speed = length(flow),
                frequency = minimum(kWaveSpeed * speed / (kWavelength * settings.extent), kFastest);
    const float octave = float_of(bits_of(frequency) & kExponentBits);
    const float higher = ratio_or_zero(frequency - octave, octave);
    const float strength =
        minimum(settings.flutter, 1.0f) * (1.0f - flutter_onset(cloth, frame) / dot(wind, wind));
    const Vec3<float> slope = flow * -ratio_or_zero(octave, kWaveSpeed * speed * speed);
    const ClothStatus& last = *last_output(cloth, frame).status;
    const double turns = octave * time - dot(slope, (last.low + last.high) * 0.5f);
    const float height = kHeight * maximum(settings.flutter, 1.0f);
    return {slope, static_cast<float>(turns - round_down(turns)), height * square_root(1.0f - higher),
            height * square_root(higher), strength};
}

// The air in one substep, relative to the cloth's frame. `Given` is float, or a pack with a cloth in each
// lane.
template <class Given>
struct Air {
    Vec3<Given> steady, spin;
    Vec3<Given> gust, sideways, phase_slope;
    Given phase;
    Ripples<Given> ripples;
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

    Air<float> air{};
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

// For a unit of ½ density times area. It draws the triangle towards the speed at which the ripples cross it.
// It vanishes face on to the wind, where drag alone is right.
template <class Real, class Given>
TREADLE_INLINE Vec4<Real> ripple_force(Vec3<Real> middle, Vec3<Real> normal, Vec3<Real> wind,
                                       const Ripples<Given>& ripples) {
    const Real through = dot(normal, wind), speed_squared = dot(wind, wind);
    const Real along_squared = maximum(speed_squared - through * through, Real(0.0f));
    const Real along = square_root(along_squared), edge_on = ratio_or_zero(along_squared, speed_squared);
    const Real phase = ripples.phase + dot(broadcast<Real>(ripples.phase_slope), middle);
    const Real crossing = along * (ripples.slow * wave(phase) + ripples.fast * wave(2.0f * phase));
    const Real resistance = ripples.strength * along * edge_on * edge_on;
    return {normal * (resistance * (through + crossing)), resistance};
}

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
    Vec4<Real> force{wind * resistance, resistance};
    if (!uses.any(kLift | kFlutter)) return force;
    const Vec3<Real> normal = unit_or_zero(twice_area);
    if (uses.any(kLift)) {
        const Vec3<Real> across = normal * length(wind) - unit_or_zero(wind) * dot(normal, wind);
        force = {add_scaled(force.xyz, across, air.lift * flow), force.w + air.lift * magnitude(flow)};
    }
    if (!uses.any(kFlutter)) return force;
    const Real area_density = (air.density * (1.0f / 12)) * dot(twice_area, normal);
    return force + ripple_force((a.position + b.position + c.position) * third, normal, wind, air.ripples) *
                       (air.drag * area_density);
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
