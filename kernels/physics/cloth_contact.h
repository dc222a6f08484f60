// A particle against all of its cloth's colliders.
#pragma once

#include "physics/solids.h"

namespace treadle {

template <class Real>
struct Toucher {
    ParticleState<Real>& state;
    const ClothSettings& settings;
    const Clock& clock;

    TREADLE_INLINE void respond(Contact<Real> contact) const {
        contact.depth = select(state.particle.w > 0.0f, maximum(contact.depth, Real(0.0f)), Real(0.0f));
        if (any_positive(contact.depth)) {
            resolve_contact<Real>(state.particle.xyz, state.velocity, contact, settings.friction,
                                  clock.duration, clock.frequency);
        }
    }

    // `safe_travel` is too short to cross the middle of the shape.
    template <class Shape>
    TREADLE_INLINE void sweep(float safe_travel, Shape shape) const {
        const auto padded = [&](Vec3<Real> point) {
            Contact<Real> contact = shape(point);
            contact.depth = contact.depth + settings.thickness;
            return contact;
        };
        const Real safe = settings.swept ? safe_travel + settings.thickness : kLargestFloat;
        respond(swept_contact(state.particle.xyz, state.velocity * Real(clock.duration), safe, padded));
    }
};

template <class Real>
TREADLE_INLINE void touch_round_shapes(const Toucher<Real>& toucher, const Colliders& colliders,
                                       Moment moment) {
    for (int row = 0; row < colliders.spheres.rows; ++row) {
        const Moving<float> ball = moment.of(colliders.spheres, row);
        toucher.sweep(0.5f * ball.now.w, [&](Vec3<Real> point) {
            return sphere_contact(point, {broadcast<Real>(ball.now), broadcast<Real>(ball.change)});
        });
    }
    for (int row = 0; row < colliders.capsules.rows; row += 2) {
        const Moving<float> a = moment.of(colliders.capsules, row),
                            b = moment.of(colliders.capsules, row + 1);
        toucher.sweep(0.5f * minimum(a.now.w, b.now.w),
                      [&](Vec3<Real> point) { return sphere_contact(point, nearest_sphere(point, a, b)); });
    }
}

template <class Real>
TREADLE_INLINE void touch_planes(const Toucher<Real>& toucher, const Track& planes, Moment moment) {
    for (int row = 0; row < planes.rows; ++row) {
        Contact<Real> contact = plane_contact(toucher.state.particle.xyz, moment.of(planes, row));
        contact.depth = contact.depth + toucher.settings.thickness;
        toucher.respond(contact);
    }
}

TREADLE_INLINE bool has_solids(const Colliders& colliders) {
    return colliders.convexes.rows || colliders.triangles.rows || colliders.fields.rows;
}

TREADLE_OUTLINE ParticleState<float> touch_solids(ParticleState<float> state, const ClothRecord& cloth,
                                                  Clock clock, Moment moment) {
    const Toucher<float> toucher{state, cloth.settings, clock};
    const Colliders& colliders = cloth.active;
    const float safe = cloth.fabric.spacing / 16;  // these may be as thin as paper
    for (int row = 0, end; row < colliders.convexes.rows; row = end) {
        end = row + 1 + static_cast<int>(colliders.convexes.targets[row].w);
        toucher.sweep(safe, [&](Vec3<float> point) {
            return convex_contact(point, colliders.convexes, row + 1, end, moment);
        });
    }
    if (colliders.triangles.rows) {
        const float reach = cloth.settings.thickness + cloth.fabric.spacing +
                            length(toucher.state.velocity) * toucher.clock.duration;
        const TriangleTree tree{colliders.triangles, cloth.triangle_boxes};
        toucher.sweep(safe, [&](Vec3<float> point) { return triangles_contact(point, tree, reach, moment); });
    }
    for (int row = 0; row < colliders.fields.rows; row += kRowsPerField) {
        toucher.sweep(safe,
                      [&](Vec3<float> point) { return field_contact(point, colliders.fields, row, moment); });
    }
    return state;
}

// Planes go last, so that nothing pushes cloth through the floor.
template <bool WithSolids, class Real>
TREADLE_INLINE void collide(ParticleState<Real>& state, const ClothRecord& cloth, const Clock& clock,
                            Moment moment) {
    const Toucher<Real> toucher{state, cloth.settings, clock};
    touch_round_shapes(toucher, cloth.active, moment);
    if constexpr (WithSolids) {
        if (has_solids(cloth.active)) state = touch_solids(state, cloth, clock, moment);
    }
    touch_planes(toucher, cloth.active.planes, moment);
}

}  // namespace treadle
