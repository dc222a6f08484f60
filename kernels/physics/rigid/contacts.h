// Solving manifolds, as many at a time as the number type has lanes.
#pragma once

#include "physics/rigid/pressure.h"

namespace treadle {

// The solver's copy of the manifolds, by colour, with a column for each number.
enum Column {
    kBodyA,
    kBodyB,
    kNormal,
    kTangent = kNormal + 3,
    kOffset = kTangent + 3,  // from b's centre to a's
    kGrip = kOffset + 3,     // the impulses of friction along the two tangents, and of twisting
    kFriction = kGrip + 3,
    kRestitution,
    kTopSpeed,
    kTotalImpulse,
    kRadiusA,
    kRadiusB,
    kStartOffset,
    kFirstPoint = kStartOffset + 3
};

// An arm ends on a's surface. A start arm ends on its core, since only that turns with it.
enum PointColumn {
    kArm,
    kStartArm = kArm + 3,
    kGap = kStartArm + 3,
    kStartGap,
    kImpulse,
    kApproach,
    kColumnsPerPoint
};

static_assert(kFirstPoint + kManifoldPoints * kColumnsPerPoint == kColumnsPerManifold);

constexpr float kNoPoint = 1e12f;  // the gap of a point that is not used

template <class Lanes>
struct Columned {
    using Real = typename Lanes::Real;
    float* first;
    long long stride;

    TREADLE_INLINE Real get(int column) const { return Lanes::load(first + column * stride); }
    TREADLE_INLINE void set(int column, Real value) const { Lanes::store(first + column * stride, value); }
    TREADLE_INLINE Vec3<Real> vector(int column) const {
        return {get(column), get(column + 1), get(column + 2)};
    }
    TREADLE_INLINE void set(int column, Vec3<Real> value) const {
        set(column, value.x), set(column + 1, value.y), set(column + 2, value.z);
    }
    TREADLE_INLINE Columned point(int index) const {
        return {first + (kFirstPoint + index * kColumnsPerPoint) * stride, stride};
    }

    // Slots are small enough to be exact as floats.
    TREADLE_INLINE auto body(int column) const {
        return [slots = first + column * stride](int lane) {
            return kRowsPerSolverBody * static_cast<int>(slots[lane]);
        };
    }
};

template <class Lanes>
TREADLE_INLINE Columned<Lanes> columns_at(const RigidStep& step, int place) {
    return {step.columns + place, step.pair_room};
}

TREADLE_INLINE void prepare_manifold(const RigidStep& step, const Manifold& manifold, int place) {
    const auto row = columns_at<SingleLane>(step, place);
    const Body a = body_at(step.scene, manifold.a), b = body_at(step.scene, manifold.b);
    const Vec3<float> normal = manifold.normal, tangent = any_perpendicular(normal),
                      offset = a.centre() - b.centre();
    row.set(kBodyA, manifold.a), row.set(kBodyB, manifold.b);
    row.set(kNormal, normal), row.set(kTangent, tangent), row.set(kOffset, offset);
    row.set(kGrip, Vec3<float>{dot(manifold.friction, tangent),
                               dot(manifold.friction, cross(normal, tangent)), manifold.twist} *
                       step.warm_scale);
    row.set(kFriction, square_root(a.record.friction * b.record.friction));
    row.set(kRestitution, maximum(a.record.restitution, b.record.restitution));
    row.set(kTopSpeed, top_mending_speed(step, manifold.a));
    row.set(kTotalImpulse, 0.0f), row.set(kStartOffset, offset);
    row.set(kRadiusA, a.shape().core.radius), row.set(kRadiusB, b.shape().core.radius);
    for (int index = 0; index < kManifoldPoints; ++index) {
        const bool is_used = index < manifold.count;
        const Vec3<float> arm =
            is_used ? rotate(a.rotation, unpack(manifold.points[index]).xyz - a.shape().centre)
                    : Vec3<float>{};
        const auto point = row.point(index);
        point.set(kArm, arm), point.set(kGap, is_used ? manifold.gaps[index] : kNoPoint);
        point.set(kStartArm, add_scaled(arm, normal, a.shape().core.radius)),
            point.set(kStartGap, point.get(kGap));
        point.set(kImpulse, is_used ? manifold.points[index].w * step.warm_scale : 0.0f);
        point.set(kApproach,
                  -dot(normal, a.velocity + cross(a.spin, arm) - b.velocity - cross(b.spin, arm + offset)));
    }
}

TREADLE_INLINE void finish_manifold(const RigidStep& step, Manifold& manifold, int place) {
    const auto row = columns_at<SingleLane>(step, place);
    const Vec3<float> grip = row.vector(kGrip), tangent = row.vector(kTangent);
    manifold.friction = tangent * grip.x + cross(manifold.normal, tangent) * grip.y, manifold.twist = grip.z;
    manifold.impulse = row.get(kTotalImpulse);
    float least_gap = kNoPoint;
    for (int index = 0; index < manifold.count; ++index) {
        manifold.points[index].w = row.point(index).get(kImpulse);
        least_gap = minimum(least_gap, manifold.gaps[index]);
    }
    // It takes more to part than to touch, so that contacts do not flicker.
    const float parted = manifold.touching ? 0.5f * kSkin * step.scene.bodies[manifold.a].shape->inner : 0.0f;
    manifold.touching = manifold.impulse > 0.0f || least_gap < parted;
}

template <class Lanes>
class ContactSolver {
    using Real = typename Lanes::Real;
    using Vector = Vec3<Real>;

