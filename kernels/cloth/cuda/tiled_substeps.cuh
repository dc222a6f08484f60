// The loop over cloth/substep.h for a basic cloth in tiles: one barrier a substep, and little memory traffic.
#pragma once

#include "cloth/cuda/substep_loops.cuh"
#include "cloth/cuda/tiles.cuh"

namespace treadle {

// The velocities, predictions and tethers of a tile's own particles, in the tiles' order.
class TileStates {
  public:
    struct alignas(8) TetherEntry {
        int anchor;
        float length;
    };

    struct Entry {
        Vec3<float> velocity, prediction;
        TetherEntry tether;
    };

    // `rows` has two for each particle of the tile.
    TREADLE_INLINE TileStates(Row* rows, int count)
        : heads_(rows),
          tails_(reinterpret_cast<float2*>(rows + count)),
          tethers_(reinterpret_cast<TetherEntry*>(tails_ + count)),
          count_(count) {}

    TREADLE_INLINE void prefetch_first() const {
        const int count = min(count_, kAhead);
        prefetch_all(heads_, count), prefetch_all(tails_, count), prefetch_all(tethers_, count);
    }

    TREADLE_INLINE Entry load(int row) const {
        if (const int later = row + kAhead; later < count_)
            prefetch(heads_ + later), prefetch(tails_ + later), prefetch(tethers_ + later);
        const Vec4<float> head = unpack(heads_[row]);
        const float2 tail = tails_[row];
        return {head.xyz, {head.w, tail.x, tail.y}, tethers_[row]};
    }

    TREADLE_INLINE void store(int row, Vec3<float> velocity, Vec3<float> prediction) const {
        heads_[row] = to_row(velocity, prediction.x);
        tails_[row] = {prediction.y, prediction.z};
    }

    TREADLE_INLINE void store_tether(int row, TetherEntry tether) const { tethers_[row] = tether; }

  private:
    static constexpr int kAhead = 1024;

    Row* heads_;
    float2* tails_;
    TetherEntry* tethers_;
    int count_;
};

class TiledSubsteps {
  public:
    // `work.spare` has room for three rows for each particle.
    TREADLE_INLINE TiledSubsteps(TileTeam& team, const ClothRecord& cloth, const WorkingState& work,
                                 const Clock& clock, Vec3<float> gravity)
        : team_(team), cloth_(cloth), work_(work), clock_(clock), gravity_(gravity) {}

    TREADLE_INLINE void run() {
        team_.for_each_tile([&](const Tile& tile) { load_states(tile); });
#pragma unroll 1
        for (int done = 0; done <= clock_.substeps; ++done) {
            team_.for_each_tile([&](const Tile& tile) {
                done == 0 ? team_.gather(tile, work_.particles, 0, tile.own) : solve(tile, array(done - 1));
                run_stages(tile, done);
                if (team_.is_resident()) team_.prefetch_first_links(tile);  // memory is idle at the barrier
            });
            team_.sync();
        }
    }

  private:
    // Tiles read one array and write the other, in turns that end in `work.particles`.
    TREADLE_INLINE Row* array(int done) const {
        return (clock_.substeps - done) % 2 ? work_.spare : work_.particles;
    }

    TREADLE_INLINE void solve(const Tile& tile, const Row* particles) const {
        if (!team_.is_resident()) team_.prefetch_first_links(tile);
        team_.gather(tile, particles, team_.is_resident() ? tile.own : 0, tile.rows);
        if (tile.stream) states_of(tile).prefetch_first();
        team_.solve(tile, [&](auto& block, const LinkTable& table, Row* rows) {
            solve_springs(block, cloth_, table, rows);
        });
    }

    TREADLE_INLINE TileStates states_of(const Tile& tile) const {
        return {work_.spare + cloth_.fabric.particle_count + 2 * tile.first_slot, tile.own};
    }

    TREADLE_INLINE void load_states(const Tile& tile) const {
        const TileStates states = states_of(tile);
        OneBlock().for_each_single(tile.own, [&](int row) {
            const int index = tile.particles[row] & kParticleBits;
            const TileStates::TetherEntry tether{cloth_.pins.anchors[index],
                                                 cloth_.pins.tether_lengths[index]};
            states.store(row, work_.velocities.load<SingleLane>(index), {});
            states.store_tether(row, tether);
        });
    }

    // Capsules take many registers. The version without them keeps the settings in registers instead.
    TREADLE_INLINE void run_stages(const Tile& tile, int done) const {
        if (cloth_.active.capsules.rows) return run_stages(cloth_, tile, done);
        ClothRecord held = cloth_;
        held.active.capsules.rows = 0;
        run_stages(held, tile, done);
    }

    TREADLE_INLINE void run_stages(const ClothRecord& cloth, const Tile tile, int done) const {
        const bool is_last = done == clock_.substeps, shares_all = is_last || !team_.is_resident();
        const TileStates states = states_of(tile);
        TileStates::Entry next;
        int next_entry;
        const auto load_ahead = [&](int row) { next = states.load(row), next_entry = tile.particles[row]; };
        load_ahead(min(int(threadIdx.x), tile.own - 1));
        OneBlock().for_each_single(tile.own, [&](int row) {
            const TileStates::Entry stored = next;
            const int entry = next_entry, index = entry & kParticleBits;
            const Tether<float> tether{unpack(cloth.pins.rest[stored.tether.anchor]).xyz,
                                       stored.tether.length};
            if (row + blockDim.x < tile.own) load_ahead(row + blockDim.x);
            const auto tether_of = [&] { return tether; };
            const ParticleState<float> loaded{unpack(team_.rows()[row]), stored.velocity};
            Particle<float, decltype(tether_of)> particle{loaded, stored.prediction, index, tether_of};
            run_between_links(particle, cloth, work_, clock_, gravity_, done);
            const ParticleState<float>& state = particle.state;
            is_last ? work_.velocities.store<SingleLane>(index, state.velocity)
                    : states.store(row, state.velocity, particle.prediction);
            SingleLane::store_rows(team_.rows() + row, state.particle);
            if (entry < 0 || shares_all) SingleLane::store_rows(array(done) + index, state.particle);
        });
    }

    TileTeam& team_;
    const ClothRecord& cloth_;
    const WorkingState& work_;
    const Clock& clock_;
    const Vec3<float> gravity_;
};

TREADLE_INLINE void run_in_tiles(TileTeam& team, const ClothRecord& cloth, const WorkingState& work,
                                 const Clock& clock, Vec3<float> gravity) {
    TiledSubsteps(team, cloth, work, clock, gravity).run();
}

}  // namespace treadle
