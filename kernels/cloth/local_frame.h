// A cloth's local frame, and the inertial forces that its motion causes.
#pragma once

#include "cloth/state.h"
#include "core/rotation.h"

namespace treadle {

TREADLE_INLINE Vec3<float> offset_between(const Pose& from, const Pose& to) {
    return {static_cast<float>(to.origin[0] - from.origin[0]),
            static_cast<float>(to.origin[1] - from.origin[1]),
            static_cast<float>(to.origin[2] - from.origin[2])};
}

TREADLE_INLINE Vec3<float> to_world(const Pose& pose, Vec3<float> point) {
    const Vec3<float> arm = rotate(pose.rotation, point);
    return {static_cast<float>(pose.origin[0] + arm.x), static_cast<float>(pose.origin[1] + arm.y),
            static_cast<float>(pose.origin[2] + arm.z)};
}

TREADLE_INLINE Vec3<float> to_local(const Pose& pose, Vec3<float> point) {
    return unrotate(pose.rotation, offset_between(pose, {{point.x, point.y, point.z}, {}}));
}

// A point of the frame `pose`, along the world's axes but from the origin of `centre`.
TREADLE_INLINE Vec3<float> seen_from(const Pose& centre, const Pose& pose, Vec3<float> point) {
    return offset_between(centre, pose) + rotate(pose.rotation, point);
}

enum class FrameMotionKind { kMoves, kTeleports, kStandsStill, kDisabled };

// Sets the status's `from` and `to`. The difference between their velocities gives the inertial forces.
TREADLE_INLINE void move_local_frame(ClothStatus& status, const ClothStatus& last, const Pose& target,
                                     FrameMotionKind motion, const Clock& clock, double dt) {
    status.from = last.to;
    status.to = {target, last.to.velocity, last.to.spin};
    status.felt = target;
    status.unfelt = motion == FrameMotionKind::kDisabled ? -1.0 : 0.0;
    if (motion != FrameMotionKind::kMoves) {
        const Quaternion turn = compose(target.rotation, inverse(last.to.pose.rotation));
        const float kept = motion == FrameMotionKind::kTeleports ? 1.0f : 0.0f;
        status.from =
            status.to = {target, rotate(turn, last.to.velocity) * kept, rotate(turn, last.to.spin) * kept};
    } else if (clock.substeps == 0) {  // the motion waits for a frame that has a substep
        if (last.unfelt >= 0.0) status.felt = last.felt;
        status.unfelt = last.unfelt < 0.0 ? -1.0 : last.unfelt + dt;
    } else {
        const float rate =
            1.0f / maximum<float>(dt + (last.unfelt > 0.0 ? last.unfelt : 0.0), 0.5f * clock.duration);
        status.to.velocity = offset_between(last.felt, target) * rate;
        status.to.spin = turn_between(last.felt.rotation, target.rotation) * rate;
        // A cloth that was disabled starts at the frame's velocity, with no acceleration.
        if (last.unfelt < 0.0) status.from = {last.to.pose, status.to.velocity, status.to.spin};
    }
}

// The frame's motion in the middle of a substep, along its own axes.
struct FrameMotion {
    Quaternion rotation;
    Vec3<float> velocity, acceleration, spin, spin_change;

    TREADLE_INLINE FrameMotion(const ClothStatus& status, const Clock& clock, int substep) {
        const float per_second = clock.frequency / clock.substeps;
        rotation =
            between(status.from.pose.rotation, status.to.pose.rotation, (substep + 0.5f) / clock.substeps);
        velocity = unrotate(rotation, status.to.velocity);
        acceleration = unrotate(rotation, status.to.velocity - status.from.velocity) * per_second;
        spin = unrotate(rotation, status.to.spin);
        spin_change = unrotate(rotation, status.to.spin - status.from.spin) * per_second;
    }
};

}  // namespace treadle
