// Solving joints one by one, as many at a time as the number type has lanes. That is for sets with too many
// loops to be solved directly, and for those that need no more, such as a ragdoll's. Arms and axes are
// computed again in each pass, so that they follow fast motion.
#pragma once

#include "rigid/friction.h"
#include "rigid/joint_breaking.h"

namespace treadle {

template <class Lanes>
class JointSolver {
    using Real = typename Lanes::Real;
    using Vector = Vec3<Real>;

  public:
    // `slots` has one for each lane. `elapsed` is the time since the frame began.
    TREADLE_INLINE JointSolver(const RigidStep& step, const int* slots, float elapsed)
        : step_(step), slots_(slots), elapsed_(elapsed) {
        for (int lane = 0; lane < Lanes::kWidth; ++lane) {
            slots_a_.of[lane] = step.joints[slots[lane]].a, slots_b_.of[lane] = step.joints[slots[lane]].b;
            uses_ |= step.scene.next.joints[slots[lane]].uses;
        }
        a_ = load_bodies_at<Lanes>(step.solver_bodies, slots_a_.rows(kRowsPerSolverBody));
        b_ = load_bodies_at<Lanes>(step.solver_bodies, slots_b_.rows(kRowsPerSolverBody));
        const Vec4<Real> traits = load(step.joint_scratch, &step.joint_scratch->traits);
        top_speed_ = traits.xyz.x, is_distance_ = traits.xyz.y, is_cone_ = traits.xyz.z, is_whole_ = traits.w;
    }

    // Relaxing also adds the impulses to the bodies' next warm start, and kWarmStart does only that.
    TREADLE_INLINE void run(Phase phase, const Pass& pass) {
        phase_ = phase, pass_ = pass;
        const Vec4<Real> turned_a = body_row(slots_a_, kRotation), turned_b = body_row(slots_b_, kRotation);
        const Vec4<Real> frame_b = compose(turned_b, load(step_.joints, &step_.joints->frame_b));
        if (uses_ & kTurns * (kLocks | kLimits | kDrives | kRubs))
            solve_turns(compose(turned_a, load(step_.joints, &step_.joints->frame_a)), frame_b);
        arm_a_ = rotate(turned_a, load(step_.joint_scratch, &step_.joint_scratch->anchor_a).xyz);
        arm_b_ = rotate(turned_b, load(step_.joint_scratch, &step_.joint_scratch->anchor_b).xyz);
        solve_slides(frame_b);
        if (phase != kWarmStart) {
            store_bodies_at<Lanes>(step_.solver_bodies, slots_a_.rows(kRowsPerSolverBody), a_);
            store_bodies_at<Lanes>(step_.solver_bodies, slots_b_.rows(kRowsPerSolverBody), b_);
            store(&status().linear, {total_.linear, 0.0f}), store(&status().angular, {bending_, 0.0f});
        }
        if (phase == kRelax) add_to_loads();
        if (phase != kSolve) add_to_warm_start();
    }

  private:
    static constexpr float kTopSpin = 10.0f;  // at which an angle is drawn back

    // `row` is within the first of the `items`, and each lane takes the same of its own.
    template <class Item>
    TREADLE_INLINE Vec4<Real> load(const Item*, const void* row) const {
        return Lanes::gather(static_cast<const Row*>(row),
                             [&](int lane) { return slots_[lane] * ptrdiff_t(sizeof(Item) / sizeof(Row)); });
    }

    TREADLE_INLINE void store(void* row, Vec4<Real> value) const {
        Lanes::scatter(
            static_cast<Row*>(row),
            [&](int lane) { return slots_[lane] * ptrdiff_t(sizeof(JointStatus) / sizeof(Row)); }, value);
    }

    TREADLE_INLINE JointStatus& status() const { return *step_.scene.next.joints; }

    TREADLE_INLINE Vec4<Real> body_row(const BodySlots<Lanes>& slots, SolverRow row) const {
        return Lanes::gather(step_.solver_bodies + row, slots.rows(kRowsPerSolverBody));
    }

    // Three axes: those that slide, or those that turn.
    struct Triple {
        Freedom<Real> axes[3];
        Vec4<Real> limits[3], impulses[3];  // the first row of each JointAxis, and the AxisImpulses
        Real locked[3];
    };

    TREADLE_INLINE void load_triple(Triple& triple, int first) const {
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Vec4<Real> limits = triple.limits[axis] =
                load(step_.joints, step_.joints->axes + first + axis);
            triple.impulses[axis] = load(&status(), status().axes + first + axis);
            triple.locked[axis] = select(limits.xyz.x < limits.xyz.y, Real(0.0f), is_whole_);
        }
    }

