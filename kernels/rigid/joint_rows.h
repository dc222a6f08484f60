// A joint as rows of a Jacobian, for the direct solver. They are made once for each pose of its bodies.
#pragma once

#include "rigid/joint_inertia.h"

namespace treadle {

// Which of a JointStatus's impulses a row has. Sway is the geometric stiffness across a distance joint.
enum RowRole : int { kPoint, kLock, kLower, kUpper, kMotor, kSpring, kRubbing, kSway };

constexpr float kBiasFactor = 0.25f;  // of an error, in each substep

TREADLE_INLINE bool is_limit(const JointRow& row) { return row.role == kLower || row.role == kUpper; }
TREADLE_INLINE bool is_bounded(const JointRow& row) { return row.role >= kMotor && row.role <= kRubbing; }

// The mass to add across a distance joint, beyond what its ends have.
TREADLE_INLINE float wanted_sway_mass(const RigidStep& step, const JointRows& joint,
                                      const JointStatus& status) {
    const float per_impulse = ratio_or_zero(kInertiaMargin * step.dt / step.substeps, length(joint.apart));
    return maximum(length(unpack(status.linear).xyz * per_impulse) - joint.own_sway_mass, 0.0f);
}

class RowMaker : JointPose {
  public:
    TREADLE_INLINE RowMaker(const RigidStep& step, int edge, float elapsed)
        : RowMaker(step, step.joint_plan.edges[edge], step.joint_plan.rows[edge], elapsed) {}

    // `follows` says that the joint has rows from the substep before.
    TREADLE_INLINE void make(bool follows) {
        out_.arm_a = arm_a_, out_.arm_b = arm_b_, out_.apart = apart_, out_.axis = axis_;
        out_.size = size_, out_.top_speed = top_speed_;
        out_.opening = out_.drag = 0.0f, out_.is_elastic = false;
        if (uses_ & kIsTether) add_tether();
        if (joint_.kind == kDistance) {
            add_axis(kSlideZ, slide(kSlideZ), slide(kSlideZ)), resist_sway(follows);
        } else {
            add_slides(), add_turns();
        }
        out_.count = count_;
    }

  private:
    // Stiffness is a mass: the square of the substep times a spring's. It is in proportion to all that could
    // hang from the joint, and finite so that redundant joints share their load.
    static constexpr double kStiffnessPerMass = 1e3, kMostConditioning = 1e12;
    static constexpr float kFloatPrecision = 1.0f / (1 << 23);
    static constexpr float kSlop = 1e-6f;  // of a joint's size, or of a radian
    // A sway at w radians a second has a damping ratio of half this times w, like a rope's own.
    static constexpr float kDampingTime = 1.0f / 240;
    static constexpr float kApproach = 0.25f;  // of a motor's way to its target, in a substep

    TREADLE_INLINE RowMaker(const RigidStep& step, const JointEdge& edge, JointRows& out, float elapsed)
        : JointPose(step, edge.slot, elapsed),
          step_(step),
          status_(step.scene.next.joints[edge.slot]),
          out_(out),
          frequency_(step.substeps / step.dt),
          elapsed_(elapsed) {
        float least_inertia = kLargestFloat;
        const auto take_end = [&](int node, int slot, Vector arm) {
            if (!is_movable(step, slot)) return;
            const BodyRecord& body = step.scene.bodies[slot];
            const float inertia = maximum(body.mass / body.shape->inverse_moments.x,
                                          step.joint_plan.states[node].least_inertia);
            size_ += length(arm) + body.shape->outer, least_inertia = minimum(least_inertia, inertia);
        };
        take_end(edge.node_a, joint_.a, arm_a_), take_end(edge.node_b, joint_.b, arm_b_);
        const double area = double(size_) * size_, most = kMostConditioning * least_inertia,
                     wanted = kStiffnessPerMass * step.joint_plan.set_masses[edge.set] * area;
        angular_stiffness_ = wanted < most ? wanted : most, linear_stiffness_ = angular_stiffness_ / area;
        out.least_give = float(least_inertia / angular_stiffness_);
    }

