// Drag and lift. Each triangle works out its force, and each particle then gathers its own: no atomics.
#pragma once

#include "cloth/local_frame.h"
#include "core/single_lane.h"
#include "geometry/grid.h"

namespace treadle {

// Like a sine of period 1, but with the same bits on every processor.
template <class Real>
TREADLE_INLINE Real wave(Real phase) {
    const Real x = 2.0f * (phase - round_down(phase)) - 1.0f;
    return 4.0f * x * (magnitude(x) - 1.0f);
}

class Air {
  public:
    TREADLE_INLINE Air(const ClothSettings& settings, const WorldRecord& world, const FrameMotion& around,
                       const Pose& pose, double time)
        : field_(world.wind_field), pose_(pose), rotation_(around.rotation), spin_(around.spin) {
        const Vec3<float> wind = settings.wind + world.wind;
        const Vec3<float> local = unrotate(rotation_, wind);
        steady_ = local - around.velocity;
        // Gusts travel with the wind, so they reach a row of cloths one after another.
        const float per_wave = ratio_or_zero(1.0f, dot(wind, wind) * settings.gust_period);
        const double downwind = wind.x * pose.origin[0] + wind.y * pose.origin[1] + wind.z * pose.origin[2];
        const double phase = time / settings.gust_period - downwind * per_wave;
        phase_ = static_cast<float>(phase - kGustCycle * round_down(phase / kGustCycle));
        phase_slope_ = local * -per_wave;
        gust_ = local * settings.gusts;
        sideways_ = unrotate(rotation_, {-wind.z, 0.0f, wind.x}) * (0.5f * settings.gusts);
        gusty_ = settings.gusts > 0.0f;
    }

    // Relative to the cloth's frame. A field takes one point at a time.
    template <class Real>
    TREADLE_INLINE Vec3<Real> velocity_at(Vec3<Real> point) const {
        const auto wide = [](Vec3<float> value) TREADLE_INLINE_LAMBDA { return broadcast<Real>(value); };
        Vec3<Real> velocity = wide(steady_) - cross(wide(spin_), point);
        if (gusty_) {
            const Real phase = phase_ + dot(wide(phase_slope_), point);
            velocity = velocity + wide(gust_) * (0.6f * wave(phase) + 0.4f * wave(2.37f * phase)) +
                       wide(sideways_) * (0.6f * wave(1.63f * phase) + 0.4f * wave(5.11f * phase));
        }
        if constexpr (sizeof(Real) == sizeof(float)) {
            if (has_field())
                velocity =
                    velocity + unrotate(rotation_, Cell<Vec3<float>>(field_, to_world(pose_, point)).value());
        }
        return velocity;
    }

    TREADLE_INLINE bool has_field() const { return field_.samples; }

  private:
    static constexpr double kGustCycle = 100;  // periods, after which all four waves repeat

    const Grid& field_;
    const Pose& pose_;
    Quaternion rotation_;
    Vec3<float> spin_, steady_, gust_, sideways_, phase_slope_;
    float phase_;
    bool gusty_;
};

// The force on a triangle, and in w that force for each m/s of the air's speed. `area` is along its normal.
template <class Real>
TREADLE_INLINE Vec4<Real> air_force(const ClothSettings& settings, Vec3<Real> area, Vec3<Real> wind) {
    const Real flow = 0.5f * settings.air_density * dot(area, wind);
    Vec3<Real> force = wind * (settings.drag * magnitude(flow));
    if (settings.lift > 0.0f) {
        const Vec3<Real> normal = unit_or_zero(area);
        force =
            force + (normal * length(wind) - unit_or_zero(wind) * dot(normal, wind)) * (settings.lift * flow);
    }
    return {force, (settings.drag + settings.lift) * magnitude(flow)};
}

template <class Lanes>
TREADLE_INLINE void blow_on_triangle(const ClothRecord& cloth, const WorkingState& work, const Air& air,
                                     int index) {
    using Real = typename Lanes::Real;
    Corners corners[Lanes::kWidth];
    for (int lane = 0; lane < Lanes::kWidth; ++lane) corners[lane] = cloth.faces.triangles[index + lane];
    const auto state_at = [&](int Corners::* corner) TREADLE_INLINE_LAMBDA {
        return gather_state<Lanes>(work, [&](int lane) { return corners[lane].*corner; });
    };
    const ParticleState<Real> a = state_at(&Corners::a), b = state_at(&Corners::b), c = state_at(&Corners::c);
    const Vec3<Real> area =
        cross(b.particle.xyz - a.particle.xyz, c.particle.xyz - a.particle.xyz) * Real(0.5f);
    const Vec3<Real> centre = (a.particle.xyz + b.particle.xyz + c.particle.xyz) * Real(1.0f / 3);
    const Vec3<Real> velocity = (a.velocity + b.velocity + c.velocity) * Real(1.0f / 3);
    Lanes::store_rows(work.spare + index,
                      air_force(cloth.settings, area, air.velocity_at(centre) - velocity));
}

template <class Team>
TREADLE_INLINE void blow_on_triangles(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                      const Air& air) {
    if (Team::kWidth > 1 && !air.has_field()) {
        team.for_each(0, cloth.faces.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            blow_on_triangle<decltype(lanes)>(cloth, work, air, index);
        });
    } else {
        team.for_each_single(cloth.faces.count,
                             [&](int index) { blow_on_triangle<SingleLane>(cloth, work, air, index); });
    }
    team.sync();
}

// A particle takes a third of each of its triangles' forces. The step is implicit, so its speed never
// overshoots the air's.
TREADLE_INLINE Vec3<float> air_acceleration(const ClothRecord& cloth, const WorkingState& work,
                                            float duration, int index) {
    Vec4<float> sum{};
    for (int slot = cloth.faces.corner_starts[index]; slot < cloth.faces.corner_starts[index + 1]; ++slot) {
        sum = add_scaled(sum, unpack(work.spare[cloth.faces.corners[slot] / 4]), 1.0f / 3);
    }
    const float inverse_mass = cloth.pins.rest[index].w;
    return sum.xyz * (inverse_mass / (cloth.settings.particle_mass + inverse_mass * sum.w * duration));
}

}  // namespace treadle
