// How many substeps a frame needs, where that is more than the cloth's own frequency gives, and its settings
// for them.
#pragma once

#include "cloth/agitation.h"
#include "cloth/cuts.h"
#include "cloth/detail.h"
#include "cloth/loads.h"
#include "cloth/plan.h"
#include "cloth/skinned_body.h"

namespace treadle {

// In each substep a gas pushes its skin into a body, which pushes that back. The volume that is lost so is
// the force over the skin's areal density and the frequency squared. This is the most that may be, times that
// density.
TREADLE_INLINE float gas_yielding(const ClothRecord& cloth) {
    constexpr float kLostVolume = 0.0015f;
    const ClothSettings& settings = cloth.settings;
    const float mass = settings.particle_mass * cloth.fabric.particle_count;
    return kLostVolume * cloth.gas.rest_volume * settings.extent * mass;
}

// One pass makes a link about as stiff as its particles' mass times the frequency squared. At this frequency,
// one that bore the whole load alone would stretch by kLoadedStrain. A pull also travels only about a
// link in each substep, and must outrun a body that ploughs through the cloth, or that would draw a spike.
TREADLE_INLINE double frequency_under(Loads loads, const ClothRecord& cloth) {
    constexpr float kLoadedStrain = 0.18f, kSubstepsForALink = 10.0f;
    const ClothSettings& settings = cloth.settings;
    const float link = settings.particle_mass * cloth.fabric.spacing * settings.iterations;
    const float yielding = cloth.gas.rows ? gas_yielding(cloth) : kLoadedStrain * link;
    const float wanted =
        maximum(square_root(loads.force / yielding),
                kSubstepsForALink * loads.ploughing / (cloth.fabric.spacing * settings.iterations));
    return maximum<double>(minimum(wanted, settings.top_frequency), settings.frequency);
}

// A limb must go well under a link in a substep, or it would part the particles and slip between them. A
// surface has no such gaps.
TREADLE_INLINE double frequency_for_limbs(float speed, const ClothRecord& cloth) {
    constexpr float kSubstepsForALink = 3.0f;
    const ClothSettings& settings = cloth.settings;
    return minimum(kSubstepsForALink * speed / (cloth.fabric.spacing * settings.iterations),
                   settings.top_frequency);
}

TREADLE_INLINE Outlook own_outlook(const ClothRecord& cloth, const FrameInput& frame) {
    return {false, cloth.settings.frequency, last_output(cloth, frame).status->carry, 0.0f};
}

template <class Team>
TREADLE_INLINE Outlook look_ahead(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                  const FrameInput& frame) {
    const NearbyBodies nearby(work.nearby, frame);
    Outlook outlook = own_outlook(cloth, frame);
    outlook.fade = fade_of(cloth, frame);
    outlook.woken = !outlook.has_faded() && nearby.find(team, cloth, frame);
    if (outlook.woken) outlook.frequency = frequency_under(foresee_loads(team, nearby, cloth, frame), cloth);
    // A body on a gas would feel a count of substeps that changed from frame to frame.
    if (cloth.gas.rows && outlook.frequency > cloth.settings.frequency)
        outlook.frequency = round_down(outlook.frequency * frame.dt + 1.0) / frame.dt;
    if (cloth.skin.body && !cloth.clusters.count && !outlook.has_faded()) {
        const float speed = foresee_ploughing(team, cloth, work.homes, frame);
        outlook.frequency = maximum(outlook.frequency, frequency_for_limbs(speed, cloth));
    }
    if (cloth.settings.calm_speed > 0.0f) {
        const float agitation = last_output(cloth, frame).status->skin.agitation;
        outlook.frequency =
            maximum(outlook.frequency, frequency_for_agitation(agitation, cloth.settings, frame.dt));
    }
    if (starts_from_rest(cloth, frame)) {
        constexpr double kLeastSubsteps = 24.0;  // for the limbs' whole way
        outlook.frequency = maximum(outlook.frequency,
                                    minimum<double>(kLeastSubsteps / frame.dt, cloth.settings.top_frequency));
    }
    outlook.woken |= outlook.fade != last_output(cloth, frame).status->fade;
    return outlook;
}

TREADLE_INLINE bool needs_pacing(const ClothRecord& cloth, double frequency) {
    return frequency != cloth.settings.frequency || cloth.elements.count;
}

// Springs and damping stay as strong as they were.
TREADLE_INLINE void retime(ClothSettings& settings, double frequency) {
    const float step = static_cast<float>(settings.frequency / frequency), squared = step * step;
    const auto weaken = [&](float& share) {
        // A GPU's division could take 1 just below 1, and stages test for it.
        if (share < 1.0f) share = share * squared / (share * squared + (1.0f - share));
    };
    const auto lengthen = [&](float& kept) { kept = kept / (kept + step * (1.0f - kept)); };
    for (float& share : settings.shares) weaken(share);
    weaken(settings.angle_share), weaken(settings.tether_share), weaken(settings.motion_share);
    weaken(settings.self_collision_share);
    lengthen(settings.velocity_kept.x), lengthen(settings.velocity_kept.y),
        lengthen(settings.velocity_kept.z);
    settings.link_strength *= squared;
    settings.frequency = frequency;
}

// A material takes the springs' place. Where the substeps are too few for it, it is softer than it should be,
// and links and tethers keep it from sagging.
TREADLE_INLINE void give_way_to_material(ClothSettings& settings) {
    for (float& share : settings.shares) share = 0.0f;
    settings.angle_share = 0.0f;
    if (settings.frequency >= settings.resolving_frequency) {
        settings.tethers = false;
    } else {
        settings.tether_scale *= settings.material_slack;
        settings.stretch_limit = minimum(settings.stretch_limit, settings.material_slack);
    }
}

// `cloth` is a copy, for this frame alone.
TREADLE_OUTLINE void pace(ClothRecord& cloth, double frequency) {
    if (frequency != cloth.settings.frequency) retime(cloth.settings, frequency);
    if (cloth.elements.count) give_way_to_material(cloth.settings);
}

}  // namespace treadle
