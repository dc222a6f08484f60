// A point of the hide against the face that the search has found for it. It is solved with the other
// contacts.
#pragma once

#include "soft/contacts.h"
#include "soft/self_search.h"

namespace treadle::soft {

constexpr float kThin = 0.09f;  // in cells: the depth of a face's ball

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

// Its normal is blended from the corners', and it fades beyond the face's edge. Any jump in its push, as from
// one face to the next, would keep a heap trembling. Returns its claim.
TREADLE_INLINE float measure_contact(const Body& body, const Facet& facet, Vector point,
                                     SelfContact& contact) {
    const Vector flat = facet.normal();
    contact.depth = 0.0f;
    if (dot(flat, flat) == 0.0f || dot(point - facet.a, flat) > kLeastMargin * body.spacing) return 0.0f;
    contact.weights = facet.weights_near(point);
    const Facet normals =
        facet_of(body.hide_faces[contact.face], [&](int corner) { return xyz(body.hide[2 * corner + 1]); });
    const Vector offset = point - facet.at(contact.weights),
                 blended = unit_or_zero(normals.at(contact.weights));
    // On a thin limb, that would lead the point off to the side.
    const float stoutness =
        clamp(body.hide_faces[contact.face].depth / (kThin * body.spacing) - 1.0f, 0.0f, 1.0f);
    contact.normal = dot(blended, flat) > 0.0f ? unit_or_zero(lerp(flat, blended, stoutness)) : flat;
    const float gap = dot(offset, contact.normal) - kSkin * body.spacing,
                fade =
                    clamp(2.0f - 2.0f * length(cross(offset, flat)) / (kOverhang * body.spacing), 0.0f, 1.0f);
    contact.depth = -gap * fade * fade;
    return fade * early_claim(body, gap);
}

TREADLE_INLINE void find_self_contact(const Body& body, const Impulses& impulses, float duration, int point) {
    SelfContact& contact = body.self_contacts[point];
    if (contact.face < 0) return;
    const auto end_of = [&](int which) {
        return add_scaled(body.at_hide(which, body.positions), body.at_hide(which, body.trials), duration);
    };
    const float claim =
        measure_contact(body, facet_of(body.hide_faces[contact.face], end_of), end_of(point), contact);
    if (claim > 0.0f)
        for_each_side(body, point,
                      [&](int side, float share) { impulses.claim(side, claim * magnitude(share)); });
    if (!(contact.depth > 0.0f)) body.own_foothold(point) = {};
}

// A tangle may have no way out, and pushing at it for ever would be a motor. So that ends as the body
// settles.
TREADLE_INLINE float own_escape_rate(const Body& body, const WholeMotion& whole) {
    return minimum(2.0f * whole.stir / body.spacing, kEscapeRate);
}

TREADLE_INLINE void solve_self_contact(const Body& body, const Impulses& impulses, float duration,
                                       float friction, float escape_rate, int point) {
    const SelfContact& contact = body.self_contacts[point];
    if (contact.face < 0 || !(contact.depth > 0.0f)) return;
    Vector trial{}, last{};
    float own = 0.0f;
    for_each_side(body, point, [&](int side, float share) {
        trial = add_scaled(trial, value_at(body, side, body.trials), share);
        last = add_scaled(last, value_at(body, side, body.velocities), share);
        own += magnitude(share) * impulses.inverse_mass(side);
    });
    const Vector impulse =
        push_of({contact.normal, contact.depth, friction, escape_rate}, {{own, own, own}, {}}, trial, last,
                duration, impulses.firmness, body.own_foothold(point));
    for_each_side(body, point, [&](int side, float share) { impulses.push(side, impulse * share); });
}

}  // namespace treadle::soft
