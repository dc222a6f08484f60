// A vehicle's springs, tyres and brakes, at the end of each substep. Their forces carry on into the next as
// loads, so each substep only corrects them. The chassis takes the correction at once; the ground, which
// others may share, only feels the loads.
#pragma once

#include "core/angles.h"
#include "rigid/driver_loads.h"

namespace treadle {

constexpr float kLeastLean =
    0.3f;  // the cosine between a spring and the normal of ground that a wheel can run on

// In the chassis' frame, and not a unit. All wheels go round one point, in line with those that do not steer.
TREADLE_INLINE Vec3<float> axle_of(const VehicleRecord& vehicle, const WheelRecord& wheel) {
    if (!wheel.steers) return {1.0f, 0.0f, 0.0f};
    Vec3<float> arms{};
    TREADLE_ROLLED
    for (int index = 0; index < vehicle.wheel_count; ++index) {
        if (!vehicle.wheels[index].steers) arms = arms + wheel.position - vehicle.wheels[index].position;
    }
    const float sine = sine_of(vehicle.steering * vehicle.max_steering);
    const float inward = magnitude(arms.z) > wheel.radius ? arms.x / arms.z : 0.0f;
    return {square_root(1.0f - sine * sine) - sine * inward, 0.0f, -sine};
}

// Within the ground's plane, x is to the left and z ahead.
TREADLE_INLINE Placing tyre_axes(const VehicleRecord& vehicle, const WheelRecord& wheel, Quaternion rotation,
                                 Vec3<float> normal) {
    const Vec3<float> ahead = unit_or_zero(cross(rotate(rotation, axle_of(vehicle, wheel)), normal));
    return {cross(normal, ahead), normal, ahead, {}};
}

// For the next substep.
TREADLE_INLINE void load_both(const RigidStep& step, const VehicleRecord& vehicle, const WheelStatus& status,
                              const Placing& axes, Vec3<float> arm, Vec3<float> ground_arm) {
    const Vec3<float> force = axes.turn({status.cornering, status.load, status.traction});
    add_load(step.loads[vehicle.body].passing, step.scene.bodies[vehicle.body].mass, force, arm);
    const BodyRecord& ground = step.scene.bodies[status.ground_slot];
    if (ground.kind == kDynamic)
        add_load(step.loads[status.ground_slot].passing, ground.mass, bearable(step, ground, force) * -1.0f,
                 ground_arm);
}

class VehicleSolver {
    using Vector = Vec3<float>;

  public:
    TREADLE_INLINE VehicleSolver(const RigidStep& step, int slot)
        : step_(step),
          vehicle_(step.vehicles[slot]),
          wheels_(step.scene.next.vehicles[slot].wheels),
          rows_(rows_of(step, vehicle_.body)),
          chassis_(load_solver_body(rows_)),
          pose_(body_in_solver(step, vehicle_.body)),
          duration_(step.dt / step.substeps) {
        for (int index = 0; index < vehicle_.wheel_count; ++index)
            all_loads_ += wheels_[index].load, driven_ += vehicle_.wheels[index].drives;
    }

    // Every other substep takes the wheels in reverse, or the first would always take the most, and it would
    // pull to one side.
    TREADLE_INLINE void run(int substep) {
        TREADLE_ROLLED
        for (int turn = 0; turn < vehicle_.wheel_count; ++turn) {
            const int index = substep % 2 ? vehicle_.wheel_count - 1 - turn : turn;
            WheelStatus status = wheels_[index];
            solve(vehicle_.wheels[index], status);
            wheels_[index] = status;
        }
        store_solver_body(rows_, chassis_);
    }

  private:
    static constexpr float kWheelShare =
        0.01f;  // of the chassis' mass: a wheel's inertia over its radius squared

    // What turns one wheel in a substep, as impulses at its rim.
    struct Rim {
        float mass, speed, brake;

        // The speed of its rim, after it has pushed the chassis by `traction`.
        TREADLE_INLINE float speed_after(float traction) const {
            const float free = speed - traction / mass;
            return free - clamp(free, -brake / mass, brake / mass);
        }
    };

