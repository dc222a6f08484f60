// Answers the hide's contacts, with Coulomb's friction. One pass leaves a little of each undone, which the
// next substep takes up, so nothing sinks or creeps.
#pragma once

#include "soft/feeling.h"
#include "soft/give.h"
#include "soft/impulses.h"

namespace treadle::soft {

constexpr float kLeastFloat = 1.2e-38f;
constexpr float kEscapeRate = 8.0f;  // 1/s, out of an overlap that no motion has caused

// A claim softens the contacts around it, so one that came and went with its contact would keep them shaking.
// It grows as the gap closes instead.
TREADLE_INLINE float early_claim(const Body& body, float gap) {
    return clamp(1.0f - gap / (kLeastMargin * body.spacing), 0.0f, 1.0f);
}

// Calls visit(point, share) for the points that a feeler's contacts push.
template <class Visit>
TREADLE_INLINE void for_each_bearer(const Body& body, int feeler, Visit visit) {
    const int face = feeler - body.hide_point_count;
    const int count = face < 0 ? 1 : 3;
    TREADLE_ROLLED
    for (int corner = 0; corner < count; ++corner) {
        visit(body.vertex_count + (face < 0 ? feeler : body.hide_faces[face].points[corner]),
              face < 0 ? 1.0f : pick(body.feelers[feeler].place, corner));
    }
}

TREADLE_INLINE void find_contacts(const Body& body, const Impulses& impulses, const Obstacles& obstacles,
                                  int index) {
    Feeler& feeler = body.feelers[index];
    if (!feeler.is_near && !feeler.contacts) return;
    const int face = index - body.hide_point_count;
    const int count = !feeler.is_near ? 0
                      : face < 0      ? feel_point(body, obstacles, index)
                                      : feel_face(body, obstacles, face);
    for (int gone = count; gone < feeler.contacts; ++gone) body.footholds[body.first_slot(index) + gone] = {};
    feeler.contacts = count;
    float claim = count || !feeler.is_near ? 0.0f : early_claim(body, feeler.clearance);
    const StoredContact* stored = body.contacts + body.first_slot(index);
    for (int which = 0; which < count; ++which) {
        const ObstacleContact& contact = stored[which].contact;
        // Likewise for a second one, which on a floor of triangles is often only rounding.
        claim += minimum(contact.depth / stored[0].contact.depth, 1.0f);
        if (contact.inverse_mass > 0.0f)
            add_atomically(obstacles.item().work->pushed[contact.obstacle].contacts, 1);
    }
    if (claim > 0.0f)
        for_each_bearer(body, index, [&](int point, float share) { impulses.claim(point, share * claim); });
}

struct Bearing {
    Vector normal;
    float depth, friction, escape_rate;
};

// The impulse on the hide. `trial` is its velocity over what it touches, were it not for contacts, and `last`
// that of the last substep. `mobility` is of both sides.
TREADLE_INLINE Vector push_of(const Bearing& contact, const Symmetric<float>& mobility, Vector trial,
                              Vector last, float duration, float firmness, Foothold& foothold) {
    const Vector normal = contact.normal, move = trial * duration, last_move = last * duration;
    const float escape = minimum(contact.escape_rate * duration, 0.5f);
    const auto across = [&](Vector a) { return add_scaled(a, normal, -dot(a, normal)); };
    const float closing = -dot(move, normal), overlap = maximum(contact.depth - closing, 0.0f);
    const float sunk = foothold.sunk == 0.0f ? 0.0f : magnitude(foothold.sunk) - dot(last_move, normal);
    const float owed = clamp(sunk, 0.0f, overlap) + maximum(escape * overlap, kLeastFloat),
                depth = clamp(closing + firmness * minimum(owed, overlap), 0.0f, contact.depth);
    const Vector strayed = foothold.sunk > 0.0f ? across(foothold.strayed + last_move) : Vector{};
    const Vector slip = add_scaled(across(move), strayed, firmness);
    const float distance = length(slip);
    const Vector way = slip * ratio_or_zero(1.0f, distance);
    const float pressing = ratio_or_zero(depth, dot(normal, mobility * normal)),
                holding = ratio_or_zero(distance, dot(way, mobility * way));
    const float most = contact.friction * pressing;
    foothold = {strayed, holding <= most ? owed : -owed};
    return (normal * pressing - way * minimum(holding, most)) * (1.0f / duration);
}

// A controller's capsule slides where feet would not, so that must not drag the body along.
TREADLE_INLINE float friction_of(const ObstacleContact& contact, const DeformableFrame& frame) {
    const bool slides = contact.velocity.x != 0.0f || contact.velocity.z != 0.0f;
    return slides && frame.proxies[contact.slot].gait.is_given() ? 0.0f : contact.friction;
}

TREADLE_INLINE void solve_contacts(const Body& body, const Impulses& impulses, const Obstacles& obstacles,
                                   int index) {
    const int count = body.feelers[index].contacts;
    if (!count) return;
    const float duration = obstacles.duration();
    Vector trial{}, last{}, total{};
    float own = 0.0f;
    for_each_bearer(body, index, [&](int point, float share) {
        trial = add_scaled(trial, value_at(body, point, body.trials), share);
        last = add_scaled(last, value_at(body, point, body.velocities), share);
        own += share * impulses.inverse_mass(point);
    });
    const int first = body.first_slot(index), end = first + count;
    TREADLE_ROLLED
    for (int slot = first; slot < end; ++slot) {
        const ObstacleContact& contact = body.contacts[slot].contact;
        const Give give(body, obstacles, contact.inverse_mass > 0.0f ? contact.obstacle : -1);
        const Vector last_velocity =
            add_scaled(contact.velocity, give.acceleration(contact.point), -duration);
        const Vector impulse = push_of(
            {contact.normal, contact.depth, friction_of(contact, obstacles.frame()), kEscapeRate},
            give.mobility(contact.point) + Symmetric<float>{{own, own, own}, {}}, trial - contact.velocity,
            last - last_velocity, duration, impulses.firmness, body.footholds[slot]);
        give.push(contact.point, impulse * -1.0f), total = total + impulse;
        body.contacts[slot].force = dot(impulse, contact.normal) / duration;
    }
    for_each_bearer(body, index, [&](int point, float share) { impulses.push(point, total * share); });
}

}  // namespace treadle::soft
