// The linear system of one Newton step of implicit Euler, for a Cosserat rod.
//
// Each point's velocity is eliminated. That leaves six unknowns for a segment: the force that keeps its ends
// together, and the change of its spin. With the force as an unknown, a rope may be as stiff as one likes.
#pragma once

#include "ropes/buckling.h"
#include "ropes/contacts.h"

namespace treadle::ropes {

constexpr int kSpin = 3;  // the first of a block's rows for it

// The least that a block's diagonal has of its own, as a share of what its neighbours give it.
template <class Number>
constexpr Number kRegularity = sizeof(Number) == sizeof(float) ? 2e-6 : 1e-13;

template <class Number>
TREADLE_INLINE Vec3<Number> load_part(const Block<Number>& block, int first) {
    return {block.value[first], block.value[first + 1], block.value[first + 2]};
}

template <class Number>
TREADLE_INLINE void store_part(Block<Number>& block, int first, Vec3<Number> value) {
    block.value[first] = value.x, block.value[first + 1] = value.y, block.value[first + 2] = value.z;
}

// Calls visit(row, column) over a 3 by 3 matrix.
template <class Visit>
TREADLE_INLINE void for_entries(Visit visit) {
    TREADLE_UNROLL
    for (int row = 0; row < 3; ++row) {
        TREADLE_UNROLL
        for (int column = 0; column < 3; ++column) visit(row, column);
    }
}

// Works out how a point answers forces, with its holder and its contacts. What its segment's contacts do to
// the spin is left in the block, for `assemble`.
template <class Kind>
TREADLE_INLINE void weigh_point(const Rod<Kind>& rod, int index, bool is_first) {
    using Number = typename Kind::Number;
    auto& node = rod.nodes[index];
    Symmetric<Number> mass = isotropic(Number(node.mass)), inertia{};
    Motion<Number> impulse{as<Number>((node.free_velocity - node.velocity) * node.mass), {}};
    Matrix<Number> coupling{};
    if (node.flags & kGivesWay) {
        const Hold hold = rod.hold(index);
        const Symmetric<Number> behind = inverted(as<Number>(hold.mobility));
        const Vector target = (hold.position - rod.origin - node.position) * rod.rate;
        mass = mass + behind, impulse.linear = impulse.linear + behind * as<Number>(target - node.velocity);
    }
    bool is_plain = !(node.flags & kIsHeld);
    TREADLE_ROLLED
    for (int slot = 0; slot < node.contact_count; ++slot) {
        Contact contact = rod.contact(index, slot);  // a copy, which a GPU loads at once
        const Vec3<Number> pushed = as<Number>(linearise(rod, index, contact, is_first));
        rod.contact(index, slot).stiffness = contact.stiffness, rod.contact(index, slot).grip = contact.grip;
        if (contact.stiffness == 0.0f) continue;
        const Symmetric<Number> springs = springs_of(rod, index, contact);
        is_plain = false, mass = mass + springs, impulse.linear = impulse.linear + pushed;
        if (!(contact.share > 0.0f)) continue;
        const Vec3<Number> arm = as<Number>(arm_of(rod, index, contact.share));
        const Matrix<Number> lever = crossing(arm * Number(-1));
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis)
            coupling.columns[axis] = coupling.columns[axis] + springs * lever.columns[axis];
        inertia = inertia + seen_along(springs, lever.columns[0], lever.columns[1], lever.columns[2]);
        impulse.angular = impulse.angular + cross(arm, pushed);
    }
    if (is_plain) {
        node.mobility = isotropic(Number(1) / node.mass), node.leverage = {};
        node.drift = as<Number>(node.free_velocity - node.velocity);
    } else {
        const bool is_fixed = (node.flags & (kIsHeld | kGivesWay)) == kIsHeld;
        const Symmetric<Number> mobility = is_fixed ? Symmetric<Number>{} : inverted(mass);
        TREADLE_UNROLL
        for (int axis = 0; axis < 3; ++axis) node.leverage.columns[axis] = mobility * coupling.columns[axis];
        node.mobility = mobility, node.drift = mobility * impulse.linear;
        const Symmetric<Number> lost =
            seen_along(mobility, coupling.columns[0], coupling.columns[1], coupling.columns[2]);
        inertia = isotropic(kRegularity<Number> * trace(inertia)) +
                  Symmetric<Number>{inertia.diagonal - lost.diagonal, inertia.off - lost.off};
        impulse.angular = impulse.angular - coupling.transposed_times(node.drift);
    }
    for_entries([&](int row, int column) TREADLE_INLINE_LAMBDA {
        if (column <= row)
            node.block.own[lower_index(kSpin + row, kSpin + column)] = entry(inertia, row, column);
    });
    store_part(node.block, kSpin, impulse.angular);
}