    // `axis` says whether it slides along `direction` or turns about it.
    TREADLE_INLINE JointRow& add(RowRole role, int axis, Vector direction, float error, float impulse) {
        JointRow& row = out_.rows[count_++];
        row.role = role, row.axis = axis, row.error = error, row.impulse = impulse, row.bound = 0.0f,
        row.clamped = 0;
        if (axis < kSwingX) {
            row.linear = direction, row.angular_a = cross(arm_a_, direction),
            row.angular_b = cross(direction, arm_b_);
            row.stiffness = linear_stiffness_, row.slop = kSlop * size_ * frequency_;
        } else {
            row.linear = {}, row.angular_a = direction, row.angular_b = direction * -1.0f;
            row.stiffness = angular_stiffness_, row.slop = kSlop * frequency_;
        }
        return row;
    }

    // The error less what the rounding of positions explains. Far from the origin, correcting that would
    // shake a chain, and make a door's two hinges fight.
    TREADLE_INLINE float beyond_rounding(float error) const {
        const Row* rows = a_.inverse_mass > 0.0f ? rows_a_ : rows_b_;
        const float rounding = kFloatPrecision * length(unpack(rows[kStartCentre]).xyz);
        return error - clamp(error, -rounding, rounding);
    }

    TREADLE_INLINE void add_slides() {
        const Vector error = unit_or_zero(apart_) * beyond_rounding(length(apart_));
        TREADLE_ROLLED
        for (int axis = kSlideX; axis <= kSlideZ; ++axis) {
            if (slides())
                add_axis(axis, slide(axis), slide(axis));
            else
                add(kPoint, axis, unit_along(axis), pick(error, axis) - joint_.axes[axis].low,
                    pick(unpack(status_.linear).xyz, axis));
        }
    }

    TREADLE_INLINE void add_turns() {
        if (!(uses_ & kTurns * (kLocks | kLimits | kDrives | kRubs))) return;
        const Turning<float> now = turning();
        TREADLE_ROLLED
        for (int axis = kSwingX; axis <= kTwist; ++axis) {
            const Freedom<float> own = now.axes[axis - kSwingX];
            add_axis(axis, own, joint_.kind == kCone && axis == kSwingX ? now.cone : own);
        }
    }

    // The motor comes after the limits, since its bias depends on theirs.
    TREADLE_INLINE void add_axis(int index, Freedom<float> own, Freedom<float> limited) {
        const JointAxis& axis = joint_.axes[index];
        const AxisImpulses& impulses = status_.axes[index];
        if (uses_ & kLocks << index)
            add(kLock, index, own.direction, settled(index, own.position - axis.low), impulses.limit);
        if (uses_ & kLimits << index) add_limits(index, limited);
        if (uses_ & kDrives << index) {
            const Drive<float> drive = drive_of(axis, own.position, index == kTwist, impulses.mass,
                                                1.0f / frequency_, {kApproach * frequency_, kUnlimited});
            JointRow& row =
                add(drive.give > 0.0f ? kSpring : kMotor, index, own.direction, drive.speed, impulses.drive);
            if (drive.give * row.stiffness > 1.0) row.stiffness = 1.0f / drive.give;
            bound(row, drive.most);
        }
        if (uses_ & kRubs << index)
            bound(add(kRubbing, index, own.direction, 0.0f, impulses.friction), axis.friction / frequency_);
    }

    TREADLE_INLINE float settled(int axis, float error) const {
        return axis < kSwingX ? beyond_rounding(error) : error;
    }

