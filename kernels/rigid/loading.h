// The start of a frame: the last one's results, with what the user has changed since.
#pragma once

#include "rigid/tethers.h"

namespace treadle {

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
