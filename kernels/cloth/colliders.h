// A particle against all of its cloth's colliders.
#pragma once

#include "cloth/features.h"
#include "cloth/groups.h"
#include "cloth/near_colliders.h"
#include "cloth/solids.h"

namespace treadle {

// Constraints that move a particle by much of the mesh's spacing are cutting a corner that real cloth would
// go around. The pressure is not real, and friction in proportion to it would lock the particle there.
template <class Real>
TREADLE_INLINE Real friction_under(Real pull, const ClothSettings& settings) {
    return settings.friction * (settings.slipping_pull / maximum(pull, Real(settings.slipping_pull)));
}

// A mesh has no inside, so it gets a margin that a slow particle cannot cross.
TREADLE_INLINE float mesh_skin(const ClothRecord& cloth) { return cloth.fabric.spacing / 16; }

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
            resolve_contact<Real>(state.particle.xyz, state.velocity, contact,
                                  friction_under(state.pull, settings), clock.duration, clock.frequency);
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
        respond(swept_contact(state.particle.xyz, state.velocity * Real(clock.duration), safe, state.pull,
                              padded));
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

template <class Real>
TREADLE_OUTLINE ParticleState<Real> touch_solids(ParticleState<Real> state, const ClothRecord& cloth,
                                                 Clock clock, Moment moment) {
    const ContactResponder<Real> responder{state, cloth.settings, clock};
    const Colliders& colliders = cloth.active;
    const float safe = cloth.fabric.spacing / 16;  // these may have no thickness
    for (int row = 0, end; row < colliders.convexes.rows; row = end) {
        end = row + 1 + static_cast<int>(colliders.convexes.targets[row].w);
        responder.sweep(safe, [&](Vec3<Real> point) {
            return convex_contact(point, colliders.convexes, row + 1, end, moment);
        });
    }
    if (colliders.triangles.rows) {
        const Real reach = responder.reach() + cloth.fabric.spacing;
        const TriangleTree tree{colliders.triangles, cloth.triangle_boxes};
        responder.sweep(safe,
                        [&](Vec3<Real> point) { return triangles_contact(point, tree, reach, moment); });
    }
    for (int row = 0; row < colliders.fields.rows; row += kRowsPerField) {
        responder.sweep(
            safe, [&](Vec3<Real> point) { return field_contact(point, colliders.fields, row, moment); });
    }
    return state;
}

TREADLE_INLINE Features collider_features(const ClothRecord& cloth) {
    const Colliders& active = cloth.active;
    const bool has_solids = active.convexes.rows || active.triangles.rows || active.fields.rows;
    return (has_solids ? kSolids : 0) | (cloth.capsule_bounds ? kCapsuleBounds : 0);
}

// A cloth's colliders at one moment.
template <Features Mask>
struct ColliderSet {
    const ClothRecord& cloth;
    const Clock& clock;
    Moment moment;
    Using<Mask> uses;
    const NearColliders* near;

    template <class Real>
    TREADLE_INLINE ContactResponder<Real> responder(ParticleState<Real>& state) const {
        return {state, cloth.settings, clock};
    }

    // The first collider from `item` on that the group may touch, or `count`.
    template <class Group>
    TREADLE_INLINE int next(Group& group, ColliderBits NearColliders::* kind, int item, int count) const {
        if (!uses.any(kCulledColliders)) return item;
        const int marked = (near->*kind).next(item, count);
        const auto leaves_box = [&](auto state) TREADLE_INLINE_LAMBDA {
            return sticks_out(state.particle.xyz, responder(state).reach(), near->box);
        };
        return marked == item || group.any(leaves_box) ? item : marked;
    }
};

template <Features Mask, class Group>
TREADLE_INLINE void collide_with_spheres(Group& group, const ColliderSet<Mask>& set) {
    const Colliders& active = set.cloth.active;
    const int count = active.spheres.rows;
    for (int row = 0; (row = set.next(group, &NearColliders::spheres, row, count)) < count; ++row) {
        const auto ball = group.collider(active, &Colliders::spheres, row, set.moment);
        group.for_each([&](auto& state) TREADLE_INLINE_LAMBDA { touch_sphere(set.responder(state), ball); },
                       ball);
    }
}

template <Features Mask, class Group>
TREADLE_INLINE void collide_with_capsules(Group& group, const ColliderSet<Mask>& set) {
    const Colliders& active = set.cloth.active;
    const int count = active.capsules.rows / 2;
    if (count == 0) return;
    constexpr bool kMayBound =
        Group::kIsOnePack && (Mask & kCapsuleBounds);  // a larger group has its own test
    [[maybe_unused]] typename Group::Real margin;
    if constexpr (kMayBound) margin = set.responder(group.state).reach();
    for (int item = 0; (item = set.next(group, &NearColliders::capsules, item, count)) < count; ++item) {
        if constexpr (kMayBound) {
            const Row* bound = set.cloth.capsule_bounds + 2 * item;
            if (set.uses.any(kCapsuleBounds) && !is_near(group.state.particle.xyz, margin, bound)) continue;
        }
        const auto a = group.collider(active, &Colliders::capsules, 2 * item, set.moment),
                   b = group.collider(active, &Colliders::capsules, 2 * item + 1, set.moment);
        group.for_each([&](auto& state) TREADLE_INLINE_LAMBDA { touch_capsule(set.responder(state), a, b); },
                       a, b);
        if constexpr (kMayBound) margin = set.responder(group.state).reach();
    }
}

// Planes go last, so that nothing pushes cloth through the floor.
template <Features Mask, class Group>
TREADLE_INLINE void collide(Group& group, const ColliderSet<Mask>& set) {
    const Colliders& active = set.cloth.active;
    collide_with_spheres(group, set);
    collide_with_capsules(group, set);
    if constexpr (Mask & kSolids) {
        if (set.uses.any(kSolids))
            group.for_each([&](auto& state) TREADLE_INLINE_LAMBDA {
                state = touch_solids(state, set.cloth, set.clock, set.moment);
            });
    }
    for (int row = 0; row < active.planes.rows; ++row) {
        const auto plane = group.collider(active, &Colliders::planes, row, set.moment);
        group.for_each([&](auto& state) TREADLE_INLINE_LAMBDA { touch_plane(set.responder(state), plane); });
    }
}

// Where the colliders put a point, as of the end of a finished frame.
TREADLE_INLINE Vec3<float> collided(Vec3<float> position, const ClothRecord& cloth) {
    Particle<SingleLane> point{{{position, 1.0f}, {}}};
    collide(point,
            ColliderSet<kSolids | kCapsuleBounds>{cloth, Clock{}, frame_end(), {collider_features(cloth)}});
    return point.state.particle.xyz;
}

}  // namespace treadle
