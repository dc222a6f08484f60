// Solves all of a substep's contacts at once, with Coulomb friction: projected Jacobi with momentum. Each
// contact moves only its own share of each particle's mass, so momentum is kept and no sum overshoots.
#pragma once

#include "cloth/surface/contacts.h"
#include "cloth/surface/obstacles.h"

namespace treadle {

template <class Lanes, class IndexOf>
TREADLE_INLINE auto vectors_of(Lanes lanes, const Push* first, IndexOf index_of) {
    const auto bits = lanes.gather(reinterpret_cast<const Row*>(first), [&](int lane) {
        return index_of(lane) * ptrdiff_t(sizeof(PushSums) / sizeof(Row));
    });
    return Vec3<typename Lanes::Real>{whole_number_in(bits.xyz.x), whole_number_in(bits.xyz.y),
                                      whole_number_in(bits.xyz.z)};
}

// On a CPU, only one thread does this.
TREADLE_INLINE void add_to(Push& push, Row steps) {
#ifdef __CUDACC__
    add_atomically(push.parts[0], int(steps.x)), add_atomically(push.parts[1], int(steps.y)),
        add_atomically(push.parts[2], int(steps.z));
#else
    using Reals = float __attribute__((vector_size(sizeof(Row)), may_alias));
    using Wholes = int __attribute__((vector_size(sizeof(Row)), may_alias));
    using Sums = unsigned __attribute__((vector_size(sizeof(Row)), may_alias));
    *reinterpret_cast<Sums*>(&push) +=
        Sums(__builtin_convertvector(*reinterpret_cast<const Reals*>(&steps), Wholes));
#endif
}

TREADLE_OUTLINE void push_body(const IslandView& view, const SurfaceContact& contact, Vec3<float> impulse,
                               int substep) {
    const SurfaceMember& member = view.member_of(contact.particles[0]);
    const auto end_of = [&](int which) {
        return view.start(contact.particles[which]) + unpack(view.movers[contact.particles[which]].move).xyz;
    };
    const Vec3<float> near = member.to.into(end_of(0) * contact.weights.x + end_of(1) * contact.weights.y +
                                            end_of(2) * contact.weights.z);
    const BodyCoupling with = ObstacleScene(view, member, substep).coupling();
    // The weights are only good to a share of the spacing, which would be a long lever on a small body.
    const Vec3<float> point =
        placed_body(with, contact.body)
            .surface_point(near, unrotate(member.to.rotation, unpack(contact.normal).xyz));
    const float mass = contact.excess.w;
    BodyContact(with).add_to_delta(contact.body, point,
                                   unrotate(member.to.rotation, impulse) * (-view.clock.frequency / mass),
                                   member.cloth.settings.particle_mass / mass);
}

// The part of its impulse that only undoes an overlap, and so gives no velocity.
TREADLE_INLINE Vec3<float> calm_impulse_of(const SurfaceContact& contact) {
    const Vec3<float> normal = unpack(contact.normal).xyz;
    const float pressure = maximum(dot(normal, unpack(contact.impulse).xyz), 0.0f);
    return normal * clamp(contact.bias * contact.excess.w, contact.calm_share * pressure, pressure);
}

class ContactSolver {
  public:
    TREADLE_INLINE explicit ContactSolver(const IslandView& view) : view_(view) {}

    // Once the contacts are made.
    TREADLE_INLINE void start() {
        constexpr float kRange = 16.0f;  // of one contact's push, in the deepest one's depths or in spacings
        count_ = view_.count(kContacts);
        longest_ = kRange * maximum(view_.island->deepest, view_.island->widest_spacing);
        unit_ = longest_ * 0x1p-28f;
    }

    TREADLE_INLINE int count() const { return count_; }

    // It goes on past each checkpoint only if enough contacts ask for that: any at the first, and then
    // one in a hundred. The answer is in the first of the
    // PushSums' turns. It ends with a barrier.
    template <class Team>
    TREADLE_INLINE void iterate(Team& team) const {
        constexpr int kFirstCheckpoint = 4, kLastStep = 43;
        if (count_ == 0) return;
        int last = kLastStep;
        TREADLE_ROLLED
        for (int step = 0, checkpoint = kFirstCheckpoint, passed = 0; step <= last; ++step) {
            const Iteration iteration{step, step < last ? step / (step + 3.0f) : 0.0f, step == checkpoint,
                                      passed == 0};
            int asking = 0;
            team.for_each(0, count_, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
                asking += update(lanes, view_.contacts + index, iteration);
            });
            int* unsolved = view_.island->unsolved + passed;
            if (asking) add_atomically(*unsolved, asking);
            team.sync();
            if (!iteration.is_checkpoint) continue;
            if (*unsolved <= (passed++ ? count_ / 100 : 0)) last = step + 1;
            checkpoint = 2 * checkpoint + 4;
        }
    }

