// After a frame, takes pins to where their bodies have really gone. The cloth has only seen each go on at the
// velocity that it began with, which a bounce may have reversed.
#pragma once

#include "cloth/constraints.h"
#include "cloth/local_frame.h"
#include "core/box.h"

namespace treadle {

// Tethers bring the rest along, unless the body has yet to feel them.
template <class Team>
TREADLE_INLINE void follow_arrivals(Team& team, const ClothRecord& cloth, const Arrivals& arrivals,
                                    const FrameInput& frame) {
    const ClothOutput next = next_output(cloth, frame);
    ClothStatus& status = *next.status;
    const ClothSettings& settings = cloth.settings;
    if (*arrivals.wanted > arrivals.room || status.asleep || status.failed || !settings.enabled) return;
    const bool has_tethers = settings.tethers && !settings.pushes_bodies;
    const float scale =
        settings.tether_scale * settings.rest_scale * (cloth.elements.count ? settings.material_slack : 1.0f);
    team.for_each_single(cloth.fabric.vertex_count, [&](int vertex) {
        const int particle = cloth.fabric.particle_of_vertex[vertex], pin = cloth.pins.anchors[particle];
        const Vec4<float> hold = unpack(cloth.attachments.targets[pin]);
        const int slot = static_cast<int>(hold.w);
        if (slot <= 0 || slot >= frame.body_count || (pin != particle && !has_tethers)) return;
        Vec3<float> place =
            to_local(status.to.pose, arrivals.positions[slot] + rotate(arrivals.rotations[slot], hold.xyz));
        if (pin != particle) {
            const Vec3<float> position = next.positions[vertex];
            const float reach = kLateTetherSlack * scale * cloth.pins.tether_lengths[particle];
            place = keep_inside(position, place, reach, settings.tether_share);
        }
        next.positions[vertex] = place;
        widen<Team>(status.low, status.high, place);
    });
}

}  // namespace treadle
