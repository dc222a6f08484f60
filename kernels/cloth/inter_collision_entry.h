// One vertex of the cloths that collide with each other.
#pragma once

#include "cloth/colliders.h"
#include "cloth/links.h"
#include "cloth/local_frame.h"

namespace treadle {

struct CrowdEntry {
    const ClothRecord& cloth;
    int vertex, particle;
    ClothOutput last, next;

    TREADLE_INLINE bool takes_part() const {
        return cloth.fabric.vertex_of_particle[particle] == vertex && in_subset(cloth, particle) &&
               !next.status->failed;
    }

    // Near the first cloth's origin, for precision.
    TREADLE_INLINE Vec3<float> position_in(const ClothOutput& output, const InterCollision& crowd) const {
        return seen_from(crowd.entries.cloths[0]->settings.pose, output.status->to.pose,
                         output.positions[vertex]);
    }
};

TREADLE_INLINE CrowdEntry crowd_entry(const InterCollision& crowd, const FrameInput& frame, int index) {
    const int owner = crowd.entries.owners[index], vertex = index - crowd.entries.firsts[owner];
    const ClothRecord& cloth = *crowd.entries.cloths[owner];
    return {cloth, vertex, cloth.fabric.particle_of_vertex[vertex], cloth.outputs[frame.number & 1],
            cloth.outputs[~frame.number & 1]};
}

TREADLE_INLINE bool collides_with_entry(const ClothSettings& own, const InterCollision& crowd, int index) {
    const ClothSettings& theirs = crowd.entries.cloths[crowd.entries.owners[index]]->settings;
    return &theirs != &own && (own.collision_group & theirs.collision_mask) &&
           (theirs.collision_group & own.collision_mask);
}

}  // namespace treadle
