// A node's short list of contacts.
#pragma once

#include "ropes/contacts.h"

namespace treadle::ropes {

// Contacts are listed before they touch, so that a solve that moves a point a little needs no new search.
template <class Rod>
TREADLE_INLINE float margin_of(const Rod& rod, int index) {
    return maximum(0.5f * rod.radius, 0.1f * rod.nodes[index].length);
}

// While they are listed again, each takes the impulses of the old one that is most like it. Hair's loops are
// unrolled, so that a GPU keeps its arrays in registers.
template <class Kind>
class Listing {
  public:
    TREADLE_INLINE Listing(const Rod<Kind>& rod, int index, bool is_new_substep)
        : rod_(rod), index_(index), old_count_(rod.nodes[index].contact_count) {
        for_slots(old_count_, [&](int slot) TREADLE_INLINE_LAMBDA {
            const Contact& old = rod.contact(index, slot);
            old_[slot] = {is_new_substep ? old.impulse : old.last_impulse, old.impulse, old.key};
        });
    }

    // When there is no room, the one that is furthest from touching goes.
    TREADLE_INLINE void add(Contact contact, float speed) {
        const float urgency = contact.least_speed - speed;
        int place = count_;
        if (count_ == Kind::kContacts) {
            float least = urgency;
            for_slots(count_, [&](int slot) TREADLE_INLINE_LAMBDA {
                if (urgencies_[slot] < least) place = slot, least = urgencies_[slot];
            });
            if (place == count_) return;
        } else {
            ++count_;
        }
        inherit(contact);
        for_slots(count_, [&](int slot) TREADLE_INLINE_LAMBDA {
            urgencies_[slot] = slot == place ? urgency : urgencies_[slot];
        });
        rod_.contact(index_, place) = contact;
    }

    TREADLE_INLINE int count() const { return count_; }

  private:
    struct Old {
        Vector last_impulse, impulse;
        int key;
    };

    template <class Visit>
    static TREADLE_INLINE void for_slots(int count, Visit visit) {
        if constexpr (Kind::kIsHair) {
            TREADLE_UNROLL
            for (int slot = 0; slot < Kind::kContacts; ++slot) {
                if (slot < count) visit(slot);
            }
        } else {
            TREADLE_ROLLED
            for (int slot = 0; slot < count; ++slot) visit(slot);
        }
    }

    TREADLE_INLINE void inherit(Contact& contact) {
        unsigned best = 0;
        float most = 0.0f;
        for_slots(old_count_, [&](int slot) TREADLE_INLINE_LAMBDA {
            const Old& old = old_[slot];
            const float pressed = dot(old.impulse + old.last_impulse, contact.normal);
            if (taken_ >> slot & 1 || old.key != contact.key || !(pressed > most)) return;
            best = 1u << slot, most = pressed;
            contact.last_impulse = old.last_impulse, contact.impulse = old.impulse;
        });
        taken_ |= best;
    }

    const Rod<Kind>& rod_;
    const int index_, old_count_;
    int count_ = 0;
    unsigned taken_ = 0;
    Old old_[Kind::kContacts];
    float urgencies_[Kind::kContacts] = {};
};

}  // namespace treadle::ropes
