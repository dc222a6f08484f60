// A point of the hide against the face that the search has found for it. It is solved with the other
// contacts.
#pragma once

#include "soft/contacts.h"
#include "soft/self_search.h"

namespace treadle::soft {

// Calls visit(point, share), with negative shares for the face's corners.
template <class Visit>
TREADLE_INLINE void for_each_side(const Body& body, int point, Visit visit) {
    const SelfContact& contact = body.self_contacts[point];
    TREADLE_ROLLED
    for (int corner = -1; corner < 3; ++corner) {
        const float share = corner < 0 ? 1.0f : -pick(contact.weights, corner);
        if (share != 0.0f)
            visit(body.vertex_count + (corner < 0 ? point : body.hide_faces[contact.face].points[corner]),
                  share);
    }
}

TREADLE_INLINE void find_self_contact(const Body& body, const Impulses& impulses, float duration, int point) {
    SelfContact& contact = body.self_contacts[point];
    if (contact.face < 0) return;
    const auto end_of = [&](int which) {
        return add_scaled(body.at_hide(which, body.positions), body.at_hide(which, body.trials), duration);
    };
    const Facet facet = facet_of(body.hide_faces[contact.face], end_of);
    const Vector end = end_of(point);
    contact.normal = facet.normal();
    contact.depth = kSkin * body.spacing - dot(end - facet.a, contact.normal);
    if (contact.depth > 0.0f) {
        contact.weights = facet.weights_near(end);
        const float aside = length(cross(end - facet.at(contact.weights), contact.normal));
        if (!(aside < kOverhang * body.spacing) || dot(contact.normal, contact.normal) == 0.0f)
            contact.depth = 0.0f;
    }
    if (contact.depth > 0.0f) {
        for_each_side(body, point, [&](int side, float share) { impulses.claim(side, magnitude(share)); });
    } else {
        body.own_foothold(point) = {};
    }
}

TREADLE_INLINE void solve_self_contact(const Body& body, const Impulses& impulses, float duration,
                                       float friction, int point) {
    const SelfContact& contact = body.self_contacts[point];
    if (contact.face < 0 || !(contact.depth > 0.0f)) return;
    Vector trial{}, last{};
    float own = 0.0f;
    for_each_side(body, point, [&](int side, float share) {
        trial = add_scaled(trial, value_at(body, side, body.trials), share);
        last = add_scaled(last, value_at(body, side, body.velocities), share);
        own += magnitude(share) * impulses.inverse_mass(side);
    });
    const Vector impulse = push_of({contact.normal, contact.depth, friction}, {{own, own, own}, {}}, trial,
                                   last, duration, body.own_foothold(point));
    for_each_side(body, point, [&](int side, float share) { impulses.push(side, impulse * share); });
}

}  // namespace treadle::soft
