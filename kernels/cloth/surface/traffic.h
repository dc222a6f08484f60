// Carries each cloth's particles from its own frame and working state to its island's, and back.
#pragma once

#include "cloth/guides.h"
#include "cloth/surface/guard.h"
#include "cloth/surface/knots.h"

namespace treadle {

// Of a member's frame in its island's, which is the first member's, after that share of the substeps.
TREADLE_INLINE RelativePose relative_pose(const IslandView& view, const SurfaceMember& member, float share) {
    if (member.shares_frame) return {{{}, 1.0f}, {}};
    const auto status_of = [&](const SurfaceMember& each) -> const ClothStatus& {
        return *next_output(each.cloth, *view.frame).status;
    };
    const ClothStatus &own = status_of(member), &first = status_of(view.member(0));
    const auto pose_of = [](const SurfaceMember& each, const ClothStatus& status) -> const Pose& {
        return each.plan.running ? status.from.pose : status.to.pose;
    };
    const Pose &own_from = pose_of(member, own), &first_from = pose_of(view.member(0), first);
    const Quaternion back = inverse(between(first_from.rotation, first.to.pose.rotation, share));
    const Vec3<float> offset =
        lerp(offset_between(first_from, own_from), offset_between(first.to.pose, own.to.pose), share);
    return {compose(back, between(own_from.rotation, own.to.pose.rotation, share)), rotate(back, offset)};
}

TREADLE_INLINE bool is_same(const Pose& a, const Pose& b) {
    const Vec4<float> turn = a.rotation - b.rotation;
    return a.origin[0] == b.origin[0] && a.origin[1] == b.origin[1] && a.origin[2] == b.origin[2] &&
           dot(turn, turn) == 0.0f;
}

// `crew` is the team for that cloth.
template <class Crew>
class MemberTraffic {
  public:
    TREADLE_INLINE MemberTraffic(Crew& crew, const IslandView& view, int number)
        : crew_(crew),
          view_(view),
          number_(number),
          member_(view.member(number)),
          cloth_(member_.cloth),
          count_(cloth_.fabric.particle_count),
          first_(member_.first_particle) {
        const ClothJob& job = view.jobs[member_.job];
        work_ = working_state(job.scratch, job.scratch + count_, count_, job);
    }

    // Once every member has begun.
    TREADLE_INLINE void enter() const {
        if (crew_.leads()) {
            const ClothStatus &own = *next_output(cloth_, *view_.frame).status,
                              &first = *next_output(view_.member(0).cloth, *view_.frame).status;
            member_.shares_frame = number_ == 0 || (is_same(own.from.pose, first.from.pose) &&
                                                    is_same(own.to.pose, first.to.pose));
            member_.to = relative_pose(view_, member_, 0.0f);
        }
        crew_.sync();
        const RelativePose from = member_.to, to = relative_pose(view_, member_, 1.0f / view_.clock.substeps);
        crew_.for_each_single(count_, [&](int index) {
            const Vec3<float> position = position_of(index), start = from.out_of(position);
            const Vec3<float> velocity =
                member_.plan.running ? work_.velocities.load<SingleLane>(index) : Vec3<float>{};
            view_.movers[first_ + index] = {to_row(start, 0.0f), {}, {}, number_};
            view_.courses[first_ + index].last_move =
                to_row(to.out_of(add_scaled(position, velocity, view_.clock.duration)) - start, 0.0f);
            view_.courses[first_ + index].rest =
                to_row(unpack(cloth_.pins.rest[index]).xyz * cloth_.settings.rest_scale, member_.gap);
        });
        crew_.for_each_single(cloth_.clusters.count * kClusterSize,
                              [&](int index) { copy_cluster(index / kClusterSize, index % kClusterSize); });
        crew_.sync();
    }

