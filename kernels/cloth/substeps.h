// A frame's substeps, twice over: a plain path that fuses its stages, and a full one with every
// feature. Both are made of the same stages.
#pragma once

#include "cloth/air.h"
#include "cloth/bodies.h"
#include "cloth/colliders.h"
#include "cloth/guides.h"
#include "cloth/links.h"

namespace treadle {

// Starts a substep with damping and free flight. Damping comes first, so that it weakens no force.
template <class Real>
TREADLE_INLINE void predict(ParticleState<Real>& state, const ClothSettings& settings, const Clock& clock,
                            Vec3<Real> acceleration) {
    const Real free = select(state.particle.w > 0.0f, Real(1.0f), Real(0.0f));
    const Vec3<Real> damped = by_axis(state.velocity, broadcast<Real>(settings.velocity_kept));
    state.velocity = add_scaled(damped, acceleration, Real(clock.duration)) * free;
    state.particle.xyz = add_scaled(state.particle.xyz, state.velocity, Real(clock.duration));
}

template <class Real>
struct Tether {
    Vec3<Real> anchor;
    Real length;
};

template <class Lanes>
TREADLE_INLINE Tether<typename Lanes::Real> load_tether(const ClothRecord& cloth, const Row* pins,
                                                        int index) {
    const int* anchors = cloth.pins.anchors + index;
    return {Lanes::gather(pins, [&](int lane) { return anchors[lane]; }).xyz,
            Lanes::load(cloth.pins.tether_lengths + index)};
}

template <class Real>
TREADLE_INLINE Vec3<Real> tethered(Vec3<Real> position, Tether<Real> tether, const ClothSettings& settings) {
    const Real reach = tether.length * (settings.tether_scale * settings.rest_scale);
    return keep_inside<Real>(position, tether.anchor, reach, settings.tether_share);
}

// Adds the constraints' corrections to the stored velocity. Were it a difference of float32 positions
// instead, gravity would vanish far from the origin.
template <class Real>
TREADLE_INLINE void take_corrections(ParticleState<Real>& state, Vec3<Real> prediction, const Clock& clock) {
    state.velocity = add_scaled(state.velocity, state.particle.xyz - prediction, Real(clock.frequency));
}

template <class Lanes>
TREADLE_INLINE auto load_corrected(const WorkingState& work, const Clock& clock, int index) {
    auto state = load_state<Lanes>(work, index);
    take_corrections(state, work.predictions.load<Lanes>(index), clock);
    return state;
}

// Ends the plain path's substep number `done`, and starts the next.
template <class Real, class TetherOf>
TREADLE_INLINE void turn_over(ParticleState<Real>& state, Vec3<Real>& prediction, TetherOf tether,
                              const ClothRecord& cloth, const Clock& clock, Vec3<float> gravity, int done) {
    if (done > 0) {
        take_corrections(state, prediction, clock);
        collide<false>(state, cloth, clock, after(clock, done));
    }
    const bool goes_on = done < clock.substeps;
    if (goes_on) predict(state, cloth.settings, clock, broadcast<Real>(gravity));
    prediction = state.particle.xyz;
    if (goes_on && cloth.settings.tethers)
        state.particle.xyz = tethered(state.particle.xyz, tether(), cloth.settings);
}

template <class Team>
TREADLE_INLINE void run_plain(Team& team, const ClothRecord& cloth, const WorkingState& work,
                              const Clock& clock, Vec3<float> gravity) {
    if constexpr (Team::kTakesTiles) {
        if (cloth.tiles.count) return run_in_tiles(team, cloth, work, clock, gravity);
    }
    for (int done = 0; done <= clock.substeps; ++done) {
        team.for_each(0, cloth.fabric.particle_count, [&](auto lanes, int index) {
            using Lanes = decltype(lanes);
            const auto tether = [&] { return load_tether<Lanes>(cloth, cloth.pins.rest, index); };
            auto state = load_state<Lanes>(work, index);
            auto prediction = done > 0 ? work.predictions.load<Lanes>(index) : state.particle.xyz;
            turn_over(state, prediction, tether, cloth, clock, gravity, done);
            work.predictions.store<Lanes>(index, prediction);
            store_state<Lanes>(work, index, state);
        });
        team.sync();
        if (done < clock.substeps) solve_springs(team, cloth, links_of(cloth.fabric), work.particles);
    }
}

template <class Team>
class FullSubsteps {
  public:
    TREADLE_INLINE FullSubsteps(Team& team, const ClothRecord& cloth, const WorkingState& work,
                                const Clock& clock, const FrameInput& frame, const ClothStatus& status)
        : team_(team),
          cloth_(cloth),
          settings_(cloth.settings),
          work_(work),
          clock_(clock),
          frame_(frame),
          status_(status),
          count_(cloth.fabric.particle_count),
          meets_bodies_(nearby().any()) {}

