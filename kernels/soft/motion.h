// The nodes' motion: the body's as a whole, damping of the rest, and the elastic forces.
#pragma once

#include "core/ordered_sums.h"
#include "soft/pacing.h"

namespace treadle::soft {

// The rigid motion that has the body's momentum and angular momentum.
struct WholeMotion {
    Vector centre, velocity, spin;
    Symmetric<float> inertia;  // for a mass of 1
    float stir;                // the root of its mean square speed about its centre

    TREADLE_INLINE Vector at(Vector point) const { return velocity + cross(spin, point - centre); }
    TREADLE_INLINE Vector momentum() const { return inertia * spin; }
    TREADLE_INLINE float mean_moment() const {
        return (inertia.diagonal.x + inertia.diagonal.y + inertia.diagonal.z) * (1.0f / 3);
    }
};

// It ends with a barrier.
template <class Team>
TREADLE_INLINE WholeMotion whole_motion(Team& team, const Body& body) {
    const Vector base = xyz(body.positions[0]), base_velocity = xyz(body.velocities[0]);
    for_each_sum<32, 4>(
        team, body.run_starts, body.run_count,
        [&](int, int node, Vec4<float>* sums) {
            const Vector x = xyz(body.positions[node]) - base, v = xyz(body.velocities[node]) - base_velocity;
            const Vec4<float> terms[4] = {
                {x, x.y * x.z}, {v, x.x * x.z}, {cross(x, v), x.x * x.y}, {by_axis(x, x), dot(v, v)}};
            TREADLE_UNROLL
            for (int sum = 0; sum < 4; ++sum)
                sums[sum] = add_scaled(sums[sum], terms[sum], body.nodes[node].w);
        },
        [&](int run, const Vec4<float>* sums) {
            TREADLE_UNROLL
            for (int sum = 0; sum < 4; ++sum)
                body.run_sums[4 * run + sum] = to_row(sums[sum].xyz, sums[sum].w);
        });
    team.sync();
    for_each_sum<32, 4>(
        team, body.run_starts + body.run_count + 1, 1,
        [&](int, int run, Vec4<float>* sums) {
            TREADLE_UNROLL
            for (int sum = 0; sum < 4; ++sum) sums[sum] = sums[sum] + unpack(body.run_sums[4 * run + sum]);
        },
        [&](int, const Vec4<float>* sums) {
            TREADLE_UNROLL
            for (int sum = 0; sum < 4; ++sum) body.totals->moments[sum] = to_row(sums[sum].xyz, sums[sum].w);
        });
    team.sync();
    const Row* moments = body.totals->moments;
    const Vector x = xyz(moments[0]), v = xyz(moments[1]), squares = xyz(moments[3]) - by_axis(x, x);
    const Symmetric<float> inertia{{squares.y + squares.z, squares.x + squares.z, squares.x + squares.y},
                                   outer(x, x).off - Vector{moments[0].w, moments[1].w, moments[2].w}};
    return {base + x, base_velocity + v, solve(inertia, xyz(moments[2]) - cross(x, v)), inertia,
            square_root(maximum(moments[3].w - dot(v, v), 0.0f))};
}

// The forces are taken a little ahead of the positions, which damps them. A short lead on the velocity does
// so for the quickest vibrations. For slow ones that would be unstable, so the nodes also lead by a fading
// memory of their motion, which makes a standard linear solid. The whole body's motion is left out, or it
// would slow.
struct Damping {
    WholeMotion whole;
    float duration;
    float stiffening;  // the share that the memory adds to the stiffness
    float remembered;  // the share of the memory that a substep keeps
    float kept;        // and of the velocity

    TREADLE_INLINE Row lead(Vector position, Vector relative_velocity, Vector memory) const {
        return to_row(position + add_scaled(memory * stiffening, relative_velocity,
                                            kLead * (1.0f + stiffening) * duration),
                      0.0f);
    }
};

// What remains after so many time constants.
TREADLE_INLINE float decayed(float constants) {
    return 1.0f / (1.0f + constants * (1.0f + 0.5f * constants));
}

template <class Team>
TREADLE_INLINE void take_leads(Team& team, const Body& body, const Damping& damping) {
    team.for_each_single(body.node_count, [&](int node) {
        const Vector position = xyz(body.positions[node]);
        body.leads[node] = damping.lead(position, xyz(body.velocities[node]) - damping.whole.at(position),
                                        xyz(body.memories[node]));
    });
}

template <class Lanes>
TREADLE_INLINE void strain_cells(Lanes lanes, const Body& body, int first, const Material& material) {
    using Real = typename Lanes::Real;
    const int* corners = body.corners + 8 * first;
    Vec3<Real> values[8];
    TREADLE_UNROLL_CORNERS
    for (int corner = 0; corner < 8; ++corner)
        values[corner] =
            lanes
                .gather(body.leads,
                        [&](int lane) TREADLE_INLINE_LAMBDA { return corners[8 * lane + corner]; })
                .xyz;
    const Vec4<Real> centre = lanes.load_rows(body.cell_centres + first);
    cell_gradients<Real>(values, {centre.xyz, lanes.load_rows(body.cell_variances + first).xyz, centre.w},
                         material);
    TREADLE_UNROLL_CORNERS
    for (int corner = 0; corner < 8; ++corner)
        lanes.store_rows(body.gradients + corner * body.cell_count + first, {values[corner], Real(0.0f)});
}

TREADLE_INLINE Vector trial_velocity(const Body& body, int node, Vector gravity, float duration) {
    Vec4<float> gradient{};
    for (int index = body.node_starts[node], end = body.node_starts[node + 1]; index < end; ++index)
        gradient = gradient + unpack(body.gradients[body.node_corners[index]]);
    return add_scaled(xyz(body.velocities[node]), add_scaled(gravity, gradient.xyz, -body.positions[node].w),
                      duration);
}

TREADLE_INLINE void advance(const Body& body, int node, Vector velocity, const Damping& damping) {
    const Vec4<float> start = unpack(body.positions[node]);
    const Vector position = add_scaled(start.xyz, velocity, damping.duration);
    const Vector relative = velocity - damping.whole.at(start.xyz), old = xyz(body.memories[node]);
    const Vector memory =
        add_scaled(old, relative + cross(damping.whole.spin, old), damping.duration) * damping.remembered;
    body.positions[node] = to_row(position, start.w),
    body.velocities[node] = to_row(velocity * damping.kept, 0.0f);
    body.memories[node] = to_row(memory, 0.0f), body.leads[node] = damping.lead(position, relative, memory);
}

}  // namespace treadle::soft
