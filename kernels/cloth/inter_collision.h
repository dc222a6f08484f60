// Cloth against cloth, once a frame, on the frame's results.
//
// Each iteration tests a later time within the frame, along straight paths, and its displacements last to the
// end. So more iterations both separate better and catch faster cloths.
#pragma once

#include "cloth/colliders.h"
#include "cloth/guides.h"
#include "cloth/inter_collision_waking.h"

namespace treadle {

// For Pushes.
struct InterCollisionRule {
    const InterCollisionScratch& scratch;
    float step;  // the share of the frame that one iteration covers

    template <class Lanes, class OwnOf, class OtherOf>
    TREADLE_INLINE typename Lanes::Real collides(Lanes, OwnOf own_of, OtherOf other_of) const {
        return Lanes::by_lane([&](int lane) TREADLE_INLINE_LAMBDA {
            return float(
                may_collide(scratch.participant_of(own_of(lane)), scratch.participant_of(other_of(lane))));
        });
    }

    template <class Lanes, class IndexOf>
    TREADLE_INLINE Vec3<typename Lanes::Real> before(Lanes, IndexOf index_of) const {
        return add_scaled(Lanes::gather(scratch.points, index_of).xyz,
                          Lanes::gather(scratch.travels, index_of).xyz, typename Lanes::Real(step));
    }
};

template <class Team>
class InterCollider {
  public:
    TREADLE_INLINE InterCollider(Team& team, const InterCollision& inter_collision, const FrameInput& frame,
                                 Row* memory)
        : team_(team), settings_(inter_collision), scratch_(inter_collision.entries, frame, memory) {}

    TREADLE_INLINE void run() {
        if (team_.leads()) *scratch_.header = {};
        Culler(team_, scratch_).bound(true);
        if (separate()) team_.for_each_single(scratch_.entries.count, [&](int entry) { apply(entry); });
        wake_touched(team_, scratch_, settings_.distance);
    }

  private:
    // Candidates are chosen for shifts up to `slack`, and again if one grows past that. Most frames have no
    // shifts, so it starts at zero. False if there are no candidates.
    TREADLE_INLINE bool separate() {
        float slack = 0.0f;
        for (int iteration = 1; iteration <= settings_.iterations;) {
            count_ = Culler(team_, scratch_).choose(settings_.distance, slack);
            if (count_ == 0) return false;
            if (count_ == scratch_.entries.vertex_count) slack = kLargestFloat;
            if (iteration == 1) clear_shifts();
            for_each_candidate([&](int entry) { prepare(entry); });
            while (iteration <= settings_.iterations && iterate(iteration, slack)) ++iteration;
            slack = maximum(settings_.distance, 2.0f * scratch_.header->longest_shift);
        }
        return true;
    }

    // False if it was not done, since the candidates are out of date.
    TREADLE_INLINE bool iterate(int iteration, float slack) {
        const float time = static_cast<float>(iteration) / settings_.iterations;
        for_each_candidate([&](int entry) { place(entry, time); });
        CandidateSearch search(team_, scratch_, count_, settings_.distance);
        search.fill([points = scratch_.points](int entry) { return points[entry].w >= 0.0f; }, iteration);
        if (scratch_.header->longest_shift > slack) return false;
        const Pushes<InterCollisionRule> pushes{{scratch_, 1.0f / settings_.iterations},
                                                scratch_.points,
                                                scratch_.sums,
                                                settings_.distance,
                                                -kLargestFloat,
                                                search.is_shared()};
        search.for_each_pair([&](auto& pairs) { pushes.template add<true>(pairs); });
        team_.sync();
        float longest = 0.0f;
        for_each_candidate([&](int entry) { take_push(entry, longest); });
        team_.raise(scratch_.header->longest_shift, longest);
        if (iteration == settings_.iterations) team_.sync();
        return true;
    }