    TREADLE_INLINE void run() {
        begin();
        for (int substep = 0; substep < clock_.substeps; ++substep) {
            begin_substep(substep);
            join_particles(team_, cloth_, work_, clock_.duration);
            end_substep(substep);
        }
        end();
    }

    // The stages of `run`, for a caller that solves the links itself.
    TREADLE_INLINE void begin() {
        for_each_nudge([](BodyDelta& nudge, int) { nudge = {}; });
    }

    TREADLE_INLINE void begin_substep(int substep) {
        const Moment moment = after(clock_, substep + 1);
        fly(frame_, status_, substep);
        if (has_guides(cloth_)) follow_holds(after(clock_, substep), moment);
        if (cloth_.attachments.rows) follow_bodies(moment);
        team_.sync();
        if (settings_.tethers) pull_tethers(moment);
    }

    TREADLE_INLINE void end_substep(int substep) {
        const Moment moment = after(clock_, substep + 1);
        for (int point = 0; point < cloth_.virtual_particles.rows; ++point) collide_virtually(point, moment);
        settle(moment);
        team_.sync();
        for_each_nudge(
            [&](BodyDelta& nudge, int slot) { settle_nudge(nudge, frame_.proxies[slot], clock_.duration); });
    }

    TREADLE_INLINE void end() {
        if (clock_.substeps == 0) return;
        for_each_nudge([&](BodyDelta& nudge, int) { finish_nudge(nudge, clock_.duration); });
    }

    // What is published has its holds exactly at their targets, even if the frame ends between substeps.
    TREADLE_INLINE void finish_holds() {
        if (!has_guides(cloth_) && !cloth_.attachments.rows) return;
        team_.for_each_single(count_, [&](int index) {
            ParticleState<float> held;
            if ((cloth_.attachments.rows && find_body_hold(coupling(frame_end()), index, held)) ||
                find_hold(cloth_, index, frame_end(), held.particle.xyz))
                work_.particles[index] = to_row(held.particle.xyz, 0.0f);
        });
        team_.sync();
    }

  private:
    TREADLE_INLINE NearbyBodies nearby() const { return {work_.nearby, frame_}; }

    TREADLE_INLINE BodyCoupling coupling(Moment moment) const {
        return {cloth_, frame_, status_, nearby(),
                static_cast<float>(frame_.dt) - moment.before_end * clock_.duration};
    }

    template <class Visit>
    TREADLE_INLINE void for_each_nudge(Visit visit) {
        if (!meets_bodies_ || !settings_.pushes_bodies) return;
        nearby().for_each_nudge(team_, visit);
        team_.sync();
    }

    TREADLE_INLINE void follow_bodies(Moment moment) {
        team_.for_each_single(count_, [&](int index) {
            ParticleState<float> held;
            if (!find_body_hold(coupling(moment), index, held)) return;
            store_state<SingleLane>(work_, index, held);
            work_.predictions.store<SingleLane>(index, held.particle.xyz);
        });
    }

