// The loop over cloth/substep.h for a basic cloth in tiles: one barrier a substep, and little memory traffic.
#pragma once

#include "cloth/cuda/substep_loops.cuh"
#include "cloth/cuda/tile_states.cuh"

namespace treadle {

class BasicTiles {
  public:
    // `rows` has three for each particle.
    TREADLE_INLINE BasicTiles(TileTeam& team, const ClothRecord& cloth, const WorkingState& work,
                              const Clock& clock, Row* rows)
        : team_(team), cloth_(cloth), work_(work), clock_(clock), rows_(rows) {}

    TREADLE_INLINE void run(Gravity gravity) {
        team_.for_each_tile([&](const Tile& tile) { states().fill(tile, cloth_, work_); });
        Lap lap(ClothStage::kLinks);  // with the barriers, which are for the halos
#pragma unroll 1
        for (int done = 0; done <= clock_.substeps; ++done) {
            team_.for_each_tile([&](const Tile& tile) {
                done == 0 ? team_.gather(tile, work_.particles, 0, tile.own) : solve(tile, array(done - 1));
                run_stages(tile, done, gravity);
                if (team_.is_resident()) team_.prefetch_first_links(tile);  // memory is idle at the barrier
            });
            team_.sync();
        }
    }

  private:
    // Tiles read one array and write the other, in turns that end in `work.particles`.
    TREADLE_INLINE Row* array(int done) const {
        return (clock_.substeps - done) % 2 ? rows_ : work_.particles;
    }

    TREADLE_INLINE TileStates states() const {
        return {rows_ + cloth_.fabric.particle_count, cloth_.fabric.particle_count, 0};
    }

    TREADLE_INLINE void solve(const Tile& tile, const Row* particles) const {
        team_.refresh(tile, particles);
        if (tile.stream) states().prefetch_first(tile);
        team_.solve(tile, [&](auto& block, const LinkTable& table, Row* rows) {
            solve_springs(block, cloth_, table, rows);
        });
    }

    // Capsules take many registers. The version without them keeps the settings in registers instead.
    TREADLE_INLINE void run_stages(const Tile& tile, int done, Gravity gravity) const {
        Lap lap(ClothStage::kMotion, ClothStage::kLinks);
        if (cloth_.active.capsules.rows) return run_stages({cloth_, work_, clock_, done}, tile, gravity);
        ClothRecord held = cloth_;
        held.active.capsules.rows = 0;
        run_stages({held, work_, clock_, done}, tile, gravity);
    }

    TREADLE_INLINE void run_stages(const Substep& next, const Tile tile, Gravity gravity) const {
        struct Loaded {
            TileStates::Motion motion;
            TetherEntry tether;
            int entry;
        };
        const bool is_last = next.number == clock_.substeps, shares_all = is_last || !team_.is_resident();
        const TileStates states = this->states();
        const auto load = [&](int row) {
            states.prefetch_after(tile, row);
            return Loaded{states.load(tile.first_slot + row), states.tether(tile.first_slot + row),
                          tile.particles[row]};
        };
        Loaded ahead = load(min(int(threadIdx.x), tile.own - 1));
        OneBlock().for_each_single(tile.own, [&](int row) {
            const Loaded stored = ahead;
            const int index = stored.entry & kParticleBits;
            const Tether<float> tether{unpack(next.cloth.pins.rest[stored.tether.anchor]).xyz,
                                       stored.tether.length};
            if (row + blockDim.x < tile.own) ahead = load(row + blockDim.x);
            Particle<SingleLane> own{
                {unpack(team_.rows()[row]), stored.motion.velocity}, stored.motion.prediction, index};
            run_between_links(own, next, gravity, [&] { return tether; });
            is_last ? work_.velocities.store<SingleLane>(index, own.state.velocity)
                    : states.store(tile.first_slot + row, {own.state.velocity, own.prediction});
            SingleLane::store_rows(team_.rows() + row, own.state.particle);
            if (stored.entry < 0 || shares_all)
                SingleLane::store_rows(array(next.number) + index, own.state.particle);
        });
    }

    TileTeam& team_;
    const ClothRecord& cloth_;
    const WorkingState& work_;
    const Clock& clock_;
    Row* rows_;
};

}  // namespace treadle
