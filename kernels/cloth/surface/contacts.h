// Turns near pairs into the contacts of one substep.
#pragma once

#include "cloth/surface/proximity.h"

namespace treadle {

constexpr float kClaimSteps = 1 << 12;

// Two features as of some time within the substep, extended along their plane to its ends.
struct Approach {
    Vec3<float> normal;
    Vec3<float> move;  // of the first, relative to the second
    float start, end;  // their distances
};

struct ContactTerms {
    float gap;
    float most_bias;  // an overlap is halved in each substep, by this much at the most
    float friction;
    float priority;  // multiplies its claim
    int body;
    bool insists;    // on undoing an overlap, though pinched. All do while there are knots, since untangling
                     // has to force its way
    bool gives_way;  // it only presses lightly, however deep the overlap gets
};

// The mean of the particles', by their weights.
TREADLE_INLINE float friction_at(const IslandView& view, const int* particles, Vec4<float> weights) {
    const float parts[4] = {weights.xyz.x, weights.xyz.y, weights.xyz.z, weights.w};
    float sum = 0.0f, total = 0.0f;
    TREADLE_UNROLL
    for (int which = 0; which < 4; ++which)
        sum += magnitude(parts[which]) * view.movers[particles[which]].wanted.w,
            total += magnitude(parts[which]);
    return sum / total;
}

// What a contact claims of a particle's mass, in whole steps.
template <class Real>
TREADLE_INLINE Real claim_on(Real claim, Real weight) {
    return select(magnitude(weight) > 0.0f, round_down(claim * magnitude(weight) * kClaimSteps) + 1.0f,
                  Real(0.0f));
}

template <class Real>
TREADLE_INLINE Real slips_fast(Vec3<Real> move, Vec3<Real> normal, Real gap) {
    return dot(move, move) - dot(normal, move) * dot(normal, move) - 0.25f * gap * gap;
}

// A plane from the start would stop features that only pass each other. So a fast pair goes on for as long as
// it cannot cross, and takes its plane there. Returns the share of the substep that is left.
TREADLE_INLINE float advance(Proximity<float>& near, const Quartet<float>& starts,
                             const Quartet<float>& moves, bool are_edges, float gap) {
    constexpr int kMostSteps = 3;
    float left = 1.0f;
    TREADLE_ROLLED
    for (int step = 0; step < kMostSteps; ++step) {
        const float kept = 0.5f * minimum(near.distance, gap),
                    end = starts.moved(moves, 1.0f).separation(near.normal, are_edges);
        left *= end < kept ? (kept - end) / (near.distance - end) : 0.0f;
        near = proximity_of(starts.moved(moves, 1.0f - left), are_edges);
        if (near.distance < gap || left == 0.0f) break;
    }
    return left;
}

// One thread's part in making them.
class ContactMaker {
  public:
    TREADLE_INLINE ContactMaker(const IslandView& view, Thinning thinning)
        : view(view), thinning_(thinning) {}

