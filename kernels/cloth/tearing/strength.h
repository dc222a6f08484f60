// Gives a cloth one strength, whatever pulls at it. At an ordinary frequency its links are far softer than
// they should be, and a breeze would stretch them until they tore. So as its strain nears the limit it takes
// more substeps, up to its full frequency. Its tethers slacken meanwhile, since they would put all of the
// strain where those of two pins meet.
#pragma once

#include "cloth/gas.h"
#include "cloth/pacing.h"
#include "cloth/tearing/mesh.h"

namespace treadle {

TREADLE_INLINE float areal_density_of(const ClothRecord& cloth) {
    const ClothSettings& settings = cloth.settings;
    return settings.particle_mass * cloth.fabric.particle_count / (settings.extent * settings.extent);
}

// In N/m.
TREADLE_INLINE float modulus_of(const ClothRecord& cloth) {
    if (cloth.elements.count) return minimum(cloth.settings.warp_modulus, cloth.settings.weft_modulus);
    return areal_density_of(cloth) * kTearingWaveSpeed * kTearingWaveSpeed;
}

// Notes the greatest strain of a side, and how far the pins are being pulled apart. It ends with a barrier.
template <class Team>
TREADLE_INLINE void measure_links(const Team& team, const TornMesh& mesh, float dt) {
    const TornTables& tables = mesh.tables;
    const auto ahead = [&](int pin) {
        return add_scaled(mesh.position_of(pin), mesh.last.velocities[tables.vertex_of_particle[pin]], dt);
    };
    const int first = tables.colour_starts[mesh.notes.first_colours[kStretch]],
              end = tables.colour_starts[mesh.notes.first_colours[kConstraintKinds]];
    float stretch = 0.0f, spread = 0.0f;  // squared
    team.for_each(end - first, [&](int index) {
        const Link link = tables.links[first + index];
        const float rest_length = tables.rest_lengths[first + index];
        const Vec3<float> span = mesh.position_of(link.a) - mesh.position_of(link.b);
        if (dot(span, span) > stretch * rest_length * rest_length &&
            (mesh.is_free(link.a) || mesh.is_free(link.b)))
            stretch = maximum(stretch, ratio_or_zero(dot(span, span), rest_length * rest_length));
        const int pin = tables.anchors[link.a], other = tables.anchors[link.b];
        if (pin == other || pin == link.a || other == link.b) return;
        const float way = tables.tether_lengths[link.a] + rest_length + tables.tether_lengths[link.b];
        const Vec3<float> apart = ahead(pin) - ahead(other);
        spread = maximum(spread, dot(apart, apart) / (way * way));
    });
    const float per_scale = 1.0f / mesh.given.settings.rest_scale;
    team.team.raise(mesh.notes.most_strain, maximum(square_root(stretch) * per_scale - 1.0f, 0.0f));
    team.team.raise(mesh.notes.pin_spread, square_root(spread) * per_scale);
    team.sync();
}

class Strength {
  public:
    // `asked` is the frequency that the last frame's strain asked for.
    TREADLE_INLINE Strength(const ClothRecord& cloth, float asked, bool has_gas)
        : own_(static_cast<float>(cloth.settings.frequency)), strain_(cloth.settings.tear_strain) {
        const ClothSettings& settings = cloth.settings;
        const float top = settings.top_frequency;
        full_ = maximum(cloth.elements.count ? minimum(top, settings.resolving_frequency) : top, own_);
        last_ = clamp(asked, own_, full_);
        // A full skin's strain is in its rest shape, so it is counted here.
        const float tension =
            1.5f * settings.pressure * cloth.gas.rest_volume * settings.extent * settings.rest_scale;
        taken_ = has_gas ? tension / modulus_of(cloth) : 0.0f;
    }

    // The strain that tears it now. A blow does not wait for the substeps to rise.
    TREADLE_INLINE float limit() const {
        constexpr float kSudden = 2.0f;
        return maximum(strain_ - taken_, 0.0f) * minimum(full_ * full_ / (last_ * last_), kSudden);
    }

    // Changes the settings for this frame, and returns the frequency that it asks for.
    TREADLE_INLINE float brace(ClothSettings& settings, const TearingNotes& notes, float dt) const {
        constexpr float kAim = 0.6f;        // of the strain that tears it
        constexpr float kMostSlack = 2.0f;  // likewise, so that tethers cannot prevent a tear
        constexpr float kRelaxing = 1.0f;   // in 1/s: quick changes would shake it
        if (strain_ == 0.0f) return 0.0f;
        const float rise =
            notes.most_strain > strain_ ? full_ / last_ : square_root(notes.most_strain / (kAim * strain_));
        const float wanted = clamp(last_ * maximum(rise, 1.0f / (1.0f + kRelaxing * dt)), own_, full_);
        const float effort = full_ > own_ ? (wanted - own_) / (full_ - own_) : 1.0f;
        settings.tether_scale *= notes.pin_spread * (1.0f + kMostSlack * effort * strain_);
        if (wanted > own_) retime(settings, wanted);
        return wanted > own_ ? wanted : 0.0f;
    }

  private:
    float own_, strain_, full_, last_, taken_;
};

}  // namespace treadle
