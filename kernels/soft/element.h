// The forces in one cell: a corotated solid, measured at the centre of its material, with the exact energy of
// the strain's gradient about that. So one cell across a beam bends truly, where linear tetrahedra would
// lock.
#pragma once

#include "core/vec3.h"

namespace treadle::soft {

// Moduli as the substep bears them.
struct Material {
    float shear, lame;            // Lamé's parameters
    float plate, poissons_ratio;  // E / (1 - ν²), for bending
    float spare;                  // the most that `lame` could be
    Vec3<float> per_side;         // of a cell
};

template <class Real>
struct CellShape {
    Vec3<Real> centre, variance;  // of its material, in cells
    Real volume;
};

template <class Real>
struct Columns {
    Vec3<Real> x, y, z;
};

template <class Real>
TREADLE_INLINE Columns<Real> cofactors(const Columns<Real>& m) {
    return {cross(m.y, m.z), cross(m.z, m.x), cross(m.x, m.y)};
}

template <class Real>
TREADLE_INLINE Real inner(const Columns<Real>& a, const Columns<Real>& b) {
    return dot(a.x, b.x) + dot(a.y, b.y) + dot(a.z, b.z);
}

template <class Real>
TREADLE_INLINE Columns<Real> mixed(const Columns<Real>& a, Real of_a, const Columns<Real>& b, Real of_b) {
    return {add_scaled(a.x * of_a, b.x, of_b), add_scaled(a.y * of_a, b.y, of_b),
            add_scaled(a.z * of_a, b.z, of_b)};
}

// Averaging with the cofactors evens out the stretches. Unlike the inverse, they lead an inverted cell to a
// rotation and not to a reflection, which is what turns it the right way out again.
template <class Real>
TREADLE_INLINE Columns<Real> nearest_rotation(Columns<Real> m) {
    // A cell that has shrunk to a line or a point has no rotation, so it is given one.
    const Columns<Real> first = cofactors(m);
    const Real nudge = select(inner(first, first) < 1e-8f, Real(0.01f), Real(0.0f));
    m.x.x = m.x.x + nudge, m.y.y = m.y.y + nudge, m.z.z = m.z.z + nudge;
    TREADLE_UNROLL
    for (int step = 0; step < 3; ++step) {
        const Real per_square = Real(1.5f) / maximum(inner(m, m), Real(1e-12f));
        m = mixed(m, square_root(per_square * 0.5f), cofactors(m), per_square);
    }
    return m;
}

// Corners are numbered by bits, with x lowest. Afterwards, a bit means a derivative along that axis at
// `centre`: 0 is the position there, 1, 2 and 4 the edges, and 3, 5, 6 and 7 how those change.
template <class Real>
TREADLE_INLINE void to_modes(Vec3<Real> (&v)[8], const Vec3<Real>& centre) {
    const auto along = [&](int bit, Real share) TREADLE_INLINE_LAMBDA {
        TREADLE_UNROLL
        for (int pair = 0; pair < 4; ++pair) {
            const int low = pair / bit * 2 * bit + pair % bit;
            v[low + bit] = v[low + bit] - v[low], v[low] = add_scaled(v[low], v[low + bit], share);
        }
    };
    along(1, centre.x), along(2, centre.y), along(4, centre.z);
}

// The transpose of `to_modes`, for forces.
template <class Real>
TREADLE_INLINE void to_corners(Vec3<Real> (&v)[8], const Vec3<Real>& centre) {
    const auto along = [&](int bit, Real share) TREADLE_INLINE_LAMBDA {
        TREADLE_UNROLL
        for (int pair = 0; pair < 4; ++pair) {
            const int low = pair / bit * 2 * bit + pair % bit;
            v[low + bit] = add_scaled(v[low + bit], v[low], share), v[low] = v[low] - v[low + bit];
        }
    };
    along(4, centre.z), along(2, centre.y), along(1, centre.x);
}

constexpr float kCrushed = 0.5f;  // the share of its volume below which a cell resists with all that it can

// The stress of the mean strain. The volume's stiffness grows with the faces' areas, so it is held to what
// the substep bears.
template <class Real>
TREADLE_INLINE Columns<Real> stress_of(const Columns<Real>& strain, const Columns<Real>& turn,
                                       const Material& material) {
    const Columns<Real> areas = cofactors(strain);
    const Real volume = dot(strain.x, areas.x);
    const Real most = Real(3.0f * material.spare) / maximum(inner(areas, areas), Real(3.0f));
    const Real lame = minimum(Real(material.lame), most);
    const Real tension = lame * (volume - 1.0f) + (most - lame) * minimum(volume - kCrushed, Real(0.0f));
    // A pressure stiffens the other modes too.
    const Real bound = Real(material.spare + material.shear);
    return mixed(mixed(strain, Real(1.0f), turn, Real(-1.0f)), Real(2.0f * material.shear), areas,
                 clamp(tension, Real(0.0f) - bound, bound));
}

// Adds the energy's gradient for the strain that changes along one axis, in plane stress. `a` and `b` are the
// other axes, and `along_a` and `along_b` how the edges along them change.
template <class Real>
TREADLE_INLINE void add_bending(const Vec3<Real>& a, const Vec3<Real>& b, const Vec3<Real>& along_a,
                                const Vec3<Real>& along_b, float per_a, float per_b, Real weight,
                                const Material& material, Vec3<Real>& on_a, Vec3<Real>& on_b) {
    const Real aa = dot(along_a, a) * per_a, bb = dot(along_b, b) * per_b;
    const Real shear = (dot(along_a, b) * per_a + dot(along_b, a) * per_b) * (weight * material.shear);
    const Real plate = weight * material.plate, ratio = material.poissons_ratio;
    on_a = add_scaled(add_scaled(on_a, a, multiply_add(bb, ratio, aa) * plate * per_a), b, shear * per_a);
    on_b = add_scaled(add_scaled(on_b, b, multiply_add(aa, ratio, bb) * plate * per_b), a, shear * per_b);
}

constexpr float kWarped =
    0.35f;  // of a side: the difference between opposite edges at which a corner may fold

// The volume is measured at the centre alone, so a cell resists folding at a corner with all that it can too.
template <class Real>
TREADLE_INLINE Vec3<Real> unfolding(const Vec3<Real>& warp, float per_side, Real weight,
                                    const Material& material) {
    const Real excess = Real(1.0f) - Real(kWarped) / maximum(length(warp) * per_side, Real(kWarped));
    return warp * (excess * weight * (2.0f * material.spare * per_side * per_side));
}

// Replaces the corners' positions by the energy's gradients.
template <class Real>
TREADLE_INLINE void cell_gradients(Vec3<Real> (&v)[8], const CellShape<Real>& cell,
                                   const Material& material) {
    const Vec3<float> per = material.per_side;
    to_modes(v, cell.centre);
    const Columns<Real> strain{v[1] * Real(per.x), v[2] * Real(per.y), v[4] * Real(per.z)};
    const Columns<Real> turn = nearest_rotation(strain), stress = stress_of(strain, turn, material);

    const Vec3<Real> zero{0.0f, 0.0f, 0.0f}, weights = cell.variance * cell.volume;
    Vec3<Real> xy = zero, zx = zero, yz = zero;
    add_bending(turn.y, turn.z, v[3], v[5], per.y, per.z, weights.x, material, xy, zx);
    add_bending(turn.z, turn.x, v[6], v[3], per.z, per.x, weights.y, material, yz, xy);
    add_bending(turn.x, turn.y, v[5], v[6], per.x, per.y, weights.z, material, zx, yz);
    // Bending is measured along the cell's axes, so it also turns them. That keeps the angular momentum.
    const Vec3<Real> twist = (cross(v[3], xy) + cross(v[5], zx) + cross(v[6], yz)) *
                             (Real(-1.5f) / maximum(inner(strain, turn), Real(1.5f)));
    const Vec3<Real> pairs{weights.y * cell.variance.z, weights.z * cell.variance.x,
                           weights.x * cell.variance.y};

    v[0] = zero;
    v[3] = xy + unfolding(v[3], minimum(per.x, per.y), minimum(weights.x, weights.y), material);
    v[5] = zx + unfolding(v[5], minimum(per.z, per.x), minimum(weights.z, weights.x), material);
    v[6] = yz + unfolding(v[6], minimum(per.y, per.z), minimum(weights.y, weights.z), material);
    v[1] = add_scaled(cross(twist, turn.x), stress.x, cell.volume) * Real(per.x);
    v[2] = add_scaled(cross(twist, turn.y), stress.y, cell.volume) * Real(per.y);
    v[4] = add_scaled(cross(twist, turn.z), stress.z, cell.volume) * Real(per.z);
    v[7] = v[7] * (dot(pairs, broadcast<Real>(by_axis(per, per))) * (material.plate / 3));
    to_corners(v, cell.centre);
}

}  // namespace treadle::soft
