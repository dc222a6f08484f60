// Untangles cloth that has crossed. Once a frame, each edge that passes through a triangle is given a way
// back, which contacts then take. Particles on their way back do not collide with that cloth.
//
// Layers say which end of the edge is wrong. Without them, the crossed edges cut the cloth into regions, and
// the smallest is the wrong one (Baraff, Witkin and Kass 2003). Where they cut off none, the edge slides so
// as to shorten the line along which the two meet (Volino and Magnenat-Thalmann 2006).
#pragma once

#include "cloth/surface/contacts.h"
#include "cloth/surface/courses.h"
#include "core/union_find.h"

namespace treadle {

class Untangler {
  public:
    TREADLE_INLINE Untangler(const IslandView& view) : view_(view) {}

    // It borrows the guard's memory, and ends with a barrier.
    template <class Team>
    TREADLE_INLINE void decide(Team& team) const {
        const auto for_each_knot = [&](auto visit) {
            team.for_each_single(view_.count(kKnots), [&](int index) { visit(view_.knots[index]); });
            team.sync();
        };
        team.for_each_single(view_.particles, [&](int index) {
            Course& course = view_.courses[index];
            course.sums[0] = 0, course.crossed[0] = course.crossed[1] = 0;
        });
        for_each_knot([&](const Knot& knot) {
            if (knot.edge >= 0) add_atomically(cuts_of(knot.edge), 1);
        });
        team.for_each_single(view_.cluster_count * kClusterEdges, [&](int edge) { join_if_uncut(edge); });
        team.sync();
        team.for_each_single(view_.particles, [&](int index) { add_to_region(index); });
        team.sync();
        for_each_knot([&](Knot& knot) { decide(knot), mark(knot); });
        team.for_each_single(view_.particles, [&](int index) { view_.parents[index] = index; });
        team.sync();
    }

    TREADLE_INLINE void add_contact(ContactMaker& maker, const Knot& knot) const {
        if (knot.kind == kFollows) return;
        const SurfaceMember &member = view_.member_of(knot.ends[0]),
                            &other = view_.member_of(knot.corners[0]);
        const bool are_edges = knot.kind == kPastSide;
        const int* corners = knot.corners;
        const FeaturePair pair = are_edges ? FeaturePair{{knot.ends[0], knot.ends[1], corners[0], corners[1]}}
                                           : FeaturePair{{knot.ends[0], corners[0], corners[1], corners[2]}};
        const Quartet<float> starts = quartet_of(SingleLane{}, view_, &pair, &Mover::start);
        const Vec4<float> weights = proximity_of(starts, are_edges).weights;
        const Vec3<float> move = quartet_of(SingleLane{}, view_, &pair, &Mover::wanted).mixed(weights);
        // A part of the mesh that is finer than the rest would be thrown through its neighbours.
        const float size =
            minimum(square_root(length(starting_normal(view_, corners))), member.cloth.fabric.spacing);
        const float gap = minimum(0.5f * (member.gap + other.gap), &member == &other ? 0.25f * size : size);
        const float pace = kSpacingsInAFrame * size / maximum(view_.clock.substeps, 4),
                    start = dot(knot.direction, starts.mixed(weights));
        maker.add(pair.particles, weights, {knot.direction, move, start, start + dot(knot.direction, move)},
                  {gap, pace, 0.0f, kPriority});
    }

  private:
    static constexpr float kSpacingsInAFrame = 2.0f, kPriority = 4.0f;

    TREADLE_INLINE int& cuts_of(int edge) const {
        return view_.clusters[edge / kClusterEdges].cuts[edge % kClusterEdges];
    }

    // An edge that crosses twice ends on the side on which it began.
    TREADLE_INLINE void join_if_uncut(int edge) const {
        const Link ends = view_.clusters[edge / kClusterEdges].shape.edges[edge % kClusterEdges];
        if (ends.a >= 0 && cuts_of(edge) % 2 == 0) join(view_.parents, ends.a, ends.b);
    }

    // One with a pin cannot be the wrong one.
    TREADLE_INLINE void add_to_region(int index) const {
        add_atomically(view_.courses[root_of(view_.parents, index)].sums[0],
                       view_.movers[index].start.w > 0.0f ? 1LL : 1LL << 24);
    }

