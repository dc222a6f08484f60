// A particle against all of its cloth's colliders.
#pragma once

#include "cloth/features.h"
#include "cloth/groups.h"
#include "cloth/solids.h"

namespace treadle {

template <class Real>
struct ContactResponder {
    ParticleState<Real>& state;
    const ClothSettings& settings;
    const Clock& clock;

    // How far from the particle anything that it touched in this substep can be.
    TREADLE_INLINE Real reach() const { return length(state.velocity) * clock.duration + settings.thickness; }

    TREADLE_INLINE void respond(Contact<Real> contact) const {
        contact.depth = select(state.particle.w > 0.0f, maximum(contact.depth, Real(0.0f)), Real(0.0f));
        if (any_positive(contact.depth)) {
            resolve_contact<Real>(state.particle.xyz, state.velocity, contact, settings.friction,
                                  clock.duration, clock.frequency);
        }
    }

    // `safe_travel` is too short to cross the middle of the shape.
    template <class Given, class Shape>
    TREADLE_INLINE void sweep(Given safe_travel, Shape shape) const {
        const auto padded = [&](Vec3<Real> point) {
            Contact<Real> contact = shape(point);
            contact.depth = contact.depth + settings.thickness;
            return contact;
        };
        const Real safe = settings.swept ? safe_travel + settings.thickness : Given(kLargestFloat);
        respond(swept_contact(state.particle.xyz, state.velocity * Real(clock.duration), safe, padded));
    }
};

template <class Real, class Given>
TREADLE_INLINE void touch_sphere(const ContactResponder<Real>& responder, Moving<Given> ball) {
    responder.sweep(0.5f * ball.now.w, [&](Vec3<Real> point) {
        return sphere_contact(point, {broadcast<Real>(ball.now), broadcast<Real>(ball.change)});
    });
}

// A straight capsule around all that one sweeps in a frame: an end and the radius, then the axis and the
// inverse of its squared length.
TREADLE_INLINE void bound_capsule(const Track& capsules, int row, Row* bounds) {
    const Moment halfway{0.5f, 1.0f};
    const Moving<float> a = halfway.of(capsules, row), b = halfway.of(capsules, row + 1);
    const auto reach = [](Moving<float> end) {
        return end.now.w + 0.5f * (length(end.change.xyz) + magnitude(end.change.w));
    };
    const Vec3<float> axis = b.now.xyz - a.now.xyz;
    bounds[row] = to_row(a.now.xyz, maximum(reach(a), reach(b)));
    bounds[row + 1] = to_row(axis, ratio_or_zero(1.0f, dot(axis, axis)));
}

// Turns an offset from the start of a segment into one from its nearest point. The w of `axis` is the inverse
// of its squared length.
template <class Real>
TREADLE_INLINE Vec3<Real> beside_line(Vec3<Real> offset, Vec4<Real> axis) {
    return add_scaled(offset, axis.xyz, -clamp(dot(offset, axis.xyz) * axis.w, Real(0.0f), Real(1.0f)));
}

template <class Real>
TREADLE_INLINE bool is_near(Vec3<Real> point, Real margin, const Row* bound) {
    const Vec4<Real> end = broadcast<Real>(unpack(bound[0])), axis = broadcast<Real>(unpack(bound[1]));
    const Vec3<Real> gap = beside_line(point - end.xyz, axis);
    return any_positive((end.w + margin) * (end.w + margin) - dot(gap, gap));
}

template <class Real, class Given>
TREADLE_INLINE void touch_capsule(const ContactResponder<Real>& responder, Moving<Given> a, Moving<Given> b) {
    responder.sweep(0.5f * minimum(a.now.w, b.now.w),
                    [&](Vec3<Real> point) { return sphere_contact(point, nearest_sphere(point, a, b)); });
}

template <class Real, class Given>
TREADLE_INLINE void touch_plane(const ContactResponder<Real>& responder, Moving<Given> plane) {
    Contact<Real> contact = plane_contact(responder.state.particle.xyz, plane);
    contact.depth = contact.depth + responder.settings.thickness;
    responder.respond(contact);
}

TREADLE_INLINE bool has_solids(const Colliders& colliders) {
    return colliders.convexes.rows || colliders.triangles.rows || colliders.fields.rows;
}

TREADLE_OUTLINE ParticleState<float> touch_solids(ParticleState<float> state, const ClothRecord& cloth,
                                                  Clock clock, Moment moment) {
    const ContactResponder<float> responder{state, cloth.settings, clock};
    const Colliders& colliders = cloth.active;
    const float safe = cloth.fabric.spacing / 16;  // these may have no thickness
    for (int row = 0, end; row < colliders.convexes.rows; row = end) {
        end = row + 1 + static_cast<int>(colliders.convexes.targets[row].w);
        responder.sweep(safe, [&](Vec3<float> point) {
            return convex_contact(point, colliders.convexes, row + 1, end, moment);
        });
    }
    if (colliders.triangles.rows) {
        const float reach = responder.reach() + cloth.fabric.spacing;
        const TriangleTree tree{colliders.triangles, cloth.triangle_boxes};
        responder.sweep(safe,
                        [&](Vec3<float> point) { return triangles_contact(point, tree, reach, moment); });
    }
    for (int row = 0; row < colliders.fields.rows; row += kRowsPerField) {
        responder.sweep(
            safe, [&](Vec3<float> point) { return field_contact(point, colliders.fields, row, moment); });
    }
    return state;
}

// Planes go last, so that nothing pushes cloth through the floor.
template <Features Mask, class Group>
TREADLE_INLINE void collide(Group& group, const ClothRecord& cloth, const Clock& clock, Moment moment) {
    using Touch = ContactResponder<typename Group::Real>;
    const Colliders& active = cloth.active;
    const auto responder = [&](auto& state)
                               TREADLE_INLINE_LAMBDA { return Touch{state, cloth.settings, clock}; };
    for (int row = 0; row < active.spheres.rows; ++row) {
        const auto ball = group.collider(active, &Colliders::spheres, row, moment);
        group.for_each([&](auto& state) TREADLE_INLINE_LAMBDA { touch_sphere(responder(state), ball); },
                       ball);
    }
    const auto touch_capsule_at = [&](int row) TREADLE_INLINE_LAMBDA {
        const auto a = group.collider(active, &Colliders::capsules, row, moment),
                   b = group.collider(active, &Colliders::capsules, row + 1, moment);
        group.for_each([&](auto& state) TREADLE_INLINE_LAMBDA { touch_capsule(responder(state), a, b); }, a,
                       b);
    };
    if constexpr (Mask & kMergedColliders) {
        const Row* bounds = cloth.capsule_bounds;
        auto margin = bounds ? responder(group.state).reach() : typename Group::Real(0.0f);
        for (int row = 0; row < active.capsules.rows; row += 2) {
            if (bounds && !is_near(group.state.particle.xyz, margin, bounds + row)) continue;
            touch_capsule_at(row);
            if (bounds) margin = responder(group.state).reach();
        }
    } else {
        for (int row = 0; row < active.capsules.rows; row += 2) touch_capsule_at(row);
    }
    if constexpr (Mask & kSolids) {
        if (has_solids(active)) group.state = touch_solids(group.state, cloth, clock, moment);
    }
    for (int row = 0; row < active.planes.rows; ++row) {
        const auto plane = group.collider(active, &Colliders::planes, row, moment);
        group.for_each([&](auto& state) TREADLE_INLINE_LAMBDA { touch_plane(responder(state), plane); });
    }
}

// Where the colliders put a point that is not a particle.
TREADLE_INLINE Vec3<float> collided(ParticleState<float> state, const ClothRecord& cloth, const Clock& clock,
                                    Moment moment) {
    Particle<float> point{state};
    collide<kFull>(point, cloth, clock, moment);
    return point.state.particle.xyz;
}

}  // namespace treadle
