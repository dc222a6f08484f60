// What a cloth does in a frame: whether it runs or sleeps, and which features it uses.
#pragma once

#include "cloth/air.h"
#include "cloth/colliders.h"
#include "cloth/guides.h"
#include "cloth/local_frame.h"

namespace treadle {

constexpr int kSoundAsleep = 2;

// Whether the cloth runs or sleeps in this frame. Every thread of the team computes the same.
struct Activity {
    int commands;
    int asleep;
    int quiet_tests;
    float since_sleep_test;
    bool failed;
    bool running;
};

TREADLE_INLINE bool is_gusty(const ClothSettings& settings, const FrameInput& frame) {
    if (settings.gusts == 0.0f) return false;
    const Vec3<float> wind = settings.wind + frame.world->wind;
    return dot(wind, wind) * (settings.drag + settings.lift) > 0.0f;
}

TREADLE_OUTLINE bool is_near_vacated(const ClothStatus& last, float margin, const Row* vacated) {
    const Box box = Box{last.low, last.high}.grown(margin);
    for (int row = 1; row <= static_cast<int>(vacated[0].x); ++row) {
        const Vec4<float> ball = unpack(vacated[row]);
        if (reaches(to_local(last.to.pose, ball.xyz), ball.w, box) > 0.0f) return true;
    }
    return false;
}

TREADLE_INLINE Activity decide_activity(const ClothRecord& cloth, const ClothStatus& last,
                                        const FrameInput& frame, bool woken) {
    const ClothSettings& settings = cloth.settings;
    Activity activity{commands_of(cloth, frame), 0, 0, 0.0f, false, false};
    activity.failed = last.failed && !(activity.commands & kPositionsPlaced);
    const float margin = settings.thickness + cloth.fabric.spacing;
    woken = woken || (frame.vacated && is_near_vacated(last, margin, frame.vacated));
    const bool disturbed = activity.commands || frame.world_changed || woken || !last.started;
    if (activity.commands & kSleep) {
        activity.asleep = 1;
    } else if (!disturbed && last.asleep) {
        activity.asleep = last.asleep < kSoundAsleep ? last.asleep + 1 : last.asleep;
    } else if (!disturbed && settings.sleep_speed > 0.0f && settings.enabled && !is_gusty(settings, frame)) {
        activity.quiet_tests = last.quiet_tests;
        activity.since_sleep_test = last.since_sleep_test + static_cast<float>(frame.dt);
        if (activity.since_sleep_test >= settings.sleep_interval) {
            const bool quiet = last.top_speed_squared < settings.sleep_speed * settings.sleep_speed;
            activity.quiet_tests = quiet ? last.quiet_tests + 1 : 0;
            activity.since_sleep_test = 0.0f;
            activity.asleep = activity.quiet_tests >= settings.sleep_count;
        }
    }
    activity.running = settings.enabled && !activity.asleep && !activity.failed;
    return activity;
}

TREADLE_INLINE FrameMotionKind frame_motion_of(const ClothRecord& cloth, const ClothStatus& last,
                                               const Activity& activity) {
    if (!cloth.settings.enabled) return FrameMotionKind::kDisabled;
    if (!last.started || !activity.running || (activity.commands & kHalt))
        return FrameMotionKind::kStandsStill;
    return activity.commands & kTeleport ? FrameMotionKind::kTeleports : FrameMotionKind::kMoves;
}

template <Features Mask>
TREADLE_INLINE void start_status(ClothStatus& next, const ClothStatus& last, const ClothRecord& cloth,
                                 const Activity& activity, const Clock& clock, double dt) {
    if constexpr (Mask & kMovingFrame) {
        move_local_frame(next, last, cloth.settings.pose, frame_motion_of(cloth, last, activity), clock, dt);
    } else {
        next.to = {cloth.settings.pose, {}, {}};
        next.felt = cloth.settings.pose;
        next.unfelt = 0.0;
    }
    const Box empty;
    next.carry = clock.carry;
    next.low = empty.low;
    next.high = empty.high;
    next.top_speed_squared = 0.0f;
    next.since_sleep_test = activity.since_sleep_test;
    next.quiet_tests = activity.quiet_tests;
    next.asleep = activity.asleep;
    next.started = 1;
    next.failed = activity.failed;
}

TREADLE_INLINE Features only_if(bool condition, Features features) { return condition ? features : 0; }

TREADLE_INLINE Features forces_of(const ClothRecord& cloth, const ClothStatus& status,
                                  const FrameInput& frame) {
    const ClothSettings& settings = cloth.settings;
    const bool turns = dot(status.from.spin, status.from.spin) + dot(status.to.spin, status.to.spin) > 0.0f;
    const Features air =
        kAir | only_if(settings.gusts > 0.0f, kGusts) | only_if(settings.lift > 0.0f, kLift) |
        only_if(frame.world->wind_field.samples, kWindField) | only_if(flutters(cloth, frame), kFlutter);
    return only_if(turns, kTurningFrame) | only_if(settings.drag + settings.lift > 0.0f, air) |
           only_if(cloth.accelerations.rows, kAccelerations);
}

// `status` is that of the frame being made.
TREADLE_INLINE Features features_of(const ClothRecord& cloth, const ClothStatus& status,
                                    const FrameInput& frame, bool near_bodies) {
    const ClothSettings& settings = cloth.settings;
    const Features guides = guides_of(cloth);
    const bool attached = near_bodies && cloth.attachments.rows;
    const bool has_live_anchors = attached || (guides & (kHomes | kMotionSpheres)) == kMotionSpheres;
    const int round_colliders = cloth.active.spheres.rows + cloth.active.capsules.rows / 2;
    const Features by_particles = only_if(round_colliders >= kLeastCollidersToCull, kCulledColliders) |
                                  only_if(settings.contact_mass_scale != 1.0f, kContactMass) |
                                  only_if(settings.self_collision_distance > 0.0f, kSelfCollision) |
                                  only_if(cloth.virtual_particles.rows, kVirtualParticles);
    return forces_of(cloth, status, frame) | guides | collider_features(cloth) |
           only_if(cloth.skin.body, kSkinnedBody) | (cloth.clusters.count ? kSurface : by_particles) |
           only_if(near_bodies, kBodies | only_if(settings.pushes_bodies, kPushes)) |
           only_if(attached, kAttachments) | only_if(settings.tethers && has_live_anchors, kLiveAnchors) |
           only_if(settings.iterations > 1, kIterations) | only_if(settings.angle_share > 0.0f, kHinges) |
           only_if(cloth.long_links.node_count, kLongLinks) | only_if(cloth.elements.count, kMaterial) |
           only_if(cloth.gas.rows, kGas);
}

}  // namespace treadle
