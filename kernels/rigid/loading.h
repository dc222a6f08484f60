// The start of a frame: the last one's results, with what the user has changed since.
#pragma once

#include "rigid/impulses.h"
#include "rigid/proxies.h"
#include "rigid/tethers.h"

namespace treadle {

// A target gives a kinematic body its velocity for one frame.
TREADLE_INLINE void steer(Body& body, BodyStatus& status, long long frame, float dt) {
    const BodyRecord& record = body.record;
    // A body that has been made dynamic keeps its velocity.
    const bool stops = status.steered && record.kind != kDynamic;
    if (stops && record.velocity_at < frame) body.velocity = {};
    if (stops && record.angular_velocity_at < frame) body.spin = {};
    status.steered = record.target_at >= frame && record.kind == kKinematic;
    if (!status.steered) return;
    const Vec3<float> target = record.target_position + rotate(record.target_rotation, body.shape().centre);
    body.velocity = (target - body.centre()) * (1.0f / dt);
    body.spin = turn_of(compose(record.target_rotation, inverse(body.rotation))) * (1.0f / dt);
    if (dot(body.spin, body.spin) * dt * dt < 1e-12f) body.spin = {};  // only rounding error
}

// Once a frame, before cloth starts.
TREADLE_INLINE void load_body(const RigidStep& step, int slot) {
    const Scene& scene = step.scene;
    if (!step.is_rerun) scene.next.impulses[slot] = {};
    if (!scene.bodies[slot].shape) {
        store_body(scene, slot, {scene.bodies[slot], {}, {}, {}, {}});
        scene.next.status[slot] = {};
        step.proxies[slot] = {};
        return store_box(step.proxies[slot].box, 0, Box{});
    }
    Body body = placed_body(scene, slot);
    const BodyRecord& record = body.record;
    BodyStatus status = scene.last.status[slot];
    if (record.position_at >= scene.frame) status.failed = 0;
    if (record.position_at >= scene.frame || record.kind != kDynamic || !record.enabled) {
        status.push = status.spin_push = {}, status.supported = 0, status.ballast = 0.0f;
    } else if (!status.failed) {
        take_coupling_impulse(body, status, scene.last.impulses[slot], step), follow_hook(body, status, step);
        take_ballast(status, scene.last.impulses[slot], step);
    }
    steer(body, status, scene.frame, step.frame_dt);
    if (record.kind == kStatic) body.velocity = body.spin = {};
    if (record.controller) body.velocity = foreseen_velocity(step, body), body.spin = {};
    if (record.pushed_at >= scene.frame && record.enabled) {
        body.velocity = add_scaled(body.velocity, record.impulse, body.inverse_mass());
        body.spin =
            body.spin + (count_of(record.lock_rotation) > 0.0f ? locked_inverse_inertia(body)
                                                               : body.inverse_inertia(body.rotation)) *
                            record.angular_impulse;
    }
    if (record.kind == kDynamic)
        body.velocity = unlocked(body.velocity, record.lock_position),
        body.spin = unlocked(body.spin, record.lock_rotation);
    if (record.kind != kDynamic) status.asleep = is_still(body);
    if (record.disturbed_at >= scene.frame) status.still_for = 0.0f, status.asleep = 0;
    if (status.failed || !is_finite(body)) stop_failed(body, status);
    store_body(scene, slot, body);
    scene.next.status[slot] = status;
    step.proxies[slot] = proxy_of(body, status, step);
}

TREADLE_INLINE void note_motors(const RigidStep& step, const JointRecord& joint, int slot,
                                Vec3<float> anchor) {
    const BodyRecord& record = step.scene.bodies[slot];
    if (!record.shape || record.kind != kDynamic) return;
    const ShapeRecord& shape = *record.shape;
    TREADLE_ROLLED
    for (int index = 0; index < kJointAxes; ++index) {
        const JointAxis& axis = joint.axes[index];
        if (axis.most == 0.0f || axis.frequency > 0.0f) continue;
        const bool turns = index >= kSwingX;
        const float gain = axis.most * (turns ? shape.inverse_moments.x : 1.0f) / record.mass * step.frame_dt;
        const float speed =
            axis.speed == 0.0f && axis.target < kUnlimited ? gain : minimum(magnitude(axis.speed), gain);
        note_surge(step, slot, speed * (turns ? length(anchor) + shape.outer - shape.core.radius : 1.0f));
    }
}

TREADLE_INLINE void load_joint(const RigidStep& step, int slot) {
    const JointRecord& joint = step.joints[slot];
    const JointStatus& last = step.scene.last.joints[slot];
    const bool holds = is_holding(step.scene, joint);
    if (holds)
        note_motors(step, joint, joint.a, joint.anchor_a), note_motors(step, joint, joint.b, joint.anchor_b);
    float sum = dot(unpack(last.linear).xyz + unpack(last.angular).xyz, {1.0f, 1.0f, 1.0f});
    for (const AxisImpulses& axis : last.axes) sum += axis.limit + axis.drive + axis.friction;
    JointStatus& next = step.scene.next.joints[slot];
    if (holds && joint.made_at < step.scene.frame && magnitude(sum) < kLargestFloat)
        next = last;
    else
        next = {}, next.colour = -1;
    if (is_tether(joint)) expect_pull(step, slot, holds);
}

TREADLE_INLINE void load_controller(const RigidStep& step, int slot) {
    const BodyRecord& body = step.scene.bodies[step.controllers[slot].body];
    ControllerStatus& next = step.scene.next.controllers[slot];
    next = is_present(body) && body.position_at < step.scene.frame ? step.scene.last.controllers[slot]
                                                                   : ControllerStatus{kUnknownFooting, -1};
    next.turned = 0.0f;
}

TREADLE_INLINE void load_wheel(const RigidStep& step, int slot, int wheel) {
    const VehicleRecord& vehicle = step.vehicles[slot];
    const BodyRecord& body = step.scene.bodies[vehicle.body];
    const bool is_kept =
        is_present(body) && vehicle.made_at < step.scene.frame && body.position_at < step.scene.frame;
    step.scene.next.vehicles[slot].wheels[wheel] =
        is_kept ? step.scene.last.vehicles[slot].wheels[wheel] : WheelStatus{};
}

template <class Team>
TREADLE_INLINE void load_frame(Team& team, const RigidStep& step) {
    if (team.leads()) step.counters->outcome = {};
    team.for_each_single(step.scene.slots, [&](int slot) { load_body(step, slot), note_force(step, slot); });
    team.for_each_single(step.joint_slots, [&](int slot) { load_joint(step, slot); });
    team.for_each_single(step.controller_slots, [&](int slot) { load_controller(step, slot); });
    team.for_each_single(step.vehicle_slots * kMostWheels,
                         [&](int item) { load_wheel(step, item / kMostWheels, item % kMostWheels); });
}

}  // namespace treadle
