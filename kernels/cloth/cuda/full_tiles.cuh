// The loop over cloth/substep.h for a cloth in tiles that has any features but the kShared ones, with one
// barrier a substep. Long links add three.
//
// Air needs the corners of the triangles around a tile's own particles: its ring. The tile ends the substep
// for those too, from what their owners have stored, so it need not wait for them.
#pragma once

#include "cloth/cuda/substep_loops.cuh"
#include "cloth/cuda/tile_states.cuh"
#include "cloth/cuda/tiled_long_links.cuh"

namespace treadle {

// `rows` has six for each particle: a position, a place for a pin that no substep moves, and TileStates.
TREADLE_INLINE Row* anchors_in(Row* rows, const ClothRecord& cloth) {
    return rows + cloth.fabric.particle_count;
}

template <Features Mask>
class FullTiles {
  public:
    TREADLE_INLINE FullTiles(TileTeam& team, const Substep& first, Row* rows)
        : team_(team), first_(first), rows_(rows) {}

    // Returns the array in which the positions have ended.
    TREADLE_INLINE Row* run() {
        team_.for_each_single(first_.count, [&](int index) {
            if (first_.cloth.pins.anchors[index] == index)
                anchors_in(rows_, first_.cloth)[index] = array(0)[index];
        });
        team_.for_each_tile([&](const Tile& tile) { states(0).fill(tile, first_.cloth, first_.work); });
        team_.sync();
        Lap lap(ClothStage::kLinks);  // with the barriers, which are for the halos
        TREADLE_ROLLED
        for (int done = 0; done <= first_.clock.substeps; ++done) {
            const Substep next = first_.numbered(done);
            const Forces<float>* forces = done < next.clock.substeps ? &shared_forces(next) : nullptr;
            if (done > 0 && next.uses<Mask>(kLongLinks))
                solve_long_links(team_, next.cloth, array(done)), team_.sync();
            team_.for_each_tile([&](const Tile& tile) { run_tile(tile, next, forces); });
            team_.sync();
        }
        return array(first_.clock.substeps + 1);
    }

  private:
    // Of the positions that a turn reads. It writes those of the next.
    TREADLE_INLINE Row* array(int turn) const { return turn % 2 ? rows_ : first_.work.particles; }
    TREADLE_INLINE TileStates states(int turn) const {
        return {rows_ + 2LL * first_.count, first_.count, turn % 2};
    }

    // `forces` is null after the last substep. Each loop starts loading a stage or more before it runs.
    TREADLE_INLINE void run_tile(const Tile& tile, const Substep& next, const Forces<float>* forces) const {
        const TilesRecord& tiles = next.cloth.tiles;
        const bool in_air = forces && next.uses<Mask>(kAir);
        const int reach = tile.own + (in_air ? tile.ring : 0);
        if (tile.stream) prefetch_tables(tile, next.number, in_air);
        LoadingLoop ending(OneBlock(), reach, [&](int row) {
            const int slot = row < tile.own ? tile.first_slot + row
                                            : tiles.ring_slots[tile.first_in_ring + row - tile.own];
            return states(next.number).load(slot);
        });
        solve(tile, next, reach);
        LoadingLoop triangles(OneBlock(), in_air ? tile.triangles : 0,
                              [&](int index) { return tiles.triangles[tile.first_triangle + index]; });
        LoadingLoop starting(OneBlock(), forces ? tile.own : 0, [&](int row) {
            return StartingInputs{first_of_fan(tiles, tile.first_slot + row),
                                  states(0).tether(tile.first_slot + row)};
        });

        Row *rows = team_.rows(), *velocities = rows + reach;  // over the rest of the halo, which has served
        Lap lap(ending_stage(next), ClothStage::kLinks);
        ending.run([&](int row, TileStates::Motion motion) { end(tile, row, motion, next, velocities); });
        if (in_air) {
            const auto corner_at = [&](int row) {
                return Corner<float>{unpack(rows[row]).xyz, unpack(velocities[row]).xyz};
            };
            __syncthreads();
            lap.next(ClothStage::kAir);
            blow_on_triangles<Mask>(triangles, next, forces->air, corner_at, velocities + reach);
            if (threadIdx.x == 0) velocities[reach + tile.triangles] = {};
            __syncthreads();
        }
        lap.next(ClothStage::kMotion);
        starting.run([&](int row, const StartingInputs& inputs) {
            start(tile, row, inputs, next, *forces, velocities, velocities + reach);
        });
        if (team_.is_resident()) team_.prefetch_first_links(tile);
    }