    // No two regions have the same.
    TREADLE_INLINE Bits size_of(int particle) const {
        const int root = root_of(view_.parents, particle);
        return minimum<Bits>(view_.courses[root].sums[0], Bits{1} << 36) << 27 | root;
    }

    // The size of the smallest, if the particles are in several.
    TREADLE_INLINE Bits smallest_cut_off(const int* particles, int count) const {
        Bits least = ~Bits{0}, most = 0;
        for (int which = 0; which < count; ++which)
            least = minimum(least, size_of(particles[which])),
            most = maximum(most, size_of(particles[which]));
        return least < most ? least : ~Bits{0};
    }

    TREADLE_INLINE float height_of(int particle, const Knot& knot, Vec3<float> normal) const {
        return dot(normal, view_.start(particle) - view_.start(knot.corners[0]));
    }

    TREADLE_INLINE void send_through(Knot& knot, int end, Vec3<float> normal) const {
        knot.kind = kThroughFace, knot.ends[0] = end;
        knot.direction = normal * (height_of(end, knot, normal) > 0.0f ? -1.0f : 1.0f);
    }

    // Positive if the first particle's cloth belongs outside the other's. Cloths that cross all over, as if
    // they were put in one place, have no regions to go by, and take the order in which they were added.
    TREADLE_INLINE int rank_over(int particle, int other) const {
        const int by_layer =
            view_.member_of(particle).cloth.settings.layer - view_.member_of(other).cloth.settings.layer;
        const bool is_matted = view_.count(kKnots) > 0.5f * view_.particles;
        return by_layer || !is_matted ? by_layer : view_.movers[particle].member - view_.movers[other].member;
    }

    // Where a hem is folded inwards in one part and outwards in the next, the crossing between is as short as
    // it can be. So crossings at folds take turns, at being tucked inwards and at being shortened.
    TREADLE_INLINE bool takes_turn_at_hems(const Knot& knot) const {
        constexpr double kTurnsInASecond = 8.0;
        const SurfaceMember& member = view_.member_of(knot.ends[0]);
        const Vec3<float> apart =
            unpack(view_.courses[knot.ends[0]].rest).xyz - unpack(view_.courses[knot.corners[0]].rest).xyz;
        const bool is_fold = &member == &view_.member_of(knot.corners[0]) &&
                             length(apart) < 2.0f * member.cloth.fabric.spacing;
        return is_fold && static_cast<long long>(view_.frame->time * kTurnsInASecond) % 2 == 0;
    }

    TREADLE_INLINE void decide(Knot& knot) const {
        if (knot.kind != kUndecided) return;
        const Vec3<float> normal = unit_or_zero(starting_normal(view_, knot.corners));
        if (const int rank = rank_over(knot.ends[0], knot.corners[0])) {
            // The lower one's outside is where the higher belongs.
            const float own = view_.member_of(knot.ends[0]).cloth.clusters.outward,
                        other = view_.member_of(knot.corners[0]).cloth.clusters.outward;
            const bool belongs_in_front =
                rank > 0 ? other > 0.0f : own * dot(normal_at(view_, knot.ends[0]), normal) < 0.0f;
            return send_through(
                knot, knot.ends[(height_of(knot.ends[0], knot, normal) > 0.0f) == belongs_in_front], normal);
        }
        const Bits own = smallest_cut_off(knot.ends, 2), others = smallest_cut_off(knot.corners, 3);
        if (own == ~Bits{0} && others == own) {
            if (!takes_turn_at_hems(knot)) return take_shortest_way(knot, normal);
            const bool outside_is_front = view_.member_of(knot.corners[0]).cloth.clusters.outward > 0.0f;
            return send_through(
                knot, knot.ends[(height_of(knot.ends[0], knot, normal) > 0.0f) != outside_is_front], normal);
        }
        if (own > others) return void(knot.kind = kFollows);
        send_through(knot, knot.ends[size_of(knot.ends[0]) != own], normal);
    }

