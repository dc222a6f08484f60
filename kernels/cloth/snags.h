// A fist or a foot that jumps can go through a garment, or catch its hem. Particles slip off it, but a
// surface or a material stays snagged, far beyond its length. So a capsule of the skin that touches such a
// link lets go for a frame, in which the cloth springs back.
#pragma once

#include "cloth/contact.h"
#include "cloth/homes.h"

namespace treadle {

// In lengths of the link. A limb that the cloth is worn on holds longer, since it would come out through it.
constexpr float kSnagStretch = 1.5f, kWornSnagStretch = 2.5f;

// A link as the frame starts.
class StretchedLink {
  public:
    TREADLE_INLINE StretchedLink(const ClothRecord& cloth, const WorkingState& work, int index)
        : cloth_(cloth),
          link_(cloth.fabric.links[index]),
          from_(unpack(work.particles[link_.a]).xyz),
          to_(unpack(work.particles[link_.b]).xyz),
          span_(length(to_ - from_)) {
        // What the skin itself stretches, as scaled bones do, is no snag.
        const Row* homes = StoredHomes(work.homes, cloth.fabric.particle_count)[kHomeTargets];
        natural_ = maximum(cloth.fabric.rest_lengths[index] * cloth.settings.rest_scale,
                           length(unpack(homes[link_.a]).xyz - unpack(homes[link_.b]).xyz));
    }

    TREADLE_INLINE bool is_beyond(float stretch) const { return span_ > stretch * natural_; }

    TREADLE_INLINE bool follows(int bone) const {
        const auto has_bone = [&](int slot) {
            return cloth_.skin.weights[slot] > 0.0f && cloth_.skin.bones[slot] == bone;
        };
        for (int slot = 0; slot < kInfluences; ++slot) {
            if (has_bone(kInfluences * link_.a + slot) || has_bone(kInfluences * link_.b + slot)) return true;
        }
        return false;
    }

    TREADLE_INLINE bool touches(const Row* capsule) const {
        constexpr int kParts = 4;
        const float reach = cloth_.settings.thickness + cloth_.fabric.spacing / kParts;
        const Moving<float> a{unpack(capsule[0]), {}}, b{unpack(capsule[1]), {}};
        TREADLE_ROLLED
        for (int part = 0; part <= kParts; ++part) {
            const Vec3<float> point = lerp(from_, to_, float(part) / kParts);
            if (sphere_contact(point, nearest_sphere(point, a, b)).depth > -reach) return true;
        }
        return false;
    }

  private:
    const ClothRecord& cloth_;
    const Link link_;
    const Vec3<float> from_, to_;
    const float span_;
    float natural_;
};

// After a barrier that makes the homes and the active capsules visible. It ends with one.
template <class Team>
TREADLE_OUTLINE void release_snags(Team& team, const ClothRecord& cloth, const WorkingState& work) {
    constexpr float kMarked = kLargestFloat;  // as the radius of a capsule's first target
    const FabricRecord& fabric = cloth.fabric;
    Row* starts = cloth.active.capsules.starts + cloth.own.capsules.rows;
    Row* targets = cloth.active.capsules.targets + cloth.own.capsules.rows;
    const int first = fabric.colour_starts[fabric.first_colours[kStretch]],
              end = fabric.colour_starts[fabric.first_colours[kStretch + 1]];
    team.for_each_single(end - first, [&](int index) {
        const StretchedLink link(cloth, work, first + index);
        if (!link.is_beyond(kSnagStretch)) return;
        TREADLE_ROLLED
        for (int row = 0; row < cloth.skin.capsule_rows; row += 2) {
            const bool holds =
                link.follows(cloth.skin.capsule_bones[row]) && !link.is_beyond(kWornSnagStretch);
            if (!holds && link.touches(starts + row)) Team::raise_alone(targets[row].w, kMarked);
        }
    });
    team.sync();
    // The list keeps its length, so a marked capsule waits far out of reach.
    const Vec3<float> away{0.0f, 1000.0f * cloth.settings.extent, 0.0f};
    team.for_each_single(cloth.skin.capsule_rows / 2, [&](int capsule) {
        if (targets[2 * capsule].w != kMarked) return;
        for (int row = 2 * capsule; row < 2 * capsule + 2; ++row)
            starts[row] = targets[row] = to_row(unpack(starts[row]).xyz + away, starts[row].w);
    });
    team.sync();
}

}  // namespace treadle
