// The narrow phase: a manifold for each pair, which takes over the impulses of the last step's.
#pragma once

#include "physics/rigid/broad.h"
#include "physics/rigid/closed_forms.h"
#include "physics/rigid/patches.h"
#include "physics/rigid/triangles.h"

namespace treadle {

// Calls action(pairing, triangle) for a convex `guest` and one part of `base`. The triangle may be null.
template <class Action>
TREADLE_INLINE auto with_pairing(const Body& base, int part, const ShapeRecord& guest, Vec3<float> position,
                                 Quaternion rotation, Action action) {
    const Placing placed =
        placing(compose(inverse(base.rotation), rotation), unrotate(base.rotation, position - base.position));
    const float inner = base.shape().kind < kPlane ? minimum(guest.inner, base.shape().inner) : guest.inner;
    const float tolerance = 1e-3f * inner + 2e-6f * (length(placed.origin) + guest.outer);
    if (part < 0)
        return action(Pairing{base.shape().core, guest.core, placed, tolerance},
                      static_cast<const Triangle*>(nullptr));
    const Triangle triangle(base.shape().core, part, placed.place(guest.centre));
    const Polytope core = triangle.core();
    return action(Pairing{core, guest.core, placed, tolerance}, &triangle);
}

TREADLE_INLINE const Manifold* find_earlier(const RigidStep& step, int a, int a_id, int b_id, int triangle) {
    for (int index = step.before.firsts[a]; index < step.before.firsts[a + 1]; ++index) {
        const Manifold& earlier = step.before.all[index];
        if (earlier.b_id == b_id && earlier.a_id == a_id && earlier.triangle == triangle) return &earlier;
    }
    return nullptr;
}

// Each point takes the impulse of an earlier one nearby. Those that find none share what is left.
TREADLE_INLINE void inherit(Manifold& manifold, const Manifold& earlier, float nearby) {
    float left = 0.0f;
    for (int index = 0; index < earlier.count; ++index) left += earlier.points[index].w;
    unsigned taken = 0, lonely = 0;
    int lonely_count = 0;
    for (int index = 0; index < manifold.count; ++index) {
        const Best nearest = LoneSearch::best(earlier.count, [&](int other) {
            const Vec3<float> apart = unpack(earlier.points[other]).xyz - unpack(manifold.points[index]).xyz;
            return taken >> other & 1 ? -kLargestFloat : -dot(apart, apart);
        });
        if (nearest.score > -nearby * nearby) {
            left -= manifold.points[index].w = earlier.points[nearest.index].w;
            taken |= 1u << nearest.index;
        } else if (manifold.gaps[index] < kSkin * nearby) {
            lonely |= 1u << index, ++lonely_count;
        }
    }
    for (int index = 0; index < manifold.count; ++index) {
        if (lonely >> index & 1) manifold.points[index].w = maximum(left, 0.0f) / lonely_count;
    }
    manifold.friction = earlier.friction, manifold.twist = earlier.twist;
    manifold.colour = earlier.colour, manifold.touching = earlier.touching;
}

// How far apart two bodies may be along `normal`, and still meet in this step.
TREADLE_INLINE float speculative_margin(const RigidStep& step, const Body& a, const Body& b,
                                        Vec3<float> normal) {
    const Vec3<float> base_velocity = b.velocity + cross(b.spin, a.position - b.position);
    // Either may be stopped by something else, so speeds that cancel count too.
    const bool any_way = dot(normal, normal) == 0.0f;
    const auto along = [&](Vec3<float> vector) {
        return any_way ? length(vector) : maximum(dot(vector, normal), 0.0f);
    };
    const float speed = along(a.velocity * -1.0f) + along(base_velocity) +
                        length(step.gravity) * magnitude(a.record.gravity_scale) * step.dt;
    return speed * step.dt + a.swing(step.dt) + length(b.spin) * step.dt * a.shape().outer +
           kSkin * a.shape().inner;
}

// False if the pair needs a search and this pass has none.
template <class Search, bool Searches>
TREADLE_INLINE bool find_points(const RigidStep& step, const Body& a, const Body& b, Manifold& manifold) {
    float margin = speculative_margin(step, a, b, {});
    if (b.shape().kind < kPlane &&
        length(a.centre() - b.centre()) - a.shape().outer - b.shape().outer > margin)
        return true;
    return with_pairing(b, manifold.triangle, a.shape(), a.position, a.rotation,
                        [&](const Pairing& pair, const Triangle* triangle) {
                            Closest closest;
                            if constexpr (Searches) {
                                closest = closest_of_convexes<Search>(pair, margin);
                            } else if (!find_closed_form(pair, b.shape(), a.shape(), kSkin * a.shape().inner,
                                                         margin, closest)) {
                                return false;
                            }
                            if (closest.gap > margin) return true;
                            const bool smoothed = triangle && triangle->smooth(closest);
                            manifold.normal = rotate(b.rotation, closest.normal);
                            margin = speculative_margin(step, a, b, manifold.normal);
                            if (closest.gap > margin) return true;
                            const Patch patch = find_patch<Search>(pair, closest, margin,
                                                                   !smoothed || pair.guest.radius > 0.0f);
                            manifold.count = patch.count;
                            for (int index = 0; index < patch.count; ++index) {
                                const Vec3<float> on_surface =
                                    add_scaled(patch.points[index].xyz, closest.normal, -pair.guest.radius);
                                manifold.points[index] = to_row(pair.placing.unplace(on_surface), 0.0f);
                                manifold.gaps[index] = patch.points[index].w;
                            }
                            return true;
                        });
}

template <class Search, bool Searches>
TREADLE_INLINE bool collide_pair(const RigidStep& step, int index) {
    Manifold& stored = step.after.all[index];
    const Body a = body_at(step.scene, stored.a), b = body_at(step.scene, stored.b);
    Manifold manifold{{}, {}, {},  0, {}, 0.0f, stored.a, stored.b, a.record.id, b.record.id, stored.triangle,
                      -1, 0,  0.0f};
    const Manifold* earlier = find_earlier(step, manifold.a, manifold.a_id, manifold.b_id, manifold.triangle);
    const BodyStatus* status = step.scene.next.status;
    if (earlier && status[manifold.a].asleep && status[manifold.b].asleep) {
        manifold = *earlier;
    } else {
        if (!find_points<Search, Searches>(step, a, b, manifold)) return false;
        if (earlier && manifold.count && manifold.triangle < 0)
            inherit(manifold, *earlier, 0.2f * a.shape().outer);
    }
    if (Search::leads()) stored = manifold;
    return true;
}

// A thread to a pair. The pairs that it leaves go to collide_hard_pair.
TREADLE_INLINE void collide_simple_pair(const RigidStep& step, int index) {
    if (!collide_pair<LoneSearch, false>(step, index))
        step.worklist[add_atomically(step.counters->hard_pairs, 1)] = index;
}

template <class Search>
TREADLE_INLINE void collide_hard_pair(const RigidStep& step, int entry) {
    collide_pair<Search, true>(step, step.worklist[entry]);
}

}  // namespace treadle
