// Chooses the plane that keeps two moving shapes apart.
//
// Any plane between two convex shapes would do that, but the one at their closest points also stops a shape
// that would have passed by, and deflects one that does hit in the wrong direction. So the incident shape is
// moved along its path until it meets the reference shape, or until one plane clears the whole path.
#pragma once

#include "geometry/closest.h"

namespace treadle {

struct Sweep {
    Vec3<float> travel;  // of the incident shape, in the reference shape's frame
    float near;          // it stops this far short, where the search for closest points is still cheap
    float share = 0.0f;  // of the path, at which `closest` holds
    Closest closest{};

    // Leaves the incident shape at `share`. measure(closest) finds the closest points of `pair` as it then
    // is; if that returns false, so does this.
    template <class Measure>
    TREADLE_INLINE bool run(Pairing& pair, float margin, Measure measure) {
        constexpr int kMostSteps = 8;
        const Vec3<float> origin = pair.placing.origin;
        // The distance is convex along the path, so each measurement gives a line that lies under it.
        Line falling{}, rising{};
        float at = 0.0f;
        TREADLE_ROLLED
        for (int step = 0; step < kMostSteps; ++step) {
            Closest found;
            if (!measure(found)) return false;
            const float slope = dot(found.normal, travel);
            const Line line{found.gap - slope * at, slope};
            if (step == 0 || slope < 0.0f || line.start >= 0.0f) {
                closest = found, share = at, falling = line;
                if (found.gap <= 2.0f * near || found.gap > margin || line.start + slope >= 0.0f) break;
                if (is_head_on(slope)) break;
            } else {
                rising = line;
            }
            at = (falling.start - near) / -falling.slope;
            if (rising.slope > 0.0f)
                at = minimum(at, (falling.start - rising.start) / (rising.slope - falling.slope));
            pair.placing.origin = add_scaled(origin, travel, at);
        }
        pair.placing.origin = add_scaled(origin, travel, share);
        return true;
    }

  private:
    struct Line {
        float start, slope;
    };

    // Then moving on would not turn the normal.
    TREADLE_INLINE bool is_head_on(float slope) const {
        return dot(travel, travel) - slope * slope < near * near;
    }
};

}  // namespace treadle