    // The brakes are shared out by load, so that no wheel locks before the others.
    TREADLE_INLINE Rim rim_of(const WheelRecord& wheel, const WheelStatus& status) const {
        constexpr float kFade = 0.1f, kLocking = 10.0f;  // of the top speed; of what the brakes give
        const float mass = kWheelShare * pose_.record.mass,
                    all = pose_.record.mass + vehicle_.wheel_count * mass;
        const float speed = status.spin * wheel.radius, ahead = vehicle_.throttle < 0.0f ? -speed : speed;
        const float power = clamp((vehicle_.top_speed - ahead) / (kFade * vehicle_.top_speed), 0.0f, 1.0f);
        const float drive =
            wheel.drives ? vehicle_.throttle * vehicle_.acceleration * power * all / driven_ : 0.0f;
        const float slowing =
            maximum(vehicle_.brake * vehicle_.braking, vehicle_.throttle == 0.0f ? vehicle_.coasting : 0.0f);
        const float brake =
            slowing * (pose_.record.mass * ratio_or_zero(status.load, all_loads_) + mass) +
            (wheel.steers ? 0.0f : kLocking * vehicle_.handbrake * vehicle_.braking * status.sprung_mass);
        return {mass, speed + drive * duration_ / mass, brake * duration_};
    }

    // Another vehicle may be changing its chassis' velocity.
    TREADLE_INLINE SolverBody<float> ground_of(int slot) const {
        const Row* rows = rows_of(step_, slot);
        if (!step_.scene.bodies[slot].vehicle) return load_solver_body(rows);
        return {step_.scene.next.velocities[slot], step_.scene.next.angular_velocities[slot],
                unpack(rows[kShift]).xyz, unpack(rows[kTurn])};
    }

    TREADLE_INLINE void solve(const WheelRecord& wheel, WheelStatus& status) {
        const Rim rim = rim_of(wheel, status);
        float traction = 0.0f;
        if (status.ground_slot) {
            touch_ground(wheel, status, rim);
            traction = status.traction * duration_;
        } else {
            status.compression = status.slip = 0.0f;
        }
        status.spin = chassis_.inverse_mass > 0.0f ? rim.speed_after(traction) / wheel.radius : 0.0f;
        status.angle = wrapped(status.angle + status.spin * duration_);
    }

    TREADLE_INLINE void touch_ground(const WheelRecord& wheel, WheelStatus& status, const Rim& rim) {
        ground_ = ground_of(status.ground_slot);
        const Vector start = unpack(rows_of(step_, status.ground_slot)[kStartCentre]).xyz;
        const Vector on_plane = status.point + ground_.shift + swing_of(ground_.turn, status.point - start);
        const Vector normal = status.normal + swing_of(ground_.turn, status.normal);
        const Vector up = rotate(pose_.rotation, Vector{0.0f, 1.0f, 0.0f});
        const Vector hub = pose_.position + rotate(pose_.rotation, wheel.position);
        const float lean = maximum(dot(normal, up), kLeastLean),
                    depth = (wheel.radius - dot(normal, hub - on_plane)) / lean;
        status.compression = maximum(depth, 0.0f);
        const Vector point = add_scaled(hub, up, status.compression) - normal * wheel.radius;
        arm_ = point - pose_.centre(), ground_arm_ = point - start - ground_.shift;
        const Placing axes = tyre_axes(vehicle_, wheel, pose_.rotation, normal);
        if (chassis_.inverse_mass > 0.0f) {
            const Body ground = body_at(step_.scene, status.ground_slot);
            belt_ = ground.belt_velocity();
            suspend(status, normal, depth);
            grip(status, axes, rim,
                 square_root(vehicle_.tyre_friction * ground.record.friction) * status.load * duration_);
        }
        load_both(step_, vehicle_, status, axes, arm_, ground_arm_);
    }

    TREADLE_INLINE float speed_along(Vector direction) const {
        return dot(direction, chassis_.velocity_at(arm_) - ground_.velocity_at(ground_arm_) - belt_);
    }

