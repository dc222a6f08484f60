// The law of a contact: a spring along its normal, and across it one that slips at Coulomb's limit.
//
// The springs are part of the banded solve, so a load feels a bar at once through any length of rope. They
// stiffen with the tension, so the rope sinks in by the same small share of its radius under any load.
#pragma once

#include "ropes/wheels.h"

namespace treadle::ropes {

constexpr float kLeastStiffness = 50.0f, kLeastOwnStiffness = 10.0f;  // in a point's masses
constexpr float kHairStiffness = 100.0f;  // it bears no loads, and single precision allows little more
constexpr float kSinking = 0.05f;         // of the radius, under a force as large as the tension

template <class Rod>
TREADLE_INLINE float load_at(const Rod& rod, int index) {
    return maximum(rod.nodes[index].load, rod.nodes[maximum(index - 1, 0)].load);
}

constexpr float kOpposed = -0.7f;  // a cosine

// Whether an obstacle presses on the rope near a point, against that direction.
template <class Rod>
TREADLE_INLINE bool presses_near(const Rod& rod, int index, int obstacle, Vector direction) {
    constexpr int kNear = 2;
    TREADLE_ROLLED
    for (int point = maximum(index - kNear, 0); point <= index + kNear; ++point) {
        for (int slot = 0; point < rod.count && slot < rod.nodes[point].contact_count; ++slot) {
            const Contact& other = rod.contact(point, slot);
            if (other.key < 0 && other.obstacle == obstacle && dot(other.normal, direction) < kOpposed)
                return true;
        }
    }
    return false;
}

// A body's copy knows nothing of the floor under a rope. If both stopped the body, it would bounce, so a rope
// that lies against something firm is squashed by one that `overruns` it, and does not push back. Nor does it
// where it comes out at that body's side.
template <class Rod>
TREADLE_INLINE bool is_squashed(const Rod& rod, int index, const Contact& contact) {
    constexpr float kBeside = 0.3f;
    for (int slot = 0; contact.overruns && slot < rod.nodes[index].contact_count; ++slot) {
        const Contact& other = rod.contact(index, slot);
        if (other.key >= 0 || other.mobility != 0.0f) continue;
        const float cosine = dot(other.normal, contact.normal);
        if (cosine < kOpposed) return true;
        if (!Rod::kIsHair && cosine < kBeside && presses_near(rod, index, contact.obstacle, other.normal))
            return true;
    }
    return false;
}

template <class Kind>
TREADLE_INLINE float stiffness_of(const Rod<Kind>& rod, int index, const Contact& contact) {
    const float per_load = rod.step / (kSinking * rod.radius), mass = rod.nodes[index].mass;
    if (contact.key >= 0) {
        return kLeastOwnStiffness * (0.5f * (mass + rod.nodes[contact.key].mass)) +
               0.5f * per_load * maximum(load_at(rod, index), load_at(rod, contact.key));
    }
    float own =
        Kind::kIsHair ? kHairStiffness * mass : kLeastStiffness * mass + per_load * load_at(rod, index);
    if (is_squashed(rod, index, contact)) own = mass;
    return own / (1.0f + own * contact.mobility);
}

// The rope's, less that of its other segment if it touches itself.
template <class Rod>
TREADLE_INLINE Vector contact_velocity(const Rod& rod, int index, const Contact& contact) {
    const Vector own = rod.velocity_at(index, contact.share);
    return contact.key >= 0 ? own - rod.velocity_at(contact.key, contact.other_share) : own;
}

TREADLE_INLINE Vector across(Vector a, Vector normal) { return add_scaled(a, normal, -dot(a, normal)); }

// The stiffness across the normal.
template <class Rod>
TREADLE_INLINE float shear_of(const Contact& contact, float stiffness) {
    return Rod::kIsHair || contact.rolling == 0.0f ? stiffness
                                                   : stiffness / (1.0f + stiffness * contact.rolling);
}

// Whether it has friction only sideways, since a tether has that along the rope.
template <class Rod>
TREADLE_INLINE bool runs_free(const Rod& rod, int index, const Contact& contact) {
    return !Rod::kIsHair && rod.nodes[index].flags & kRunsFree && contact.key < 0 &&
           contact.mobility + contact.rolling == 0.0f;
}

template <class Rod>
TREADLE_INLINE Vector side_of(const Rod& rod, int index, const Contact& contact) {
    return unit_or_zero(cross(contact.normal, tangent_of(rod.nodes[index].rotation)));
}

// What friction would be if it held.
template <class Rod>
TREADLE_INLINE Vector holding_impulse(const Rod& rod, int index, const Contact& contact, Vector velocity,
                                      float stiffness) {
    const Vector impulse = add_scaled(contact.last_impulse, velocity - contact.surface_velocity, -stiffness);
    if (!runs_free(rod, index, contact)) return across(impulse, contact.normal);
    const Vector side = side_of(rod, index, contact);
    return side * dot(impulse, side);
}

// What a solve adds to the velocity at a share of a segment as it closes the gap between chord and frame.
template <class Rod>
TREADLE_INLINE Vector closing_at(const Rod& rod, int index, float share) {
    if (!(share > 0.0f)) return {};
    return across(rod.chord(index), tangent_of(rod.nodes[index].rotation)) * (-share * rod.rate);
}

// Chooses the springs for the next solve, and returns their impulse as things stand.
template <class Rod>
TREADLE_INLINE Vector linearise(const Rod& rod, int index, Contact& contact, bool is_first) {
    const float stiffness = stiffness_of(rod, index, contact);
    const Vector velocity = contact_velocity(rod, index, contact);
    const float lack = contact.least_speed - dot(velocity, contact.normal),
                pressed = dot(contact.impulse, contact.normal);
    if (!(lack > 0.0f) && !(is_first && pressed > 0.0f)) {
        contact.stiffness = contact.grip = 0.0f;
        return {};
    }
    // Until the first solve, the rope has fallen as if friction did not hold it.
    const Vector likely = is_first && contact.key < 0 ? velocity - rod.fall : velocity;
    const float limit = contact.friction * maximum(pressed, 0.0f);
    const float shear = shear_of<Rod>(contact, stiffness),
                needed = length(holding_impulse(rod, index, contact, likely, shear));
    const float held = needed < limit ? 1.0f : ratio_or_zero(limit, needed);
    contact.stiffness = stiffness, contact.grip = held * shear;
    Vector closed = velocity + closing_at(rod, index, contact.share);
    if (contact.key >= 0) closed = closed - closing_at(rod, contact.key, contact.other_share);
    return add_scaled(holding_impulse(rod, index, contact, closed, shear) * held, contact.normal,
                      stiffness * (contact.least_speed - dot(closed, contact.normal)));
}

template <class Rod, class Number = typename Rod::Number>
TREADLE_INLINE Symmetric<Number> springs_of(const Rod& rod, int index, const Contact& contact) {
    if (runs_free(rod, index, contact))
        return axial(as<Number>(contact.normal), Number(contact.stiffness), Number(0)) +
               axial(as<Number>(side_of(rod, index, contact)), Number(contact.grip), Number(0));
    return axial(as<Number>(contact.normal), Number(contact.stiffness), Number(contact.grip));
}

// From a segment's first point to a share of it.
template <class Rod>
TREADLE_INLINE Vector arm_of(const Rod& rod, int index, float share) {
    if (!(share > 0.0f)) return {};
    const Vector tangent = tangent_of(rod.nodes[index].rotation);
    return tangent * (share * maximum(dot(rod.chord(index), tangent), rod.nodes[index].length));
}

// Notes the impulse that the solve gave, and finds whether the springs were well chosen.
template <class Rod>
TREADLE_INLINE int review(const Rod& rod, int index, Contact& stored) {
    constexpr float kSlack = 0.25f;
    const Contact contact = stored;
    const Vector velocity = contact_velocity(rod, index, contact);
    const float lack = contact.least_speed - dot(velocity, contact.normal), depth = lack * rod.step;
    const float pressed = contact.stiffness * lack,
                assumed = maximum(dot(contact.impulse, contact.normal), 0.0f);
    const float shear = shear_of<Rod>(contact, contact.stiffness);
    const Vector friction =
        holding_impulse(rod, index, contact, velocity, shear) * ratio_or_zero(contact.grip, shear);
    const float limit = contact.friction * maximum(pressed, 0.0f);
    stored.impulse = add_scaled(no_longer_than(friction, limit), contact.normal, maximum(pressed, 0.0f));

    const bool gives_way = contact.stiffness * contact.mobility > 0.5f || is_squashed(rod, index, contact);
    if (depth > (contact.stiffness > 0.0f ? 0.4f : 0.1f) * rod.radius && !gives_way)
        return kUnsettled | kSunk;
    if (contact.stiffness == 0.0f) return 0;
    const float trifle =
        rod.nodes[index].mass * (0.05f * rod.radius * rod.rate) + 0.02f * load_at(rod, index);
    const bool was_slipping = contact.grip < shear;
    const bool is_wrong = -pressed > trifle || length(friction) > (1.0f + kSlack) * limit + trifle ||
                          (was_slipping && limit > (1.0f + kSlack) * contact.friction * assumed + trifle);
    return is_wrong ? kUnsettled : 0;
}

template <class Rod>
TREADLE_INLINE void push_obstacle(const Rod& rod, int index, const Contact& contact) {
    const bool rolls = !Rod::kIsHair && contact.rolling > 0.0f;
    if ((contact.mobility == 0.0f && !rolls) || !(dot(contact.impulse, contact.normal) > 0.0f)) return;
    if (is_squashed(rod, index, contact)) return;
    const auto& node = rod.nodes[index];
    Vector centre = add_scaled(node.position, node.velocity, rod.step);
    if (contact.share > 0.0f) centre = add_scaled(centre, rod.chord(index), contact.share);
    ObstacleContact found{contact.normal};
    found.point = rod.origin + add_scaled(centre, contact.normal, -rod.radius);
    if (rolls) return turn_wheel(rod, contact, found.point);
    found.inverse_mass = contact.mobility, found.obstacle = contact.obstacle;
    found.own_inverse_mass = maximum(1.0f / contact.stiffness - contact.mobility, 0.0f);
    rod.obstacles.push(found, contact.impulse * -1.0f);
}

}  // namespace treadle::ropes