    template <class Body>
    TREADLE_INLINE void for_each_candidate(Body body) const {
        team_.for_each_single(count_, [&](int item) { body(scratch_.candidates[item]); });
    }

    TREADLE_INLINE void clear_shifts() const {
        team_.for_each_single(scratch_.entries.count, [&](int entry) { scratch_.shifts[entry] = {}; });
        team_.sync();
    }

    TREADLE_INLINE void prepare(int entry) const {
        const InterCollisionEntry own = scratch_.entry_at(entry);
        const auto& [cloth, vertex, particle, last, next] = own;
        const Vec3<float> end = scratch_.position_in(next, vertex);
        const Vec3<float> start =
            has_jumped(cloth, scratch_.frame) ? end : scratch_.position_in(last, vertex);
        const bool movable = cloth.settings.enabled && !next.status->asleep && !cloth.clusters.count &&
                             !final_guides(cloth).hold(SingleLane{}, particle).is_held;
        const float inverse_mass =
            movable ? cloth.pins.rest[particle].w / cloth.settings.particle_mass : 0.0f;
        scratch_.ends[entry] = to_row(end, own.takes_part() ? inverse_mass : -1.0f);
        scratch_.travels[entry] = to_row(start - end, 0.0f);
    }

    TREADLE_INLINE void place(int entry, float time) const {
        const Vec4<float> end = unpack(scratch_.ends[entry]);
        const Vec3<float> on_path = add_scaled(end.xyz, unpack(scratch_.travels[entry]).xyz, 1.0f - time);
        scratch_.points[entry] = to_row(on_path + unpack(scratch_.shifts[entry]).xyz, end.w);
        scratch_.sums[entry] = {};
    }

    TREADLE_INLINE void take_push(int entry, float& longest) const {
        const PushSum sum = scratch_.sums[entry];
        if (!sum.is_touched()) return;
        const Vec3<float> push = sum.push(settings_.distance);
        if (dot(push, push) == 0.0f) return;
        // Nothing is pushed into its colliders, or past its limits.
        const InterCollisionEntry own = scratch_.entry_at(entry);
        const Quaternion rotation = own.next.status->to.pose.rotation;
        const Vec3<float> position = own.next.positions[own.vertex];
        const Vec3<float> wanted = add_scaled(unpack(scratch_.shifts[entry]).xyz, push, settings_.stiffness);
        const Vec3<float> outside = collided(position + unrotate(rotation, wanted), own.cloth);
        const Vec3<float> allowed =
            final_guides(own.cloth).within_limits(SingleLane{}, own.particle, outside);
        const Vec3<float> shift = rotate(rotation, allowed - position);
        scratch_.shifts[entry] = to_row(shift, 1.0f);
        longest = maximum(largest(absolute(shift)), longest);
    }

    // Welded vertices take the shift of their first.
    TREADLE_INLINE void apply(int entry) const {
        const Participant& participant = scratch_.participant_of(entry);
        if (!participant.has_partners || entry >= participant.first + participant.vertices) return;
        const auto [cloth, vertex, particle, last, next] = scratch_.entry_at(entry);
        const Vec4<float> moved =
            unpack(scratch_.shifts[participant.first + cloth.fabric.vertex_of_particle[particle]]);
        if (moved.w == 0.0f) return;
        ClothStatus& status = *next.status;
        const Vec3<float> shift = unrotate(status.to.pose.rotation, moved.xyz),
                          position = next.positions[vertex] + shift;
        // Limited, or a tiny dt would give a huge velocity.
        const float rate = minimum<float>(1.0 / scratch_.frame.dt, cloth.settings.frequency);
        next.positions[vertex] = position;
        next.velocities[vertex] = add_scaled(next.velocities[vertex], shift, rate);
        widen<Team>(status.low, status.high, position);
    }

    Team& team_;
    const InterCollision& settings_;
    InterCollisionScratch scratch_;
    int count_ = 0;  // of the candidates
};

}  // namespace treadle
