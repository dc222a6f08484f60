// Between a body's outputs and its working memory.
#pragma once

#include "soft/dents.h"
#include "soft/holds.h"
#include "soft/motion.h"

namespace treadle::soft {

// An edit moves vertices. The nodes follow the affine map that is nearest to the change, and the rest of it
// from their nearest vertex.
template <class Team>
TREADLE_INLINE void follow_edit(Team& team, const Body& body, const Vector* given, Vector offset,
                                Row* values) {
    Row* fit = body.totals->fits;
    const auto change_at = [&](int vertex) {
        return given[vertex] - offset - value_at(body, vertex, values);
    };
    const Vector base = change_at(0);
    for_each_sum<32, 3>(
        team, body.run_starts + body.run_count + 3, 1,
        [&](int, int vertex, Vec4<float>* sums) {
            const Vector change = change_at(vertex) - base;
            TREADLE_UNROLL
            for (int axis = 0; axis < 3; ++axis)
                sums[axis] = add_scaled(sums[axis], unpack(body.fits[vertex]), pick(change, axis));
        },
        [&](int, const Vec4<float>* sums) {
            TREADLE_UNROLL
            for (int axis = 0; axis < 3; ++axis) fit[axis] = to_row(sums[axis].xyz, 0.0f);
        });
    team.sync();
    team.for_each_single(body.node_count, [&](int node) {
        const int vertex = body.nearest_vertices[node];
        const Vector arm = xyz(body.nodes[node]) - body.rest_vertices[vertex];
        const Vector change =
            change_at(vertex) + Vector{dot(xyz(fit[0]), arm), dot(xyz(fit[1]), arm), dot(xyz(fit[2]), arm)};
        body.trials[node] = to_row(xyz(values[node]) + change, values[node].w);
    });
    team.sync();
    team.for_each_single(body.node_count, [&](int node) { values[node] = body.trials[node]; });
    team.sync();
}

// It ends with a barrier.
template <class Team>
TREADLE_INLINE void load(Team& team, Body& body, const SoftRecord& record, const DeformableFrame& frame) {
    const DeformableOutput& last = last_output(record.item, frame);
    const Vector *positions = last.extra<Vector>(kNodeMotion), *velocities = positions + body.node_count;
    const Foothold* footholds = last.extra<Foothold>(kFootholds);
    const bool was_asleep = last.status->asleep, is_moved = *last.extra<int>(kIsMoved);
    team.for_each_single(body.node_count, [&](int node) {
        body.positions[node] =
            to_row(positions[node], 1.0f / (record.density * body.volume * body.nodes[node].w));
        body.velocities[node] = to_row(was_asleep ? Vector{} : velocities[node], 0.0f), body.sums[node] = {};
        body.memories[node] =
            to_row(was_asleep || is_moved ? Vector{} : velocities[body.node_count + node], 0.0f);
    });
    team.for_each_single(body.foothold_count(), [&](int slot) { body.footholds[slot] = footholds[slot]; });
    if (team.leads()) body.totals->held = 0, body.totals->refund = 0;
    team.sync();
    if (is_moved) {
        body.origin = last.positions[0] - value_at(body, 0, body.positions);
        follow_edit(team, body, last.positions, body.origin, body.positions);
    }
    if (*last.extra<int>(kIsPushed)) follow_edit(team, body, last.velocities, {}, body.velocities);
    team.for_each_single(body.feeler_count(), [&](int index) {
        const bool is_point = index < body.hide_point_count,
                   held = is_point && is_held(body, record.item, index);
        if (held) add_atomically(body.totals->held, 1);
        const Foothold* own = footholds + body.first_slot(index);
        int contacts = 0;
        for (int slot = 0; slot < (is_point ? kContactsOfPoint : 1); ++slot) {
            if (own[slot].sunk != 0.0f) contacts = slot + 1;
        }
        Feeler feeler{{}, 0.0f, is_point, held, contacts};
        if (is_point) feeler.place = body.at_hide(index, body.positions);
        if (is_point && !is_moved) feeler.place = feeler.place + last.extra<Vector>(kClearings)[index];
        body.feelers[index] = feeler;
    });
    team.sync();
}

// A point that quivers on its contacts goes nowhere, and must not keep the body awake. Once the leads hold
// the nodes' mean velocities in the frame.
TREADLE_INLINE Vector steady_velocity(const Body& body, const DeformableRecord& item, int point) {
    constexpr float kQuiver = 10.0f;  // in sleep speeds
    const Vector velocity = value_at(body, point, body.velocities);
    const float squared = dot(velocity, velocity), still = item.sleep_speed * item.sleep_speed;
    if (!(squared > still && squared < kQuiver * kQuiver * still)) return velocity;
    const Vector mean = value_at(body, point, body.leads);
    return dot(mean, mean) < still ? mean : velocity;
}

// The origin stays until the body has left it, since moving it rounds the nodes.
template <class Team>
TREADLE_INLINE void store(Team& team, const Body& body, const Obstacles& obstacles, Vector centre) {
    const DeformableRecord& item = obstacles.item();
    const DeformableOutput& next = next_output(item, obstacles.frame());
    const Vector origin = length(centre) > 0.5f * body.size ? body.origin + centre : body.origin,
                 shift = origin - body.origin;
    const Vector* starts = last_output(item, obstacles.frame()).extra<Vector>(kNodeMotion);
    Vector *positions = next.extra<Vector>(kNodeMotion), *velocities = positions + body.node_count;
    team.for_each_single(body.node_count, [&](int node) {
        positions[node] = xyz(body.positions[node]) - shift, velocities[node] = xyz(body.velocities[node]);
        velocities[body.node_count + node] = xyz(body.memories[node]);
        body.leads[node] =
            to_row((xyz(body.positions[node]) - starts[node]) * (1.0f / obstacles.frame().dt), 0.0f);
    });
    team.sync();
    if (team.leads())
        positions[3 * body.node_count] = origin, *next.extra<int>(kIsMoved) = *next.extra<int>(kIsPushed) = 0;
    // A few vertices say little of where the body bulges, or of whether it is still.
    Box box;
    float top = 0.0f;
    team.for_each_single(body.hide_point_count, [&](int point) {
        const Vector position = body.at_hide(point, body.positions),
                     velocity = steady_velocity(body, item, body.vertex_count + point);
        const bool is_near = obstacles.any() && body.feelers[point].is_near;
        const Vector place = is_near ? body.feelers[point].place : position;
        next.extra<Vector>(kClearings)[point] = place - position;
        if (obstacles.any()) body.feelers[point].place = refuge_of(body, point, place);
        if (!is_below(dot(velocity, velocity), kMostItemSpeed * kMostItemSpeed))
            set_bits_atomically(next.status->failed, 1);
        box.add(body.origin + place), top = maximum(top, dot(velocity, velocity));
    });
    merge_box(team, box, next.status->low, next.status->high);
    team.raise(next.status->top_speed_squared, top);
    team.sync();
    const Obstacles at_end = obstacles.at_end();
    team.for_each_single(item.point_count, [&](int point) {
        Vector position = body.origin + value_at(body, point, body.positions);
        // A pin holds where the last frame left its vertex, so that must not give at all.
        if (const int attachment = item.attachment_at(point); attachment >= 0) {
            const Hold hold = obstacles.hold(attachment);
            if (!hold.gives_way) position = hold.position;
        } else if (obstacles.any()) {
            position = dented(body, at_end, point, position);
        }
        next.positions[point] = position, next.velocities[point] = steady_velocity(body, item, point);
    });
}

}  // namespace treadle::soft
