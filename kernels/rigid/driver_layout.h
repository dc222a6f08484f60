// What the rigid solver hands to its kernels about the things that drive a body: controllers and vehicles.
#pragma once

#include "core/rotation.h"

namespace treadle {

// What they do to one body, as forces and then torques for a unit of its mass, in fixed point.
struct BodyLoads {
    long long steady[6];   // all through the step
    long long passing[6];  // in the next substep
};

// Its body is kinematic, and has one capsule that stands on its origin.
struct ControllerRecord {
    int body;  // zero in a slot that is free
#include "rigid/controller_setting_fields.h"
    Vec3<float> wish;  // a velocity
    float jump_speed;
    int jumps_in_air;
    long long wish_at, jump_at;
};

enum Footing : int { kUnknownFooting, kInAir, kOnSteepGround, kOnGround };

struct ControllerStatus {
    Footing footing;
    int ground, ground_slot;  // an id, or -1
    Vec3<float> ground_point, ground_normal;
    Vec3<float> ground_velocity;  // in the air, that of the ground that it left
    Vec3<float> wish;             // of the last step
    float rise;                   // its vertical speed in the air
    float turned;                 // with its ground, about y, in this frame
    int pushed;                   // the slot of a body that it pushed in the last step
    int obstacle;                 // the id of the last body that blocked it in this frame, or -1
    Vec3<float> obstacle_normal;
};

constexpr int kMostWheels = 12;

struct WheelRecord {
    Vec3<float> position;  // of its hub in the chassis' frame, with no load on its spring
    float radius;
    int steers, drives;
};

struct VehicleRecord {
    int body;  // zero in a slot that is free
    int wheel_count;
#include "rigid/vehicle_setting_fields.h"
    WheelRecord wheels[kMostWheels];
    long long made_at;
};

struct WheelStatus {
    float compression, spin, angle, slip;
    float load, traction, cornering;  // forces on the chassis: along the normal, ahead, and sideways
    int ground, ground_slot;          // an id, and zero for the slot if there is none
    Vec3<float> point, normal;        // of the ground's plane, at the start of the step
    float sprung_mass;
};

struct VehicleStatus {
    WheelStatus wheels[kMostWheels];
};

}  // namespace treadle
