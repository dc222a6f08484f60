// Finds the bodies that are trapped between a load and something immovable.
//
// A load passes from body to body through contacts whose normals are similar, and each body keeps the
// greatest in `loads`. Support then passes back from the far end. A body is trapped once its supports
// surround the line of its load. `reach` has a bit for each direction around that line, and `support` is the
// contact best aligned with it.
#pragma once

#include "rigid/contacts.h"
#include "rigid/rounds.h"

namespace treadle {

// A manifold as one body pushing the other. Its number is twice the pair's, plus one if a pushes b.
struct Thrust {
    int pair, from, to;
    Vec3<float> direction;
};

TREADLE_INLINE Thrust thrust_at(const RigidStep& step, int number) {
    const Manifold& manifold = step.after.all[number >> 1];
    if (number & 1) return {number >> 1, manifold.a, manifold.b, manifold.normal * -1.0f};
    return {number >> 1, manifold.b, manifold.a, manifold.normal};
}

// Positive floats order as their bits do, so the greatest key has the greatest value.
TREADLE_INLINE Bits thrust_key(float value, int number) { return Bits{bits_of(value)} << 32 | number; }
TREADLE_INLINE float value_of(Bits key) { return float_of(key >> 32); }
TREADLE_INLINE Thrust thrust_of(const RigidStep& step, Bits key) {
    return thrust_at(step, static_cast<int>(key));
}

// Notes which of a loaded manifold's points touch or soon will, and how fast.
TREADLE_INLINE void note_engagement(const RigidStep& step, int pair, const Body& a, const Body& b) {
    const Manifold& manifold = step.after.all[pair];
    const auto row = columns_at<SingleLane>(step, place_of(step, pair));
    const Vec3<float> normal = manifold.normal, tilting = cross(normal, a.spin - b.spin);
    const float parting = dot(normal, a.velocity - b.velocity - cross(b.spin, row.vector(kOffset)));
    const float skin = kSkin * step.scene.bodies[manifold.a].shape->inner,
                falling = length(step.gravity) * step.dt;
    int engaged = 0;
    float fastest = -kLargestFloat;
    for_each_point([&](int index) TREADLE_INLINE_LAMBDA {
        const float speed = -parting - dot(tilting, row.point(index).vector(kArm));
        if (index < manifold.count && manifold.gaps[index] < skin + (speed + falling) * step.dt)
            engaged |= 1 << index, fastest = maximum(fastest, speed);
    });
    step.pair_scratch[pair].engaged = engaged, step.pair_scratch[pair].approach = fastest;
}

// Calls visit(pair) for those with an engaged point. They are in the worklist until the substeps start.
template <class Team, class Visit>
TREADLE_INLINE void for_each_engaged(Team& team, const RigidStep& step, Visit visit) {
    team.for_each_single(step.counters->engaged_pairs, [&](int entry) { visit(step.worklist[entry]); });
}

// Calls visit(point) in the world, for each engaged point.
template <class Visit>
TREADLE_INLINE void visit_engaged(const RigidStep& step, int pair, Visit visit) {
    const Manifold& manifold = step.after.all[pair];
    const Body owner = body_at(step.scene, manifold.a);
    TREADLE_ROLLED
    for (int index = 0; index < manifold.count; ++index) {
        if (step.pair_scratch[pair].engaged >> index & 1)
            visit(owner.position + rotate(owner.rotation, unpack(manifold.points[index]).xyz));
    }
}

constexpr Bits kSurrounded = 0xffff;

TREADLE_INLINE bool is_trapped(const BodyScratch& scratch) {
    return *static_cast<const volatile Bits*>(&scratch.reach) == kSurrounded;
}

// A Kind of load provides:
//   kLeastCosine                  between the two contacts of a body that passes it on
//   source(step, thrust)          the load that starts at a contact, or 0
//   is_felt(step, load, slot)     whether that body takes part
//   is_ground(step, thrust)       whether a movable body that takes no part still holds it
//   reach(step, load, support)    the bits that a support adds
template <class Kind>
TREADLE_INLINE bool pass_load_on(const RigidStep& step, int number, int layer) {
    const Thrust thrust = thrust_at(step, number);
    const int side = layer % 2;
    const Bits borne = step.body_scratch[thrust.from].loads[side];
    if (layer > 0 && !(borne && dot(thrust_of(step, borne).direction, thrust.direction) > Kind::kLeastCosine))
        return false;
    if (!is_movable(step, thrust.to)) return false;
    const float load = layer > 0 ? value_of(borne) : Kind::source(step, thrust);
    if (!Kind::is_felt(step, load, thrust.to)) return false;
    Bits* loads = step.body_scratch[thrust.to].loads;
    raise_atomically(loads[1 - side], thrust_key(load, number));
    return thrust_key(load, number) > loads[side];
}

template <class Kind>
TREADLE_OUTLINE bool pass_support_back(const RigidStep& step, int number) {
    const Thrust thrust = thrust_at(step, number);
    BodyScratch& own = step.body_scratch[thrust.from];
    const Thrust load = thrust_of(step, own.loads[0]);
    const float cosine = dot(load.direction, thrust.direction);
    if (cosine <= (is_movable(step, thrust.to) ? Kind::kLeastCosine : 0.5f)) return false;
    if (is_movable(step, thrust.to)) {
        const BodyScratch& next = step.body_scratch[thrust.to];
        const bool holds = is_trapped(next) && dot(thrust_of(step, next.loads[0]).direction,
                                                   thrust.direction) > Kind::kLeastCosine;
        if (!holds &&
            !(!Kind::is_felt(step, value_of(own.loads[0]), thrust.to) && Kind::is_ground(step, thrust)))
            return false;
    }
    const Bits reach = Kind::reach(step, load, thrust), before = *static_cast<volatile Bits*>(&own.reach);
    raise_atomically(own.support, thrust_key(cosine, number));
    set_bits_atomically(own.reach, reach);
    return (before | reach) != before;
}

// Afterwards each body's load is in loads[0]. It ends with a barrier.
template <class Kind, class Team>
TREADLE_INLINE void find_trapped(Team& team, Rounds<Team>& rounds, const RigidStep& step) {
    constexpr int kMostLayers = 32;
    const auto for_each_body = [&](auto visit) {
        team.for_each_single(step.scene.slots, [&](int slot) { visit(step.body_scratch[slot]); });
    };
    const auto for_each_thrust = [&](auto pass) {
        for_each_engaged(team, step, [&](int pair) {
            if (pass(2 * pair) | pass(2 * pair + 1)) rounds.note_change();
        });
    };
    for_each_body([](BodyScratch& body) { body.loads[0] = body.loads[1] = body.support = body.reach = 0; });
    team.sync();
    // A round reads one of the `loads` and raises the other, so that the order of threads changes nothing.
    int side = 0;
    for (int layer = 0; layer < kMostLayers; ++layer) {
        for_each_body([&](BodyScratch& body) {
            if (body.loads[side]) raise_atomically(body.loads[1 - side], body.loads[side]);
        });
        for_each_thrust([&](int number) { return pass_load_on<Kind>(step, number, layer); });
        side = 1 - side;
        if (!rounds.has_changed()) break;
    }
    for_each_body([&](BodyScratch& body) { body.loads[0] = body.loads[side]; });
    team.sync();
    // Bits are only ever added, so this ends, and always with the same ones.
    do {
        for_each_thrust([&](int number) {
            return step.body_scratch[thrust_at(step, number).from].loads[0] &&
                   pass_support_back<Kind>(step, number);
        });
    } while (rounds.has_changed());
}

}  // namespace treadle
