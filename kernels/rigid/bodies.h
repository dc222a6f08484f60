// A body as the kernels see it, and the start of its frame.
#pragma once

#include "coupling/leeway.h"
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

// The last frame was integrated with the cloth's impulses of the frame before. This applies the difference
// from its own.
TREADLE_INLINE void take_coupling_impulse(Body& body, BodyStatus& status, const Impulse& given,
                                          const RigidStep& step) {
    constexpr float kMostTurn = 10.0f;  // much more would overflow `rotation_by`
    const float last_dt = step.last_frame_dt;
    const auto vector = [&](int first) { return rate_in(given.steps + first); };
    // Taut tethers would have made up for a change along their pull, if it is no larger than that pull.
    const auto lacked = [&](Vec3<float> change) {
        const float most = length(status.hanging);
        if (most == 0.0f || status.asleep) return change;
        return add_scaled(change, status.hanging,
                          -clamp(dot(change, status.hanging) / (most * most), -1.0f, 1.0f));
    };
    const Vec3<float> shift = lacked(vector(6) - status.push), change = lacked(vector(0) - status.push);
    if (!status.asleep && length(status.hanging) > 0.0f) status.push = vector(0) - change;
    const Vec3<float> kick = change * last_dt, turn = (vector(3) - status.spin_push) * last_dt;
    const float speed = length(kick) + length(turn) * body.shape().outer;
    const float inertia = 1.0f + maximum(float(given.lent_mass) * (1.0f / kImpulseSteps), 0.0f);
    if (speed == 0.0f || (status.asleep && speed < 0.25f * body.record.sleep_speed * inertia)) return;
    if (status.asleep) status.still_for = 0.0f, status.asleep = 0;
    // A rider's load is only a steady force. Where a support has borne the last load there is nothing to
    // correct either, as there is not when such a load has gone.
    const float moved = length(shift) + length(vector(9) - status.spin_push) * body.shape().outer;
    const bool has_gone = dot(vector(0), vector(0)) == 0.0f && dot(status.push, step.gravity) > 0.0f &&
                          dot(body.velocity, body.velocity) < 0.01f * dot(kick, kick);
    if (given.lent_mass > 0 || (status.supported && (has_gone || moved * last_dt < 0.01f * speed))) {
        status.push = vector(0), status.spin_push = vector(3);
        return;
    }
    body.velocity = body.velocity + kick, body.spin = no_longer_than(body.spin + turn, step.frequency);
    const float reach = 0.5f * last_dt * last_dt;
    const Vec3<float> centre = add_scaled(body.centre(), unlocked(shift, body.record.lock_position), reach);
    const Vec3<float> turned =
        no_longer_than(unlocked(vector(9) - status.spin_push, body.record.lock_rotation) * reach, kMostTurn);
    body.rotation = normalised(compose(rotation_by(turned), body.rotation));
    body.position = centre - rotate(body.rotation, body.shape().centre);
    status.push = vector(0), status.spin_push = vector(3);
}

// A soft body that bears a light body under a heavy one lends it inertia, with no weight: see soft/ballast.h.
// That fades once nothing asks for it.
TREADLE_INLINE void take_ballast(BodyStatus& status, const Impulse& given, const RigidStep& step) {
    constexpr float kFading = 40.0f;  // a second
    constexpr float kLeast = 0.02f;
    if (status.asleep || (status.ballast == 0.0f && !given.ballast)) return;
    const float own = 1.0f - status.ballast;
    const float faded = status.ballast / (1.0f + kFading * step.frame_dt * own);
    status.ballast =
        minimum(maximum(float(given.ballast) * (1.0f / kImpulseSteps), faded > kLeast ? faded : 0.0f),
                kMostBodyBallast);
    const float scale = (1.0f - status.ballast) / own;
    status.push = status.push * scale, status.spin_push = status.spin_push * scale;
}

// A hook that a rope holds up without a tether, as over a bar, is corrected a frame late. Its load must be
// corrected alike, or it would drag the hook back.
TREADLE_INLINE void follow_hook(Body& body, const BodyStatus& status, const RigidStep& step) {
    const Scene& scene = step.scene;
    if (status.hook <= kWorldSlot || status.hook >= scene.slots || status.asleep) return;
    const BodyStatus& hook = scene.last.status[status.hook];
    const Impulse& given = scene.last.impulses[status.hook];
    const Vec3<float> up = unit_or_zero(status.hanging);
    const auto change = [&](int first) { return up * dot(rate_in(given.steps + first) - hook.push, up); };
    if (dot(hook.hanging, hook.hanging) > 0.0f || !(dot(hook.push, step.gravity) < 0.0f)) return;
    const float dt = step.last_frame_dt;
    body.velocity = add_scaled(body.velocity, change(0), dt);
    body.position = add_scaled(body.position, unlocked(change(6), body.record.lock_position), 0.5f * dt * dt);
}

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