    // The direction in which the edge shortens the line along which the two surfaces meet.
    TREADLE_INLINE Vec3<float> shortening_direction(const Knot& knot, Vec3<float> normal) const {
        const SurfaceMember& member = view_.member_of(knot.ends[0]);
        const FacesRecord& faces = member.cloth.faces;
        const int first = member.first_particle, a = knot.ends[0] - first, b = knot.ends[1] - first;
        const Vec3<float> origin = view_.start(knot.ends[0]), edge = view_.start(knot.ends[1]) - origin;
        Vec3<float> sum{};
        for (int slot = faces.corner_starts[a]; slot < faces.corner_starts[a + 1]; ++slot) {
            const Corners at = faces.triangles[faces.corners[slot] / 4];
            if (at.a != b && at.b != b && at.c != b) continue;
            const Vec3<float> wing = view_.start(first + at.a + at.b + at.c - a - b) - origin;
            const Vec3<float> inward =
                unit_or_zero(add_scaled(wing, edge, -dot(wing, normal) / dot(edge, normal)));
            sum = sum + add_scaled(inward, normal, -dot(edge, inward) / dot(edge, normal));
        }
        return unit_or_zero(sum);
    }

    // Of the five ways out, by either end or past any side, the one that this direction reaches first.
    TREADLE_INLINE void take_shortest_way(Knot& knot, Vec3<float> normal) const {
        const Knot given = knot;
        const Vec3<float> wanted = shortening_direction(given, normal), from = view_.start(given.ends[0]),
                          edge = view_.start(given.ends[1]) - from;
        float least = kLargestFloat;
        knot.kind = kFollows;
        const auto consider = [&](const Knot& way, float distance) {
            const float along = dot(way.direction, wanted);
            if (along > 0.0f && distance < least * along) knot = way, least = distance / along;
        };
        TREADLE_ROLLED
        for (int end = 0; end < 2; ++end) {
            Knot way = given;
            send_through(way, given.ends[end], normal);
            consider(way, magnitude(height_of(given.ends[end], given, normal)));
        }
        TREADLE_ROLLED
        for (int side = 0; side < 3; ++side) {
            Knot way{{given.ends[0], given.ends[1]},
                     {given.corners[side], given.corners[(side + 1) % 3], given.corners[(side + 2) % 3]},
                     given.edge,
                     kPastSide};
            const Vec3<float> corner = view_.start(way.corners[0]),
                              across = unit_or_zero(cross(edge, view_.start(way.corners[1]) - corner));
            way.direction = across * (dot(across, corner - from) < 0.0f ? -1.0f : 1.0f);
            consider(way, dot(way.direction, corner - from));
        }
    }

    TREADLE_INLINE void mark(const Knot& knot) const {
        const int* corners = knot.corners;
        for (int which = 0; which < 5; ++which)
            view_.movers[which < 2 ? knot.ends[which] : corners[which - 2]].is_tangled = 1;
        if (knot.kind == kFollows) return;
        const auto let_through = [&](int particle, int other) {
            view_.movers[particle].is_crossed = 1;
            raise_atomically(view_.courses[particle].crossed[0], Bits(other)),
                raise_atomically(view_.courses[particle].crossed[1], ~Bits(other));
        };
        let_through(knot.ends[0], corners[0]);
        if (knot.kind == kPastSide) let_through(knot.ends[1], corners[0]);
    }

    const IslandView& view_;
};

// Untangling strains the links, which would fling the cloth about. So tangled particles are given the mean
// velocity of their island. The sums must be clear, and can be read after the next barrier.
template <class Team>
TREADLE_INLINE void sum_moves(Team& team, const IslandView& view) {
    long long sums[3] = {};
    team.for_each_single(view.particles, [&](int index) {
        const Vec3<float> steps =
            unpack(view.movers[index].move).xyz * (kMoveSteps / view.island->widest_spacing);
        for (int axis = 0; axis < 3; ++axis)
            sums[axis] += static_cast<long long>(clamp(pick(steps, axis), -0x1p30f, 0x1p30f));
    });
    for (int axis = 0; axis < 3; ++axis) {
        if (sums[axis]) add_atomically(view.island->move_sums[axis], sums[axis]);
    }
}

TREADLE_INLINE Vec3<float> mean_move(const IslandView& view) {
    const long long* sums = view.island->move_sums;
    return Vec3<float>{float(sums[0]), float(sums[1]), float(sums[2])} *
           (view.island->widest_spacing / (kMoveSteps * view.particles));
}

}  // namespace treadle
