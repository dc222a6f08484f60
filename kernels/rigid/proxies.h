// A body as other solvers see it, when the frame starts.
#pragma once

#include "coupling/leeway.h"
#include "rigid/bodies.h"

namespace treadle {

TREADLE_INLINE bool is_on_soft_body(const ControllerStatus& status) {
    return status.footing == kOnGround && status.ground < 0;
}

TREADLE_INLINE Gait gait_of(const ControllerRecord& controller, Vec3<float> gravity) {
    constexpr float kLeastWeight = 1e-6f;
    return {maximum(-gravity.y * controller.gravity_scale * controller.mass, kLeastWeight),
            controller.push_force, controller.step_height};
}

TREADLE_INLINE BodyProxy proxy_of(const Body& body, const BodyStatus& status, const RigidStep& step) {
    const BodyRecord& record = body.record;
    BodyProxy proxy{{}, body.rotation, record.shape, body.centre(), body.velocity, body.spin};
    proxy.drift = status.push * -1.0f, proxy.spin_drift = status.spin_push * -1.0f;
    const float own = 1.0f - status.ballast;
    proxy.inverse_mass = body.inverse_mass() * own, proxy.ballast = status.ballast;
    proxy.group = record.collision_group, proxy.mask = record.collision_mask;
    proxy.moving = !status.asleep;
    proxy.is_supported = status.supported || status.asleep;
    const float pushed = record.pushed_at >= step.scene.frame;
    if (record.kind == kDynamic)
        proxy.free_fall =
            unlocked(add_scaled(step.gravity * record.gravity_scale, record.force, pushed / record.mass),
                     record.lock_position) *
            own;
    if (record.kind == kDynamic && !proxy.is_supported) {
        proxy.drift = proxy.free_fall;
        proxy.spin_drift = body.inverse_inertia(body.rotation) * record.torque * (pushed * own);
    }
    store_box(proxy.box, 0, body.sweep(step.frame_dt, step.gravity));
    if (record.controller) proxy.gait = gait_of(step.controllers[record.controller - 1], step.gravity);
    // Cloth may be pinned to these, but does not touch them.
    if (record.sensor || !record.enabled) proxy.group = 0;
    if (!record.enabled) proxy = {{proxy.box[0], proxy.box[1]}, proxy.rotation, proxy.shape, proxy.centre};
    return proxy;
}

// What soft bodies will make of a controller's `velocity`, as rigid/controllers.h has it.
TREADLE_INLINE Vec3<float> within_leeway(const RigidStep& step, const Body& body,
                                         const ControllerStatus& last, Vec3<float> wish,
                                         Vec3<float> velocity) {
    const ControllerRecord& controller = step.controllers[body.record.controller - 1];
    const Leeway leeway{step.scene.last.impulses[controller.body]};
    const float dt = step.frame_dt;
    if (leeway.has_walls()) {
        const Vec3<float> wall = last.obstacle_normal, free = wish + last.ground_velocity;
        const Vec3<float> move =
            leeway.allowed(body.position, add_scaled(free, wall, -minimum(dot(free, wall), 0.0f)) * dt);
        velocity = {move.x / dt, velocity.y, move.z / dt};
    }
    if (!leeway.has_floor()) return velocity;
    const float rise = (leeway.floor() - body.position.y) / dt;
    if (rise > velocity.y || (is_on_soft_body(last) && rise * dt > -controller.snap_distance))
        velocity.y = rise;
    return velocity;
}

// Cloth starts before a controller has moved, so it is given the likeliest velocity.
TREADLE_INLINE Vec3<float> foreseen_velocity(const RigidStep& step, const Body& body) {
    const int slot = body.record.controller - 1;
    const ControllerRecord& controller = step.controllers[slot];
    const Vec3<float> wish = controller.wish_at >= step.scene.frame ? controller.wish : Vec3<float>{};
    if (body.record.position_at >= step.scene.frame) return wish;
    const Vec3<float> last_wish = step.scene.last.controllers[slot].wish;
    const ControllerStatus& last = step.scene.last.controllers[slot];
    return within_leeway(step, body, last, wish,
                         dot(wish, wish) == 0.0f && dot(last_wish, last_wish) > 0.0f
                             ? last.ground_velocity
                             : body.velocity + wish - last_wish);
}

}  // namespace treadle