    TREADLE_INLINE void prefetch_tables(const Tile& tile, int turn, bool in_air) const {
        const TilesRecord& tiles = first_.cloth.tiles;
        states(turn).prefetch_first(tile, tile.own);
        if (!in_air) return;
        prefetch_all(tiles.triangles + tile.first_triangle, tile.triangles);
        prefetch_all(tiles.short_fans + static_cast<long long>(tile.first_slot) * tiles.fan_parts,
                     tile.own * tiles.fan_parts);
    }

    // Leaves the first `reach` rows as the links have made them.
    TREADLE_INLINE void solve(const Tile& tile, const Substep& next, int reach) const {
        if (next.number == 0) return team_.gather(tile, array(0), 0, reach);
        team_.refresh(tile, array(next.number));
        team_.solve(tile, [&](auto& block, const LinkTable& table, Row* rows) {
            solve_links(block, next.cloth, table, rows);
        });
        if (next.uses<Mask>(kLongLinks)) follow_nodes(tile, next.cloth.long_links, team_.rows(), reach);
    }

    // Without air the velocities may not fit in the tile, and wait in the states.
    TREADLE_INLINE void end(const Tile& tile, int row, TileStates::Motion motion, const Substep& next,
                            Row* velocities) const {
        Particle<SingleLane> own{{unpack(team_.rows()[row]), motion.velocity},
                                 motion.prediction,
                                 tile.particles[row] & kParticleBits};
        if (next.number > 0) end_substep<Mask>(own, next.numbered(next.number - 1));
        SingleLane::store_rows(team_.rows() + row, own.state.particle);
        if (next.number == next.clock.substeps) {
            next.work.velocities.store<SingleLane>(own.index, own.state.velocity);
            SingleLane::store_rows(array(next.number + 1) + own.index, own.state.particle);
        } else if (next.uses<Mask>(kAir)) {
            velocities[row] = to_row(own.state.velocity, 0.0f);
        } else {
            states(next.number + 1).store(tile.first_slot + row, {own.state.velocity, {}});
        }
    }

    TREADLE_INLINE void start(const Tile& tile, int row, const StartingInputs& inputs, const Substep& next,
                              const Forces<float>& forces, const Row* velocities, const Row* air) const {
        const int slot = tile.first_slot + row, entry = tile.particles[row];
        const Tether<float> tether = tether_of<Mask>(inputs.tether, next);
        const TileStates later = states(next.number + 1);
        const Vec3<float> velocity =
            next.uses<Mask>(kAir) ? unpack(velocities[row]).xyz : later.load(slot).velocity;
        const auto air_on = [&] {
            return sum_over_fan(next.cloth.tiles, slot, inputs.fan,
                                [&](unsigned triangle) { return unpack(air[triangle]); });
        };
        Particle<SingleLane> own{{unpack(team_.rows()[row]), velocity}, {}, entry & kParticleBits};
        start_substep<Mask>(own, next, forces, air_on, [&] { return tether; });
        later.store(slot, {own.state.velocity, own.prediction});
        SingleLane::store_rows(team_.rows() + row, own.state.particle);
        if (entry < 0 || !team_.is_resident() || next.uses<Mask>(kLongLinks))
            SingleLane::store_rows(array(next.number + 1) + own.index, own.state.particle);
    }

    TileTeam& team_;
    const Substep first_;
    Row* rows_;
};

}  // namespace treadle
