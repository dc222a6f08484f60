// Lists the contacts of each point and its segment, with obstacles and with the rest of the rope.
#pragma once

#include "ropes/obstacles.h"

namespace treadle::ropes {

// Both segments work it out in the same order, so their contacts are equal and opposite.
template <class Kind>
TREADLE_INLINE bool list_pair(const Rod<Kind>& rod, int index, int other, Listing<Kind>& listing) {
    const int first = minimum(index, other), second = maximum(index, other);
    const auto &a = rod.nodes[first], &b = rod.nodes[second];
    // Nearer along the rope than half a turn, they overlap without touching.
    const float between = b.arc - rod.nodes[first + 1].arc;
    if (between < 3.0f * rod.radius) return false;
    const Vector along_a = rod.nodes[first + 1].position - a.position,
                 along_b = rod.nodes[second + 1].position - b.position, offset = b.position - a.position;
    const auto [s, t] = nearest_shares(along_a, offset, along_b);
    // A point belongs to the segment that starts there.
    if ((s == 1.0f && rod.has_segment(first + 1)) || (t == 1.0f && rod.has_segment(second + 1))) return false;
    const Vector apart = along_a * s - add_scaled(offset, along_b, t);
    const float distance = length(apart), overlap = 2.0f * rod.radius - distance;
    // If the rope runs nearly straight from one to the other, it will fold, and they will pass side by side.
    if (!(distance > 0.0f) || distance > 0.8f * between) return false;
    const Vector normal = apart * (1.0f / distance);
    const float speed = dot(rod.velocity_at(first, s) - rod.velocity_at(second, t), normal);
    if (overlap - minimum(speed, 0.0f) * rod.step < -margin_of(rod, first)) return false;
    const bool is_first = index == first;
    Contact contact{normal * (is_first ? 1.0f : -1.0f)};
    contact.least_speed = minimum(overlap, 0.5f * rod.radius) * rod.rate;
    contact.share = is_first ? s : t, contact.other_share = is_first ? t : s;
    contact.friction = rod.record.item.friction, contact.key = other;
    listing.add(contact, speed);
    return true;
}

// A rope cannot come nearer by more than a stride for each segment, so the walk skips what is far away.
template <class Kind>
TREADLE_INLINE bool list_own(const Rod<Kind>& rod, int index, Listing<Kind>& listing) {
    const auto &node = rod.nodes[index], &next = rod.nodes[index + 1];
    const Vector middle = (node.position + next.position) * 0.5f,
                 velocity = (node.velocity + next.velocity) * 0.5f;
    const float stride = rod.header.stride, per_stride = 1.0f / stride;
    const float reach = 2.0f * rod.radius + maximum(0.5f * rod.radius, 0.1f * stride) + stride;
    bool touches = false;
    for (int way = -1; way <= 1; way += 2) {
        for (int other = index + 2 * way; other >= 0 && other < rod.count - 1; other += way) {
            const auto &a = rod.nodes[other], &b = rod.nodes[other + 1];
            const float clear = length((a.position + b.position) * 0.5f - middle) - reach -
                                rod.step * length((a.velocity + b.velocity) * 0.5f - velocity);
            if (clear > 0.0f) {
                other += way * static_cast<int>(minimum(clear * per_stride, float(rod.count)));
            } else if (rod.has_segment(other)) {
                touches |= list_pair(rod, index, other, listing);
            }
        }
    }
    return touches;
}

template <class Team, class Kind>
TREADLE_INLINE void measure_stride(Team& team, const Rod<Kind>& rod) {
    if (team.leads()) rod.header.stride = 0.0f;
    team.sync();
    float stride = 0.0f;
    team.for_each_single(rod.count - 1, [&](int index) {
        const auto &a = rod.nodes[index], &b = rod.nodes[index + 1];
        stride =
            maximum(length(b.position - a.position) + rod.step * length(b.velocity - a.velocity), stride);
    });
    team.raise(rod.header.stride, stride);
    team.sync();
}

// Two segments may differ in what they had room for, or in what they remember. The earlier one's memory
// holds, and a contact that only one has listed is void: the solve needs each pair to be equal and opposite.
template <class Kind>
TREADLE_INLINE void pair_up(const Rod<Kind>& rod, int index) {
    for (int slot = 0; slot < rod.nodes[index].contact_count; ++slot) {
        Contact& own = rod.contact(index, slot);
        if (own.key < 0) continue;
        const Contact* twin = nullptr;
        for (int other = 0; other < rod.nodes[own.key].contact_count; ++other) {
            if (rod.contact(own.key, other).key == index) twin = &rod.contact(own.key, other);
        }
        if (!twin) {
            own.least_speed = -kMostItemSpeed, own.impulse = own.last_impulse = {};
        } else if (own.key < index) {
            own.impulse = twin->impulse * -1.0f, own.last_impulse = twin->last_impulse * -1.0f;
        }
    }
}

// Whether the rope touches itself.
template <class Team, class Kind>
TREADLE_INLINE bool list_contacts(Team& team, Rod<Kind>& rod, bool is_new_substep, bool meets_itself) {
    if (meets_itself) measure_stride(team, rod);
    const bool touches_itself = rod.find(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        Listing<Kind> listing(rod, index, is_new_substep);
        if (rod.obstacles.any()) list_obstacles(rod, index, listing, is_new_substep);
        const bool touches = meets_itself && rod.has_segment(index) && list_own(rod, index, listing);
        node.contact_count = listing.count(), node.searched_velocity = node.velocity;
        return touches ? kTouchesItself : 0;
    });
    if (rod.record.item.work->pushed_count) {
        rod.each(team, [&](int index) {
            for (int slot = 0; slot < rod.nodes[index].contact_count; ++slot) {
                Contact& contact = rod.contact(index, slot);
                if (contact.mobility > 0.0f) contact.mobility *= rod.obstacles.crowding(contact.obstacle);
                if (!Kind::kIsHair && contact.rolling > 0.0f)
                    contact.rolling *= rod.obstacles.crowding(contact.obstacle);
            }
        });
    }
    if (meets_itself && touches_itself) rod.each(team, [&](int index) { pair_up(rod, index); });
    return touches_itself;
}

}  // namespace treadle::ropes
