// Lists the contacts of each point and its segment, with obstacles and with the rest of the rope.
#pragma once

#include "geometry/segments.h"
#include "ropes/contacts.h"

namespace treadle::ropes {

constexpr float kLeavingSlope = 0.5f;  // at which a rope must leave an obstacle that its pin is in

// Contacts are listed before they touch, so that a solve that moves a point a little needs no new search.
template <class Rod>
TREADLE_INLINE float margin_of(const Rod& rod, int index) {
    return maximum(0.5f * rod.radius, 0.1f * rod.nodes[index].length);
}

// An overlap that the rope's load does not explain is undone over some frames, or it would throw the rope, or
// what lies on it.
template <class Rod>
TREADLE_INLINE float excess_of(const Rod& rod, int index, float overlap) {
    constexpr float kFrames = 2.0f, kMostSpeed = 2.0f;  // the last in margins a frame
    const float margin = margin_of(rod, index), per_frame = rod.step / rod.obstacles.frame().dt;
    const float sunk =
        minimum(0.5f * margin, load_at(rod, index) * rod.step / (kLeastStiffness * rod.nodes[index].mass));
    return maximum(0.0f, overlap - sunk - minimum(overlap / kFrames, kMostSpeed * margin) * per_frame);
}

// A node's contacts while they are listed again. Each takes the impulses of the old one that is most like it.
template <class Kind>
class Listing {
  public:
    TREADLE_INLINE Listing(const Rod<Kind>& rod, int index, bool is_new_substep)
        : rod_(rod), index_(index), old_count_(rod.nodes[index].contact_count) {
        for (int slot = 0; slot < old_count_; ++slot) {
            const Contact& old = rod.contact(index, slot);
            old_[slot] = {is_new_substep ? old.impulse : old.last_impulse, old.impulse, old.key};
        }
    }

    // When there is no room, the one that is furthest from touching goes.
    TREADLE_INLINE void add(Contact contact, float speed) {
        const float urgency = contact.least_speed - speed;
        int slot = count_;
        if (count_ == Kind::kContacts) {
            slot = 0;
            for (int other = 1; other < count_; ++other)
                slot = urgencies_[other] < urgencies_[slot] ? other : slot;
            if (urgency <= urgencies_[slot]) return;
        } else {
            ++count_;
        }
        inherit(contact);
        urgencies_[slot] = urgency;
        rod_.contact(index_, slot) = contact;
    }

    TREADLE_INLINE int count() const { return count_; }

  private:
    struct Old {
        Vector last_impulse, impulse;
        int key;
    };

    TREADLE_INLINE void inherit(Contact& contact) {
        int best = -1;
        float most = 0.0f;
        for (int slot = 0; slot < old_count_; ++slot) {
            const float pressed = dot(old_[slot].impulse + old_[slot].last_impulse, contact.normal);
            if (old_[slot].key == contact.key && pressed > most) best = slot, most = pressed;
        }
        if (best < 0) return;
        contact.last_impulse = old_[best].last_impulse, contact.impulse = old_[best].impulse;
        old_[best].impulse = old_[best].last_impulse = {};
    }