    TREADLE_INLINE void fly(const FrameInput& frame, const ClothStatus& status, int substep) {
        const Surroundings around(status, clock_, substep);
        const bool in_air = settings_.drag + settings_.lift > 0.0f,
                   pushed = in_air || cloth_.accelerations.rows;
        if (in_air) {
            const double time = frame.time + frame.dt - (clock_.owed - substep) * clock_.duration;
            blow_on_triangles(team_, cloth_, work_,
                              Air(settings_, *frame.world, around, status.to.pose, time));
        }
        if (pushed) {
            team_.for_each_single(count_, [&](int index) {
                Vec3<float> push{};
                if (in_air) push = air_acceleration(cloth_, work_, clock_.duration, index);
                if (cloth_.accelerations.rows) push = push + unpack(cloth_.accelerations.targets[index]).xyz;
                work_.predictions.store<SingleLane>(index, push);  // they are free until `predict`
            });
        }
        const Vec3<float> uniform = around.uniform_pull(settings_, frame.gravity);
        team_.for_each(0, count_, [&](auto lanes, int index) {
            using Lanes = decltype(lanes);
            auto state = load_state<Lanes>(work_, index);
            auto acceleration = broadcast<typename Lanes::Real>(uniform);
            if (pushed) acceleration = acceleration + work_.predictions.load<Lanes>(index);
            if (around.turns())
                acceleration = acceleration + around.turning_pull(settings_, state, clock_.duration);
            predict(state, settings_, clock_, acceleration);
            work_.predictions.store<Lanes>(index, state.particle.xyz);
            store_state<Lanes>(work_, index, state);
        });
    }

    // A held particle is a pin until `settle`.
    TREADLE_INLINE void follow_holds(Moment before, Moment now) {
        team_.for_each_single(count_, [&](int index) {
            Vec3<float> place{}, last{};
            if (!find_hold(cloth_, index, now, place)) return;
            find_hold(cloth_, index, before, last);
            store_state<SingleLane>(work_, index, {{place, 0.0f}, (place - last) * clock_.frequency});
            work_.predictions.store<SingleLane>(index, place);
        });
    }

    // Pins do not change, since other threads are reading them.
    TREADLE_INLINE void pull_tethers(Moment moment) {
        if constexpr (Team::kWidth > 1) {
            if (!cloth_.attachments.rows) return pull_tethers_in_lanes();
        }
        team_.for_each_single(count_, [&](int index) {
            const Vec4<float> particle = unpack(work_.particles[index]);
            const int anchor = cloth_.pins.anchors[index];
            if (particle.w == 0.0f || anchor == index) return;
            const Vec3<float> pulled =
                tethered(particle.xyz, load_tether<SingleLane>(cloth_, work_.particles, index), settings_);
            work_.particles[index] = to_row(pulled, particle.w);
            if (cloth_.attachments.rows && settings_.pushes_bodies)
                pull_on_body(coupling(moment), anchor, pulled, (particle.xyz - pulled) * clock_.frequency,
                             particle.w);
        });
        team_.sync();
    }

    // A particle that is its own anchor has an endless tether.
    TREADLE_INLINE void pull_tethers_in_lanes() {
        team_.for_each(0, count_, [&](auto lanes, int index) TREADLE_INLINE_LAMBDA {
            auto particle = lanes.load_rows(work_.particles + index);
            const auto pulled = tethered(
                particle.xyz, load_tether<decltype(lanes)>(cloth_, work_.particles, index), settings_);
            const auto is_free = particle.w > 0.0f;
            particle.xyz = {select(is_free, pulled.x, particle.xyz.x),
                            select(is_free, pulled.y, particle.xyz.y),
                            select(is_free, pulled.z, particle.xyz.z)};
            lanes.store_rows(work_.particles + index, particle);
        });
        team_.sync();
    }

