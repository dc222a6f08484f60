// One vertex of the cloths that collide with each other.
#pragma once

#include "cloth/colliders.h"
#include "cloth/local_frame.h"
#include "cloth/self_collision.h"

namespace treadle {

struct InterCollisionEntry {
    const ClothRecord& cloth;
    int vertex, particle;
    ClothOutput last, next;

    TREADLE_INLINE bool takes_part() const {
        return cloth.fabric.vertex_of_particle[particle] == vertex && in_subset(cloth, particle) &&
               !next.status->failed;
    }

    // Near the first cloth's origin, for precision.
    TREADLE_INLINE Vec3<float> position_in(const ClothOutput& output,
                                           const InterCollision& inter_collision) const {
        return seen_from(inter_collision.entries.cloths[0]->settings.pose, output.status->to.pose,
                         output.positions[vertex]);
    }
};

TREADLE_INLINE InterCollisionEntry entry_at(const InterCollision& inter_collision, const FrameInput& frame,
                                            int index) {
    const int owner = inter_collision.entries.owners[index],
              vertex = index - inter_collision.entries.firsts[owner];
    const ClothRecord& cloth = *inter_collision.entries.cloths[owner];
    return {cloth, vertex, cloth.fabric.particle_of_vertex[vertex], last_output(cloth, frame),
            next_output(cloth, frame)};
}

TREADLE_INLINE bool collides_with_entry(const ClothSettings& own, const InterCollision& inter_collision,
                                        int index) {
    const ClothSettings& theirs =
        inter_collision.entries.cloths[inter_collision.entries.owners[index]]->settings;
    return &theirs != &own && (own.collision_group & theirs.collision_mask) &&
           (theirs.collision_group & own.collision_mask);
}

}  // namespace treadle
