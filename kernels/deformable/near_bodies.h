// Lists the bodies that an item may touch in a frame.
#pragma once

#include "deformable/sharing.h"
#include "geometry/surfaces.h"

namespace treadle {

// An item that is tied deep inside a body could never get clear of it.
TREADLE_INLINE bool touches_holder(const DeformableRecord& item, const Attachment& attachment,
                                   const BodyProxy& body) {
    const ShapeRecord& shape = *body.shape;
    if (!attachment.collides || !collides(item, body)) return false;
    return !shape.has_volume() || surface_of(shape, attachment.place, shape.inner).w > -0.5f * shape.inner;
}

// Calls visit(slot), in order, for the bits that are set.
template <class Visit>
TREADLE_INLINE void for_each_found(const Bits* found, const DeformableFrame& frame, Visit visit) {
    for (int word = 0; 64 * word < frame.body_count; ++word) {
        for (Bits left = found[word]; left; left &= left - 1) visit(64 * word + lowest_bit(left));
    }
}

// Holders come first, then what meets the `close` box, and then the rest of its reach while there is room.
// A body for which there is no copy does not give way.
TREADLE_OUTLINE void list_near_bodies(const DeformableRecord& item, const DeformableFrame& frame,
                                      const Bits* found, Box close) {
    DeformableWork& work = *item.work;
    int near = 0, pushed = 0;
    const auto add = [&](int slot, int holds, bool is_touched) {
        const bool is_pushed = pushes(item, frame.proxies[slot]);
        if (near == item.near_room) return false;
        const int copy = is_pushed && pushed < item.pushed_room ? pushed++ : -1;
        if (copy >= 0) work.pushed[copy].slot = slot, work.pushed[copy].holds = holds;
        work.near[near++] = {slot, copy, is_touched, copy >= 0 && tally_sharer(item, frame, slot, holds)};
        return true;
    };
    bool fits = true;
    for_each_holder(item, frame, [&](const Attachment& attachment, int slot) {
        fits &= add(slot, attachment.holds, touches_holder(item, attachment, frame.proxies[slot]));
    });
    const int holders = near;
    TREADLE_ROLLED
    for (int round = 0; round < 2; ++round) {
        for_each_found(found, frame, [&](int slot) {
            const BodyProxy& body = frame.proxies[slot];
            if (!collides(item, body) || !may_meet(work.reach, body) || may_meet(close, body) == (round > 0))
                return;
            for (int index = 0; index < holders; ++index) {
                if (work.near[index].slot == slot) return;
            }
            fits &= add(slot, 0, true) || round > 0;
        });
    }
    if (!fits) frame.alarms[kTooManyObstacles] = 1;
    work.near_count = near, work.pushed_count = pushed;
}

}  // namespace treadle