// Where two segments meet.
struct Joint {
    Symmetric<float> stiffness;
    Vector moment;  // on the earlier one
};

// The joint at a point. A clamped segment does not bend, so it adds nothing to the length that does.
template <class Rod>
TREADLE_INLINE Joint joint_at(const Rod& rod, int index) {
    if (!rod.has_segment(index - 1) || !rod.has_segment(index)) return {};
    const auto &before = rod.nodes[index - 1], &after = rod.nodes[index];
    const float span =
        (before.flags & kIsClamped ? 0.0f : before.length) + (after.flags & kIsClamped ? 0.0f : after.length);
    const float scale =
        ratio_or_zero(2.0f * second_moment_of(rod.radius) * rod.step * rod.step * rod.mass_share, span);
    const Vector axis = unit_or_zero(tangent_of(before.rotation) + tangent_of(after.rotation));
    const Symmetric<float> stiffness =
        axial(axis, 2.0f * scale * rod.record.twist_modulus, scale * rod.record.bend_modulus);
    return {stiffness,
            stiffness * (turn_between(compose(before.rotation, after.rest_bend), after.rotation) * rod.rate)};
}

// Both segments at a joint need it. It waits in a part of the block that only the factors use.
template <class Number>
TREADLE_INLINE void store_joint(Block<Number>& block, const Joint& joint) {
    const Vector rows[3] = {joint.stiffness.diagonal, joint.stiffness.off, joint.moment};
    for_entries([&](int row, int column)
                    TREADLE_INLINE_LAMBDA { block.before[row][column] = pick(rows[row], column); });
}

template <class Number>
TREADLE_INLINE Vec3<Number> joint_row(const Block<Number>& block, int row) {
    return {block.before[row][0], block.before[row][1], block.before[row][2]};
}

// The inertia of the body that clamps a segment, or zero if it does not turn.
template <class Rod>
TREADLE_INLINE float clamp_inertia(const Rod& rod, int index) {
    const DeformableRecord& item = rod.record.item;
    const int slot = body_holding(item.attachments[item.attachment_at(index)], rod.obstacles.frame());
    if (slot < 0 || !(rod.nodes[index].flags & kGivesWay)) return 0.0f;
    const BodyProxy& body = rod.obstacles.frame().proxies[slot];
    return ratio_or_zero(1.0f, body.inverse_mass * body.shape->inverse_moments.x * item.attachment_count);
}

