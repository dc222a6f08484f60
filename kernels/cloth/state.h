// A cloth's working state, which lives for one frame, and its clock.
#pragma once

#include "cloth/contact.h"
#include "cloth/layout.h"
#include "core/by_lane.h"
#include "core/single_lane.h"

namespace treadle {

// A vector per particle, stored as a run of x, a run of y and a run of z. On the CPU the runs are whole. On
// the GPU they are a warp long, so that one address serves all three.
struct Columns {
    static constexpr int kWarpRun = 32;

    float* values;
    int count;

#ifdef __CUDACC__
    TREADLE_INLINE int run() const { return kWarpRun; }
    TREADLE_INLINE int start_of(int index) const { return index + 2 * (index & -kWarpRun); }
#else
    TREADLE_INLINE int run() const { return count; }
    TREADLE_INLINE int start_of(int index) const { return index; }
#endif

    template <class Lanes>
    TREADLE_INLINE Vec3<typename Lanes::Real> load(int index) const {
        const float* x = values + start_of(index);
        return {Lanes::load(x), Lanes::load(x + run()), Lanes::load(x + 2 * run())};
    }

    template <class Lanes, class IndexOf>
    TREADLE_INLINE Vec3<typename Lanes::Real> gather(IndexOf index_of) const {
        const auto axis = [&](int offset) TREADLE_INLINE_LAMBDA {
            return Lanes::by_lane([&](int lane) { return values[start_of(index_of(lane)) + offset]; });
        };
        return {axis(0), axis(run()), axis(2 * run())};
    }

    template <class Lanes>
    TREADLE_INLINE void store(int index, Vec3<typename Lanes::Real> value) const {
        float* x = values + start_of(index);
        Lanes::store(x, value.x);
        Lanes::store(x + run(), value.y);
        Lanes::store(x + 2 * run(), value.z);
    }
};

struct WorkingState {
    Row* particles;
    Columns velocities;
    Columns predictions;  // where each particle was before this substep's constraints moved it
    int* table;           // for self-collision
    Row* spare;
    void* nearby;
    NearColliders* near_colliders;
    Row* homes;
    const Row* anchors;  // where tethers find their pins, if the cloth has no homes
};

// `motion` has room for two vectors a particle in whole runs, and then for the table.
TREADLE_INLINE WorkingState working_state(Row* particles, Row* motion, int count, const ClothJob& job) {
    float* values = reinterpret_cast<float*>(motion);
    const int padded = (count + Columns::kWarpRun - 1) & -Columns::kWarpRun;
    const Columns velocities{values, count}, predictions{values + 3 * padded, count};
    int* table = reinterpret_cast<int*>(values + 6 * padded);
    return {particles,  velocities,         predictions, table,    job.spare,
            job.nearby, job.near_colliders, job.homes,   particles};
}

TREADLE_INLINE ClothOutput last_output(const ClothRecord& cloth, const FrameInput& frame) {
    return cloth.outputs[frame.number & 1];
}

TREADLE_INLINE ClothOutput next_output(const ClothRecord& cloth, const FrameInput& frame) {
    return cloth.outputs[~frame.number & 1];
}

TREADLE_INLINE int commands_of(const ClothRecord& cloth, const FrameInput& frame) {
    return cloth.command_frame == frame.number ? cloth.commands : 0;
}

// Times within the frame are counted in substeps.
struct Clock {
    int substeps;
    double carry;
    float owed;         // from the end of the last substep to the end of this frame
    float frame_share;  // 1 / owed
    float duration;     // of one substep, in seconds
    float frequency;
};

TREADLE_INLINE Clock tick(double frequency, double carry, double dt, bool running) {
    // Without the slack, a dt that was rounded down would turn 5 substeps into 4.
    constexpr double kSlack = 1e-3;
    const double owed = running ? carry + dt * frequency : 0.0;
    Clock clock;
    clock.substeps = static_cast<int>(owed + kSlack);
    clock.carry = running ? owed - clock.substeps : carry;
    clock.owed = static_cast<float>(owed);
    clock.frame_share = ratio_or_zero(1.0f, clock.owed);
    clock.duration = static_cast<float>(1.0 / frequency);
    clock.frequency = static_cast<float>(frequency);
    return clock;
}

// A time within the frame. Tracks reach their targets when the frame ends, which may be between substeps.
// Interpolating by the count of substeps instead would make motion uneven when frames are.
struct Moment {
    float before_end;
    float frame_share;

    template <class Lanes, class Real = typename Lanes::Real>
    TREADLE_INLINE Moving<Real> of(Lanes lanes, const Track& track, int row) const {
        const Vec4<Real> target = lanes.load_rows(track.targets + row);
        const Vec4<Real> change = (target - lanes.load_rows(track.starts + row)) * Real(frame_share);
        return {add_scaled(target, change, Real(-before_end)), change};
    }

    TREADLE_INLINE Moving<float> of(const Track& track, int row) const {
        return of(SingleLane{}, track, row);
    }
};

TREADLE_INLINE Moment after(const Clock& clock, int substeps) {
    return {clock.owed - substeps, clock.frame_share};
}
TREADLE_INLINE Moment frame_end() { return {0.0f, 0.0f}; }

template <class Real>
struct ParticleState {
    Vec4<Real> particle;
    Vec3<Real> velocity;
    Real pull;  // the square of how far the constraints have moved it in this substep
};

template <class Real>
TREADLE_INLINE ParticleState<float> lane_of(const ParticleState<Real>& state, int lane) {
    return {lane_of(state.particle, lane), lane_of(state.velocity, lane)};
}

template <class Real>
TREADLE_INLINE void set_lane(ParticleState<Real>& state, int lane, ParticleState<float> value) {
    set_lane(state.particle.xyz, lane, value.particle.xyz),
        set_lane(state.particle.w, lane, value.particle.w);
    set_lane(state.velocity, lane, value.velocity);
}

template <class Lanes>
TREADLE_INLINE ParticleState<typename Lanes::Real> load_state(const WorkingState& work, int index) {
    return {Lanes::load_rows(work.particles + index), work.velocities.load<Lanes>(index)};
}

template <class Lanes, class IndexOf>
TREADLE_INLINE ParticleState<typename Lanes::Real> gather_state(const WorkingState& work, IndexOf index_of) {
    return {Lanes::gather(work.particles, index_of), work.velocities.gather<Lanes>(index_of)};
}

template <class Lanes>
TREADLE_INLINE void store_state(const WorkingState& work, int index,
                                ParticleState<typename Lanes::Real> state) {
    Lanes::store_rows(work.particles + index, state.particle);
    work.velocities.store<Lanes>(index, state.velocity);
}

}  // namespace treadle
