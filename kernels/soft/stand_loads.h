// What a soft body hands over to its stands at the end of a frame: see soft/stands.h. Loads are the
// accelerations that the stand would have if it were free, by its modes.
#pragma once

#include "soft/ballast.h"
#include "soft/motion.h"
#include "soft/stands.h"

namespace treadle::soft {

constexpr float kPayingTime = 0.25f;   // s, for a debt where it bears. Less would feed the soft body's wobble
constexpr float kRidingTime = 0.05f;   // s and three frames without a load, after which it has left
constexpr float kLeastLoad = 1e-3f;    // in its weights. A body with no load looks for no loan
constexpr float kMostLent = 1e4f;      // of the stand's mass. More would be lost to rounding
constexpr float kFirstHolding = 5.0f;  // in its weights
constexpr float kLoadGrowth = 1.2f;    // in a frame
constexpr float kMostThrow = 360.0f;   // in its sizes a second squared

// The soft body in a frame.
struct Rider {
    WholeMotion before, after;  // in the world
    float mass;
    float speed;  // of its fastest part
};

// What the contacts have given.
TREADLE_INLINE Spatial<float> load_of(const PushedBody& copy, const Stand& stand, const BodyProxy& body,
                                      const Modes& modes) {
    const Spatial<float> gain = modes.of(Spatial<float>{copy.delta.velocity, copy.delta.spin} - stand.kick) *
                                (1.0f / (copy.delta.seconds * stand.sharers));
    const Spatial<float> load =
        by_mode([](float own, float freedom) { return own / freedom; },
                Spatial<float>{gain.linear, body.shape->inertia * gain.angular}, stand.freedom);
    return {load.linear, body.shape->inverse_inertia * load.angular};
}

// The load that would change the rider's momentum as the frame has.
TREADLE_INLINE Spatial<float> gain_of(const Rider& rider, const BodyProxy& body, const Modes& modes,
                                      float dt) {
    const Vector linear = rider.after.velocity - rider.before.velocity,
                 arm = lerp(rider.before.centre, rider.after.centre, 0.5f) -
                       add_scaled(body.centre, body.velocity, 0.5f * dt);
    const Spatial<float> gain =
        modes.of({linear, rider.after.momentum() - rider.before.momentum() + cross(arm, linear)});
    return Spatial<float>{gain.linear, body.shape->inverse_inertia * gain.angular} *
           (rider.mass * body.inverse_mass / dt);
}

// The load without the rider's inertia. Of all that holds the rider up, this stand has some share. Unless
// that is nearly all, its part acts where it is pressed.
TREADLE_INLINE Spatial<float> outside_load(const Spatial<float>& load, const Spatial<float>& gain,
                                           float weight, float& alone) {
    if (!(load.linear.x > 0.0f)) return load;
    const float total = maximum(weight - gain.linear.x, load.linear.x), share = load.linear.x / total;
    alone = clamp(5.0f * share - 3.75f, 0.0f, 1.0f);
    return load + gain * (alone * share) + load * ((1.0f - alone) * minimum(gain.linear.x / total, 1.0f));
}

// Where it seems to be held, a load grows only so fast, since it may break loose. Friction's hold also fades
// with the load on it, which is now `pressing`. No load is over the `limit`.
TREADLE_INLINE Spatial<float> holdable(const Spatial<float>& wanted, const Spatial<float>& last,
                                       const Spatial<float>& freedom, float pressing, float weight,
                                       float limit) {
    const float kept = minimum(
        kLoadGrowth * (magnitude(pressing) + weight) / (magnitude(last.linear.x) + weight), kLoadGrowth);
    return by_mode(
        [&](float own, float before, float free) {
            const float most =
                (own * before > 0.0f ? kept * magnitude(before) : 0.0f) + kFirstHolding * weight;
            const float bound = free < 0.5f ? minimum(most, limit) : limit;
            return clamp(own, -bound, bound);
        },
        wanted, last, freedom);
}

// A debt is paid at once where the stand slides, and is forgiven where its supports would only take it.
TREADLE_INLINE Spatial<float> sliding_load(const Stand& stand, const Spatial<float>& load,
                                           const Spatial<float>& slip, Spatial<float>& debt, float ratio,
                                           float dt) {
    const Spatial<float> urgency = by_mode(
        [&](float freedom) { return clamp(4.0f * freedom * clamp(ratio, 1.0f, 4.0f) - 0.4f, 0.0f, 1.0f); },
        stand.freedom);
    // It may end the `slip` that the stand will have, and throw it at no more than twice the rider's speed.
    debt = by_mode(
        [&](float owed, float freedom, float own, float ahead) {
            const float most = 2.0f * stand.speed, scale = 1.0f / maximum(freedom, 0.25f);
            return clamp(owed, (minimum(-ahead, 0.0f) - most) * scale,
                         (maximum(-ahead, 0.0f) + most) * scale) *
                   (0.8f + 0.2f * own);
        },
        debt, stand.freedom, urgency, slip);
    return load + urgency * debt * (1.0f / dt);
}

TREADLE_INLINE Spatial<float> settle(Stand& stand, const PushedBody& copy, const BodyProxy& body,
                                     const Modes& modes, const Spatial<float>& last, const Rider& rider,
                                     Vector gravity) {
    const float dt = copy.delta.seconds, ratio = rider.mass * body.inverse_mass, weight = length(gravity);
    const Spatial<float> load = load_of(copy, stand, body, modes), gain = gain_of(rider, body, modes, dt);
    stand.speed = maximum(rider.speed, 0.8f * stand.speed), stand.seconds = dt;
    stand.idle = load.linear.x > 0.1f * length(load.linear) ? 0.0f : stand.idle + dt;
    stand.ridden = stand.idle == 0.0f || (stand.ridden > 0.0f && stand.idle < kRidingTime + 3.0f * dt)
                       ? stand.ridden + dt
                       : 0.0f;

    const Spatial<float> outside = outside_load(load, gain, ratio * weight, stand.alone);
    const Spatial<float> debt = modes.of(stand.debt) + (load - last) * dt;
    // That of a landing or a bounce is paid sooner.
    const float paying = stand.idle > 0.0f ? dt : maximum(minimum(stand.ridden, kPayingTime), dt);
    Spatial<float> bearing = outside + debt * (1.0f / paying), sliding_debt = debt;
    bearing.linear.x = maximum(bearing.linear.x, kLeastLoad * weight);
    const Spatial<float> slip =
        modes.of({body.velocity - rider.before.velocity, {}}) + stand.freedom * modes.of(stand.push) * dt;
    const bool is_ridden = stand.ridden > 0.0f;
    // A load that came late and moved a small stand far would throw it from side to side in its dent.
    const float limit = is_ridden ? maximum(kMostThrow * modes.rim, weight) : kLargestFloat;
    const Spatial<float> sliding = holdable(sliding_load(stand, load, slip, sliding_debt, ratio, dt), last,
                                            stand.freedom, bearing.linear.x, weight, limit);
    stand.debt = is_ridden ? modes.in_world(where_bearing(debt, sliding_debt)) : Spatial<float>{};
    stand.load = modes.in_world(holdable(load, last, stand.freedom, bearing.linear.x, weight, limit));

    const Vector arm = rider.after.centre - copy.after.centre;
    const float lent = maximum(ratio, minimum(outside.linear.x / weight, 1.2f * stand.lent_mass + ratio));
    // The loan outlasts the load, or the end of that would be taken for a blow.
    stand.lent_mass = dot(load.linear, load.linear) + dot(last.linear, last.linear) > 0.0f || is_ridden
                          ? minimum(lent, kMostLent)
                          : 0.0f;
    // With less than its own shape has, the stand would rock on its supports.
    const float spread =
        maximum(dot(arm, arm) + rider.after.mean_moment(), 1.0f / smallest(body.shape->inverse_moments));
    stand.lent_moment = stand.lent_mass * minimum(spread / (modes.rim * modes.rim), 1.0f);
    return is_ridden ? where_bearing(bearing, sliding) : load;
}

TREADLE_INLINE void lend(const Stand& stand, Impulse& impulse) {
    const auto steps = [](float share) {
        return static_cast<long long>(clamp(share, 0.0f, kMostLent) * kImpulseSteps);
    };
    add_atomically(impulse.lent_mass, steps(stand.lent_mass)),
        add_atomically(impulse.lent_moment, steps(stand.lent_moment));
}

// Rewrites the copy so that it hands over a steady load.
TREADLE_OUTLINE void load_stand(const DeformableRecord& item, const DeformableFrame& frame, PushedBody& copy,
                                Stand& stand, const Rider& rider, float duration) {
    const BodyProxy& body = frame.proxies[copy.slot];
    finish_substep(copy, body, duration);
    if (copy.holds) return load_mount(copy, stand, unit_or_zero(frame.gravity), duration);
    const Modes modes(body, frame.gravity);
    const BodyLoad last = last_load_on(item, frame, copy.slot);
    const float seconds = copy.delta.seconds;
    const Spatial<float> gain =
        modes.in_world(
            settle(stand, copy, body, modes, modes.of({last.linear, last.angular}), rider, frame.gravity)) *
        seconds;
    lend(stand, frame.impulses[copy.slot]);
    // The hand-over finishes one more substep.
    copy.delta = {{}, gain.linear, gain.angular, {}, {}, seconds - duration};
    copy.sharers = copy.ballast = 1.0f, copy.contacts = copy.last_contacts;
}

// After a barrier.
template <class Team>
TREADLE_INLINE void load_stands(Team& team, const Body& body, const Obstacles& obstacles, const Rider& rider,
                                const Bulk& bulk) {
    const DeformableRecord& item = obstacles.item();
    const DeformableFrame& frame = obstacles.frame();
    Stand* known = next_output(item, frame).extra<SoftMemory>(kMemories)->stands;
    team.for_each_single(maximum(item.work->pushed_count, kKnownStands), [&](int index) {
        const bool is_so = index < item.work->pushed_count && body.stands[index].name != 0.0f;
        if (is_so)
            load_stand(item, frame, item.work->pushed[index], body.stands[index], rider,
                       obstacles.duration());
        if (index < item.work->pushed_count && (!is_so || item.work->pushed[index].holds))
            ask_for_ballast(frame, item.work->pushed[index], bulk);
        if (index < kKnownStands) known[index] = is_so ? body.stands[index] : Stand{};
    });
}

// A sleeping body keeps up its loads, and so its loans.
template <class Team>
TREADLE_INLINE void keep_lending(Team& team, const DeformableRecord& item, const DeformableFrame& frame) {
    if (!next_output(item, frame).status->asleep) return;
    team.for_each_single(kKnownStands, [&](int index) {
        const Stand& stand = last_output(item, frame).extra<SoftMemory>(kMemories)->stands[index];
        if (stand.name >= 1.0f && stand.name <= frame.body_count)
            lend(stand, frame.impulses[static_cast<int>(stand.name) - 1]);
    });
}

}  // namespace treadle::soft
