// Drag and lift. Each triangle works out its force, and each particle then gathers its own: no atomics.
#pragma once

#include "physics/carrier.h"
#include "physics/grid.h"
#include "physics/single_lane.h"

namespace treadle {

// Like a sine of period 1, but with the same bits on every processor.
TREADLE_INLINE float wave(float phase) {
    const float x = 2.0f * (phase - round_down(phase)) - 1.0f;
    return 4.0f * x * (magnitude(x) - 1.0f);
}

class Air {
  public:
    TREADLE_INLINE Air(const ClothSettings& settings, const WorldRecord& world, const Surroundings& around,
                       const Pose& pose, double time)
        : field_(world.wind_field), pose_(pose), rotation_(around.rotation), spin_(around.spin) {
        const Vec3<float> wind = settings.wind + world.wind;
        const Vec3<float> local = unrotate(rotation_, wind);
        steady_ = local - around.velocity;
        // Gusts travel with the wind, so cloths in a row feel them in turn.
        const float per_wave = ratio_or_zero(1.0f, dot(wind, wind) * settings.gust_period);
        const double downwind = wind.x * pose.origin[0] + wind.y * pose.origin[1] + wind.z * pose.origin[2];
        const double phase = time / settings.gust_period - downwind * per_wave;
        phase_ = static_cast<float>(phase - kGustCycle * round_down(phase / kGustCycle));
        phase_slope_ = local * -per_wave;
        gust_ = local * settings.gusts;
        sideways_ = unrotate(rotation_, {-wind.z, 0.0f, wind.x}) * (0.5f * settings.gusts);
        gusty_ = settings.gusts > 0.0f;
    }

    // Relative to the cloth's frame.
    TREADLE_INLINE Vec3<float> velocity_at(Vec3<float> point) const {
        Vec3<float> velocity = steady_ - cross(spin_, point);
        if (gusty_) {
            const float phase = phase_ + dot(phase_slope_, point);
            velocity = velocity + gust_ * (0.6f * wave(phase) + 0.4f * wave(2.37f * phase)) +
                       sideways_ * (0.6f * wave(1.63f * phase) + 0.4f * wave(5.11f * phase));
        }
        if (field_.samples)
            velocity =
                velocity + unrotate(rotation_, Cell<Vec3<float>>(field_, to_world(pose_, point)).value());
        return velocity;
    }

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
TREADLE_INLINE Row air_force(const ClothSettings& settings, Vec3<float> area, Vec3<float> wind) {
    const float flow = 0.5f * settings.air_density * dot(area, wind);
    Vec3<float> force = wind * (settings.drag * magnitude(flow));
    if (settings.lift > 0.0f) {
        const Vec3<float> normal = unit_or_zero(area);
        force =
            force + (normal * length(wind) - unit_or_zero(wind) * dot(normal, wind)) * (settings.lift * flow);
    }
    return to_row(force, (settings.drag + settings.lift) * magnitude(flow));
}

template <class Team>
TREADLE_INLINE void blow_on_triangles(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                      const Air& air) {
    team.for_each_single(cloth.faces.count, [&](int index) {
        const Corners corners = cloth.faces.triangles[index];
        const ParticleState<float> a = load_state<SingleLane>(work, corners.a),
                                   b = load_state<SingleLane>(work, corners.b),
                                   c = load_state<SingleLane>(work, corners.c);
        const Vec3<float> area =
            cross(b.particle.xyz - a.particle.xyz, c.particle.xyz - a.particle.xyz) * 0.5f;
        const Vec3<float> centre = (a.particle.xyz + b.particle.xyz + c.particle.xyz) * (1.0f / 3);
        const Vec3<float> velocity = (a.velocity + b.velocity + c.velocity) * (1.0f / 3);
        work.spare[index] = air_force(cloth.settings, area, air.velocity_at(centre) - velocity);
    });
    team.sync();
}

// A third of each of its triangles' forces. The step is implicit, so no wind can carry it past the air's
// speed.
TREADLE_INLINE Vec3<float> air_acceleration(const ClothRecord& cloth, const WorkingState& work,
                                            float duration, int index) {
    Vec4<float> sum{};
    for (int slot = cloth.faces.corner_starts[index]; slot < cloth.faces.corner_starts[index + 1]; ++slot) {
        sum = add_scaled(sum, unpack(work.spare[cloth.faces.corners[slot] / 4]), 1.0f / 3);
    }
    const float lightness = cloth.pins.rest[index].w;
    return sum.xyz * (lightness / (cloth.settings.particle_mass + lightness * sum.w * duration));
}

}  // namespace treadle
