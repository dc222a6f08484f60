// The plain path for a cloth in tiles: one barrier a substep, and as few bytes through memory as can be.
#pragma once

#include "cuda/tiles.cuh"
#include "physics/cloth_substeps.h"

namespace treadle {

// What a tile's own particles need between substeps, beside their rows. It lies in the tiles' order.
class Flights {
  public:
    struct Flight {
        Vec3<float> velocity;
        int anchor;
        Vec3<float> prediction;
        float tether_length;
    };

    // `rows` has two for each particle of the tile.
    TREADLE_INLINE Flights(Row* rows, int count, bool keep) : rows_(rows), count_(count), cache_(keep) {}

    TREADLE_INLINE Flight load(int row) const {
        if (FAR && row + FAR < count_) prefetch(rows_ + row + FAR), prefetch(rows_ + count_ + row + FAR);
        const Row first = cache_.load(rows_ + row), second = cache_.load(rows_ + count_ + row);
        return {unpack(first).xyz, __float_as_int(first.w), unpack(second).xyz, second.w};
    }

    TREADLE_INLINE void store(int row, Flight flight) const {
        cache_.store(rows_ + row, to_row(flight.velocity, __int_as_float(flight.anchor)));
        cache_.store(rows_ + count_ + row, to_row(flight.prediction, flight.tether_length));
    }

  private:
    Row* rows_;
    int count_;
    CachedRows cache_;
};

class TiledSubsteps {
  public:
    // `work.spare` has room for three rows for each particle.
    TREADLE_INLINE TiledSubsteps(TileTeam& team, const ClothRecord& cloth, const WorkingState& work,
                                 const Clock& clock, Vec3<float> gravity)
        : team_(team), cloth_(cloth), work_(work), clock_(clock), gravity_(gravity) {}

    TREADLE_INLINE void run() {
        team_.for_each_tile([&](const Tile& tile) { take_off(tile); });
#pragma unroll 1
        for (int done = 0; done <= clock_.substeps; ++done) {
            team_.for_each_tile([&](const Tile& tile) {
                if (done == 0) {
                    team_.gather(tile, work_.particles, 0, tile.own);
                } else {
                    team_.gather(tile, array(done - 1), team_.is_resident() ? tile.own : 0, tile.rows);
                    team_.solve(tile, [&](auto& block, const LinkTable& table, Row* rows) {
                        solve_springs(block, cloth_, table, rows);
                    });
                }
                turn_all_over(tile, done);
            });
            team_.sync();
        }
    }

  private:
    // Tiles read one array and write the other, in turns that end in `work.particles`.
    TREADLE_INLINE Row* array(int done) const {
        return (clock_.substeps - done) % 2 ? work_.spare : work_.particles;
    }

    TREADLE_INLINE Flights flights_of(const Tile& tile, bool has_more_substeps) const {
        return {work_.spare + cloth_.fabric.particle_count + 2 * tile.first_slot, tile.own,
                has_more_substeps && team_.is_resident()};
    }

    TREADLE_INLINE void take_off(const Tile& tile) const {
        const Flights flights = flights_of(tile, true);
        OneBlock().for_each_single(tile.own, [&](int row) {
            const int index = tile.particles[row] & kParticleBits;
            flights.store(row, {work_.velocities.load<SingleLane>(index),
                                cloth_.pins.anchors[index],
                                {},
                                cloth_.pins.tether_lengths[index]});
        });
    }

    // Capsules take many registers. Without them, there is room for the settings.
    TREADLE_INLINE void turn_all_over(const Tile& tile, int done) const {
        if (cloth_.active.capsules.rows) return turn_all_over(cloth_, tile, done);
        ClothRecord held = cloth_;
        held.active.capsules.rows = 0;
        turn_all_over(held, tile, done);
    }

    TREADLE_INLINE void turn_all_over(const ClothRecord& cloth, const Tile tile, int done) const {
        const bool is_last = done == clock_.substeps, shares_all = is_last || !team_.is_resident();
        const Flights flights = flights_of(tile, !is_last);
        Flights::Flight next;
        int next_entry;
        const auto load_ahead = [&](int row) { next = flights.load(row), next_entry = tile.particles[row]; };
        load_ahead(min(int(threadIdx.x), tile.own - 1));
        OneBlock().for_each_single(tile.own, [&](int row) {
            Flights::Flight flight = next;
            const int entry = next_entry, index = entry & kParticleBits;
            const Tether<float> tether{unpack(cloth.pins.rest[flight.anchor]).xyz, flight.tether_length};
            if (row + blockDim.x < tile.own) load_ahead(row + blockDim.x);
            ParticleState<float> state{unpack(team_.rows()[row]), flight.velocity};
            turn_over(state, flight.prediction, [&] { return tether; }, cloth, clock_, gravity_, done);
            flight.velocity = state.velocity;
            is_last ? work_.velocities.store<SingleLane>(index, state.velocity) : flights.store(row, flight);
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