    TREADLE_INLINE void solve_turns(const Vec4<Real>& frame_a, const Vec4<Real>& frame_b) {
        Triple triple;
        load_triple(triple, kSwingX);
        const Turning<Real> turning(frame_a, frame_b,
                                    0.5f * (triple.limits[2].xyz.x + triple.limits[2].xyz.y));
        triple.axes[0] = turning.axes[0], triple.axes[1] = turning.axes[1], triple.axes[2] = turning.axes[2];
        const Real is_round = is_cone_ * (1.0f - triple.locked[0]);
        const Freedom<Real> first_limited{
            where_positive(is_round, turning.cone.direction, turning.axes[0].direction),
            select(is_round > 0.0f, turning.cone.position, turning.axes[0].position)};
        const Vector twist =
            solve_triple(triple, kSwingX, first_limited, a_.inverse_inertia + b_.inverse_inertia,
                         a_.spin - b_.spin, Real(kTopSpin), total_.angular);
        a_.spin = a_.spin + a_.inverse_inertia * twist, b_.spin = b_.spin - b_.inverse_inertia * twist;
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis)
            bending_ = add_scaled(bending_, triple.axes[axis].direction,
                                  triple.locked[axis] * triple.impulses[axis].xyz.x);
    }

    // Anchors that are joined use the world's axes, so that a bead's spin does not turn its warm start.
    TREADLE_INLINE void solve_slides(const Vec4<Real>& frame_b) {
        Triple triple;
        load_triple(triple, kSlideX);
        const Vector centres = body_row(slots_a_, kStartCentre).xyz - body_row(slots_b_, kStartCentre).xyz;
        const Vector apart = anchors_apart(centres, a_, arm_a_, b_, arm_b_);
        const Real slides =
            (1.0f - is_distance_) * (1.0f - triple.locked[0] * triple.locked[1] * triple.locked[2]);
        arm_b_ = where_positive(slides, arm_b_ + apart, arm_b_);
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            Vector direction = broadcast<Real>(unit_along(axis));
            if (any_positive(slides))
                direction = where_positive(slides, rotate(frame_b, direction), direction);
            if (axis == kSlideZ && any_positive(is_distance_))
                direction = where_positive(is_distance_, unit_or_zero(apart), direction);
            triple.axes[axis] = {direction, dot(direction, apart)};
        }
        const Vector pull =
            solve_triple(triple, kSlideX, triple.axes[0], inverse_mass_at(a_, arm_a_, b_, arm_b_),
                         a_.velocity_at(arm_a_) - b_.velocity_at(arm_b_), top_speed_, total_.linear);
        a_.apply_impulse(pull, cross(arm_a_, pull)),
            b_.apply_impulse(pull * Real(-1.0f), cross(pull, arm_b_));
    }

    // An impulse changes the `velocity` by `response` times it. Returns the impulse to add, and sets their
    // `total`.
    TREADLE_INLINE Vector solve_triple(Triple& triple, int first, const Freedom<Real>& first_limited,
                                       const Symmetric<Real>& response, Vector velocity, Real top_speed,
                                       Vector& total) const {
        Vector added{0.0f, 0.0f, 0.0f};
        // Sets an impulse along a direction to next(speed, inverse mass).
        const auto update = [&](Real& impulse, Vector direction, auto next) TREADLE_INLINE_LAMBDA {
            const Vector kick = response * direction;
            const Real wanted = next(dot(direction, velocity), dot(direction, kick)),
                       change = wanted - impulse;
            impulse = wanted, velocity = add_scaled(velocity, kick, change),
            added = add_scaled(added, direction, change);
        };
        if (phase_ != kWarmStart) {
            TREADLE_UNROLL
            for (int axis = 0; axis < 3; ++axis) {
                if (uses_ & kDrives << (first + axis)) drive(triple, first, axis, top_speed, update);
                if (uses_ & kRubs << (first + axis)) rub(triple, axis, update);
            }
            TREADLE_UNROLL
            for (int axis = 0; axis < 3; ++axis) {
                if (uses_ & kLimits << (first + axis))
                    limit(triple, axis, axis ? triple.axes[axis] : first_limited, top_speed, update);
            }
            if (first == kSlideX && uses_ & kIsTether) tether(triple, top_speed, update);
            if (uses_ & 7 * kLocks << first) added = added + lock(triple, response, velocity, top_speed);
        }
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            const Vector impulses = triple.impulses[axis].xyz;
            total =
                add_scaled(total, axis ? triple.axes[axis].direction : first_limited.direction, impulses.x);
            total = add_scaled(total, triple.axes[axis].direction, impulses.y + impulses.z);
            if (phase_ != kWarmStart) store(status().axes + first + axis, triple.impulses[axis]);
        }
        return added;
    }

    // A spring turns its bodies about their own centres before the anchors answer, and must be stable at
    // that. `leverage` is the mass that it has to move in the end, over the mass that it meets first.
    TREADLE_INLINE Real top_frequency(Real leverage) const {
        constexpr float kMostStep = 0.6f;  // radians of its swing in a substep
        return (kMostStep / kWholeTurn * pass_.frequency) / square_root(maximum(leverage, Real(1.0f)));
    }

    // A spring's impulse is for where the substep began, so relaxing leaves it.
    template <class Update>
    TREADLE_INLINE void drive(Triple& triple, int first, int axis, Real top_speed, Update update) const {
        const Vec4<Real> limits = triple.limits[axis],
                         motor = load(step_.joints, &step_.joints->axes[first + axis].speed);
        const Real mass = triple.impulses[axis].w;
        Real& impulse = triple.impulses[axis].xyz.y;
        update(
            impulse, triple.axes[axis].direction, [&](Real speed, Real inverse_mass) TREADLE_INLINE_LAMBDA {
                const Real top = top_frequency(mass * inverse_mass), frequency = minimum(motor.xyz.z, top);
                const AxisSettings<Real> settings{limits.xyz.x, limits.xyz.y, limits.xyz.z, limits.w,
                                                  motor.xyz.x,  motor.xyz.y,  frequency,    motor.w};
                const Drive<Real> own = drive_of(settings, triple.axes[axis].position, first + axis == kTwist,
                                                 mass, 1.0f / pass_.frequency, {top, top_speed});
                const Real most = own.most * (is_whole_ - triple.locked[axis]);
                const Real next = clamp(
                    impulse + ratio_or_zero(own.speed - speed - own.give * impulse, inverse_mass + own.give),
                    -most, most);
                return phase_ == kRelax ? select(own.give > 0.0f, impulse, next) : next;
            });
    }

    template <class Update>
    TREADLE_INLINE void rub(Triple& triple, int axis, Update update) const {
        const Real most =
            triple.limits[axis].xyz.z * (is_whole_ - triple.locked[axis]) * (1.0f / pass_.frequency);
        Real& impulse = triple.impulses[axis].xyz.z;
        update(impulse, triple.axes[axis].direction,
               [&](Real speed, Real inverse_mass) TREADLE_INLINE_LAMBDA {
                   return clamp(impulse - ratio_or_zero(speed, inverse_mass), -most, most);
               });
    }

    // By the nearer of its two.
    template <class Update>
    TREADLE_INLINE void limit(Triple& triple, int axis, const Freedom<Real>& freedom, Real top_speed,
                              Update update) const {
        const Real over = freedom.position - triple.limits[axis].xyz.x,
                   under = triple.limits[axis].xyz.y - freedom.position;
        const Real side = select(over < under, Real(1.0f), Real(-1.0f));
        const Real is_limited =
            select(triple.limits[axis].xyz.y < kUnlimited, is_whole_ - triple.locked[axis], Real(0.0f));
        Real& impulse = triple.impulses[axis].xyz.x;
        update(impulse, freedom.direction, [&](Real speed, Real inverse_mass) TREADLE_INLINE_LAMBDA {
            const OneSided<Real> stop =
                one_sided(pass_, ratio_or_zero(Real(1.0f), inverse_mass), minimum(over, under), top_speed);
            return select(is_limited > 0.0f, side * stop.total(side * impulse, side * speed), impulse);
        });
    }

    // As a spring if the rope is softer than its bodies are heavy, and otherwise as a limit.
    template <class Update>
    TREADLE_INLINE void tether(Triple& triple, Real top_speed, Update update) const {
        const Vec4<Real> moving = load(step_.joints, &step_.joints->tether),
                         rope = load(step_.joints, &step_.joints->tether.length);
        const Freedom<Real>& freedom = triple.axes[kSlideZ];
        const Real opening = moving.w + dot(freedom.direction, moving.xyz),
                   gap = rope.xyz.x + opening * elapsed_ - freedom.position,
                   give = rope.xyz.y * (pass_.frequency * pass_.frequency);
        Real& impulse = triple.impulses[kSlideZ].xyz.x;
        update(impulse, freedom.direction, [&](Real speed, Real inverse_mass) TREADLE_INLINE_LAMBDA {
            const Real stopping = one_sided(pass_, ratio_or_zero(Real(1.0f), inverse_mass), gap, top_speed)
                                      .total(-impulse, opening - speed);
            const Real lack = speed - opening - gap * pass_.frequency + give * impulse;
            const Real springing =
                phase_ == kRelax ? -impulse
                                 : maximum(ratio_or_zero(lack, inverse_mass + give) - impulse, Real(0.0f));
            return select(give > 0.0f, -select(give > inverse_mass, springing, stopping), impulse);
        });
    }

    // All the locked axes at once. Those that are far off, as after a teleport, come back slowly, since that
    // speed would become a swing as the arms turn.
    TREADLE_INLINE Vector lock(Triple& triple, const Symmetric<Real>& response, Vector velocity,
                               Real top_speed) const {
        const auto& [x, y, z] = triple.axes;
        const Vector mask{triple.locked[0], triple.locked[1], triple.locked[2]};
        const auto each = [&](auto value_of) TREADLE_INLINE_LAMBDA {
            return where_locked(mask, {value_of(0), value_of(1), value_of(2)});
        };
        const Vector errors =
            each([&](int axis) { return triple.axes[axis].position - triple.limits[axis].xyz.x; });
        const Vector speeds = each([&](int axis) { return dot(triple.axes[axis].direction, velocity); });
        const Vector totals = each([&](int axis) { return triple.impulses[axis].xyz.x; });
        const Real wanted = length(errors) * pass_.soft.bias_rate;
        const Real share = select(wanted > top_speed, top_speed / wanted, Real(1.0f)),
                   giving = share * pass_.soft.impulse_scale;
        Symmetric<Real> block = seen_along(response, x.direction, y.direction, z.direction);
        block.off = by_axis(block.off, {mask.y * mask.z, mask.x * mask.z, mask.x * mask.y});
        const Vector rigid =
            Factored<Real>(block, 0.0f).solve(add_scaled(speeds, errors, share * pass_.soft.bias_rate));
        const Vector change = where_locked(mask, rigid * (giving - 1.0f) - totals * giving);
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis)
            triple.impulses[axis].xyz.x = triple.impulses[axis].xyz.x + pick(change, axis);
        return x.direction * change.x + y.direction * change.y + z.direction * change.z;
    }

    static TREADLE_INLINE Vector where_locked(Vector mask, Vector values) {
        const Real zero = 0.0f;
        return {select(mask.x > zero, values.x, zero), select(mask.y > zero, values.y, zero),
                select(mask.z > zero, values.z, zero)};
    }

    TREADLE_INLINE void add_to_loads() {
        const Real per_step = 1.0f / step_.dt;
        store(&status().force,
              {add_scaled(load(&status(), &status().force).xyz, total_.linear, per_step), 0.0f});
        store(&status().torque,
              {add_scaled(load(&status(), &status().torque).xyz, total_.angular, per_step), 0.0f});
        TREADLE_ROLLED
        for (int lane = 0; (uses_ & kMayBreak) && lane < Lanes::kWidth; ++lane) {
            if (!break_if_overloaded(step_, slots_[lane])) continue;
            step_.joint_scratch[slots_[lane]].traits.w = 0.0f;
            set_lane(total_.linear, lane, {}), set_lane(total_.angular, lane, {});
        }
    }

    TREADLE_INLINE void add_to_warm_start() const {
        const auto& [pull, twist] = total_;
        store_warm_start(step_, slots_a_, a_.inverse_mass, load_warm_start(step_, slots_a_),
                         Spatial<Real>{pull, cross(arm_a_, pull) + twist});
        store_warm_start(step_, slots_b_, b_.inverse_mass, load_warm_start(step_, slots_b_),
                         Spatial<Real>{pull * Real(-1.0f), cross(pull, arm_b_) - twist});
    }

    const RigidStep& step_;
    const int* const slots_;
    const float elapsed_;
    BodySlots<Lanes> slots_a_, slots_b_;
    SolverBody<Real> a_, b_;
    unsigned uses_ = 0;  // by any lane
    Phase phase_;
    Pass pass_;
    Real top_speed_, is_distance_, is_cone_, is_whole_;
    Vector arm_a_, arm_b_, bending_{0.0f, 0.0f, 0.0f};
    Spatial<Real> total_{bending_, bending_};  // on a: a pull at its anchor, and a twist
};

}  // namespace treadle
