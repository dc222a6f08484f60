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

template <class Lanes>
class ContactSolver {
    using Real = typename Lanes::Real;
    using Vector = Vec3<Real>;

  public:
    TREADLE_INLINE ContactSolver(const RigidStep& step, int place)
        : step_(step),
          row_(columns_at<Lanes>(step, place)),
          slots_a_(row_.slots(kBodyA)),
          slots_b_(row_.slots(kBodyB)),
          a_(load_bodies_at<Lanes>(step.solver_bodies, slots_a_.rows(kRowsPerSolverBody))),
          b_(load_bodies_at<Lanes>(step.solver_bodies, slots_b_.rows(kRowsPerSolverBody))),
          shares_(row_.get(kShares)),
          most_impulse_(row_.get(kMostImpulse)),
          top_speed_(row_.get(kTopSpeed)),
          radius_a_(row_.get(kRadiusA)),
          radius_b_(row_.get(kRadiusB)),
          has_extras_(row_.get(kHasExtras)),
          normal_(row_.vector(kNormal)),
          tangent_(row_.vector(kTangent)),
          offset_(row_.vector(kOffset)),
          grip_(row_.vector(kGrip)) {
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            const auto point = row_.point(index);
            arms_[index] = point.vector(kArm), gaps_[index] = point.get(kGap),
            impulses_[index] = point.get(kImpulse);
        });
        b_.inverse_mass = b_.inverse_mass * shares_;
        b_.inverse_inertia = {b_.inverse_inertia.diagonal * shares_, b_.inverse_inertia.off * shares_};
    }

    // Adds the impulses to the bodies' next warm start. `relax` does that too.
    TREADLE_INLINE void sum_warm_start() const {
        add_to_warm_start(load_warm_start(step_, slots_a_), load_warm_start(step_, slots_b_));
    }

    // With no friction: friction against the velocity that the bias adds would make a pyramid sway.
    TREADLE_INLINE void solve(const Pass& pass) {
        const Real soft_depth = row_.get(kSoftDepth);
        solve_normal(kRounds, [&](int index, Real mass, Real) TREADLE_INLINE_LAMBDA {
            const Real deeper = minimum(gaps_[index] + soft_depth, Real(0.0f));
            return one_sided(pass, mass, multiply_add(deeper, Real(kDeepStiffening), gaps_[index]),
                             top_speed_);
        });
        store();
    }

    // After the bodies have moved, which is `elapsed` seconds into the step.
    TREADLE_INLINE void relax(const Pass& pass, float elapsed) {
        const Real friction = row_.get(kFriction), carried = row_.get(kCarried),
                   total = row_.get(kTotalImpulse);
        const Spatial<Real> warm_a = load_warm_start(step_, slots_a_),
                            warm_b = load_warm_start(step_, slots_b_);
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
        Vector slip = turning_slip(pass);
        if (any_positive(has_extras_)) {
            slip = where_positive(has_extras_, slip + row_.vector(kBelt), slip);
            resist_rolling(centre.w);
        }
        solve_friction(centre, friction, slip);
        add_to_total(total, centre);
        forget_impact(carried, centre.w);
        add_to_warm_start(warm_a, warm_b);
        store();
    }

    // The points go with the bodies. The normal stays until the pair is tested again.
    TREADLE_INLINE void follow_bodies(float elapsed) {
        const Vector start_offset = row_.vector(kStartOffset);
        const Real radii = radius_a_ + radius_b_, is_rebased = row_.get(kIsRebased);
        Vec4<Real> starts[kManifoldPoints];  // an arm, and a gap
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            starts[index] = {row_.point(index).vector(kStartArm), row_.point(index).get(kStartGap)};
        });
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
                 offset_ = start_offset + where_positive(radius_b_, normal_ * dot(normal_, parted), parted));
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            const auto point = row_.point(index);
            const Vector start = starts[index].xyz, swing = swing_of(turn_a, start);
            const Real gap = starts[index].w,
                       change = widening + dot(normal_, swing) - dot(tilt, start) + lean * (gap + radii);
            point.set(kGap, gaps_[index] = select(gap < kNoPoint, gap + change, gap));
            point.set(kArm, arms_[index] = add_scaled(start + swing, normal_, -radius_a_));
        });
    }

    // The seconds until the first point bounces, or a negative number if none does in this substep. It looks
    // a little further, or a body that gains speed in the substep would be stopped without its bounce.
    TREADLE_INLINE Real time_to_bounce(float least_speed, float duration) const {
        const Real least = maximum(Real(least_speed), top_speed_ * 1e-3f);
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
    TREADLE_INLINE void bounce(float time, float duration, float falling) {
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
        const int a = slots_a_.of[0], b = slots_b_.of[0];
        const Vector pivot_a = centre_on_pivot(step_, a, a_), pivot_b = centre_on_pivot(step_, b, b_);
        for_each_point([&](int index) { arms_[index] = arms_[index] - pivot_a; });
        offset_ = add_scaled(offset_, normal_, -first_gap) + pivot_a - pivot_b, grip_ = {};
        solve_normal(kBounceRounds, [&](int index, float mass, float) {
            return OneSided<float>{1.0f, mass, biases[index]};
        });
        const Vec4<float> centre = centre_of_pressure();
        solve_friction(centre, row_.get(kFriction), {});
        add_to_total(row_.get(kTotalImpulse), {add_scaled(centre.xyz + pivot_a, velocity, time), centre.w});
        store_bounced(rows_of(step_, a), a_, pivot_a, time),
            store_bounced(rows_of(step_, b), b_, pivot_b, time);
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
        const Real most = most_impulse_;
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

    TREADLE_INLINE void solve_friction(const Vec4<Real>& centre, Real friction, Vector extra_slip) {
        const Vector arm = centre.xyz;
        Real leverage = 0.0f;
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            leverage = multiply_add(length(arms_[index] - arm), impulses_[index], leverage);
        });
        const Real is_round = radius_a_ + radius_b_,
                   least_radius = select(is_round > 0.0f, Real(0.0f), length(arm) * kBluntness);
        const Real radius = maximum(ratio_or_zero(leverage, centre.w), least_radius);
        const Real limit = friction * centre.w;
        const FrictionPatch<Real> patch{normal_, tangent_, arm, arm + offset_, radius, limit};
        const Vector grip = patch.solve(a_, b_, slip_at(arm) + extra_slip, grip_), change = grip - grip_;
        apply(tangent_ * change.x + cross(normal_, tangent_) * change.y, arm, normal_ * change.z);
        grip_ = grip;
    }

    TREADLE_INLINE void resist_rolling(Real pressure) {
        const Symmetric<Real> response = a_.inverse_inertia + b_.inverse_inertia;
        const Vector before = row_.vector(kRolling), none{0.0f, 0.0f, 0.0f};
        const Vector after =
            best_within(response, response * before - (a_.spin - b_.spin), row_.get(kRollingArm) * pressure);
        row_.set(kRolling, after);
        apply(none, none, where_positive(has_extras_, after - before, none));
    }

    TREADLE_INLINE void add_to_total(Real total, const Vec4<Real>& centre) const {
        const Real is_first = select(total > 0.0f, Real(0.0f), centre.w);
        row_.set(kTotalImpulse, total + centre.w);
        if (any_positive(is_first))
            row_.set(kFirstHit, where_positive(is_first, a_.shift + centre.xyz, row_.vector(kFirstHit)));
    }

    // The next substep is warm-started from these impulses. An impact's will not be needed again, and undoing
    // them would leave energy in the other contacts, so the growth of the stored impulse is limited.
    TREADLE_INLINE void forget_impact(Real carried, Real total) {
        const Real inverse_mass = inverse_mass_along(a_, b_, normal_);
        const Real most = carried * 2.0f + ratio_or_zero(top_speed_ * 0.15f, inverse_mass);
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

    // Zero for a hub, which other manifolds of this colour share.
    TREADLE_INLINE Real own_inverse_mass_b() const {
        return select(shares_ > 1.0f, Real(0.0f), b_.inverse_mass);
    }

    TREADLE_INLINE void add_to_warm_start(const Spatial<Real>& sum_a, const Spatial<Real>& sum_b) const {
        const auto [arm, pressure] = centre_of_pressure();
        const Vector impulse = normal_ * pressure + tangent_ * grip_.x + cross(normal_, tangent_) * grip_.y;
        Vector twist = normal_ * grip_.z;
        if (any_positive(has_extras_))
            twist = where_positive(has_extras_, twist + row_.vector(kRolling), twist);
        const Spatial<Real> on_b{impulse * Real(-1.0f), cross(impulse, arm + offset_) - twist};
        store_warm_start(step_, slots_a_, a_.inverse_mass, sum_a,
                         Spatial<Real>{impulse, cross(arm, impulse) + twist});
        store_warm_start(step_, slots_b_, own_inverse_mass_b(), sum_b, on_b);
        if (!any_positive(shares_ - 1.0f)) return;
        for_each_split<Lanes>(shares_, on_b,
                              [&](int lane, Spatial<float> own) { warm_hub(step_, slots_b_.of[lane], own); });
    }

    TREADLE_INLINE void store() {
        if (any_positive(shares_ - 1.0f)) {
            for_each_split<Lanes>(
                shares_, Spatial<Real>{b_.velocity, b_.spin},
                [&](int lane, Spatial<float> own) { kick_hub(step_, slots_b_.of[lane], own); });
            b_.inverse_mass = own_inverse_mass_b();
        }
        store_bodies_at<Lanes>(step_.solver_bodies, slots_a_.rows(kRowsPerSolverBody), a_);
        store_bodies_at<Lanes>(step_.solver_bodies, slots_b_.rows(kRowsPerSolverBody), b_);
        row_.set(kGrip, grip_);
        for_each_point([&](int index)
                           TREADLE_INLINE_LAMBDA { row_.point(index).set(kImpulse, impulses_[index]); });
    }

    // Columns are read before any is written. A GPU then waits for them all at once.
    const RigidStep& step_;
    const ManifoldColumns<Lanes> row_;
    const BodySlots<Lanes> slots_a_, slots_b_;
    SolverBody<Real> a_, b_;
    const Real shares_, most_impulse_, top_speed_, radius_a_, radius_b_, has_extras_;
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
    contact.bounce(time, duration,
                   dot(row.vector(kNormal), step.gravity) * (weight(kBodyB) - weight(kBodyA)));
}

}  // namespace treadle
