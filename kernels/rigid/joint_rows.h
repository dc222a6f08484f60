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
TREADLE_INLINE float wanted_sway_mass(const RigidStep& step, const JointLeg& leg, const JointStatus& status) {
    const float per_impulse = ratio_or_zero(kInertiaMargin * step.dt / step.substeps, leg.length);
    return maximum(length(impulse_on(leg.ends == kEndB, status) * per_impulse) - leg.own_sway_mass, 0.0f);
}

class RowMaker : JointPose {
  public:
    TREADLE_INLINE RowMaker(const RigidStep& step, int edge, float elapsed)
        : RowMaker(step, step.joint_plan.edges[edge], step.joint_plan.rows[edge], elapsed) {}

    // `follows` says that the joint has rows from the substep before.
    TREADLE_INLINE void make(bool follows) {
        out_.arm_a = arm_a_, out_.arm_b = arm_b_, out_.apart = apart_, out_.axis = axis_;
        out_.size = size_, out_.top_speed = top_speed_;
        out_.opening = 0.0f, out_.is_elastic = false;
        if (joint_.kind == kDistance) {
            int legs = 1;
            lay_leg(0, kBothEnds, apart_, joint_.tether.anchor_velocity);
            if (uses_ & kIsTether)
                legs = add_tether();
            else
                add_axis(kSlideZ, slide(kSlideZ), slide(kSlideZ));
            TREADLE_ROLLED
            for (int leg = 0; leg < legs; ++leg) resist_sway(leg, follows);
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
    static constexpr float kQuickestBounce = 60.0f;  // radians a second
    static constexpr float kApproach = 0.25f;        // of a motor's way to its target, in a substep

    TREADLE_INLINE RowMaker(const RigidStep& step, const JointEdge& edge, JointRows& out, float elapsed)
        : JointPose(step, edge.slot, elapsed),
          step_(step),
          status_(step.scene.next.joints[edge.slot]),
          out_(out),
          frequency_(step.substeps / step.dt),
          elapsed_(elapsed),
          set_mass_(step.joint_plan.set_masses[edge.set]) {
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
                     wanted = kStiffnessPerMass * set_mass_ * area;
        angular_stiffness_ = wanted < most ? wanted : most, linear_stiffness_ = angular_stiffness_ / area;
        out.least_give = float(least_inertia / angular_stiffness_);
    }

    // Makes a row pull a along `direction` and b against it, as far as those are among the `ends`.
    TREADLE_INLINE void aim(JointRow& row, int ends, Vector direction) const {
        if (ends & kEndA) row.linear = direction, row.angular_a = cross(arm_a_, direction);
        if (ends & kEndB) row.linear_b = direction * -1.0f, row.angular_b = cross(direction, arm_b_);
    }

    // `axis` says whether it slides along `direction` or turns about it.
    TREADLE_INLINE JointRow& add(RowRole role, int axis, Vector direction, float error, float impulse) {
        JointRow& row = out_.rows[count_++];
        row.role = role, row.axis = axis, row.error = error, row.impulse = impulse, row.bound = 0.0f,
        row.clamped = 0;
        if (axis < kSwingX) {
            aim(row, kBothEnds, direction);
            row.stiffness = linear_stiffness_, row.slop = kSlop * size_ * frequency_;
        } else {
            row.linear = row.linear_b = {}, row.angular_a = direction, row.angular_b = direction * -1.0f;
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

    // `apart` is from its end that is nearer to b.
    TREADLE_INLINE void lay_leg(int index, int ends, Vector apart, Vector guide_velocity) {
        JointLeg& leg = out_.legs[index];
        leg.axis = unit_or_zero(apart), leg.length = length(apart), leg.ends = ends;
        leg.drag = 0.0f, leg.guide_velocity = guide_velocity;
    }

    TREADLE_INLINE void lay_route(const TetherRoute& route) {
        TREADLE_ROLLED
        for (int index = 0; index < route.leg_count; ++index) {
            const TetherLeg& leg = route.legs[index];
            const bool is_b = leg.ends == kEndB;
            const Vector centre = unpack((is_b ? rows_b_ : rows_a_)[kStartCentre]).xyz;
            const Vector outward = add_scaled(centre - leg.guide, leg.velocity, -elapsed_) +
                                   (is_b ? b_.shift + arm_b_ : a_.shift + arm_a_);
            lay_leg(index, leg.ends, leg.ends == kBothEnds ? apart_ : outward * (is_b ? -1.0f : 1.0f),
                    leg.velocity);
        }
    }

    // How fast a leg's guide shortens it.
    static TREADLE_INLINE float opening_of(const JointLeg& leg) {
        return dot(leg.axis, leg.guide_velocity) * (leg.ends == kEndB ? -1.0f : 1.0f);
    }

    // A rope on which its set would bounce visibly is a spring. Any other is a limit, which undoes only a
    // part of its error in a substep, and is so much the stiffer. Returns its number of legs.
    TREADLE_INLINE int add_tether() {
        const TetherRecord& tether = joint_.tether;
        const TetherRoute& route = step_.pulls[&joint_ - step_.joints].route;
        const bool is_routed = uses_ & kIsRouted;
        const int legs = is_routed ? route.leg_count : 1;
        if (is_routed) lay_route(route);
        out_.opening = is_routed ? route.reeling : tether.reeling;
        float gap = (is_routed ? route.length : tether.length) + out_.opening * elapsed_;
        JointRow& row = add(kUpper, kSlideZ, {}, 0.0f, maximum(-status_.axes[kSlideZ].limit, 0.0f));
        TREADLE_ROLLED
        for (int index = 0; index < legs; ++index) {
            JointLeg& leg = out_.legs[index];
            aim(row, leg.ends, leg.axis * -1.0f);
            gap -= leg.length, out_.opening += opening_of(leg);
            leg.drag = ratio_or_zero(kDampingTime * row.impulse, leg.length);
        }
        row.error = beyond_rounding(gap);
        row.clamped = row.impulse > 0.0f || row.error * frequency_ < row.slop ? 0 : -1;
        const double own = 1.0 / (double(tether.compliance) * frequency_ * frequency_);
        out_.is_elastic = tether.compliance * set_mass_ * (kQuickestBounce * kQuickestBounce) > 1.0f;
        const double wanted = out_.is_elastic ? own : own / kBiasFactor;
        if (wanted < row.stiffness) row.stiffness = wanted;
        if (legs > 1) add_capstan(route.grip, row.impulse);
        return legs;
    }

    // Friction against the rope's sliding from one leg to the other. It adds to a's pull, and takes from b's.
    TREADLE_INLINE void add_capstan(float grip, float pull) {
        JointRow& row = add(kRubbing, kSlideZ, {}, 0.0f, status_.axes[kSlideZ].friction);
        TREADLE_ROLLED
        for (const JointLeg& leg : out_.legs) {
            const float side = leg.ends == kEndA ? -1.0f : 1.0f;
            aim(row, leg.ends, leg.axis * side);
            row.error += side * opening_of(leg);
        }
        constexpr float kSliding = 0.95f;
        out_.grip = grip, row.bound = grip * pull;
        if (magnitude(row.impulse) >= kSliding * row.bound) row.clamped = row.impulse > 0.0f ? 1 : -1;
    }

    // Rescaled for another length of substep, an impulse at its bound may be a rounding short of it.
    static TREADLE_INLINE void bound(JointRow& row, float most) {
        row.bound = most;
        if (magnitude(row.impulse) >= 0.9999f * most) row.clamped = row.impulse > 0.0f ? 1 : -1;
    }

    // As rigid/joint_inertia.h does for turning: a mass that keeps the speed at which the anchors pass each
    // other. A bead has two joints, each of which may swing against both its neighbours.
    TREADLE_INLINE void resist_sway(int index, bool follows) {
        JointLeg& leg = out_.legs[index];
        const SolverBody<float> a = leg.ends & kEndA ? a_ : SolverBody<float>{},
                                b = leg.ends & kEndB ? b_ : SolverBody<float>{};
        const Vector u = any_perpendicular(leg.axis), v = cross(leg.axis, u),
                     velocity = a.velocity_at(arm_a_) - b.velocity_at(arm_b_);
        const Symmetric<float> inverse_effective_mass = inverse_mass_at(a, arm_a_, b, arm_b_);
        leg.own_sway_mass =
            ratio_or_zero(1.0f, dot(u, inverse_effective_mass * u) + dot(v, inverse_effective_mass * v));
        float mass = maximum(wanted_sway_mass(step_, leg, status_), leg.drag), kept = 1.0f;
        if (follows) {
            const float earlier = float(out_.rows[count_].stiffness);
            mass = maximum(mass, earlier);
            kept = ratio_or_zero(earlier, mass) * (1.0f - ringing_loss(velocity, leg.parting));
        }
        leg.parting = velocity;
        for (int turn = 0; turn < 2; ++turn) {
            JointRow& row = add(kSway, index, {}, 0.0f, 0.0f);
            aim(row, leg.ends, turn ? v : u);
            row.stiffness = mass, row.bias = -kept * dot(velocity, turn ? v : u);
        }
    }

    const RigidStep& step_;
    const JointStatus& status_;
    JointRows& out_;
    const float frequency_, elapsed_, set_mass_;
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
