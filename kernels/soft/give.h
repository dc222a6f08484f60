// How a body that a soft one pushes gives way.
#pragma once

#include "soft/stands.h"

namespace treadle::soft {

struct Give {
    PushedBody* copy;  // null if it does not
    const BodyProxy* proxy;
    const Stand* stand;  // or null
    Vector gravity;

    // `pushed` is the index of its copy, or -1.
    TREADLE_INLINE Give(const Body& body, const Obstacles& obstacles, int pushed)
        : copy(nullptr), proxy(nullptr), stand(nullptr), gravity(obstacles.frame().gravity) {
        if (pushed < 0) return;
        copy = obstacles.item().work->pushed + pushed, proxy = obstacles.frame().proxies + copy->slot;
        if (body.stands[pushed].name != 0.0f) stand = body.stands + pushed;
    }

    // With the share of its mass that one contact or hold meets.
    TREADLE_INLINE Symmetric<float> mobility(Vector point) const {
        if (!copy) return {};
        return scaled(stand ? stand_mobility(point) : mobility_at(*copy, *proxy, point),
                      float(copy->holds + copy->contacts));
    }

    // What it has gained there since the last substep, but for pushes.
    TREADLE_INLINE Vector acceleration(Vector point) const {
        return copy ? copy->drift + cross(copy->spin_drift, point - copy->after.centre) : Vector{};
    }

    TREADLE_INLINE void push(Vector point, Vector impulse) const {
        if (!copy) return;
        Spatial<float> wrench{impulse, cross(point - copy->after.centre, impulse)};
        if (stand) {
            const Modes modes(*proxy, gravity);
            wrench = modes.in_world(modes.of(wrench) * stand->freedom) * (stand->sharers / kStandShare);
        }
        add_push(*copy, *proxy, wrench.linear, wrench.angular, 0.0f);
    }

  private:
    TREADLE_INLINE Symmetric<float> stand_mobility(Vector point) const {
        const Modes modes(*proxy, gravity);
        const Spatial<float> roots =
            by_mode([](float freedom) { return square_root(freedom); }, stand->freedom);
        const auto lever = [&](int axis) {
            return by_axis(modes.turning.unturn(cross(point - copy->after.centre, unit_along(axis))),
                           roots.angular);
        };
        const auto slide = [&](Vector way, float freedom) { return outer(way, way * freedom); };
        const Vector free = stand->freedom.linear;
        return scaled(seen_along(proxy->shape->inverse_inertia, lever(0), lever(1), lever(2)) +
                          slide(modes.sliding.x, free.x) + slide(modes.sliding.y, free.y) +
                          slide(modes.sliding.z, free.z),
                      proxy->inverse_mass * stand->sharers);
    }
};

}  // namespace treadle::soft
