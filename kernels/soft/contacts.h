// Answers the hide's contacts, with Coulomb's friction. One pass leaves a little of each undone, which the
// next substep takes up, so nothing sinks or creeps.
#pragma once

#include "soft/feeling.h"
#include "soft/impulses.h"

namespace treadle::soft {

constexpr float kEscapeSpeed = 6.0f;  // cells a second, out of an overlap that no motion has caused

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
    if (count)
        for_each_bearer(body, index, [&](int point, float share) { impulses.claim(point, share * count); });
}

// The obstacle's velocity as the last substep left it.
TREADLE_INLINE Vector earlier_velocity(const Obstacles& obstacles, const ObstacleContact& contact) {
    const DeformableWork& work = *obstacles.item().work;
    if (contact.inverse_mass == 0.0f || contact.obstacle < 0 || contact.obstacle >= work.pushed_count)
        return contact.velocity;
    const PushedBody& copy = work.pushed[contact.obstacle];
    return add_scaled(contact.velocity,
                      copy.drift + cross(copy.spin_drift, contact.point - copy.after.centre),
                      -obstacles.duration());
}

// How far the two have to move apart. `move` is the point's over the obstacle in this substep, were it not
// for contacts, and `last_move` that of the last.
TREADLE_INLINE Vector correction_of(const ObstacleContact& contact, Vector move, Vector last_move,
                                    float escape, Foothold& foothold) {
    const Vector normal = contact.normal;
    const auto across = [&](Vector a) { return add_scaled(a, normal, -dot(a, normal)); };
    const float depth = clamp(magnitude(foothold.depth) - dot(move, normal) + escape, 0.0f, contact.depth);
    const Vector strayed = foothold.depth > 0.0f ? across(foothold.strayed + last_move) : Vector{};
    const Vector slip = across(move) + strayed;
    const float most = contact.friction * depth, squared = dot(slip, slip);
    const bool sticks = squared <= most * most;
    foothold = {strayed, sticks ? depth : -depth};
    return normal * depth - (sticks ? slip : slip * (most / square_root(squared)));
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
    TREADLE_ROLLED
    for (int slot = body.first_slot(index), end = slot + count; slot < end; ++slot) {
        ObstacleContact contact = body.contacts[slot].contact;
        contact.own_inverse_mass = own;
        const Vector correction = correction_of(contact, (trial - contact.velocity) * duration,
                                                (last - earlier_velocity(obstacles, contact)) * duration,
                                                kEscapeSpeed * body.spacing * duration, body.footholds[slot]);
        const Vector impulse = correction * (1.0f / ((own + contact.inverse_mass) * duration));
        obstacles.push(contact, impulse * -1.0f), total = total + impulse;
    }
    for_each_bearer(body, index, [&](int point, float share) { impulses.push(point, total * share); });
}

}  // namespace treadle::soft