    // All the wheels may be on this ground, and correct it at once.
    TREADLE_INLINE float inverse_mass_along(Vector direction) const {
        const auto of = [&](const SolverBody<float>& body, Vector arm) {
            const Vector lever = cross(arm, direction);
            return body.inverse_mass * dot(direction, body.unbraced(direction)) +
                   dot(lever, body.inverse_inertia * lever);
        };
        return of(chassis_, arm_) + vehicle_.wheel_count * of(ground_, ground_arm_);
    }

    TREADLE_INLINE void change(float& force, Vector direction, float impulse) {
        const Vector added = direction * (impulse - force * duration_);
        chassis_.apply_impulse(added, cross(arm_, added));
        force = impulse / duration_;
    }

    // Past its travel, a far stiffer spring takes over.
    TREADLE_INLINE void suspend(WheelStatus& status, Vector normal, float depth) {
        constexpr float kStopStep =
            0.2f;  // that one's angular frequency, times a substep at the world's frequency
        const float step = kWholeTurn * vehicle_.suspension_frequency * duration_,
                    over = depth - vehicle_.suspension_travel;
        const float stop = over > 0.0f ? minimum(kStopStep * step_.frequency * duration_, 1.0f) : 0.0f;
        const float push = status.sprung_mass * (step * step * depth + stop * stop * over) / duration_;
        const float drag =
            status.sprung_mass * (step * (2.0f * vehicle_.suspension_damping + step) + stop * (2.0f + stop));
        const float inverse_mass = inverse_mass_along(normal),
                    free = speed_along(normal) - inverse_mass * status.load * duration_;
        change(status.load, normal,
               depth > 0.0f ? maximum((push - drag * free) / (1.0f + drag * inverse_mass), 0.0f) : 0.0f);
    }

    // A rolling tyre creeps sideways, and grips fully at kSlipAngle. Both ways together it has no more than
    // `most`.
    TREADLE_INLINE void grip(WheelStatus& status, const Placing& axes, const Rim& rim, float most) {
        constexpr float kSlipAngle = 0.06f;
        const float ahead = speed_along(axes.z), along = inverse_mass_along(axes.z),
                    across = inverse_mass_along(axes.x);
        const float free = ahead - along * status.traction * duration_;
        float traction = -free / along;  // if the brake holds the wheel
        const float braking = clamp(traction - rim.speed * rim.mass, -rim.brake, rim.brake);
        if (magnitude(braking) == rim.brake)
            traction = (rim.speed + braking / rim.mass - free) / (along + 1.0f / rim.mass);
        const float give = magnitude(traction) < most ? magnitude(ahead) * kSlipAngle / most : 0.0f;
        const float cornering =
            (across * status.cornering * duration_ - speed_along(axes.x)) / (across + give);
        const float share =
            minimum(ratio_or_zero(most, square_root(traction * traction + cornering * cornering)), 1.0f);
        change(status.traction, axes.z, traction * share),
            change(status.cornering, axes.x, cornering * share);
        const float spinning = rim.speed_after(traction * share) - speed_along(axes.z),
                    sliding = speed_along(axes.x);
        status.slip =
            share < 1.0f && most > 0.0f ? square_root(spinning * spinning + sliding * sliding) : 0.0f;
    }

    const RigidStep& step_;
    const VehicleRecord& vehicle_;
    WheelStatus* const wheels_;
    Row* const rows_;
    SolverBody<float> chassis_;
    const Body pose_;
    const float duration_;
    float all_loads_ = 0.0f;
    int driven_ = 0;
    SolverBody<float> ground_;  // this and the rest are of one wheel
    Vector arm_, ground_arm_, belt_;
};

TREADLE_OUTLINE void solve_vehicle(const RigidStep& step, int slot, int substep) {
    const BodyRecord& chassis = step.scene.bodies[step.vehicles[slot].body];
    if (is_present(chassis) && chassis.kind == kDynamic) VehicleSolver(step, slot).run(substep);
}

}  // namespace treadle
