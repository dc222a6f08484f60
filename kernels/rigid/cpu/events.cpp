// Contact events, as users get them.
#include <algorithm>
#include <tuple>

#include "rigid/cpu/host_layout.h"

using namespace treadle;

// Sorts them into an order that does not depend on the device's threads. Writes those that began, and then
// those that ended. Returns how many began, and in the high half how many ended.
extern "C" long long treadle_sort_events(ContactEvent* events, int count, char* sorted) {
    count = std::remove_if(events, events + count,
                           [](const ContactEvent& event) { return event.kind > kBegan; }) -
            events;
    const auto key = [](const ContactEvent& event) {
        return std::make_tuple(event.kind == kEnded, event.step, event.a, event.b);
    };
    std::sort(events, events + count,
              [&](const auto& one, const auto& other) { return key(one) < key(other); });
    const auto write = [&](const auto& event) {
        memcpy(sorted, &event, sizeof event), sorted += sizeof event;
    };
    int began = 0;
    for (const ContactEvent* event = events; event < events + count; ++event) {
        if (event->kind == kBegan)
            write(BeganEvent{event->a, event->b, event->point, event->normal, event->impulse}), ++began;
        else
            write(EndedEvent{event->a, event->b, event->normal, event->impulse});
    }
    return static_cast<long long>(count - began) << 32 | began;
}