    TREADLE_INLINE void add(const int* particles, Vec4<float> weights, const Approach& approach,
                            ContactTerms terms) {
        if (!(approach.end < kContactReach * terms.gap) ||
            !thinning_.keeps(particles[0] + 31u * particles[1], particles[2] + 31u * particles[3]))
            return;
        // A point that is nearly on a pin would fling the particle beside it.
        constexpr float kLeastLever = 0.2f;
        const float parts[4] = {weights.xyz.x, weights.xyz.y, weights.xyz.z, weights.w};
        float scales[4], movable = 0.0f;
        bool is_pinched = false;
        TREADLE_UNROLL
        for (int which = 0; which < 4; ++which) {
            const Mover& mover = view.movers[particles[which]];
            is_pinched |= mover.is_pinched;
            scales[which] = parts[which] * mover.start.w,
            movable += mover.start.w > 0.0f ? magnitude(parts[which]) : 0.0f;
        }
        if (!(movable > kLeastLever)) return;
        const float bias = clamp(0.5f * (terms.gap - approach.start), 0.0f, terms.most_bias);
        const float spare = approach.end - (minimum(approach.start, terms.gap) + bias);
        const Vec3<float> excess =
            add_scaled(approach.move, approach.normal, spare - dot(approach.normal, approach.move));
        // Those that are deep get more of the mass than those that only may close.
        const float claim = clamp(0.25f - 4.0f * spare / terms.gap, 0.02f, 1.0f) * terms.priority;
        TREADLE_UNROLL
        for (int which = 0; which < 4; ++which) {
            if (parts[which] != 0.0f)
                view.add(view.pushes[particles[which]].shares,
                         static_cast<int>(claim_on(claim, parts[which])));
        }
        // An overlap that is wedged takes far more than its own depth to undo, and none of that may be felt.
        const float squeezed = clamp(8.0f * bias / terms.gap - 0.5f, 0.0f, 1.0f);
        const float calm_share = squeezed * ratio_or_zero(bias, maximum(-spare, bias));
        deepest = maximum(deepest, -spare);
        SurfaceContact contact{{particles[0], particles[1], particles[2], particles[3]},
                               to_row(weights.xyz, weights.w),
                               {scales[0], scales[1], scales[2], scales[3]},
                               to_row(approach.normal, terms.friction),
                               to_row(excess, claim),
                               {},
                               {},
                               bias,
                               is_pinched && !terms.insists && !view.count(kKnots) ? bias : 0.0f,
                               calm_share,
                               squeezed < 1.0f || bias < 0.5f * -spare ? kLargestFloat : 0.0f,
                               terms.body};
        if (terms.gives_way) {
            constexpr float kLightPress = 0.05f;  // of the gap
            contact.bias = contact.calm_share = contact.depth = 0.0f;
            contact.soft_bias = -kLightPress * terms.gap;
        }
        view.append(kContacts, view.contacts, contact);
    }

    template <bool AreEdges, class Lanes>
    TREADLE_INLINE void add_pairs(Lanes lanes, FeaturePair* pairs) {
        using Real = typename Lanes::Real;
        const Real gap = planes_of(lanes, pairs).w, reach = kContactReach * gap;
        if (!any_positive(gap)) return;
        const Quartet<Real> starts = quartet_of(lanes, view, pairs, &Mover::start),
                            moves = quartet_of(lanes, view, pairs, &Mover::wanted);
        const Proximity<Real> near = proximity_of(starts, AreEdges);
        lanes.scatter(&pairs->plane, [](int lane) { return 2 * lane; }, {near.normal, gap});
        const Vec3<Real> move = moves.mixed(near.weights);
        const Real rise = dot(near.normal, move), slips = slips_fast(move, near.normal, gap);
        // At the end of an edge, that particle has a contact of its own with the other's triangle.
        const Real closes = AreEdges ? minimum(reach - near.distance - rise, near.is_inside(true))
                                     : reach - near.distance - rise;
        const Real may_close = reach - starts.moved(moves, 1.0f).separation(near.normal, AreEdges);
        TREADLE_ROLLED
        for (unsigned left = positive_lanes(
                 minimum(select(slips > 0.0f, may_close, closes), minimum(gap, near.distance)));
             left; left &= left - 1) {
            const int lane = lowest_bit(left);
            const Proximity<float> own{lane_of(near.weights, lane), lane_of(near.normal, lane),
                                       lane_of(near.distance, lane)};
            add_pair(pairs[lane], AreEdges, own, lane_of(move, lane), lane_of(slips, lane) > 0.0f);
        }
    }

    const IslandView& view;
    float deepest = 0.0f;

  private:
    TREADLE_INLINE void add_pair(const FeaturePair& pair, bool are_edges, Proximity<float> near,
                                 Vec3<float> move, bool is_fast) {
        if (is_recovering(view, pair, are_edges)) return;
        const float start = near.distance, gap = pair.plane.w;
        float left = 1.0f;
        if (is_fast) {
            const Quartet<float> moves = quartet_of(SingleLane{}, view, &pair, &Mover::wanted);
            left = advance(near, quartet_of(SingleLane{}, view, &pair, &Mover::start), moves, are_edges, gap);
            if (are_edges && !(near.is_inside(true) > 0.0f)) return;
            move = moves.mixed(near.weights);
        }
        add(pair.particles, near.weights,
            {near.normal, move, start, near.distance + left * dot(near.normal, move)},
            {gap, gap, friction_at(view, pair.particles, near.weights), 1.0f});
    }

    const Thinning thinning_;
};

}  // namespace treadle
