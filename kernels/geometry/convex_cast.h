// A moving convex shape against another, by conservative advancement.
#pragma once

#include "geometry/closed_forms.h"
#include "geometry/patches.h"

namespace treadle {

// A witness that may lie outside a face is replaced by the deepest point of the contact patch.
template <class Search>
TREADLE_OUTLINE Closest closest_within(const Pairing& pair, const ShapeRecord& reference,
                                       const ShapeRecord& incident, float reach) {
    Closest closest;
    if (!find_closed_form(pair, reference, incident, 0.0f, reach, closest))
        closest = closest_of_convexes<Search>(pair, reach);
    if (!closest.on_face || closest.gap > reach) return closest;
    const Patch patch = find_patch<Search>(pair, closest, kLargestFloat, false);
    if (patch.count) closest.witness = nearest_of(patch).xyz;
    return closest;
}

// The incident shape goes along `travel`, in the reference shape's frame, for up to `limit` times that.
struct ConvexCast {
    Vec3<float> travel;
    float limit;
    float level;  // the gap that counts as a hit
    float slop;   // it stops up to this far short of that
    float share = 0.0f, first_gap = 0.0f;
    Closest closest{};  // at `share`

    // Whether the gap falls under the level. One that starts under it only counts if it ends so too.
    template <class Search>
    TREADLE_INLINE bool run(Pairing pair, const ShapeRecord& reference, const ShapeRecord& incident) {
        constexpr int kMostSteps = 24;
        const Vec3<float> origin = pair.placing.origin;
        const float reach = length(travel) * limit + level + slop;
        TREADLE_ROLLED
        for (int step = 0; step <= kMostSteps; ++step) {
            closest = closest_within<Search>(pair, reference, incident, reach);
            if (step == 0) first_gap = closest.gap;
            // The gap is convex along the path, so it stays over this line.
            if (closest.gap + slope() * (limit - share) >= level) return false;
            if (closest.gap <= level + slop || step == kMostSteps) break;
            share += (closest.gap - level - 0.5f * slop) / -slope();
            pair.placing.origin = add_scaled(origin, travel, share);
        }
        return true;
    }

    TREADLE_INLINE float slope() const { return dot(closest.normal, travel); }

    // After a hit: the share at which the gap is just the level.
    TREADLE_INLINE float exact_share() const {
        return share + ratio_or_zero(maximum(closest.gap - level, 0.0f), -slope());
    }

    // On the reference shape.
    TREADLE_INLINE Vec3<float> point(const ShapeRecord& incident) const {
        return add_scaled(closest.witness, closest.normal, -(incident.core.radius + closest.gap));
    }
};

}  // namespace treadle