    const Rod<Kind>& rod_;
    const int index_, old_count_;
    int count_ = 0;
    Old old_[Kind::kContacts];
    float urgencies_[Kind::kContacts];
};

template <class Rod>
TREADLE_INLINE Probe probe_of(const Rod& rod, int index) {
    const auto& node = rod.nodes[index];
    return {rod.origin + node.position, rod.origin + add_scaled(node.position, node.velocity, rod.step),
            node.flags & kIsHeld ? 0.0f : 1.0f / node.mass};
}

// Moves a probe just clear of a contact, so that the search goes on to the next part.
TREADLE_INLINE Response cleared(const ObstacleContact& found, float rate) {
    return {found.normal * (1.01f * found.depth), found.normal * ((found.depth - found.overlap) * rate)};
}

template <class Kind>
TREADLE_INLINE void list_obstacles(const Rod<Kind>& rod, int index, Listing<Kind>& listing,
                                   bool is_new_substep) {
    const auto& node = rod.nodes[index];
    const float margin = margin_of(rod, index);
    int key = kAtPoint;
    Vector shifted{};  // by the contacts before
    const auto take = [&](const ObstacleContact& found) TREADLE_INLINE_LAMBDA {
        const float allowed =
            key == kAtPoint ? node.allowance : maximum(node.allowance, rod.nodes[index + 1].allowance);
        const float spared = margin + allowed;
        const float speed = dot(rod.velocity_at(index, found.share), found.normal);
        const float reached = found.depth + dot(shifted, found.normal) - spared;
        const float overlap = reached + (speed - dot(found.velocity, found.normal)) * rod.step;
        const float depth = reached - (overlap > 0.0f ? excess_of(rod, index, overlap) : 0.0f);
        Contact contact{found.normal, found.velocity};
        contact.least_speed = speed + depth * rod.rate, contact.share = found.share;
        contact.friction = found.friction, contact.mobility = found.inverse_mass;
        contact.key = key, contact.obstacle = found.obstacle;
        if (is_new_substep && depth > 0.0f) rod.obstacles.claim(found);
        listing.add(contact, speed);
        const Response response = cleared(found, rod.rate);
        shifted = shifted + response.shift;
        return response;
    };
    const Probe own = probe_of(rod, index);
    rod.obstacles.touch_point(own, rod.radius + margin, take);
    if (!rod.is_taut(index)) return;
    key = kAtSegment, shifted = {};
    rod.obstacles.touch_segment(own, probe_of(rod, index + 1), rod.radius + margin, take);
}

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
            }
        });
    }
    if (meets_itself && touches_itself) rod.each(team, [&](int index) { pair_up(rod, index); });
    return touches_itself;
}

// A pin may lie in an obstacle. The rope beside it cannot get out, and would pull ever harder to do so.
template <class Team, class Kind>
TREADLE_INLINE void allow_for_pins(Team& team, Rod<Kind>& rod) {
    const bool any = rod.find(team, [&](int index) TREADLE_INLINE_LAMBDA {
        auto& node = rod.nodes[index];
        if (!(node.flags & kIsHeld)) return 0;
        Probe probe = probe_of(rod, index);
        probe.inverse_mass = 1.0f / node.mass;
        rod.obstacles.touch_point(probe, rod.radius, [&](const ObstacleContact& found) TREADLE_INLINE_LAMBDA {
            node.allowance = maximum(node.allowance, found.depth);
            return Response{};
        });
        return int(node.allowance > 0.0f);
    });
    if (!any) return;
    if (team.leads()) {
        const auto spread = [&](int from, int to) {
            const float left =
                rod.nodes[from].allowance - kLeavingSlope * rod.nodes[minimum(from, to)].length;
            if (rod.has_segment(minimum(from, to)))
                rod.nodes[to].allowance = maximum(rod.nodes[to].allowance, left);
        };
        for (int index = 1; index < rod.count; ++index) spread(index - 1, index);
        for (int index = rod.count - 1; index > 0; --index) spread(index, index - 1);
    }
    team.sync();
}

// For a substep that did not settle: keeps a point's centre out of what does not give way.
template <class Kind>
TREADLE_INLINE void guard(const Rod<Kind>& rod, int index) {
    auto& node = rod.nodes[index];
    if (node.allowance > 0.0f) return;
    rod.obstacles.touch_point(
        probe_of(rod, index), 0.5f * rod.radius, [&](const ObstacleContact& found) TREADLE_INLINE_LAMBDA {
            if (found.inverse_mass > 0.0f) return Response{};
            const Vector velocity = found.normal * ((found.depth - found.overlap) * rod.rate);
            node.velocity = node.velocity + velocity;
            return Response{velocity * rod.step, velocity};
        });
}

}  // namespace treadle::ropes