    // A point on every triangle meets the colliders, and the triangle's corners take its push.
    TREADLE_INLINE void collide_virtually(int point, Moment moment) {
        const Row given = cloth_.virtual_particles.targets[point];
        const Vec3<float> weights = unpack(given).xyz;
        team_.sync();
        team_.for_each_single(cloth_.faces.count, [&](int index) {
            const Corners corners = cloth_.faces.triangles[index];
            ParticleState<float> mixed{{{}, 1.0f}, {}};
            for (int corner = 0; corner < 3; ++corner) {
                const int particle = corner == 0 ? corners.a : corner == 1 ? corners.b : corners.c;
                ParticleState<float> state = load_corrected<SingleLane>(work_, clock_, particle);
                mixed.particle.xyz =
                    add_scaled(mixed.particle.xyz, state.particle.xyz, pick(weights, corner));
                mixed.velocity = add_scaled(mixed.velocity, state.velocity, pick(weights, corner));
            }
            const Vec3<float> before = mixed.particle.xyz;
            collide<true>(mixed, cloth_, clock_, moment);
            const Vec3<float> push = mixed.particle.xyz - before;
            work_.spare[index] = to_row(push * (1.0f / dot(weights, weights)), dot(push, push) > 0.0f);
        });
        team_.sync();
        team_.for_each_single(count_, [&](int index) {
            Vec4<float> sum{};
            for (int slot = cloth_.faces.corner_starts[index]; slot < cloth_.faces.corner_starts[index + 1];
                 ++slot) {
                const int corner = cloth_.faces.corners[slot];
                const Vec4<float> push = unpack(work_.spare[corner / 4]);
                sum = {add_scaled(sum.xyz, push.xyz, pick(weights, corner % 4)), sum.w + push.w};
            }
            const Vec4<float> particle = unpack(work_.particles[index]);
            if (particle.w > 0.0f && sum.w > 0.0f)
                work_.particles[index] = to_row(add_scaled(particle.xyz, sum.xyz, 1.0f / sum.w), particle.w);
        });
    }

    TREADLE_INLINE void settle(Moment moment) {
        if constexpr (Team::kWidth > 1) {
            if (!has_solids(cloth_.active) && !meets_bodies_ && !has_guides(cloth_) &&
                settings_.contact_mass_scale == 1.0f) {
                return team_.for_each(0, count_, [&](auto lanes, int index) {
                    using Lanes = decltype(lanes);
                    auto state = load_corrected<Lanes>(work_, clock_, index);
                    collide<true>(state, cloth_, clock_, moment);
                    store_state<Lanes>(work_, index, state);
                });
            }
        }
        team_.for_each_single(count_, [&](int index) { settle_one(moment, index); });
    }

    TREADLE_INLINE void settle_one(Moment moment, int index) {
        ParticleState<float> state = load_corrected<SingleLane>(work_, clock_, index);
        const Vec3<float> before = state.particle.xyz;
        if (meets_bodies_) state = meet_bodies(coupling(moment), index, state, clock_);
        collide<true>(state, cloth_, clock_, moment);
        const Vec3<float> touched = state.particle.xyz - before;
        if (state.particle.w > 0.0f && has_guides(cloth_)) {
            const Vec3<float> limited = within_limits(cloth_, index, moment, state.particle.xyz);
            state.velocity = add_scaled(state.velocity, limited - state.particle.xyz, clock_.frequency);
            state.particle.xyz = limited;
        }
        state.particle.w = cloth_.pins.rest[index].w;
        if (dot(touched, touched) > 0.0f && settings_.contact_mass_scale != 1.0f)
            state.particle.w /= settings_.contact_mass_scale;
        store_state<SingleLane>(work_, index, state);
    }

    Team& team_;
    const ClothRecord& cloth_;
    const ClothSettings& settings_;
    const WorkingState& work_;
    const Clock& clock_;
    const FrameInput& frame_;
    const ClothStatus& status_;
    const int count_;
    const bool meets_bodies_;
};

}  // namespace treadle