    template <class Lanes>
    TREADLE_INLINE auto push_on(Lanes lanes, int index) const {
        return vectors_of(lanes, view_.pushes->turns, [&](int lane) { return index + lane; }) *
               typename Lanes::Real(unit_);
    }

    // The part of that which gives no velocity.
    TREADLE_INLINE Vec3<float> calm_part_of(int index) const {
        return vectors_of(SingleLane{}, &view_.pushes->calm, [&](int) { return index; }) * unit_;
    }

    TREADLE_INLINE void add_to_calm_part(int index, Vec3<float> more) const {
        if (dot(more, more) > 0.0f) add_to(view_.pushes[index].calm, to_row(more * (1.0f / unit_), 0.0f));
    }

    template <class Team>
    TREADLE_INLINE void set_calm_parts_aside(Team& team) const {
        team.for_each_single(count_, [&](int index) {
            const SurfaceContact& contact = view_.contacts[index];
            spread(SingleLane{}, &contact, calm_impulse_of(contact), &view_.pushes->calm);
        });
    }

    template <class Team>
    TREADLE_INLINE void push_bodies(Team& team, int substep) const {
        team.for_each_single(count_, [&](int index) {
            const SurfaceContact& contact = view_.contacts[index];
            if (contact.body)
                push_body(view_, contact, unpack(contact.impulse).xyz - calm_impulse_of(contact), substep);
        });
    }

  private:
    struct Iteration {
        int step;
        float momentum;
        bool is_checkpoint, minds_creep;
    };

    // A pinched contact undoes its overlap with only so much pressure. Beyond that it just lets it get no
    // deeper, which cloth can satisfy on both sides by keeping still. It grips as if it pressed on. One whose
    // `soft_bias` is negative does let it get deeper.
    template <class Real>
    TREADLE_INLINE Vec3<Real> within_cone(Vec3<Real> trial, Vec4<Real> cone, Real mass, Real soft_bias,
                                          Real& held) const {
        constexpr float kInsistence = 2.5f, kGrip = 32.0f;  // in the pressures that undo an unopposed overlap
        const auto [normal, friction] = cone;
        const Real along = dot(trial, normal), undoing = magnitude(soft_bias) * mass, most = longest_ * mass;
        const Real holding = select(soft_bias < 0.0f, Real(0.0f), along - undoing);
        const Real pressure =
            clamp(maximum(minimum(along, kInsistence * undoing), holding), Real(0.0f), most);
        const Real gripping =
            select(along > kInsistence * undoing, maximum(pressure, kGrip * undoing), pressure);
        const Vec3<Real> grip = add_scaled(trial, normal, -along);
        held = ratio_or_zero(minimum(friction * gripping, most), length(grip));
        return add_scaled(grip * minimum(held, Real(1.0f)), normal, pressure);
    }

    // Returns each contact's mass, and in `is_alone` whether it has all of its particles to itself.
    template <class Lanes, class Real>
    TREADLE_INLINE Real share_masses(Lanes lanes, const SurfaceContact* contacts, Real claim,
                                     Vec4<Real> weights, Real& is_alone) const {
        const Vec4<Real> scales =
            rows_of(lanes, contacts, &SurfaceContact::scales, [](int lane) { return lane; });
        Real mobility = 0.0f;
        is_alone = 1.0f;
        const auto add = [&](int which, Real weight, Real scale) TREADLE_INLINE_LAMBDA {
            const Real all = lanes.by_lane(
                [&](int lane) { return float(view_.pushes[contacts[lane].particles[which]].shares); });
            const Real parts = ratio_or_zero(all, claim_on(claim, weight));
            mobility = mobility + weight * scale * parts;
            is_alone = select(parts > 1.001f, Real(0.0f), is_alone);
        };
        add(0, weights.xyz.x, scales.xyz.x), add(1, weights.xyz.y, scales.xyz.y),
            add(2, weights.xyz.z, scales.xyz.z), add(3, weights.w, scales.w);
        return 1.0f / mobility;
    }

