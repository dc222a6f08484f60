// Solving manifolds, as many at a time as the number type has lanes.
#pragma once

#include "rigid/contact_rows.h"
#include "rigid/friction.h"
#include "rigid/pivots.h"
#include "rigid/pressure.h"

namespace treadle {

// `turn` with `start` undone first.
template <class Real>
TREADLE_INLINE Vec4<Real> turn_since(const Vec4<Real>& turn, const Vec4<Real>& start) {
    return {turn.xyz * start.w - start.xyz * turn.w - cross(turn.xyz, start.xyz),
            turn.w * start.w + dot(turn.xyz, start.xyz)};
}

// Contacts that close faster than this bounce: half a metre a second on Earth.
TREADLE_INLINE float least_bounce(const RigidStep& step) { return 0.05f * length(step.gravity); }

template <class Lanes>
class ContactSolver {
    using Real = typename Lanes::Real;
    using Vector = Vec3<Real>;

  public:
    TREADLE_INLINE ContactSolver(const RigidStep& step, int place)
        : row_(columns_at<Lanes>(step, place)),
          bodies_(step.solver_bodies),
          a_(load_bodies_at<Lanes>(bodies_, row_.body(kBodyA))),
          b_(load_bodies_at<Lanes>(bodies_, row_.body(kBodyB))),
          normal_(row_.vector(kNormal)),
          tangent_(row_.vector(kTangent)),
          offset_(row_.vector(kOffset)),
          grip_(row_.vector(kGrip)) {
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            const auto point = row_.point(index);
            arms_[index] = point.vector(kArm), gaps_[index] = point.get(kGap),
            impulses_[index] = point.get(kImpulse);
        });
    }

    TREADLE_INLINE void warm_start() {
        const Vec4<Real> centre = centre_of_pressure();
        const Vector impulse = normal_ * centre.w + tangent_ * grip_.x + cross(normal_, tangent_) * grip_.y;
        apply(impulse, centre.xyz, normal_ * grip_.z);
        store_bodies();
    }

    // With no friction: friction against the velocity that the bias adds would make a pyramid sway.
    TREADLE_INLINE void solve(const Pass& pass) {
        const Real top_speed = row_.get(kTopSpeed), soft_depth = row_.get(kSoftDepth);
        solve_normal(kRounds, [&](int index, Real mass, Real) TREADLE_INLINE_LAMBDA {
            const Real deeper = minimum(gaps_[index] + soft_depth, Real(0.0f));
            return one_sided(pass, mass, multiply_add(deeper, Real(kDeepStiffening), gaps_[index]),
                             top_speed);
        });
        store();
    }

    // After the bodies have moved, which is `elapsed` seconds into the step.
    TREADLE_INLINE void relax(const Pass& pass, float elapsed) {
        follow_bodies(elapsed);
        solve_normal(kRounds, [&](int index, Real mass, Real speed) TREADLE_INLINE_LAMBDA {
            // A speculative point keeps its speed, which restitution will need. One that has moved apart
            // since its impulse is not pulled back, which would add energy.
            const Real bias = select(impulses_[index] > 0.0f, minimum(gaps_[index] * pass.frequency, -speed),
                                     Real(kNoPoint));
            return OneSided<Real>{1.0f, mass,
                                  select(gaps_[index] > 0.0f, maximum(bias, Real(0.0f)), Real(0.0f))};
        });
        const Vec4<Real> centre = centre_of_pressure();
        solve_friction(centre, turning_slip(pass));
        add_to_total(centre);
        forget_impact(centre.w);
        store();
    }

    // The points go with the bodies. The normal stays until the pair is tested again.
    TREADLE_INLINE void follow_bodies(float elapsed) {
        const Vector start_offset = row_.vector(kStartOffset);
        const Real radius = row_.get(kRadiusA), radius_b = row_.get(kRadiusB), radii = radius + radius_b,
                   is_rebased = row_.get(kIsRebased);
        Vector parted = a_.shift - b_.shift;
        Vec4<Real> turn_a = a_.turn, turn_b = b_.turn;
        if (any_positive(is_rebased)) {
            const Real early = maximum(row_.get(kArrival) - elapsed, Real(0.0f));
            parted = where_positive(
                is_rebased, add_scaled(parted - row_.vector(kStartParted), row_.vector(kDrift), early),
                parted);
            turn_a = where_positive(is_rebased, turn_since(turn_a, row_.turn(kStartTurnA)), turn_a);
            turn_b = where_positive(is_rebased, turn_since(turn_b, row_.turn(kStartTurnB)), turn_b);
        }
        const Vector tilt = swing_of(turn_b, normal_, -1.0f);
        const Real widening = dot(normal_, parted) - dot(tilt, start_offset), lean = dot(tilt, normal_);
        // On a round body the point stays under the normal, or its spin would seem to close the gap.
        row_.set(kOffset,
                 offset_ = start_offset + where_positive(radius_b, normal_ * dot(normal_, parted), parted));
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            const auto point = row_.point(index);
            const Vector start = point.vector(kStartArm), swing = swing_of(turn_a, start);
            const Real gap = point.get(kStartGap),
                       change = widening + dot(normal_, swing) - dot(tilt, start) + lean * (gap + radii);
            point.set(kGap, gaps_[index] = select(gap < kNoPoint, gap + change, gap));
            point.set(kArm, arms_[index] = add_scaled(start + swing, normal_, -radius));
        });
    }

    // The seconds until the first point bounces, or a negative number if none does in this substep. It looks
    // a little further, or a body that gains speed in the substep would be stopped without its bounce.
    TREADLE_INLINE Real time_to_bounce(float least_speed, float duration) const {
        const Real least = maximum(Real(least_speed), row_.get(kTopSpeed) * 1e-3f);
        Real soonest = kNoPoint;
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            const Real speed = approach(index), gap = maximum(gaps_[index], Real(0.0f));
            const Real time = select(gap < (speed * 1.02f + least) * duration, gap / speed, soonest);
            soonest = select(speed > least, minimum(time, soonest), soonest);
        });
        return select(row_.get(kRestitution) > 0.0f, select(soonest < kNoPoint, soonest, Real(-1.0f)),
                      Real(-1.0f));
    }

    // Restitution between these two bodies alone, `time` from now. They are moved back along their new paths
    // by that much, so that the substep leaves them where they should be. `falling` is the acceleration at
    // which they close; a substep's velocity is that of its middle, so it adds to the speed. For one lane.
    TREADLE_INLINE void bounce(const RigidStep& step, float time, float duration, float falling) {
        const Vector velocity = a_.velocity;
        const float restitution = row_.get(kRestitution), gain = falling * (time + 0.5f * duration);
        float biases[kManifoldPoints], first_gap = kNoPoint;
        for_each_point([&](int index) {
            const float speed = maximum(approach(index), 0.0f), gap = gaps_[index];
            const bool arrives = gap <= speed * (time + 0.1f * duration);
            biases[index] = arrives ? -maximum(restitution * (speed + gain) + gain, 0.0f) : kNoPoint,
            impulses_[index] = 0.0f;
            if (arrives) first_gap = minimum(first_gap, maximum(gap, 0.0f));
        });
        if (first_gap == kNoPoint) return;
        const int a = static_cast<int>(row_.get(kBodyA)), b = static_cast<int>(row_.get(kBodyB));
        const Vector pivot_a = centre_on_pivot(step, a, a_), pivot_b = centre_on_pivot(step, b, b_);
        for_each_point([&](int index) { arms_[index] = arms_[index] - pivot_a; });
        offset_ = add_scaled(offset_, normal_, -first_gap) + pivot_a - pivot_b, grip_ = {};
        solve_normal(kBounceRounds, [&](int index, float mass, float) {
            return OneSided<float>{1.0f, mass, biases[index]};
        });
        const Vec4<float> centre = centre_of_pressure();
        solve_friction(centre, {});
        add_to_total({add_scaled(centre.xyz + pivot_a, velocity, time), centre.w});
        store_bounced(rows_of(step, a), a_, pivot_a, time),
            store_bounced(rows_of(step, b), b_, pivot_b, time);
    }

  private:
    static constexpr int kRounds = 4, kBounceRounds = 16;
    static constexpr float kDeepStiffening = 4.0f;
    // The least radius of a corner's friction patch, as a share of its arm. With none, a body wedged between
    // two corners would swing for ever.
    static constexpr float kBluntness = 0.01f;

    TREADLE_INLINE Vector slip_at(Vector arm) const {
        return a_.velocity_at(arm) - b_.velocity_at(arm + offset_);
    }

    TREADLE_INLINE Real approach(int index) const { return -dot(normal_, slip_at(arms_[index])); }

    TREADLE_INLINE void apply(Vector impulse, Vector arm, Vector twist) {
        a_.apply_impulse(impulse, cross(arm, impulse) + twist);
        b_.apply_impulse(impulse * Real(-1.0f), cross(impulse, arm + offset_) - twist);
    }

    // `point_at(index, mass, speed)` gives each point's constraint.
    template <class PointAt>
    TREADLE_INLINE void solve_normal(int rounds, PointAt point_at) {
        NormalSolver<Real> normal_solver(a_, b_, normal_, tangent_, offset_, arms_);
        OneSided<Real> points[kManifoldPoints];
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            points[index] = point_at(index, normal_solver.masses[index], normal_solver.speed(index));
        });
        const Real most = row_.get(kMostImpulse);
        normal_solver.solve(rounds, impulses_, [&](int index) TREADLE_INLINE_LAMBDA {
            return points[index].total(impulses_[index], normal_solver.speed(index));
        });
        if (any_positive(most)) {
            const Real sum = impulses_[0] + impulses_[1] + impulses_[2] + impulses_[3];
            const Real share = select(most > 0.0f, minimum(ratio_or_zero(most, sum), Real(1.0f)), Real(1.0f));
            normal_solver.solve(1, impulses_,
                                [&](int index) TREADLE_INLINE_LAMBDA { return impulses_[index] * share; });
        }
        normal_solver.apply(a_, b_);
    }

    // The arm at which the points' impulses act together, and in w their sum.
    TREADLE_INLINE Vec4<Real> centre_of_pressure() const {
        Vec4<Real> sum{{0.0f, 0.0f, 0.0f}, 0.0f};
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            sum = {add_scaled(sum.xyz, arms_[index], impulses_[index]), sum.w + impulses_[index]};
        });
        return {sum.xyz * ratio_or_zero(Real(1.0f), sum.w), sum.w};
    }

    // A substep moves a body at the velocity that it ends with, which on a turning floor would cut inside the
    // curve. So friction aims for the velocity of half a substep ago.
    TREADLE_INLINE Vector turning_slip(const Pass& pass) const {
        return cross(b_.spin, a_.velocity - b_.velocity) * Real(0.5f / pass.frequency);
    }

    TREADLE_INLINE void solve_friction(const Vec4<Real>& centre, Vector extra_slip) {
        const Vector arm = centre.xyz;
        Real leverage = 0.0f;
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            leverage = multiply_add(length(arms_[index] - arm), impulses_[index], leverage);
        });
        const Real is_round = row_.get(kRadiusA) + row_.get(kRadiusB),
                   least_radius = select(is_round > 0.0f, Real(0.0f), length(arm) * kBluntness);
        const Real radius = maximum(ratio_or_zero(leverage, centre.w), least_radius);
        const Real limit = row_.get(kFriction) * centre.w;
        const FrictionPatch<Real> patch{normal_, tangent_, arm, arm + offset_, radius, limit};
        const Vector grip = patch.solve(a_, b_, slip_at(arm) + extra_slip, grip_), change = grip - grip_;
        apply(tangent_ * change.x + cross(normal_, tangent_) * change.y, arm, normal_ * change.z);
        grip_ = grip;
    }

    TREADLE_INLINE void add_to_total(const Vec4<Real>& centre) const {
        const Real total = row_.get(kTotalImpulse), is_first = select(total > 0.0f, Real(0.0f), centre.w);
        row_.set(kTotalImpulse, total + centre.w);
        if (any_positive(is_first))
            row_.set(kFirstHit, where_positive(is_first, a_.shift + centre.xyz, row_.vector(kFirstHit)));
    }

    // The next substep is warm-started from these impulses. An impact's will not be needed again, and undoing
    // them would leave energy in the other contacts, so the growth of the stored impulse is limited.
    TREADLE_INLINE void forget_impact(Real total) {
        const Real inverse_mass = inverse_mass_along(a_, b_, normal_);
        const Real most =
            row_.get(kCarried) * 2.0f + ratio_or_zero(row_.get(kTopSpeed) * 0.15f, inverse_mass);
        const Real share = select(total > most, most / total, Real(1.0f));
        row_.set(kCarried, total * share), grip_ = grip_ * share;
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA { impulses_[index] = impulses_[index] * share; });
    }

    static TREADLE_INLINE void store_bounced(Row* rows, const SolverBody<float>& body, Vec3<float> pivot,
                                             float time) {
        const Vec4<float> before = unpack(rows[kVelocity]);
        if (before.w == 0.0f) return;
        rows[kVelocity] = to_row(body.velocity - cross(body.spin, pivot), before.w);
        rows[kSpin] = to_row(body.spin, rows[kSpin].w);
        if (body.inverse_mass == before.w)
            rows[kShift] = to_row(body.shift - (body.velocity - before.xyz) * time, rows[kShift].w);
    }

    TREADLE_INLINE void store_bodies() const {
        store_bodies_at<Lanes>(bodies_, row_.body(kBodyA), a_);
        store_bodies_at<Lanes>(bodies_, row_.body(kBodyB), b_);
    }

    TREADLE_INLINE void store() const {
        store_bodies();
        row_.set(kGrip, grip_);
        for_each_point([&](int index)
                           TREADLE_INLINE_LAMBDA { row_.point(index).set(kImpulse, impulses_[index]); });
    }

    const ManifoldColumns<Lanes> row_;
    Row* const bodies_;
    SolverBody<Real> a_, b_;
    const Vector normal_, tangent_;
    Vector offset_, grip_, arms_[kManifoldPoints];
    Real gaps_[kManifoldPoints], impulses_[kManifoldPoints];
};

TREADLE_OUTLINE void follow_one(const RigidStep& step, int place, float elapsed) {
    ContactSolver<SingleLane>(step, place).follow_bodies(elapsed);
}

TREADLE_OUTLINE void bounce_one(const RigidStep& step, int place, float duration) {
    ContactSolver<SingleLane> contact(step, place);
    const float time = contact.time_to_bounce(least_bounce(step), duration);
    if (time < 0.0f) return;
    const auto row = columns_at<SingleLane>(step, place);
    const auto weight = [&](int column) {
        const int slot = static_cast<int>(row.get(column));
        return is_movable(step, slot) ? step.scene.bodies[slot].gravity_scale : 0.0f;
    };
    contact.bounce(step, time, duration,
                   dot(row.vector(kNormal), step.gravity) * (weight(kBodyB) - weight(kBodyA)));
}

}  // namespace treadle
