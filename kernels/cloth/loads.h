// Once a frame, foresees what the bodies that a cloth touches will ask of it.
#pragma once

#include "cloth/nearby_bodies.h"

namespace treadle {

struct Loads {
    float force;  // on a cloth that pushes bodies: their weights and forces, and stopping the hardest blow
    float ploughing;  // the greatest speed at which one drives the cloth away from its pins
    int support;      // the first pin that no body's mass can give way to, or else the number of particles
};

// A particle in world space, as the last frame has left it.
struct LastParticle {
    Vec3<float> point, velocity, pin_velocity;

    TREADLE_INLINE LastParticle(const ClothRecord& cloth, const FrameInput& frame, int index)
        : velocity{}, pin_velocity{} {
        const ClothOutput last = last_output(cloth, frame);
        const ClothStatus& status = *last.status;
        const int* vertex_of = cloth.fabric.vertex_of_particle;
        const Pose& pose = status.started ? status.to.pose : cloth.settings.pose;
        point = to_world(pose, starting_position(cloth, frame, vertex_of[index]));
        if (!status.started) return;
        velocity = rotate(pose.rotation, last.velocities[vertex_of[index]]) + status.to.velocity;
        pin_velocity =
            rotate(pose.rotation, last.velocities[vertex_of[cloth.pins.anchors[index]]]) + status.to.velocity;
    }
};

// Links must not pull a surface past a small body within a substep, so that counts as a greater load.
TREADLE_INLINE float concentration_of(const BodyProxy& body, const ClothRecord& cloth) {
    constexpr float kMost = 25.0f;
    return cloth.clusters.count ? clamp(ratio_or_zero(cloth.fabric.spacing, body.shape->inner), 1.0f, kMost)
                                : 1.0f;
}

// How many times its own mass a body has for the cloth. A gas feels its share of a stack.
TREADLE_INLINE float burden_of(const BodyProxy& body, int slot, const ClothRecord& cloth) {
    const float burden = cloth.gas.rows ? cloth.gas.bearings->bodies[slot].burden : 0.0f;
    return burden > 0.0f ? burden * body.inverse_mass : 1.0f;
}

// A gas stops a blow within a part of its thickness. Slow bodies are left out of that: a count of substeps
// that followed their speed would shake them.
TREADLE_INLINE float braking_distance(const ClothRecord& cloth, float speed) {
    constexpr float kExtents = 0.5f, kRadii = 0.15f, kSlow = 1.0f;  // the last in m/s
    const float blow = cloth.gas.rows ? clamp(speed - kSlow, 0.0f, 1.0f) : 0.0f;
    return (kExtents + blow * (kRadii * radius_of(cloth.gas) - kExtents)) * cloth.settings.extent;
}

// Raises `most` to what any body asks of one particle. Its force is only that of the blow.
TREADLE_OUTLINE void add_loads_on(Loads& most, const NearbyBodies& nearby, const ClothRecord& cloth,
                                  const FrameInput& frame, int index) {
    const int holder = nearby.pinned_body_of(cloth, frame, index);
    if (holder && frame.proxies[holder].inverse_mass > 0.0f) {
        if (!frame.proxies[holder].is_supported) nearby.mark_borne(holder);
        return;
    }
    if (cloth.pins.target_rows[index] >= 0) most.support = minimum(most.support, index);
    const LastParticle own(cloth, frame, index);
    const float dt = static_cast<float>(frame.dt),
                reach = cloth.fabric.spacing + cloth.settings.thickness + length(own.velocity) * dt;
    nearby.for_each([&](int slot) {
        const BodyProxy& body = frame.proxies[slot];
        const bool is_pushed = cloth.settings.pushes_bodies && body.inverse_mass > 0.0f;
        if (slot == holder || !(body.moving || is_pushed) ||
            !(reaches(own.point, reach, load_box(body.box, 0)) > 0.0f) ||
            !NearbyBodies::collides(cloth.settings, body))
            return;
        const Vec3<float> arm = own.point - body.centre, velocity = body.velocity + cross(body.spin, arm);
        const float within = reach + length(velocity) * dt;
        const Vec4<float> surface =
            surface_of(*body.shape, unrotate(body.rotation, arm) + body.shape->centre, within);
        if (!(surface.w < within)) return;
        const Vec3<float> normal = rotate(body.rotation, surface.xyz);
        most.ploughing =
            maximum(most.ploughing, minimum(dot(velocity - own.pin_velocity, normal), dot(velocity, normal)));
        if (!is_pushed) return;
        if (!body.is_supported || dot(body.free_fall, normal) > 0.0f) nearby.mark_borne(slot);
        // Cloth that has taken up the body's speed has yet to stop it against its pins.
        const float closing = maximum(
            maximum(dot(velocity - own.velocity, normal), dot(velocity - own.pin_velocity, normal)), 0.0f);
        most.force =
            maximum(most.force, concentration_of(body, cloth) * burden_of(body, slot, cloth) * closing *
                                    closing / (body.inverse_mass * braking_distance(cloth, closing)));
    });
}

// What holds an inflated cloth against a body may be anything, so its own mean velocity stands for a pin's.
TREADLE_OUTLINE Vec3<float> sampled_velocity(const ClothRecord& cloth, const FrameInput& frame) {
    constexpr unsigned kSamples = 32, kScatter = 2654435761u;
    Vec3<float> sum{};
    TREADLE_ROLLED
    for (unsigned sample = 0; sample < kSamples; ++sample)
        sum = sum + LastParticle(cloth, frame, sample * kScatter % cloth.fabric.particle_count).velocity;
    return sum * (1.0f / kSamples);
}

// It follows `NearbyBodies::find`.
template <class Team>
TREADLE_INLINE Loads foresee_loads(Team& team, const NearbyBodies& nearby, const ClothRecord& cloth,
                                   const FrameInput& frame) {
    const int count = cloth.fabric.particle_count;
    Loads most{0.0f, 0.0f, cloth.gas.rows && team.leads() ? 0 : count};
    team.for_each_single(count, [&](int index) { add_loads_on(most, nearby, cloth, frame, index); });
    NearbyHeader& header = nearby.header();
    if (most.force > 0.0f) Team::raise_alone(header.impact, most.force);
    if (most.ploughing > 0.0f) Team::raise_alone(header.ploughing, most.ploughing);
    if (most.support < count) raise_atomically(header.support, Bits(count - most.support));
    team.sync();
    Loads loads{header.impact, header.ploughing, count - static_cast<int>(header.support)};
    if (!cloth.settings.pushes_bodies) return loads;
    nearby.for_each([&](int slot) {
        const BodyProxy& body = frame.proxies[slot];
        // What it was last given tells of a load on top of it. Taken whole, that would feed back on itself.
        const float burden = burden_of(body, slot, cloth);
        const float acceleration =
            maximum(burden * length(body.free_fall), minimum(burden, 1.0f) * 0.5f * length(body.drift));
        if (nearby.is_borne(slot))
            loads.force += concentration_of(body, cloth) * ratio_or_zero(acceleration, body.inverse_mass);
    });
    if (team.leads() && loads.support < count)
        header.support_velocity = cloth.gas.rows ? sampled_velocity(cloth, frame)
                                                 : LastParticle(cloth, frame, loads.support).velocity;
    return loads;
}

}  // namespace treadle