    // `first` is the first particle's Push.
    template <class Lanes, class Real>
    TREADLE_INLINE void spread(Lanes lanes, const SurfaceContact* contacts, Vec3<Real> impulse,
                               Push* first) const {
        const unsigned moving =
            positive_lanes(magnitude(impulse.x) + magnitude(impulse.y) + magnitude(impulse.z));
        if (!moving) return;
        Row impulses[Lanes::kWidth];
        lanes.store_rows(impulses, {impulse * Real(1.0f / unit_), 0.0f});
        TREADLE_ROLLED
        for (unsigned left = moving; left; left &= left - 1) {
            const int lane = Lanes::kWidth > 1 ? lowest_bit(left) : 0;
            TREADLE_UNROLL
            for (int which = 0; which < 4; ++which) {
                const float scale = (&contacts[lane].scales.x)[which];
                if (TREADLE_ON_GPU && scale == 0.0f) continue;
                const Row own = impulses[lane];
                add_to(first[contacts[lane].particles[which] * ptrdiff_t(sizeof(PushSums) / sizeof(Push))],
                       {own.x * scale, own.y * scale, own.z * scale, own.w * scale});
            }
        }
    }

    // At a checkpoint, returns how many ask for more steps.
    template <class Lanes>
    TREADLE_INLINE int update(Lanes lanes, SurfaceContact* contacts, Iteration iteration) const {
        using Real = typename Lanes::Real;
        constexpr int kStride = sizeof(SurfaceContact) / sizeof(Row);
        const auto place = [](int lane) { return kStride * lane; };
        const auto load = [&](const Row& row) TREADLE_INLINE_LAMBDA { return lanes.gather(&row, place); };
        const int turn = iteration.step & 1;
        auto [last, is_alone] = load(contacts->impulse);
        if (iteration.step >= 2 && !any_positive(1.0f - is_alone)) return 0;
        const Vec4<Real> weights = load(contacts->weights);
        const auto [normal, friction] = load(contacts->normal);
        auto [excess, mass] = load(contacts->excess);
        if (iteration.step == 0) {
            mass = share_masses(lanes, contacts, mass, weights, is_alone);
            lanes.scatter(&contacts->excess, place, {excess, mass});
        } else {
            const auto push = [&](int which) TREADLE_INLINE_LAMBDA {
                return vectors_of(lanes, view_.pushes->turns + turn,
                                  [&](int lane) { return contacts[lane].particles[which]; });
            };
            excess = add_scaled(excess,
                                push(0) * weights.xyz.x + push(1) * weights.xyz.y + push(2) * weights.xyz.z +
                                    push(3) * weights.w,
                                Real(unit_));
        }
        const Vec3<Real> trial = add_scaled(load(contacts->given[turn]).xyz, excess, -mass);
        const Real soft_bias = lanes.by_lane([&](int lane) { return contacts[lane].soft_bias; });
        Real held;  // over 1 if it sticks
        Vec3<Real> impulse = within_cone(trial, {normal, friction}, mass, soft_bias, held);
        if (iteration.step > 0) impulse = where_positive(is_alone, last, impulse);
        const Vec3<Real> ahead = add_scaled(impulse, impulse - last, Real(iteration.momentum));
        spread(lanes, contacts, ahead - load(contacts->given[1 - turn]).xyz, view_.pushes->turns + 1 - turn);
        lanes.scatter(&contacts->impulse, place, {impulse, is_alone});
        lanes.scatter(&contacts->given[1 - turn], place, {ahead, 0.0f});
        if (!iteration.is_checkpoint) return 0;
        return count_bits(
            positive_lanes((1.0f - is_alone) *
                           is_unsolved(lanes, contacts, excess, normal,
                                       select(held > 1.0f, Real(float(iteration.minds_creep)), Real(0.0f)))));
    }

    // One that is pinched stays as deep as it was, and more steps would not help it.
    template <class Lanes, class Real>
    TREADLE_INLINE Real is_unsolved(Lanes lanes, SurfaceContact* contacts, Vec3<Real> excess,
                                    Vec3<Real> normal, Real sticks) const {
        constexpr float kLoose = 0.02f, kCreep = 0.03f;  // in spacings, and in spacings a second
        constexpr float kProgress = 0.7f;
        const float spacing = view_.island->spacing, creep = kCreep * spacing * view_.clock.duration;
        const Real depth = -dot(excess, normal),
                   before = lanes.by_lane([&](int lane) { return contacts[lane].depth; });
        for (int lane = 0; lane < Lanes::kWidth; ++lane)
            contacts[lane].depth = minimum(contacts[lane].depth, lane_of(depth, lane));
        const Real slip = dot(excess, excess) - depth * depth;
        return maximum(minimum(depth - kLoose * spacing, kProgress * before - depth),
                       sticks * (slip - creep * creep));
    }

    const IslandView& view_;
    int count_;
    float longest_, unit_;
};

}  // namespace treadle
