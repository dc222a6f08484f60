// One substep: a prediction, and then Newton's steps until they settle. Most substeps take one.
#pragma once

#include "ropes/knots.h"
#include "ropes/search.h"
#include "ropes/timing.h"

namespace treadle::ropes {

constexpr float kAirDensity = 1.2f;
constexpr float kMostTurn = 0.6f;      // radians in one of Newton's steps
constexpr float kWildTurn = 3.0f;      // a solve that asks for more has contacts that contradict each other
constexpr float kSettledTurn = 0.06f;  // it leaves a strain of half its square

// Air drags across the rope, by the square of the speed.
template <class Rod>
TREADLE_INLINE Vector after_forces(const Rod& rod, int index) {
    const auto& node = rod.nodes[index];
    const RopeRecord& record = rod.record;
    const Vector velocity = node.velocity * (1.0f / (1.0f + record.item.damping * rod.step)) + rod.fall;
    const Vector tangent =
        tangent_of(rod.nodes[rod.has_segment(index) ? index : maximum(index - 1, 0)].rotation);
    const Vector wind = rod.obstacles.frame().wind;
    const float caught = kAirDensity * record.drag * length(across(wind - node.velocity, tangent)) *
                         rod.step / (record.density * kHalfTurn * rod.radius);
    return add_scaled(velocity, across(wind - velocity, tangent), caught / (1.0f + caught));
}

// A holder's whole turn gives the roll, so that no error gathers. A rope's pins carry it along without twist.
template <class Kind>
TREADLE_INLINE void turn_clamp(const Rod<Kind>& rod, int index) {
    auto& node = rod.nodes[index];
    const DeformableRecord& item = rod.record.item;
    const bool is_pin = item.attachments[item.attachment_at(index)].kind <= kOnTarget;
    const Quaternion* rest = item.model_as<RopeModel>().rest_rotations + item.member * rod.count;
    const Quaternion turned =
        is_pin && !Kind::kIsHair ? node.rotation : compose(rod.hold(index).rotation, rest[index]);
    node.rotation = aligned(turned, rod.chord(index)), node.clamp_spin = {};
}

template <class Team, class Kind>
TREADLE_INLINE void predict(Team& team, Rod<Kind>& rod, bool starts_frame) {
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        node.velocity = node.free_velocity = after_forces(rod, index);
        if (!(node.flags & kIsHeld)) return;
        node.velocity = (rod.hold(index).position - rod.origin - node.position) * rod.rate;
    });
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        if (node.flags & kIsClamped) turn_clamp(rod, index);
        node.is_buckled = false;
        if constexpr (!Kind::kIsHair) {
            if (rod.record.item.span_count) follow_tethers(rod, index, starts_frame);
            node.is_buckled = rod.is_taut(index) && starts_short(rod, index);
        }
    });
}

// Takes what the solve gave, and finds whether the step was too long to trust.
template <class Kind>
TREADLE_INLINE int advance(const Rod<Kind>& rod, int index) {
    auto& node = rod.nodes[index];
    node.velocity = node.velocity + as<float>(node.change.linear);
    const Vector strayed = (node.velocity - node.searched_velocity) * rod.step;
    const float margin = margin_of(rod, index);
    int found = dot(strayed, strayed) > margin * margin ? kStrayed : 0;
    if (!rod.has_segment(index)) return found;

    const Vector spin = as<float>(node.change.angular), turn = no_longer_than(spin * rod.step, kMostTurn);
    const Vector swing = cross(turn, tangent_of(node.rotation));
    node.rotation = normalised(compose(rotation_by(turn), node.rotation));
    if (dot(spin, spin) * (rod.step * rod.step) > kWildTurn * kWildTurn) found |= kWild;
    if (node.flags & kIsClamped) node.clamp_spin = node.clamp_spin + spin;
    // The solve was only stable for a tension up to about twice the one that it assumed.
    const float load = length(as<float>(node.force));
    const bool is_jerked = load > 2.0f * node.load + 0.25f * node.mass * node.length * rod.rate;
    node.load = maximum(load, 0.5f * node.load);
    return found | (is_jerked || dot(swing, swing) > kSettledTurn * kSettledTurn ? kUnsettled : 0);
}

