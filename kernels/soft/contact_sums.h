// Sums over the contacts of the last substep, in fixed point, so that their order changes nothing.
#pragma once

#include "soft/impulses.h"

namespace treadle::soft {

// Of term(contact). It has two barriers, and needs another before the next.
template <class Team, class Term>
TREADLE_INLINE Vec4<float> sum_contacts(Team& team, const Body& body, Term term) {
    long long* sums = body.totals->contact_sums;
    if (team.leads()) sums[0] = sums[1] = sums[2] = sums[3] = 0;
    team.sync();
    long long own[4] = {};
    team.for_each_single(body.feeler_count(), [&](int index) {
        const int first = body.first_slot(index);
        for (int slot = first; slot < first + body.feelers[index].contacts; ++slot) {
            const Vec4<float> value = term(body.contacts[slot]);
            own[0] += in_steps(value.xyz.x * kLoadSteps), own[1] += in_steps(value.xyz.y * kLoadSteps);
            own[2] += in_steps(value.xyz.z * kLoadSteps), own[3] += in_steps(value.w * kLoadSteps);
        }
    });
    TREADLE_UNROLL
    for (int part = 0; part < 4; ++part) {
        if (own[part]) add_atomically(sums[part], own[part]);
    }
    team.sync();
    const auto sum = [&](int part) { return float(sums[part]) * (1.0f / kLoadSteps); };
    return {{sum(0), sum(1), sum(2)}, sum(3)};
}

}  // namespace treadle::soft