    // After its own part of a substep.
    TREADLE_INLINE void offer_moves(int substep) const {
        const RelativePose to = relative_pose(view_, member_, float(substep + 1) / view_.clock.substeps);
        if (crew_.leads()) member_.from = member_.to, member_.to = to;
        const ClothSettings& settings = cloth_.settings;
        const bool is_running = member_.plan.running;
        crew_.for_each_single(count_, [&](int index) {
            Mover& mover = view_.movers[first_ + index];
            const Vec3<float> position = position_of(index);
            const bool is_free = is_running && work_.particles[index].w > 0.0f && !is_held(index, substep);
            const Vec3<float> pull =
                is_free ? position - work_.predictions.load<SingleLane>(index) : Vec3<float>{};
            mover.start.w = is_free ? work_.particles[index].w / settings.particle_mass : 0.0f;
            mover.wanted = to_row(to.out_of(position) - unpack(mover.start).xyz,
                                  friction_under(dot(pull, pull), settings));
            clear_contacts_of(view_, first_ + index);
        });
    }

    template <class Contact>
    TREADLE_INLINE void take_moves(const Contact& contact) const {
        const RelativePose pose = member_.to;
        crew_.for_each_single(count_, [&](int index) {
            Mover& mover = view_.movers[first_ + index];
            const Vec3<float> change = unpack(mover.move).xyz - unpack(mover.wanted).xyz;
            if (dot(change, change) > 0.0f) {
                const Vec4<float> particle = unpack(work_.particles[index]);
                const Vec3<float> felt =
                    mover.zone == kNoZone ? change - contact.calm_part_of(first_ + index) : change;
                work_.particles[index] = to_row(particle.xyz + unrotate(pose.rotation, change), particle.w);
                work_.velocities.store<SingleLane>(
                    index, add_scaled(work_.velocities.load<SingleLane>(index), unrotate(pose.rotation, felt),
                                      view_.clock.frequency));
            }
            if (mover.is_tangled && mover.start.w > 0.0f) calm_down(index);
            view_.courses[first_ + index].last_move = mover.move;
            mover.start = to_row(pose.out_of(position_of(index)), 0.0f);
        });
        crew_.sync();
    }

  private:
    TREADLE_INLINE void calm_down(int index) const {
        const Vec3<float> start = view_.start(first_ + index),
                          move = member_.to.into(start + mean_move(view_)) - member_.from.into(start);
        work_.velocities.store<SingleLane>(index, move * view_.clock.frequency);
    }

    // An eighth of it, with the island's numbers for its particles.
    TREADLE_INLINE void copy_cluster(int index, int slot) const {
        Cluster& cluster = view_.clusters[member_.first_cluster + index];
        const ClusterShape& shape = cloth_.clusters.shapes[index];
        const auto own = [&](int particle) { return particle < 0 ? particle : first_ + particle; };
        const Facet facet = shape.facets[slot];
        cluster.shape.facets[slot] = {{own(facet.corners[0]), own(facet.corners[1]), own(facet.corners[2])},
                                      facet.flags};
        cluster.shape.particles[slot] = own(shape.particles[slot]);
        for (int edge = slot; edge < kClusterEdges; edge += kClusterSize)
            cluster.shape.edges[edge] = {own(shape.edges[edge].a), own(shape.edges[edge].b)},
            cluster.cuts[edge] = 0;
        cluster.obstacle_sides[slot] = 0;
        if (slot == 0) cluster.member = number_;
    }

    // One that is sound asleep has not even been loaded.
    TREADLE_INLINE Vec3<float> position_of(int index) const {
        if (member_.has_begun) return unpack(work_.particles[index]).xyz;
        return last_output(cloth_, *view_.frame).positions[cloth_.fabric.vertex_of_particle[index]];
    }

    TREADLE_INLINE bool is_held(int index, int substep) const {
        const Features features = member_.plan.features;
        if (!(features & (kHomes | kMotionSpheres))) return false;
        const Guides<kFull, StoredHomes> guides{
            cloth_, {features}, {work_.homes, count_}, after(view_.clock, substep + 1)};
        return guides.hold(SingleLane{}, index).is_held > 0.0f;
    }

    Crew& crew_;
    const IslandView& view_;
    const int number_;
    SurfaceMember& member_;
    const ClothRecord& cloth_;
    const int count_, first_;
    WorkingState work_;
};

}  // namespace treadle
