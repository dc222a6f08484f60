// Cloths of one fabric that run together, a cloth in each lane: through all their substeps if they are alike
// and feel no more than air and their frames, and otherwise through each pass over their links.
#pragma once

#include <algorithm>

#include "cloth/cpu/bundled_links.h"
#include "cloth/cpu/run.h"
#include "cloth/cpu/shared_lanes.h"

namespace treadle {
namespace {  // compiled once for each instruction set

// Springs may differ in their stiffness, though not in which kinds are skipped. Other links must be the same.
inline bool have_like_links(const ClothRecord& one, const ClothRecord& other) {
    const ClothSettings &a = one.settings, &b = other.settings;
    const bool springs = !has_uneven_links(one) && !has_uneven_links(other);
    for (int kind = 0; kind < kConstraintKinds; ++kind) {
        const bool both_solved = a.shares[kind] != 0.0f && b.shares[kind] != 0.0f;
        if (a.shares[kind] != b.shares[kind] && !(springs && both_solved)) return false;
    }
    return springs || (a.link_strength == b.link_strength && a.rest_scale == b.rest_scale &&
                       a.stretch_limit == b.stretch_limit && a.compression_limit == b.compression_limit);
}

// A bundle culls for itself.
constexpr Features kIgnoredInBundles = kCapsuleBounds;

template <class Run>
bool has_bundled_substeps(const Run& run) {
    return run.clock().substeps > 0 && !(run.features() & ~(kWindy | kIgnoredInBundles));
}

// Their stiffnesses, their forces and the positions of their colliders may differ.
template <class Run>
bool can_bundle(const Run& first, const Run& second) {
    if (first.clock().substeps != second.clock().substeps || first.is_full() != second.is_full() ||
        first.features() != second.features())
        return false;
    const ClothRecord &one = first.cloth(), &other = second.cloth();
    const Colliders &a = one.active, &b = other.active;
    return can_share_lanes(one.settings, other.settings) && one.pins.rest == other.pins.rest &&
           a.spheres.rows == b.spheres.rows && a.capsules.rows == b.capsules.rows &&
           a.planes.rows == b.planes.rows && have_like_links(one, other);
}

class Bundle {
  public:
    using Run = ClothRun<PackedLanes>;

    // `room` is for the air on kPackWidth cloths, and then their working state. Lanes that are left over
    // repeat the last cloth.
    Bundle(Run* const* runs, int count, Row* room) : count_(runs[0]->cloth().fabric.particle_count) {
        for (int lane = 0; lane < kPackWidth; ++lane) lanes_[lane] = runs[std::min(lane, count - 1)];
        const int rows = count_ * kPackWidth;
        work_ = working_state(room + rows, room + 2 * rows, rows, {});
        work_.spare = room;
    }

    void solve_links() const {
        Lap lap(ClothStage::kLinks);
        take(particles, count_);
        solve_bundled_links();
        give_back(particles, count_);
    }

    void run_substeps(Vec3<float> gravity) const {
        take(particles, count_), take(velocities, velocity_rows());
        const int substeps = lanes_[0]->clock().substeps;
        if (lanes_[0]->features() & kAir) std::fill_n(work_.spare, count_ * kPackWidth, Row{});
        for (int next = 0; next <= substeps; ++next) {
            const Turn turn{next > 0, next < substeps};
            Lap lap(ClothStage::kMotion);
            lanes_[0]->is_full() ? run_windy(turn, next) : run_chunks<kBasic>(turn, next, Gravity{gravity});
            lap.next(ClothStage::kLinks);
            if (turn.starts) solve_bundled_links();
        }
        give_back(particles, count_), give_back(velocities, velocity_rows());
        for (Run* run : lanes_) run->skip_substeps();
    }

  private:
    static Row* particles(const WorkingState& work) { return work.particles; }

    // Viewed as rows of four floats. The last may reach into the predictions, which are not in use.
    static Row* velocities(const WorkingState& work) {
        return reinterpret_cast<Row*>(work.velocities.values);
    }
    int velocity_rows() const { return (3 * count_ + 3) / 4; }

    // From each cloth's working state into the bundle's.
    TREADLE_FLATTEN void take(Row* rows_of(const WorkingState&), int count) const {
        for_each_row(rows_of, count, [](Row* bundled, Row* first, auto offset_of) TREADLE_INLINE_LAMBDA {
            BundledLanes::store_rows(bundled, PackedLanes::gather(first, offset_of));
        });
    }

    TREADLE_FLATTEN void give_back(Row* rows_of(const WorkingState&), int count) const {
        for_each_row(rows_of, count, [](Row* bundled, Row* first, auto offset_of) TREADLE_INLINE_LAMBDA {
            PackedLanes::scatter(first, offset_of, BundledLanes::load_rows(bundled));
        });
    }

    // `visit` gets the row in the bundle, the row in the first cloth, and how far from that each lane's is.
    template <class Visit>
    TREADLE_INLINE void for_each_row(Row* rows_of(const WorkingState&), ptrdiff_t count, Visit visit) const {
        Row *bundled = rows_of(work_), *first = rows_of(lanes_[0]->work());
        ptrdiff_t offsets[kPackWidth];
        for (int lane = 0; lane < kPackWidth; ++lane) offsets[lane] = rows_of(lanes_[lane]->work()) - first;
        for (ptrdiff_t row = 0; row < count; ++row)
            visit(bundled + row * kPackWidth, first + row, [&](int lane) { return offsets[lane]; });
    }

