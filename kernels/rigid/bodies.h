// A body as the kernels see it.
#pragma once

#include "rigid/layout.h"

namespace treadle {

constexpr float kSkin = 0.04f;     // of a body's inner radius: what is nearer than this is in contact
constexpr float kEndless = 1e30f;  // the extent of a plane

TREADLE_INLINE bool is_present(const BodyRecord& record) { return record.shape && record.enabled; }

TREADLE_INLINE bool seeks_pairs(const BodyRecord& record) {
    return !record.sensor && (record.kind == kDynamic || (record.kind == kKinematic && record.static_events &&
                                                          record.shape->has_volume()));
}

// Without its parts along the axes that have a 1 in `locks`.
TREADLE_INLINE Vec3<float> unlocked(Vec3<float> vector, Vec3<float> locks) {
    return vector - by_axis(vector, locks);
}

TREADLE_INLINE float count_of(Vec3<float> locks) { return locks.x + locks.y + locks.z; }

struct Body {
    const BodyRecord& record;
    Vec3<float> position;
    Quaternion rotation;
    Vec3<float> velocity, spin;
    const ShapeRecord* own_shape = record.shape;

    // A compound as if it had only that child.
    TREADLE_INLINE Body only(int part) const {
        return {record, position, rotation, velocity, spin, &shape().child(part)};
    }

    TREADLE_INLINE const ShapeRecord& shape() const { return *own_shape; }
    TREADLE_INLINE Vec3<float> centre() const { return position + rotate(rotation, shape().centre); }
    TREADLE_INLINE float inverse_mass() const { return record.kind == kDynamic ? 1.0f / record.mass : 0.0f; }

    TREADLE_INLINE Symmetric<float> inverse_inertia(Quaternion turned) const {
        return rotate(turned, scaled(shape().inverse_inertia, inverse_mass()));
    }

    TREADLE_INLINE Vec3<float> velocity_at(Vec3<float> point) const {
        return velocity + cross(spin, point - centre());
    }
    TREADLE_INLINE Vec3<float> belt_velocity() const { return rotate(rotation, record.surface_velocity); }

    // Where another pose lies in this body's frame.
    TREADLE_INLINE Placing placing_of(Vec3<float> place, Quaternion turned) const {
        return placing(compose(inverse(rotation), turned), unrotate(rotation, place - position));
    }

    // The part of its spin that moves its surface.
    TREADLE_INLINE Vec3<float> turning() const {
        if (shape().symmetry == kNoSymmetry) return spin;
        if (shape().symmetry == kSpherical) return {};
        const Vec3<float> axis = rotate(rotation, Vec3<float>{0.0f, 1.0f, 0.0f});
        return add_scaled(spin, axis, -dot(spin, axis));
    }

    // The most that turning moves its surface. A sphere's stays where it is.
    TREADLE_INLINE float swing(float dt) const {
        return minimum(length(spin) * dt, 1.0f) * (shape().outer - shape().core.radius);
    }

