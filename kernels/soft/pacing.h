// How many substeps a frame takes, and how stiff a material they bear. A substep is explicit, so sound may
// cross only part of a cell in it.
#pragma once

#include "deformable/activity.h"
#include "soft/body.h"
#include "soft/element.h"

namespace treadle::soft {

constexpr float kLead =
    0.25f;  // substeps by which forces look ahead, which damps what the cells cannot resolve
constexpr float kLongestMove = 0.25f;  // of a cell in a substep, near obstacles
constexpr float kMemory = 0.6f;        // for damping, in radians of the slowest vibration
constexpr float kSparedForPressure = 20.0f, kMostSpared = 50.0f;  // moduli, for the pressure and for its own
constexpr int kMostSubsteps = 10000;

TREADLE_INLINE float stiffening_of(const SoftRecord& record) { return kStiffening * record.damping_ratio; }

// The density that would need the same frequency without damping.
TREADLE_INLINE float bearing_density(const SoftRecord& record) {
    return record.density / (1.0f + stiffening_of(record));
}

TREADLE_INLINE Material material_of(float modulus, float ratio, Vector sides) {
    const float shear = modulus / (2.0f + 2.0f * ratio);
    return {shear, 2.0f * shear * ratio / (1.0f - 2.0f * ratio),    modulus / (1.0f - ratio * ratio), ratio,
            0.0f,  {1.0f / sides.x, 1.0f / sides.y, 1.0f / sides.z}};
}

// The density times the square of the least stable frequency.
TREADLE_INLINE float demand_of(const Material& material) {
    const Vector per = material.per_side;
    return kStepMargin *
           (kHeadroom * material.lame * dot(per, per) + 2.0f * material.shear * largest(by_axis(per, per)));
}

// What is too stiff for the frequency first gives up some of its Poisson's ratio, and only then its modulus.
TREADLE_INLINE Material bearable_material(const SoftRecord& record, Vector sides, float frequency) {
    const float most = bearing_density(record) * frequency * frequency, modulus = record.youngs_modulus;
    float high = record.poissons_ratio, low = minimum(high, kLeastRatio);
    if (demand_of(material_of(modulus, high, sides)) <= most) return material_of(modulus, high, sides);
    TREADLE_ROLLED
    for (int halving = 0; halving < 12; ++halving) {
        const float middle = 0.5f * (low + high);
        (demand_of(material_of(modulus, middle, sides)) <= most ? low : high) = middle;
    }
    return material_of(modulus * minimum(1.0f, most / demand_of(material_of(modulus, low, sides))), low,
                       sides);
}

// Of the fastest body nearby.
TREADLE_INLINE float obstacle_speed(const DeformableRecord& item, const DeformableFrame& frame) {
    float top = 0.0f;
    TREADLE_ROLLED
    for (int index = 0; index < item.work->near_count; ++index) {
        const BodyProxy& body = frame.proxies[item.work->near[index].slot];
        const float spin = length(body.spin);
        top = maximum(top, length(body.velocity) + (spin > 0.0f ? spin * body.shape->outer : 0.0f));
    }
    return top;
}

// That of the heaviest body over it, were that to rest on it. It does not change during a blow, as stiffening
// then would add energy.
TREADLE_INLINE float pressure_on(const Body& body, const DeformableRecord& item,
                                 const DeformableFrame& frame) {
    const Box bounds = last_bounds(item, frame);
    float weight = 0.0f;
    TREADLE_ROLLED
    for (int index = 0; index < item.work->pushed_count; ++index) {
        const BodyProxy& other = frame.proxies[item.work->pushed[index].slot];
        if (bounds.meets(load_box(other.box, 0)) && dot(bounds.middle() - other.centre, frame.gravity) > 0.0f)
            weight = maximum(weight, length(frame.gravity) / other.inverse_mass);
    }
    return weight * body.size / body.volume;
}

struct Pace {
    Material material;
    int substeps;
    float firmness;  // see soft/impulses.h
};

// `speed` is that at which it may meet something. A `pressure` that would crush it needs stiffness to spare.
TREADLE_INLINE Pace pace_of(const SoftRecord& record, const Body& body, float dt, float speed,
                            float pressure) {
    const float highest = minimum(maximum(record.max_frequency, record.item.frequency), kMostSubsteps / dt);
    Material material = bearable_material(record, body.sides, highest);
    const float crushing = kStepMargin * dot(material.per_side, material.per_side) *
                           clamp(kSparedForPressure * (pressure - 0.25f * record.youngs_modulus), 0.0f,
                                 kMostSpared * record.youngs_modulus);
    const float wanted = maximum(maximum(record.item.frequency, speed / (kLongestMove * body.spacing)),
                                 square_root((demand_of(material) + crushing) / bearing_density(record)));
    const float frequency =
        minimum(wanted, highest);  // a short frame's is higher, but must not change the material
    const int substeps = maximum(1, static_cast<int>(dt * frequency - 1e-3f) + 1);
    const float unused = maximum(0.0f, bearing_density(record) * frequency * frequency - demand_of(material));
    material.spare =
        kHeadroom * material.lame + unused / (kStepMargin * dot(material.per_side, material.per_side));
    const float share = minimum(dt * frequency / substeps, 1.0f);
    return {material, substeps, share * share};
}

}  // namespace treadle::soft
