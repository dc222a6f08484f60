// Pins and attachments. Where all the corners of a given face or edge are held, so is the hide between them.
#pragma once

#include "soft/give.h"
#include "soft/impulses.h"

namespace treadle::soft {

TREADLE_INLINE bool is_held(const Body& body, const DeformableRecord& item, int hide_point) {
    if (!item.attachment_count) return false;
    const Source source = body.sources[hide_point];
    bool all = true;
    TREADLE_UNROLL
    for (int corner = 0; corner < 3; ++corner) all &= item.attachment_at(source.vertices[corner]) >= 0;
    return all;
}

// Shares out visit(point, source), where the source names attachments.
template <class Team, class Visit>
TREADLE_INLINE void for_each_held(Team& team, const Body& body, const DeformableRecord& item, Visit visit) {
    const int count = item.attachment_count;
    if (!count) return;
    team.for_each_single(count + body.hide_point_count, [&](int index) {
        Source source{{index, index, index}, {1.0f, 0.0f, 0.0f}};
        if (index >= count) {
            if (!body.feelers[index - count].is_held) return;
            source = body.sources[index - count];
            TREADLE_UNROLL
            for (int& vertex : source.vertices) vertex = item.attachment_at(vertex);
        }
        visit(index < count ? item.attachments[index].point : body.vertex_count + index - count, source);
    });
}

// The hide's points count for as much as the vertices, however many those are.
TREADLE_INLINE float claim_of(const Body& body, const DeformableRecord& item, int point) {
    return point < body.vertex_count ? 1.0f
                                     : clamp(float(item.attachment_count) / body.totals->held, 1.0f, 64.0f);
}

// Holders come first among the pushed bodies.
TREADLE_INLINE Give give_of(const Body& body, const Obstacles& obstacles, int attachment) {
    const DeformableWork& work = *obstacles.item().work;
    const int slot = body_holding(obstacles.item().attachments[attachment], obstacles.frame());
    for (int index = 0; index < work.pushed_count && work.pushed[index].holds; ++index) {
        if (work.pushed[index].slot == slot) return {body, obstacles, index};
    }
    return {body, obstacles, -1};
}

// One pass leaves a clamp about as soft as a cell. So a held point of the hide aims further by a fading sum
// of its misses, which it keeps in the foothold that it has no other use for.
TREADLE_INLINE Vector tightened(const Body& body, int hide_point, Vector miss) {
    constexpr float kGain = 0.03f, kKept = 0.995f, kMost = 0.02f;  // the last in cells
    Vector& sum = body.footholds[body.first_slot(hide_point)].strayed;
    return sum = no_longer_than(add_scaled(sum * kKept, miss, kGain), kMost * body.spacing);
}

TREADLE_INLINE void solve_hold(const Body& body, const Impulses& impulses, const Obstacles& obstacles,
                               int point, const Source& source) {
    const float duration = obstacles.duration(),
                own = impulses.inverse_mass(point) / claim_of(body, obstacles.item(), point);
    // The holder shares its mass among the attachments, and the hide's points pull it too.
    const float crowding = 1.0f + float(body.totals->held) / obstacles.item().attachment_count;
    const int count = 1 + (source.weights[1] > 0.0f) + (source.weights[2] > 0.0f);
    Vector gap = value_at(body, point, body.positions) * -1.0f;
    Vector velocity{};
    bool is_firm = point >= body.vertex_count;
    Symmetric<float> mobility{{own, own, own}, {}};
    TREADLE_ROLLED
    for (int corner = 0; corner < count; ++corner) {
        const Hold hold = obstacles.hold(source.vertices[corner]);
        velocity = add_scaled(velocity, hold.velocity, source.weights[corner]), is_firm &= !hold.gives_way;
        gap = add_scaled(gap, hold.position - body.origin, source.weights[corner]);
        mobility =
            mobility + scaled(give_of(body, obstacles, source.vertices[corner]).mobility(hold.position),
                              crowding * source.weights[corner]);
    }
    Vector miss = add_scaled(gap, velocity, -duration);
    if (is_firm) miss = miss + tightened(body, point - body.vertex_count, miss);
    const Vector impulse = solve(mobility, add_scaled(velocity, miss, impulses.firmness / duration) -
                                               value_at(body, point, body.trials));
    impulses.push(point, impulse);
    TREADLE_ROLLED
    for (int corner = 0; corner < count; ++corner) {
        const Give give = give_of(body, obstacles, source.vertices[corner]);
        if (give.copy)
            give.push(obstacles.hold(source.vertices[corner]).position, impulse * -source.weights[corner]);
    }
}

}  // namespace treadle::soft