    // A limit's error is its gap. It starts in force if it bore a load, or has no gap. A joint of six axes
    // has only room for the nearer of each two.
    TREADLE_INLINE void add_limits(int index, Freedom<float> own) {
        const JointAxis& axis = joint_.axes[index];
        const bool is_lower = own.position - axis.low < axis.high - own.position;
        const bool has_lower = axis.low > (joint_.kind == kDistance ? 0.0f : -kUnlimited);
        TREADLE_ROLLED
        for (int end = has_lower ? 0 : 1; end < 2; ++end) {
            if (joint_.kind == kSixAxis && is_lower == bool(end)) continue;
            const float side = end ? -1.0f : 1.0f, gap = side * (own.position - (end ? axis.high : axis.low));
            JointRow& limit = add(end ? kUpper : kLower, index, own.direction * side, settled(index, gap),
                                  maximum(side * status_.axes[index].limit, 0.0f));
            limit.clamped = limit.impulse > 0.0f || limit.error * frequency_ < limit.slop ? 0 : -1;
        }
    }

    // A rope that is softer than its set is heavy is a spring. Any other is a limit, which undoes only a part
    // of its error in a substep, and is so much the stiffer.
    TREADLE_INLINE void add_tether() {
        const TetherRecord& tether = joint_.tether;
        const float gap = tether.length + tether.reeling * elapsed_ - length(apart_);
        JointRow& row = add(kUpper, kSlideZ, axis_ * -1.0f, beyond_rounding(gap),
                            maximum(-status_.axes[kSlideZ].limit, 0.0f));
        out_.opening = tether.reeling + dot(axis_, tether.anchor_velocity);
        row.clamped = row.impulse > 0.0f || row.error * frequency_ < row.slop ? 0 : -1;
        out_.drag = ratio_or_zero(kDampingTime * row.impulse, length(apart_));
        const double own = 1.0 / (double(tether.compliance) * frequency_ * frequency_);
        out_.is_elastic = own * kStiffnessPerMass < row.stiffness;
        const double wanted = out_.is_elastic ? own : own / kBiasFactor;
        if (wanted < row.stiffness) row.stiffness = wanted;
    }

    // Rescaled for another length of substep, an impulse at its bound may be a rounding short of it.
    static TREADLE_INLINE void bound(JointRow& row, float most) {
        row.bound = most;
        if (magnitude(row.impulse) >= 0.9999f * most) row.clamped = row.impulse > 0.0f ? 1 : -1;
    }

    // As rigid/joint_inertia.h does for turning: a mass that keeps the speed at which the anchors pass each
    // other. A bead has two joints, each of which may swing against both its neighbours.
    TREADLE_INLINE void resist_sway(bool follows) {
        const Vector u = any_perpendicular(axis_), v = cross(axis_, u), velocity = parting();
        const Symmetric<float> inverse_effective_mass = inverse_mass_at(a_, arm_a_, b_, arm_b_);
        out_.own_sway_mass =
            ratio_or_zero(1.0f, dot(u, inverse_effective_mass * u) + dot(v, inverse_effective_mass * v));
        float mass = maximum(wanted_sway_mass(step_, out_, status_), out_.drag), kept = 1.0f;
        if (follows) {
            const float earlier = float(out_.rows[count_].stiffness);
            mass = maximum(mass, earlier);
            kept = ratio_or_zero(earlier, mass) * (1.0f - ringing_loss(velocity, out_.parting));
        }
        out_.parting = velocity;
        for (int turn = 0; turn < 2; ++turn) {
            JointRow& row = add(kSway, turn, turn ? v : u, 0.0f, 0.0f);
            row.stiffness = mass, row.bias = -kept * dot(velocity, row.linear);
        }
    }

    const RigidStep& step_;
    const JointStatus& status_;
    JointRows& out_;
    const float frequency_, elapsed_;
    float size_ = 0.0f;
    double linear_stiffness_, angular_stiffness_;
    int count_ = 0;
};

TREADLE_OUTLINE_ON_GPU void make_joint_rows(const RigidStep& step, int edge, bool follows, float elapsed) {
    const JointStatus& status = step.scene.next.joints[step.joint_plan.edges[edge].slot];
    if (status.colour >= 0 && !status.broken) return RowMaker(step, edge, elapsed).make(follows);
    step.joint_plan.rows[edge].count = 0;
}

}  // namespace treadle