    void run_windy(Turn turn, int next) const {
        const Forces<Pack> forces = turn.starts ? own_forces(next) : Forces<Pack>{};
        if (turn.starts && (lanes_[0]->features() & kAir)) {
            if (turn.ends) run_chunks<kWindy>({true, false}, next, forces);
            turn.ends = false;
            Lap lap(ClothStage::kAir);
            blow(forces.air);
        }
        run_chunks<kWindy>(turn, next, forces);
    }

    Forces<Pack> own_forces(int substep) const {
        constexpr int kNumbers = sizeof(Forces<float>) / sizeof(float);
        float numbers[kNumbers][kPackWidth];
        for (int lane = 0; lane < kPackWidth; ++lane) {
            const Forces<float> own = lanes_[lane]->forces(substep);
            float flat[kNumbers];
            memcpy(flat, &own, sizeof own);
            for (int number = 0; number < kNumbers; ++number) numbers[number][lane] = flat[number];
        }
        Forces<Pack> forces;
        memcpy(static_cast<void*>(&forces), numbers, sizeof forces);
        return forces;
    }

    // Adds each triangle's force to its corners. That is the order in which a lone cloth sums them.
    TREADLE_FLATTEN void blow(const Air<Pack> air) const {
        const FacesRecord faces = lanes_[0]->cloth().faces;
        const WorkingState work = work_;
        const Using<kWindy> uses{lanes_[0]->features()};
        const auto corner = [&](ptrdiff_t index) TREADLE_INLINE_LAMBDA {
            return Corner<Pack>{BundledLanes::load_rows(work.particles + index * kPackWidth).xyz,
                                work.velocities.load<BundledLanes>(index * kPackWidth)};
        };
        for (int triangle = 0; triangle < faces.count; ++triangle) {
            const Corners at = faces.triangles[triangle];
            const Vec4<Pack> force = air_force(corner(at.a), corner(at.b), corner(at.c), air, uses, nullptr);
            for (const ptrdiff_t index : {at.a, at.b, at.c}) {
                Row* sum = work.spare + index * kPackWidth;
                BundledLanes::store_rows(sum, BundledLanes::load_rows(sum) + force);
            }
        }
    }

    // These loops are so tight that even a lap that is not taken slows them.
    template <Features Mask, class Felt>
    void run_chunks(Turn turn, int number, const Felt& forces) const {
        is_timed() ? run_chunks_with<Mask, Lap>(turn, number, forces)
                   : run_chunks_with<Mask, NoLap>(turn, number, forces);
    }

    template <Features Mask, class ChunkLap, class Felt>
    TREADLE_FLATTEN void run_chunks_with(Turn turn, int number, const Felt forces) const {
        const ClothRecord cloth = lanes_[0]->cloth();
        const WorkingState work = work_;
        const Clock clock = lanes_[0]->clock();
        const auto collider_at = [&](Track Colliders::* kind, int row)
                                     TREADLE_INLINE_LAMBDA { return own_colliders(kind, row, number); };
        const auto take_air = [&](ptrdiff_t index) TREADLE_INLINE_LAMBDA {
            const Vec4<Pack> sum = BundledLanes::load_rows(work.spare + index);
            BundledLanes::store_rows(work.spare + index, broadcast<Pack>(Vec4<float>{}));
            return sum;
        };
        const Substep next{cloth, work, clock, number, lanes_[0]->features()};
        for (int first = 0; first < count_; first += kPacksPerChunk) {
            const int packs = std::min(kPacksPerChunk, count_ - first);
            Chunk(BundledLanes{}, SharedByLanes{}, next, first * kPackWidth, packs, collider_at)
                .template run<Mask, ChunkLap>(turn, forces, take_air);
        }
    }

    TREADLE_INLINE Moving<Pack> own_colliders(Track Colliders::* kind, int row, int done) const {
        Row now[kPackWidth], change[kPackWidth];
        for (int lane = 0; lane < kPackWidth; ++lane) {
            const Moving<float> own =
                after(lanes_[lane]->clock(), done).of(lanes_[lane]->cloth().active.*kind, row);
            SingleLane::store_rows(now + lane, own.now), SingleLane::store_rows(change + lane, own.change);
        }
        return {PackedLanes::load_rows(now), PackedLanes::load_rows(change)};
    }

    TREADLE_FLATTEN void solve_bundled_links() const {
        const ClothRecord cloth = lanes_[0]->cloth();
        const LinkTable table = links_of(cloth.fabric);
        BundleTeam team;
        if (has_uneven_links(cloth)) return solve_uneven_links(team, cloth, table, work_.particles);
        for (int kind = 0; kind < kConstraintKinds; ++kind) {
            if (cloth.settings.shares[kind] == 0.0f) continue;
            Floats shares{};
            for (int lane = 0; lane < kPackWidth; ++lane)
                shares[lane] = lanes_[lane]->cloth().settings.shares[kind];
            solve_kind(team, cloth, table, work_.particles, kind,
                       [&](auto, int, Pack rest) { return SpringError<Pack>{rest, shares}; });
        }
    }

    Run* lanes_[kPackWidth];
    WorkingState work_;
    const int count_;  // of particles
};

}  // namespace
}  // namespace treadle