    // Its swept bounds over `dt`.
    TREADLE_INLINE Box sweep(float dt, Vec3<float> gravity) const {
        if (shape().kind == kPlane) return Box{{}, {}}.grown(kEndless);
        Box box = placing(rotation, position).place(shape().bounds());
        const Box around_ball = Box{centre(), centre()}.grown(shape().outer);
        box = {greatest(box.low, around_ball.low), least(box.high, around_ball.high)};
        const Vec3<float> travel =
            (record.kind == kDynamic ? add_scaled(velocity, gravity, dt * record.gravity_scale) : velocity) *
            dt;
        box.add(Box{box.low + travel, box.high + travel});
        if (!seeks_pairs(record)) return box.grown(swing(dt));
        // A hit can turn the speed of a fast body into spin.
        const float distance = length(travel);
        const float spun = distance > shape().inner ? minimum(distance, shape().outer - shape().inner) : 0.0f;
        return box.grown(maximum(swing(dt), spun) + kSkin * shape().inner);
    }
};

TREADLE_INLINE Body body_in(const Scene& scene, const Motion& motion, int slot) {
    return {scene.bodies[slot], motion.positions[slot], motion.rotations[slot], motion.velocities[slot],
            motion.angular_velocities[slot]};
}

TREADLE_INLINE Body body_at(const Scene& scene, int slot) { return body_in(scene, scene.next, slot); }

TREADLE_INLINE void store_body(const Scene& scene, int slot, const Body& body) {
    const Motion& next = scene.next;
    next.positions[slot] = body.position, next.rotations[slot] = body.rotation;
    next.velocities[slot] = body.velocity, next.angular_velocities[slot] = body.spin;
}

TREADLE_INLINE bool is_belt(const BodyRecord& record) {
    return dot(record.surface_velocity, record.surface_velocity) > 0.0f;
}

TREADLE_INLINE bool is_still(const Body& body) {
    return dot(body.velocity, body.velocity) + dot(body.spin, body.spin) == 0.0f;
}

// Each number can also be squared without overflow.
TREADLE_INLINE bool is_finite(const Body& body) {
    return dot(body.position, body.position) + dot(body.rotation, body.rotation) +
               dot(body.velocity, body.velocity) + dot(body.spin, body.spin) <
           kLargestFloat;
}

TREADLE_INLINE bool is_in_range(Vec3<float> position) { return largest(absolute(position)) <= kMaxLength; }

// The body is immovable until the user places it.
TREADLE_INLINE void stop_failed(Body& body, BodyStatus& status) {
    body.velocity = body.spin = {};
    if (!is_finite(body) || !is_in_range(body.position))
        body.position = body.record.position, body.rotation = body.record.rotation;
    status = {kLargestFloat, 1, 0, 0, 1, {}, {}};
}

// The last frame, with whatever the user has set since.
TREADLE_INLINE Body placed_body(const Scene& scene, int slot) {
    Body body = body_in(scene, scene.last, slot);
    const BodyRecord& record = body.record;
    if (record.position_at >= scene.frame) body.position = record.position;
    if (record.rotation_at >= scene.frame) body.rotation = record.rotation;
    if (record.velocity_at >= scene.frame) body.velocity = record.velocity;
    if (record.angular_velocity_at >= scene.frame) body.spin = record.angular_velocity;
    return body;
}

TREADLE_INLINE bool is_locked(const BodyRecord& record) {
    return count_of(record.lock_position) + count_of(record.lock_rotation) > 0.0f;
}

// The inverse inertia of a body that cannot turn about some of the world's axes.
TREADLE_OUTLINE Symmetric<float> locked_inverse_inertia(const Body& body) {
    const Vec3<float> locks = body.record.lock_rotation;
    Symmetric<float> inverse = body.inverse_inertia(body.rotation);
    TREADLE_ROLLED
    for (int axis = 0; axis < 3; ++axis) {
        const Vec3<float> turn = inverse * unit_along(axis);
        if (pick(locks, axis) > 0.0f)
            inverse = inverse + outer(turn * -ratio_or_zero(1.0f, pick(turn, axis)), turn);
    }
    const Vec3<float> free = unlocked({1.0f, 1.0f, 1.0f}, locks);
    return {by_axis(inverse.diagonal, free),
            by_axis(inverse.off, {free.y * free.z, free.x * free.z, free.x * free.y})};
}

TREADLE_INLINE void report(const RigidStep& step, const ContactEvent& event) {
    const int place = add_atomically(step.counters->outcome.events, 1);
    if (place < step.event_room) step.events[place] = event;
}

// A surge is the speed that a motor or a force may give a body's surface within a step, even from rest. It
// widens the speculative margin. It is stored with the number of the frame, so that nothing has to clear it.
TREADLE_INLINE void note_surge(const RigidStep& step, int slot, float speed) {
    constexpr float kMostReaches = 2.0f;  // a turn takes it no further
    const float most = kMostReaches * step.scene.bodies[slot].shape->outer / step.dt;
    raise_atomically(step.surges[slot], Bits(step.scene.frame + 1) << 32 | bits_of(minimum(speed, most)));
}

TREADLE_INLINE float surge_of(const RigidStep& step, int slot) {
    const Bits noted = step.surges[slot];
    return noted >> 32 == static_cast<unsigned>(step.scene.frame + 1) ? float_of(noted) : 0.0f;
}

TREADLE_INLINE void note_force(const RigidStep& step, int slot) {
    const BodyRecord& record = step.scene.bodies[slot];
    if (!record.shape || record.kind != kDynamic) return;
    // A load that outweighs a supported body would drive it into the ground, if they were a hair apart.
    const BodyStatus& status = step.scene.next.status[slot];
    if (status.supported && dot(status.push, step.gravity) > dot(step.gravity, step.gravity)) {
        const float lent = float(step.scene.last.impulses[slot].lent_mass) * (1.0f / kImpulseSteps);
        note_surge(step, slot, length(status.push) * step.frame_dt / (1.0f + maximum(lent, 0.0f)));
    }
    if (record.pushed_at < step.scene.frame) return;
    const ShapeRecord& shape = *record.shape;
    const float turning = length(record.torque) * shape.inverse_moments.x * (shape.outer - shape.core.radius);
    note_surge(step, slot, (length(record.force) + turning) / record.mass * step.frame_dt);
}

}  // namespace treadle
