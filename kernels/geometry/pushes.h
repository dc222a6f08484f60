// Pushing apart points that are too near each other.
//
// Pairs come in an order that differs from run to run. Pushes are summed as integers, so the result does not.
#pragma once

#include "core/atomics.h"
#include "geometry/neighbours.h"

namespace treadle {

// All the pushes on one point. Two numbers share each word, which halves the atomics.
struct alignas(16) PushSum {
    static constexpr float kSteps = 1 << 18;         // of the fixed-point sum, in one distance
    static constexpr unsigned kSqueezed = 1u << 31;  // a bit above the number of contacts

    long long x_and_y, contacts_and_z;

    static TREADLE_INLINE PushSum of(float x, float y, float z) {
        const auto word = [](int low, int high) { return static_cast<long long>((Bits(high) << 32) + low); };
        return {word(static_cast<int>(x), static_cast<int>(y)), word(1, static_cast<int>(z))};
    }

    TREADLE_INLINE bool is_touched() const { return contacts_and_z != 0; }
    TREADLE_INLINE bool is_squeezed() const { return contacts_and_z & kSqueezed; }

    // Contacts are solved all at once, and many of them would overshoot.
    TREADLE_INLINE Vec3<float> push(float distance) const {
        const int x = static_cast<int>(x_and_y), y = static_cast<int>((Bits(x_and_y) - x) >> 32);
        const int z = static_cast<int>(contacts_and_z >> 32), contacts = contacts_and_z & (kSqueezed - 1);
        const float scale = distance / (kSteps * maximum(1.0f, 0.25f * contacts));
        return {x * scale, y * scale, z * scale};
    }
};

struct PushOutcome {
    bool touched, squeezed;

    TREADLE_INLINE void add(PushOutcome other) { touched |= other.touched, squeezed |= other.squeezed; }
};

// Sums each point's share of the displacement that takes its pairs `distance` apart.
//
// rule.collides(lanes, own_of, other_of) is positive for the pairs that count. A pair separates along the
// direction between its rule.before(lanes, index_of), so that a point that has just passed another goes back.
template <class Rule>
struct Pushes {
    Rule rule;
    const Row* points;  // with their inverse masses
    PushSum* sums;
    float distance;
    float squeezed_gap;  // a point with a smaller gap is marked
    bool is_shared;      // between threads

    template <bool ToBoth, class Pairs>
    TREADLE_INLINE PushOutcome add(Pairs& pairs) const {
        PushOutcome outcome{};
        PushSum held{};
        pairs.for_each([&](auto lanes, auto own_of, auto other_of, int count) TREADLE_INLINE_LAMBDA {
            using Lanes = decltype(lanes);
            const auto collides = rule.collides(lanes, own_of, other_of);
            if (!any_positive(collides)) return;
            const Shares<Lanes> shares(*this, collides, own_of, other_of);
            for (int lane = 0; lane < count; ++lane) {
                if (!(shares.collides[lane] > 0.0f)) continue;
                const bool squeezed = shares.gap[lane] < squeezed_gap;
                outcome.touched = true, outcome.squeezed |= squeezed;
                const PushSum own = shares.of(0, lane);
                if constexpr (Pairs::kHasOneOwner) {
                    held.x_and_y += own.x_and_y, held.contacts_and_z += own.contacts_and_z;
                } else {
                    add_to(own_of(lane), own, squeezed);
                }
                if constexpr (ToBoth) add_to(other_of(lane), shares.of(1, lane), squeezed);
            }
        });
        if constexpr (Pairs::kHasOneOwner) {
            if (outcome.touched) add_to(pairs.own, held, outcome.squeezed);
        }
        return outcome;
    }

  private:
    // A pack of pairs, and the pushes on their two ends.
    template <class Lanes>
    struct Shares {
        using Real = typename Lanes::Real;

        float collides[Lanes::kWidth], gap[Lanes::kWidth], pushes[2][3][Lanes::kWidth];

        template <class OwnOf, class OtherOf>
        TREADLE_INLINE Shares(const Pushes& all, Real counts, OwnOf own_of, OtherOf other_of) {
            const Vec4<Real> own = Lanes::gather(all.points, own_of),
                             other = Lanes::gather(all.points, other_of);
            const Vec3<Real> side =
                unit_or_zero(all.rule.before(Lanes{}, own_of) - all.rule.before(Lanes{}, other_of));
            const Real along = dot(own.xyz - other.xyz, side);
            const auto share = [&](Real inverse_mass) TREADLE_INLINE_LAMBDA {
                return ratio_or_zero(PushSum::kSteps * inverse_mass * (all.distance - along),
                                     all.distance * (own.w + other.w));
            };
            store(0, side * share(own.w)), store(1, side * -share(other.w));
            Lanes::store(collides, counts), Lanes::store(gap, along);
        }

        TREADLE_INLINE void store(int end, Vec3<Real> push) {
            Lanes::store(pushes[end][0], push.x), Lanes::store(pushes[end][1], push.y);
            Lanes::store(pushes[end][2], push.z);
        }

        TREADLE_INLINE PushSum of(int end, int lane) const {
            return PushSum::of(pushes[end][0][lane], pushes[end][1][lane], pushes[end][2][lane]);
        }
    };

    TREADLE_INLINE void add_to(int index, PushSum push, bool squeezed) const {
        PushSum& sum = sums[index];
        if (is_shared) {
            add_atomically(sum.x_and_y, push.x_and_y),
                add_atomically(sum.contacts_and_z, push.contacts_and_z);
            if (squeezed)
                set_bits_atomically(reinterpret_cast<Bits&>(sum.contacts_and_z), PushSum::kSqueezed);
        } else {
            sum.x_and_y += push.x_and_y;
            sum.contacts_and_z = (sum.contacts_and_z + push.contacts_and_z) | squeezed * PushSum::kSqueezed;
        }
    }
};

}  // namespace treadle
