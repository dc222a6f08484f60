// The cells are too coarse to flatten all the detail of a given mesh. So a vertex that they would carry into
// an obstacle stays on its surface, as the material there would.
#pragma once

#include "soft/feeling.h"

namespace treadle::soft {

constexpr float kLift = 0.08f;  // in cells: more than a bump can rise between the hide's points

// Where the vertices around a point of the hide come from, which tells them their side of a triangle.
TREADLE_INLINE Vector refuge_of(const Body& body, int point, Vector clear_place) {
    const Feeler& feeler = body.feelers[point];
    if (!feeler.is_near || !feeler.contacts) return clear_place;
    return add_scaled(clear_place, body.contacts[body.first_slot(point)].contact.normal,
                      kLift * body.spacing);
}

// Once each point's `place` is its refuge. `position` is in the world.
TREADLE_INLINE Vector dented(const Body& body, const Obstacles& obstacles, int vertex, Vector position) {
    const Source seat = body.seats[vertex];
    Vector from{};
    float clearance = kLargestFloat;
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner) {
        const Feeler& feeler = body.feelers[seat.vertices[corner]];
        from = add_scaled(from, feeler.place, seat.weights[corner]);
        clearance = minimum(clearance, feeler.clearance);
    }
    if (clearance == kLargestFloat) return position;
    // Where it is pinched, what does not give way has the last word.
    bool was_pushed = false;
    TREADLE_ROLLED
    for (int pass = 0; pass == 0 || (pass == 1 && was_pushed); ++pass) {
        obstacles.touch_point({body.origin + from, position, 1.0f}, 0.5f * kSkin * body.spacing,
                              [&](const ObstacleContact& contact) {
                                  if (pass == 1 && contact.inverse_mass > 0.0f) return Response{};
                                  const Vector shift = contact.normal * contact.depth;
                                  position = position + shift, was_pushed |= contact.inverse_mass > 0.0f;
                                  return Response{shift, shift * (1.0f / obstacles.duration())};
                              });
    }
    return position;
}

}  // namespace treadle::soft
