// The forces of a material in physical units. Each triangle works out those on its corners and wings, and
// each particle then gathers its own. As forces, unlike as constraints, they give the same shape at rest for
// any order and any frequency that resolves them.
#pragma once

#include "cloth/constraints.h"
#include "cloth/state.h"

namespace treadle {

// Forces are taken this share of a substep ahead, which damps the fastest waves.
constexpr float kMaterialLead = 0.25f;
// The most that a stiffness may be, over the mass and the frequency squared. With that lead, 8/3 is unstable.
constexpr float kStiffestStep = 2.0f;

template <class Real>
struct ElementState {
    Vec4<Real> points[kForcesPerElement];
    Vec3<Real> forces[kForcesPerElement];
};

// The energy is ½ warp (|u| - 1)² + ½ weft (|v| - 1)² + ½ shear (u·v / |u||v|)², where u and v are the
// weave's unit vectors as they now are. No modulus is taken as more than `most`.
template <class Real>
TREADLE_INLINE void add_membrane_forces(ElementState<Real>& element, Vec4<Real> weave, Real area, Real most,
                                        const ClothSettings& settings) {
    const Vec3<Real> ab = element.points[1].xyz - element.points[0].xyz,
                     ac = element.points[2].xyz - element.points[0].xyz;
    weave = weave * Real(1.0f / settings.rest_scale);
    const Vec3<Real> u = ab * weave.xyz.x + ac * weave.xyz.y, v = ab * weave.xyz.z + ac * weave.w;
    const Real u_length = length(u), v_length = length(v);
    const Real per_u = ratio_or_zero(Real(1.0f), u_length), per_v = ratio_or_zero(Real(1.0f), v_length);
    const Vec3<Real> along_u = u * per_u, along_v = v * per_v;
    const Real skew = dot(along_u, along_v);
    const Real shear = minimum(Real(settings.shear_modulus), 0.5f * most) * skew;
    const auto stress = [&](Vec3<Real> along, Vec3<Real> other, Real size, float modulus)
                            TREADLE_INLINE_LAMBDA {
                                // A thread that is much shorter than at rest would turn too fast.
                                const Real turning = shear * minimum(size, Real(1.0f));
                                const Real tension = minimum(Real(modulus), most) * (size - 1.0f);
                                return add_scaled(along * (tension - turning * skew), other, turning) * -area;
                            };
    const Vec3<Real> on_u = stress(along_u, along_v, u_length, settings.warp_modulus),
                     on_v = stress(along_v, along_u, v_length, settings.weft_modulus);
    element.forces[1] = on_u * weave.xyz.x + on_v * weave.xyz.z;
    element.forces[2] = on_u * weave.xyz.y + on_v * weave.w;
    element.forces[0] = (element.forces[1] + element.forces[2]) * Real(-1.0f);
}

// The series of twice the arcsine of half a chord.
template <class Real>
TREADLE_INLINE Real angle_of_chord(Real chord) {
    const Real squared = chord * chord;
    return chord * (1.0f + squared * (1.0f / 24 + squared * (3.0f / 640)));
}

// The energy is ½ `rigidity` times the square of the triangle's curvature, which its three angles give.
// `row(member)` loads a row of the Element.
template <class Real, class RowOf>
TREADLE_INLINE void add_bending_forces(ElementState<Real>& element, Real rigidity, RowOf row) {
    const Vec3<Real> cosines = row(&Element::cosines).xyz, sines = row(&Element::sines).xyz,
                     shares = row(&Element::shares).xyz, most = row(&Element::most_gradients).xyz;
    Hinge<Real> hinges[3];
    Real angles[3], weights[3];
    TREADLE_UNROLL
    for (int side = 0; side < 3; ++side) {
        const Vec4<Real>&a = element.points[side], &b = element.points[(side + 1) % 3],
              &c = element.points[(side + 2) % 3], &d = element.points[3 + side];
        const Hinge<Real>& hinge = hinges[side] =
            hinge_of(a.xyz, b.xyz, c.xyz, d.xyz, pick(cosines, side), pick(sines, side));
        // A pinned triangle cannot bend, so the one beside it takes the whole angle.
        const Real clamped = select(c.w > 0.0f, Real(1.0f), Real(0.0f));
        const Real share = select(a.w + b.w + minimum(c.w, d.w) > 0.0f, pick(shares, side), clamped);
        const Real gradient = dot(hinge.at_a, hinge.at_a) + dot(hinge.at_b, hinge.at_b) +
                              dot(hinge.at_c, hinge.at_c) + dot(hinge.at_d, hinge.at_d);
        weights[side] = share * minimum(ratio_or_zero(pick(most, side), gradient), Real(1.0f));
        angles[side] = weights[side] * angle_of_chord(hinge.error);
    }
    const Vec3<Real> own = row(&Element::own_terms).xyz, pairs = row(&Element::pair_terms).xyz;
    TREADLE_UNROLL
    for (int side = 0; side < 3; ++side) {
        const int next = (side + 1) % 3, last = (side + 2) % 3;
        const Real moment = -rigidity * weights[side] *
                            (pick(own, side) * angles[side] + pick(pairs, last) * angles[next] +
                             pick(pairs, next) * angles[last]);
        element.forces[side] = add_scaled(element.forces[side], hinges[side].at_a, moment);
        element.forces[next] = add_scaled(element.forces[next], hinges[side].at_b, moment);
        element.forces[last] = add_scaled(element.forces[last], hinges[side].at_c, moment);
        element.forces[3 + side] = hinges[side].at_d * moment;
    }
}

template <class Lanes>
TREADLE_INLINE void find_element_forces(Lanes lanes, const ClothRecord& cloth, const Row* points, int index,
                                        float frequency) {
    using Real = typename Lanes::Real;
    const Element* elements = cloth.elements.elements + index;
    const auto row = [&](Row Element::* member) TREADLE_INLINE_LAMBDA {
        return lanes.gather(&(elements->*member),
                            [](int lane) { return lane * int(sizeof(Element) / sizeof(Row)); });
    };
    ElementState<Real> element;
    Real lightest = 0.0f;  // as an inverse mass, where 1 is what its area would give it
    TREADLE_UNROLL
    for (int which = 0; which < kForcesPerElement; ++which) {
        element.points[which] = lanes.gather(points, [&](int lane) {
            return (which < 3 ? &elements[lane].corners.a : &elements[lane].wings.a)[which % 3];
        });
        lightest = maximum(lightest, element.points[which].w);
    }
    const ClothSettings& settings = cloth.settings;
    const Real stiffest =
        ratio_or_zero(Real(kStiffestStep * settings.particle_mass * frequency * frequency), lightest);
    const Real scale_squared = settings.rest_scale * settings.rest_scale;
    add_membrane_forces(element, row(&Element::weave), row(&Element::own_terms).w * scale_squared,
                        stiffest / row(&Element::pair_terms).w, settings);
    const Real most_rigidity = ratio_or_zero(stiffest * scale_squared, row(&Element::shares).w);
    add_bending_forces(element, minimum(Real(settings.bending_rigidity), most_rigidity), row);
    TREADLE_UNROLL
    for (int which = 0; which < kForcesPerElement; ++which) {
        lanes.scatter(cloth.elements.rows + kForcesPerElement * index + which,
                      [](int lane) { return kForcesPerElement * lane; }, {element.forces[which], 0.0f});
    }
}

// Adds a substep's impulses to the velocities, and ends with a barrier.
template <class Team>
TREADLE_INLINE void apply_material(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                   const Clock& clock) {
    const ElementsRecord& record = cloth.elements;
    Row* points = record.rows + kForcesPerElement * record.count;
    team.for_each(0, cloth.fabric.particle_count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        using Real = typename decltype(lanes)::Real;
        const auto [particle, velocity, pull] = load_state<decltype(lanes)>(work, index);
        lanes.store_rows(points + index,
                         {add_scaled(particle.xyz, velocity, Real(kMaterialLead * clock.duration)),
                          particle.w * lanes.load(record.masses + index)});
    });
    team.sync();
    team.for_each(0, record.count, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
        find_element_forces(lanes, cloth, points, index, clock.frequency);
    });
    team.sync();
    const float per_mass = clock.duration / cloth.settings.particle_mass;
    team.for_each_single(cloth.fabric.particle_count, [&](int index) {
        Vec4<float> force{};
        for (int slot = record.force_starts[index], end = record.force_starts[index + 1]; slot < end; ++slot)
            force = force + unpack(record.rows[record.forces[slot]]);
        work.velocities.store<SingleLane>(index, add_scaled(work.velocities.load<SingleLane>(index),
                                                            force.xyz, work.particles[index].w * per_mass));
    });
    team.sync();
}

}  // namespace treadle
