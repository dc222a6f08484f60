// Once a step, each wheel casts a ray along its spring. What that meets is its ground, as a plane.
#pragma once

#include "rigid/driver_loads.h"
#include "rigid/queries.h"
#include "rigid/tyres.h"

namespace treadle {

// The share of the chassis that a wheel bears on level ground: the evenest shares that balance it.
TREADLE_INLINE float share_of_weight(const VehicleRecord& vehicle, Vec3<float> centre, int wheel) {
    constexpr float kLeastShare = 0.1f;  // of an even one
    const float even = 1.0f / vehicle.wheel_count;
    Vec3<float> mean{};
    for (int index = 0; index < vehicle.wheel_count; ++index)
        mean = add_scaled(mean, vehicle.wheels[index].position, even);
    float xx = 0.0f, xz = 0.0f, zz = 0.0f, x = centre.x - mean.x, z = centre.z - mean.z;
    for (int index = 0; index < vehicle.wheel_count; ++index) {
        const Vec3<float> arm = vehicle.wheels[index].position - mean;
        xx += arm.x * arm.x, xz += arm.x * arm.z, zz += arm.z * arm.z;
    }
    const float spread = 1e-4f * (xx + zz);  // for wheels that are in one line
    solve_pair(xx + spread, xz, zz + spread, x, z);
    const Vec3<float> arm = vehicle.wheels[wheel].position - mean;
    return maximum(even + x * arm.x + z * arm.z, kLeastShare * even);
}

// Returns the slot of its ground, or zero. It aims for where the wheel is halfway through the step.
TREADLE_INLINE int cast_wheel(const RigidStep& step, const VehicleRecord& vehicle, const WheelRecord& wheel,
                              const Body& chassis, RayHit& hit) {
    constexpr float kReach = 1.5f;  // radii under the hub: a slope is further than the tyre's nearest point
    const Vec3<float> up = rotate(chassis.rotation, Vec3<float>{0.0f, 1.0f, 0.0f}),
                      hub = chassis.position + rotate(chassis.rotation, wheel.position);
    const Vec3<float> travel = chassis.velocity_at(hub) * step.dt;
    const float above = vehicle.suspension_travel;
    Ray ray{add_scaled(hub, perpendicular_part(up, travel), 0.5f) + up * above,
            up * -1.0f,
            above + kReach * wheel.radius + maximum(-dot(travel, up), 0.0f),
            {}};
    Box box{ray.origin, ray.origin};
    box.add(add_scaled(ray.origin, ray.direction, ray.reach));
    int ground = 0;
    hit = miss_of(ray);
    visit_colliders(step, vehicle.body, box, [&](int slot) {
        if (step.scene.bodies[slot].controller) return;
        const Body body = body_at(step.scene, slot);
        RayHit own;
        if (!meet_body(ray, reach_to_beat(ray, hit, body), body, own) || dot(own.normal, up) < kLeastLean)
            return;
        hit = own, ray.reach = own.distance, ground = slot;
    });
    return ground;
}

TREADLE_INLINE void find_wheel_ground(const RigidStep& step, int slot, int index) {
    const VehicleRecord& vehicle = step.vehicles[slot];
    if (index >= vehicle.wheel_count || !is_dynamic(step.scene, vehicle.body)) return;
    const Body chassis = body_at(step.scene, vehicle.body);
    const WheelRecord& wheel = vehicle.wheels[index];
    WheelStatus& status = step.scene.next.vehicles[slot].wheels[index];
    RayHit hit;
    const int ground_slot = cast_wheel(step, vehicle, wheel, chassis, hit);
    const float rise = magnitude(dot(hit.normal, hit.point - status.point));
    bool wakes = vehicle.throttle != 0.0f || ground_slot != status.ground_slot || rise > 0.01f * wheel.radius;
    status.ground = hit.body, status.ground_slot = ground_slot, status.point = hit.point,
    status.normal = hit.normal;
    status.sprung_mass = chassis.record.mass * share_of_weight(vehicle, chassis.shape().centre, index);
    if (ground_slot) {
        const Body ground = body_at(step.scene, ground_slot);
        wakes |= is_belt(ground.record) || length(ground.velocity_at(hit.point)) > chassis.record.sleep_speed;
        if (ground.record.kind == kDynamic && length(chassis.velocity) > chassis.record.sleep_speed)
            keep_awake(step.scene, ground_slot);
        const Placing axes = tyre_axes(vehicle, wheel, chassis.rotation, status.normal);
        const Vec3<float> point =
            chassis.position +
            rotate(chassis.rotation, wheel.position + Vec3<float>{0.0f, status.compression, 0.0f}) -
            status.normal * wheel.radius;
        load_both(step, vehicle, status, axes, point - chassis.centre(), point - ground.centre());
    } else {
        status.load = status.traction = status.cornering = 0.0f;
    }
    if (wakes) keep_awake(step.scene, vehicle.body);
}

}  // namespace treadle