template <class Team, class Kind>
TREADLE_INLINE int newton_step(Team& team, Rod<Kind>& rod, bool is_first, bool touches_itself) {
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        weigh_point(rod, index, is_first);
        store_joint(rod.nodes[index].block, joint_at(rod, index));
    });
    team.for_each_single(rod.count - 1, [&](int index) TREADLE_INLINE_LAMBDA { assemble(rod, index); });
    team.sync();
    rod.system().factor(team);
    rod.system().solve(team);
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        node.change = solved_motion(rod, index);
        node.force = rod.is_taut(index) ? load_part(node.block, 0) : Vec3<typename Kind::Number>{};
    });
    if constexpr (!Kind::kIsHair) {
        if (touches_itself) couple_segments(team, rod);
    }
    const int found = rod.find(team, [&](int index) TREADLE_INLINE_LAMBDA { return advance(rod, index); });
    return found | rod.find(team, [&](int index) TREADLE_INLINE_LAMBDA {
        int own = 0;
        if constexpr (!Kind::kIsHair) {
            if (review_buckling(rod, index, is_first)) rod.nodes[index].is_buckled ^= 1, own = kUnsettled;
            if (review_yielding(rod, index, is_first)) rod.nodes[index].is_yielding ^= 1, own = kUnsettled;
        }
        TREADLE_ROLLED
        for (int slot = 0; slot < rod.nodes[index].contact_count; ++slot)
            own |= review(rod, index, rod.contact(index, slot));
        return own;
    });
}

template <class Rod>
TREADLE_INLINE void pull_holder(const Rod& rod, int index) {
    const auto& node = rod.nodes[index];
    const Hold hold = rod.hold(index);
    const Vector gained = node.velocity - (hold.position - rod.origin - node.position) * rod.rate;
    const Vector twist = node.flags & kIsClamped ? node.clamp_spin * clamp_inertia(rod, index) : Vector{};
    rod.obstacles.pull(rod.record.item.attachment_at(index), inverted(hold.mobility) * gained, twist);
}

template <class Team, class Kind>
TREADLE_INLINE void run_substep(Team& team, Rod<Kind>& rod, bool starts_frame) {
    bool meets_itself = !Kind::kIsHair && rod.record.self_collision;
    const bool collides = rod.obstacles.any() || meets_itself;
    predict(team, rod, starts_frame);
    int found = kStrayed, steps = 0;
    bool touches_itself = false;
    for (; found && steps < rod.record.iterations; ++steps) {
        if (found & kStrayed) {
            const Lap lap(RopeStage::kSearch);
            touches_itself = list_contacts(team, rod, steps == 0, meets_itself);
        }
        found = newton_step(team, rod, steps == 0, touches_itself);
        // It is better that it passes through itself.
        if (found & kWild && touches_itself && steps > 0) meets_itself = false, found |= kStrayed;
        if (!collides) found &= ~kStrayed;
    }
    if (team.leads()) tally(RopeCount::kSolves, steps);
    if (rod.record.item.work->pushed_count)
        rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
            TREADLE_ROLLED
            for (int slot = 0; slot < rod.nodes[index].contact_count; ++slot)
                push_obstacle(rod, index, rod.contact(index, slot));
            if (rod.nodes[index].flags & kGivesWay) pull_holder(rod, index);
        });
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        if (found & (kStrayed | kSunk) && rod.obstacles.any()) guard(rod, index);
        node.position = add_scaled(node.position, node.velocity, rod.step);
        float pulled = dot(as<float>(node.force), tangent_of(node.rotation));
        if constexpr (!Kind::kIsHair) pulled -= node.pull;  // the tether's true one is added later
        node.tension += pulled / rod.obstacles.frame().dt;
    });
}

}  // namespace treadle::ropes