  public:
    TREADLE_INLINE ContactSolver(const RigidStep& step, int place)
        : row_(columns_at<Lanes>(step, place)),
          bodies_(step.solver_bodies),
          a_(load_mover<Lanes>(bodies_, row_.body(kBodyA))),
          b_(load_mover<Lanes>(bodies_, row_.body(kBodyB))),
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

    // With no friction: gripping the speed that the springs lend would set a pyramid swaying.
    TREADLE_INLINE void solve(const Pass& pass) {
        Pressure<Real> pressure(a_, b_, normal_, tangent_, offset_, arms_);
        const Real top_speed = row_.get(kTopSpeed);
        OneSided<Real> points[kManifoldPoints];
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            points[index] = one_sided(pass, pressure.masses[index], gaps_[index], top_speed);
        });
        press(pressure, points, kRounds);
        pressure.apply(a_, b_);
        store();
    }

    // Contacts that close faster than `least_bounce` bounce.
    TREADLE_INLINE void relax(const Pass& pass, float least_bounce) {
        follow_bodies();
        Pressure<Real> pressure(a_, b_, normal_, tangent_, offset_, arms_);
        OneSided<Real> points[kManifoldPoints];
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            // A point that has not yet arrived keeps its speed, which a bounce will need.
            const Real gap = select(impulses_[index] > 0.0f, gaps_[index],
                                    select(gaps_[index] > 0.0f, Real(kNoPoint), gaps_[index]));
            points[index] = one_sided(pass, pressure.masses[index], gap, Real(0.0f));
        });
        const Real restitution = row_.get(kRestitution);
        const bool is_lively = any_positive(restitution);
        const Real bounces =
            is_lively ? aim_bounce(points, restitution, least_bounce, pass.frequency) : Real(0.0f);
        press(pressure, points, kRounds);
        if (any_positive(bounces)) press_on(pressure, points, bounces);
        pressure.apply(a_, b_);
        row_.set(kTotalImpulse, row_.get(kTotalImpulse) + rub(pass));
        if (is_lively) {
            // A bounce must not be repeated by the next substep's warm start.
            const Real kept = select(bounces > 0.0f, Real(0.0f), Real(1.0f));
            grip_ = grip_ * kept;
            for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
                impulses_[index] = impulses_[index] * kept;
                row_.point(index).set(kApproach, -dot(normal_, slip_at(arms_[index])));
            });
        }
        store();
    }

  private:
    static constexpr int kRounds = 4, kBounceRounds = 12;

    // The points go with the bodies, which have just moved. The normal stays for the whole step.
    TREADLE_INLINE void follow_bodies() {
        const Vector start_offset = row_.vector(kStartOffset), parted = a_.shift - b_.shift,
                     tilt = b_.swing_of(normal_, -1.0f);
        const Real radius = row_.get(kRadiusA), radii = radius + row_.get(kRadiusB);
        const Real widening = dot(normal_, parted) - dot(tilt, start_offset), lean = dot(tilt, normal_);
        row_.set(kOffset, offset_ = start_offset + parted);
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            const auto point = row_.point(index);
            const Vector start = point.vector(kStartArm), swing = a_.swing_of(start);
            const Real gap = point.get(kStartGap),
                       change = widening + dot(normal_, swing) - dot(tilt, start) + lean * (gap + radii);
            point.set(kGap, gaps_[index] = select(gap < kNoPoint, gap + change, gap));
            point.set(kArm, arms_[index] = add_scaled(start + swing, normal_, -radius));
        });
    }

    TREADLE_INLINE Vector slip_at(Vector arm) const {
        return a_.velocity_at(arm) - b_.velocity_at(arm + offset_);
    }

    TREADLE_INLINE void apply(Vector impulse, Vector arm, Vector twist) {
        a_.push(impulse, cross(arm, impulse) + twist);
        b_.push(impulse * Real(-1.0f), cross(impulse, arm + offset_) - twist);
    }

    TREADLE_INLINE void press(Pressure<Real>& pressure, const OneSided<Real>* points, int rounds) {
        pressure.solve(rounds, impulses_, [&](int index) TREADLE_INLINE_LAMBDA {
            return points[index].total(impulses_[index], pressure.speed(index));
        });
    }

    // More rounds, in the lanes that bounce alone: what shares a vector must not change a manifold's result.
    TREADLE_INLINE void press_on(Pressure<Real>& pressure, const OneSided<Real>* points, Real bounces) {
        pressure.solve(kBounceRounds, impulses_, [&](int index) TREADLE_INLINE_LAMBDA {
            return select(bounces > 0.0f, points[index].total(impulses_[index], pressure.speed(index)),
                          impulses_[index]);
        });
    }

    // Once a point has been stopped, all that are about to arrive leave at a share of the speed that they
    // came at. Positive where there is a bounce.
    TREADLE_INLINE Real aim_bounce(OneSided<Real>* points, Real restitution, float least_bounce,
                                   float frequency) const {
        Real approaches[kManifoldPoints], fastest = 0.0f;
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            approaches[index] = row_.point(index).get(kApproach);
            fastest = maximum(fastest, select(impulses_[index] > 0.0f, approaches[index], Real(0.0f)));
        });
        const Real bounces = select(fastest > least_bounce, restitution, Real(0.0f));
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            const Real wanted =
                select(gaps_[index] * frequency < 0.1f * fastest, bounces * approaches[index], Real(0.0f));
            points[index].bias = select(wanted > 0.0f, -wanted, points[index].bias);
        });
        return bounces;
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
    TREADLE_INLINE Vector veer(const Pass& pass) const {
        return cross(b_.spin, a_.velocity - b_.velocity) * Real(0.5f / pass.frequency);
    }

    // Coulomb friction at the centre of pressure, and against twisting about it. Returns the pressure.
    TREADLE_INLINE Real rub(const Pass& pass) {
        const Vec4<Real> centre = centre_of_pressure();
        const Vector arm = centre.xyz, arm_b = arm + offset_, across = cross(normal_, tangent_);
        const Real friction = row_.get(kFriction), linear = a_.inverse_mass + b_.inverse_mass;
        Real leverage = 0.0f;
        for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
            leverage = multiply_add(length(arms_[index] - arm), impulses_[index], leverage);
        });
        const Vector yield_a = a_.inverse_inertia * normal_, yield_b = b_.inverse_inertia * normal_;
        const Real untwisted =
            grip_.z - ratio_or_zero(dot(normal_, a_.spin - b_.spin), dot(normal_, yield_a + yield_b));
        const Real twist = clamp(untwisted, -friction * leverage, friction * leverage);
        a_.spin = add_scaled(a_.spin, yield_a, twist - grip_.z),
        b_.spin = add_scaled(b_.spin, yield_b, grip_.z - twist);

        const Vector a_x = cross(arm, tangent_), a_y = cross(arm, across), b_x = cross(arm_b, tangent_),
                     b_y = cross(arm_b, across);
        const Vector turn_a = a_.inverse_inertia * a_y, turn_b = b_.inverse_inertia * b_y,
                     slip = slip_at(arm) + veer(pass);
        Real x = dot(slip, tangent_), y = dot(slip, across);
        solve_pair<Real>(linear + dot(a_x, a_.inverse_inertia * a_x) + dot(b_x, b_.inverse_inertia * b_x),
                         dot(a_x, turn_a) + dot(b_x, turn_b), linear + dot(a_y, turn_a) + dot(b_y, turn_b), x,
                         y);
        x = grip_.x - x, y = grip_.y - y;
        const Real share =
            minimum(ratio_or_zero(friction * centre.w, square_root(x * x + y * y)), Real(1.0f));
        apply(tangent_ * (x * share - grip_.x) + across * (y * share - grip_.y), arm, {0.0f, 0.0f, 0.0f});
        grip_ = {x * share, y * share, twist};
        return centre.w;
    }

    TREADLE_INLINE void store_bodies() const {
        store_mover<Lanes>(bodies_, row_.body(kBodyA), a_);
        store_mover<Lanes>(bodies_, row_.body(kBodyB), b_);
    }

    TREADLE_INLINE void store() const {
        store_bodies();
        row_.set(kGrip, grip_);
        for_each_point([&](int index)
                           TREADLE_INLINE_LAMBDA { row_.point(index).set(kImpulse, impulses_[index]); });
    }

    const Columned<Lanes> row_;
    Row* const bodies_;
    Mover<Real> a_, b_;
    const Vector normal_, tangent_;
    Vector offset_, grip_, arms_[kManifoldPoints];
    Real gaps_[kManifoldPoints], impulses_[kManifoldPoints];
};

}  // namespace treadle
