// What each point lies on. A frame leaves that for the next one's routes, since a rope may be asleep by then.
#pragma once

#include "ropes/rod.h"

namespace treadle::ropes {

TREADLE_INLINE RopeBearing on_nothing() { return {{}, 0.0f, -1.0f}; }

// A rope that was just placed has only zeros.
TREADLE_INLINE bool is_known(const RopeBearing& bearing) {
    return bearing.slot != 0.0f || dot(bearing.normal, bearing.normal) > 0.0f;
}

// The contact that presses hardest. Any with a body goes before those with the rope itself.
template <class Rod>
TREADLE_INLINE RopeBearing bearing_of(const Rod& rod, int index) {
    RopeBearing bearing = on_nothing();
    float most = -1.0f;
    bool is_on_body = false;
    TREADLE_ROLLED
    for (int slot = 0; slot < rod.nodes[index].contact_count; ++slot) {
        const Contact& contact = rod.contact(index, slot);
        const float pressed = dot(contact.impulse, contact.normal);
        if ((contact.key < 0) == is_on_body ? !(pressed > most) : is_on_body) continue;
        most = pressed, is_on_body = contact.key < 0;
        bearing = {contact.normal, contact.share, float(is_on_body ? contact.slot : -1 - contact.key)};
    }
    return bearing;
}

// The deepest of the bodies that are close, as the frame starts. Their copies must have been placed.
TREADLE_OUTLINE RopeBearing find_bearing(const DeformableRecord& item, const DeformableFrame& frame,
                                         int point) {
    constexpr int kInstants = 1 << 16;
    const Obstacles obstacles(item, frame, kInstants);
    const Vector* points = last_output(item, frame).positions + point;
    const Probe own{points[0], points[0], 1.0f}, next{points[1], points[1], 1.0f};
    RopeBearing bearing = on_nothing();
    float most = 0.0f;
    const auto take = [&](const ObstacleContact& found) {
        if (found.depth > most) most = found.depth, bearing = {found.normal, found.share, float(found.slot)};
        return Response{};
    };
    obstacles.touch_point(own, 1.5f * item.radius, take);
    obstacles.touch_segment(own, next, 1.5f * item.radius, take);
    return bearing;
}

}  // namespace treadle::ropes
