// Answers the hide's contacts, with Coulomb's friction. One pass leaves a little of each undone, which the
// next substep takes up, so nothing sinks or creeps.
#pragma once

#include "soft/feeling.h"
#include "soft/impulses.h"

namespace treadle::soft {

constexpr float kLeastFloat = 1.2e-38f;
constexpr float kEscapeRate = 8.0f;  // 1/s, out of an overlap that no motion has caused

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
    for (int slot = body.first_slot(index), end = slot + count; slot < end; ++slot) {
        const ObstacleContact& contact = body.contacts[slot].contact;
        if (contact.inverse_mass > 0.0f)
            add_atomically(obstacles.item().work->pushed[contact.obstacle].contacts, 1);
    }
    if (count)
        for_each_bearer(body, index, [&](int point, float share) { impulses.claim(point, share * count); });
}

// How the obstacle gives way.
struct Give {
    PushedBody* copy;  // null if it does not
    const BodyProxy* proxy;
    Symmetric<float> mobility;  // with the share of its mass that one contact meets
    Vector last_velocity;       // as the last substep left it

    TREADLE_INLINE Give(const Obstacles& obstacles, const ObstacleContact& contact)
        : copy(nullptr), proxy(nullptr), mobility{}, last_velocity(contact.velocity) {
        if (contact.inverse_mass == 0.0f) return;
        copy = obstacles.item().work->pushed + contact.obstacle,
        proxy = obstacles.frame().proxies + copy->slot;
        mobility = scaled(mobility_at(*copy, *proxy, contact.point), float(copy->holds + copy->contacts));
        const Vector drift = copy->drift + cross(copy->spin_drift, contact.point - copy->after.centre);
        last_velocity = add_scaled(last_velocity, drift, -obstacles.duration());
    }

    TREADLE_INLINE float along(Vector direction) const { return dot(direction, mobility * direction); }

    TREADLE_INLINE void push(Vector point, Vector impulse) const {
        if (copy) add_push(*copy, *proxy, impulse, cross(point - copy->after.centre, impulse), 0.0f);
    }
};

// `escape` is the share of an overlap to undo. Returns the impulse on the hide, times the substep's duration.
// `move` is its move over the obstacle in this substep, were it not for contacts, `last_move` that of the
// last, and `own` its inverse mass.
TREADLE_INLINE Vector push_of(const ObstacleContact& contact, const Give& give, float own, Vector move,
                              Vector last_move, float escape, Foothold& foothold) {
    const Vector normal = contact.normal;
    const auto across = [&](Vector a) { return add_scaled(a, normal, -dot(a, normal)); };
    const float closing = -dot(move, normal), overlap = maximum(contact.depth - closing, 0.0f);
    const float sunk = foothold.sunk == 0.0f ? 0.0f : magnitude(foothold.sunk) - dot(last_move, normal);
    const float owed = clamp(sunk, 0.0f, overlap) + maximum(escape * overlap, kLeastFloat),
                depth = clamp(closing + owed, 0.0f, contact.depth);
    const Vector strayed = foothold.sunk > 0.0f ? across(foothold.strayed + last_move) : Vector{};
    const Vector slip = across(move) + strayed;
    const float distance = length(slip);
    const Vector way = slip * ratio_or_zero(1.0f, distance);
    const float pressing = depth / (own + give.along(normal)), holding = distance / (own + give.along(way));
    const float most = contact.friction * pressing;
    foothold = {strayed, holding <= most ? owed : -owed};
    return normal * pressing - way * minimum(holding, most);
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
        const Give give(obstacles, contact);
        const Vector impulse = push_of(contact, give, own, (trial - contact.velocity) * duration,
                                       (last - give.last_velocity) * duration,
                                       minimum(kEscapeRate * duration, 0.5f), body.footholds[slot]) *
                               (1.0f / duration);
        give.push(contact.point, impulse * -1.0f), total = total + impulse;
    }
    for_each_bearer(body, index, [&](int point, float share) { impulses.push(point, total * share); });
}

}  // namespace treadle::soft
