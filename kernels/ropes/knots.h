// Where a rope touches itself, the system is not banded. The banded solve takes the other segment as fixed,
// and conjugate gradients, with that as their preconditioner, add how it moves.
#pragma once

#include "ropes/system.h"

namespace treadle::ropes {

constexpr int kMostGradientSteps = 24;
constexpr double kGradientTolerance = 1e-4;  // of the squared residual

using Wide = Motion<double>;

TREADLE_INLINE Wide plus_scaled(const Wide& a, const Wide& b, double scale) {
    return {add_scaled(a.linear, b.linear, scale), add_scaled(a.angular, b.angular, scale)};
}

TREADLE_INLINE double work_of(const Wide& impulse, const Wide& motion) {
    return dot(impulse.linear, motion.linear) + dot(impulse.angular, motion.angular);
}

// The impulses on a segment as those that it touches move by motion_of(node).
template <class MotionOf>
TREADLE_INLINE Wide passed_on(const Rod<RopeKind>& rod, int index, MotionOf motion_of) {
    Wide sum{};
    for (int slot = 0; slot < rod.nodes[index].contact_count; ++slot) {
        const Contact& contact = rod.contact(index, slot);
        if (contact.key < 0 || contact.stiffness == 0.0f) continue;
        const Wide& other = motion_of(rod.nodes[contact.key]);
        const Vec3<double> other_arm = as<double>(arm_of(rod, contact.key, contact.other_share));
        const Vec3<double> impulse =
            springs_of(rod, index, contact) * (other.linear + cross(other.angular, other_arm));
        sum = {sum.linear + impulse,
               sum.angular + cross(as<double>(arm_of(rod, index, contact.share)), impulse)};
    }
    return sum;
}

// Every thread adds them all in the same order, so all agree.
template <class Team, class Term>
TREADLE_INLINE double sum_over(Team& team, const Rod<RopeKind>& rod, Term term) {
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA { rod.nodes[index].term = term(index); });
    double sum = 0.0;
    for (int index = 0; index < rod.count; ++index) sum += rod.nodes[index].term;
    team.sync();
    return sum;
}

// Makes the residual the right-hand side.
template <class Team>
TREADLE_INLINE void load_residual(Team& team, const Rod<RopeKind>& rod) {
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        node.drift = node.mobility * node.residual.linear;
        store_part(node.block, kSpin,
                   node.residual.angular - node.leverage.transposed_times(node.residual.linear));
    });
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        store_part(node.block, 0,
                   rod.is_taut(index) ? node.drift - rod.nodes[index + 1].drift : Vec3<double>{});
    });
}

// Corrects each node's `change` and `force`.
template <class Team>
TREADLE_INLINE void couple_segments(Team& team, const Rod<RopeKind>& rod) {
    // An error as large as this in every point's velocity is not worth a step.
    const double trifle = 1e-3 * rod.radius * rod.rate, floor = rod.nodes[0].mass * trifle * trifle;
    rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        node.residual = passed_on(rod, index, [](const auto& other) -> const Wide& { return other.change; });
        node.search = node.loads = {}, node.search_force = {};
    });
    double goal = 0.0, last = 0.0;
    TREADLE_ROLLED
    for (int step = 0; step < kMostGradientSteps; ++step) {
        load_residual(team, rod);
        rod.system().solve(team);
        const double size = sum_over(team, rod, [&](int index) TREADLE_INLINE_LAMBDA {
            auto& node = rod.nodes[index];
            node.product = solved_motion(rod, index);
            return work_of(node.residual, node.product);
        });
        if (step == 0) goal = kGradientTolerance * size + floor;
        if (!(size > goal)) return;
        const double kept = step ? size / last : 0.0;
        last = size;
        rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
            auto& node = rod.nodes[index];
            node.search = plus_scaled(node.product, node.search, kept);
            node.loads = plus_scaled(node.residual, node.loads, kept);
            if (rod.is_taut(index))
                node.search_force = add_scaled(load_part(node.block, 0), node.search_force, kept);
        });
        const double curvature = sum_over(team, rod, [&](int index) TREADLE_INLINE_LAMBDA {
            auto& node = rod.nodes[index];
            const Wide passed =
                passed_on(rod, index, [](const auto& other) -> const Wide& { return other.search; });
            node.product = plus_scaled(node.loads, passed, -1.0);
            return work_of(node.product, node.search);
        });
        if (!(curvature > 0.0)) return;
        rod.each(team, [&](int index) TREADLE_INLINE_LAMBDA {
            auto& node = rod.nodes[index];
            node.change = plus_scaled(node.change, node.search, size / curvature);
            node.force = add_scaled(node.force, node.search_force, size / curvature);
            node.residual = plus_scaled(node.residual, node.product, -size / curvature);
        });
    }
}

}  // namespace treadle::ropes