template <class Kind>
TREADLE_INLINE void assemble(const Rod<Kind>& rod, int index) {
    using Number = typename Kind::Number;
    constexpr float kFixed =
        1e6f;  // times the stiffness of its joints: the inertia of a clamp that stays put
    auto& node = rod.nodes[index];
    const auto& next = rod.nodes[index + 1];
    Block<Number>& block = node.block;
    const bool is_taut = rod.is_taut(index), next_is_taut = rod.is_taut(index + 1);
    const Vector tangent = tangent_of(node.rotation);
    const Symmetric<Number> onward{joint_row(next.block, 0), joint_row(next.block, 1)};
    const Symmetric<Number> joints = Symmetric<Number>{joint_row(block, 0), joint_row(block, 1)} + onward;

    // Tension resists a swing. Without that here, a light rope under a heavy load would shake itself apart.
    const Number swing = node.load * node.length * rod.step;
    Number inertia =
        0.5f * node.mass * rod.radius * rod.radius + kRegularity<Number> * (trace(joints) + swing);
    Vector moment = as<float>(joint_row(next.block, 2) - joint_row(block, 2)) + eccentric_moment(rod, index);
    if (node.flags & kIsClamped) {
        const float behind = clamp_inertia(rod, index);
        inertia += behind > 0.0f ? behind : kFixed * (trace(joints) + node.mass * node.length * node.length);
        moment = add_scaled(moment, node.clamp_spin, -behind);
    }
    const Symmetric<Number> turning = joints + axial(as<Number>(tangent), inertia, inertia + swing);
    store_part(block, kSpin, load_part(block, kSpin) + as<Number>(moment));

    Symmetric<Number> yielding = node.mobility + next.mobility;
    const float compliance =
        node.length * rod.rate * rod.rate / (rod.record.stretch_modulus * area_of(rod.radius));
    yielding = yielding + isotropic(maximum(Number(compliance), kRegularity<Number> * trace(yielding)));
    Vec3<Number> gap = as<Number>(add_scaled(rod.chord(index), tangent, -node.length) * rod.rate);
    if (node.is_buckled) {
        const Number mobility = kBuckledMobility / node.mass;
        yielding = yielding + axial(as<Number>(tangent), mobility, Number(0));
        gap = add_scaled(gap, as<Number>(tangent), -mobility * bearable_push(rod, index));
    } else if constexpr (!Kind::kIsHair) {
        if (node.span >= 0 || node.is_guided) {
            const Number mobility = yielding_of(rod, index);
            const Number yielded =
                node.is_yielding || node.is_guided ? 0.0f : kMostYield * node.length * rod.rate;
            yielding = yielding + axial(as<Number>(tangent), mobility, Number(0));
            gap = add_scaled(gap, as<Number>(tangent), (mobility + compliance) * node.pull - yielded);
        }
    }
    const Matrix<Number> lever = crossing(as<Number>(tangent * node.length));
    const Number own = is_taut, both = is_taut && next_is_taut;
    if (!is_taut) yielding = isotropic(Number(1));
    for_entries([&](int row, int column) TREADLE_INLINE_LAMBDA {
        if (column <= row) {
            block.own[lower_index(row, column)] = -entry(yielding, row, column);
            block.own[lower_index(kSpin + row, kSpin + column)] += entry(turning, row, column);
        }
        block.own[lower_index(kSpin + row, column)] =
            own * (node.leverage.at(column, row) + lever.at(column, row));
        block.after[row][column] = both * entry(next.mobility, row, column);
        block.after[row][kSpin + column] = -own * next.leverage.at(row, column);
        block.after[kSpin + row][column] = 0;
        block.after[kSpin + row][kSpin + column] = -entry(onward, row, column);
    });
    store_part(block, 0, is_taut ? node.drift - next.drift - gap : Vec3<Number>{});
}

// What the solved system does to a point and its segment.
template <class Kind>
TREADLE_INLINE Motion<typename Kind::Number> solved_motion(const Rod<Kind>& rod, int index) {
    using Triple = Vec3<typename Kind::Number>;
    const auto& node = rod.nodes[index];
    const bool is_last = index == rod.count - 1;
    const Triple spin = is_last ? Triple{} : load_part(node.block, kSpin);
    const Triple pulled = (is_last ? Triple{} : load_part(node.block, 0)) -
                          (index > 0 ? load_part(rod.nodes[index - 1].block, 0) : Triple{});
    return {node.drift + node.mobility * pulled - node.leverage.times(spin), spin};
}

}  // namespace treadle::ropes
