// Points of two pieces that stay together.
#pragma once

#include "coupling/meeting/pushes.h"

namespace treadle {

// Calls visit(node, weight). The second end's weights are negative.
template <class Visit>
TREADLE_INLINE void for_each_tied(const Meeting& all, const Tie& tie, Visit visit) {
    for (int end = 0; end < 2; ++end) {
        for_each_bearer(tie.ends[end], all.plans[tie.pieces[end]].first_node,
                        [&](int node, float weight) { visit(node, end ? -weight : weight); });
    }
}

// From its second end to its first.
TREADLE_INLINE Vec3<float> gap_of(const Meeting& all, const Tie& tie) {
    const int first = first_tied(all, tie, 0);
    Vec3<float> gap{};
    for_each_tied(all, tie,
                  [&](int node, float weight) { gap = add_scaled(gap, all.offset(first, node), weight); });
    return gap;
}

TREADLE_INLINE void start_tie(const Meeting& all, int index) {
    const Tie& tie = all.ties[index];
    Piece &a = all.pieces[tie.pieces[0]], &b = all.pieces[tie.pieces[1]];
    TiePull& pull = all.pulls[index];
    pull = {};
    if (!a.is_near || !b.is_near) return;
    const Vec3<float> gap = gap_of(all, tie);
    const float thickness = thickness_between(a, b),
                slack = maximum(length(gap) - kSoftness * thickness, 0.0f);
    pull = {unit_or_zero(gap), slack, {}, recovery_of(slack, thickness, all.frame.dt), 1};
    set_bits_atomically(a.is_active, 1), set_bits_atomically(b.is_active, 1);
    set_bits_atomically(all.counts->is_due, 1);
}

TREADLE_INLINE void plan_pull(const Meeting& all, int index, float since) {
    TiePull& pull = all.pulls[index];
    if (!pull.is_active) return;
    pull.push =
        pull.direction * maximum(pull.slack - pull.recovery * since, 0.0f) - gap_of(all, all.ties[index]);
    claim_nodes(all, [&](auto visit) { for_each_tied(all, all.ties[index], visit); });
}

TREADLE_INLINE void give_pull(const Meeting& all, int index) {
    if (all.pulls[index].is_active)
        push_nodes(all, all.pulls[index].push, {1.0f, 1.0f},
                   [&](auto visit) { for_each_tied(all, all.ties[index], visit); });
}

}  // namespace treadle
