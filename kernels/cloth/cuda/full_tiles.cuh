// The loop over cloth/substep.h for a cloth in tiles that has any features but the kShared ones, with one
// barrier a substep.
//
// Air needs the corners of the triangles around a tile's own particles: its ring. The tile ends the substep
// for those too, from what their owners have stored, so it need not wait for them.
#pragma once

#include "cloth/cuda/substep_loops.cuh"
#include "cloth/cuda/tile_states.cuh"

namespace treadle {

class FullTiles {
  public:
    static TREADLE_INLINE bool can_run(const ClothRecord& cloth, Features features) {
        return cloth.tiles.count && !(features & ~kMask) && (cloth.tiles.triangles || !(features & kAir));
    }

    // `rows` has six for each particle: positions, anchors and TileStates. `first` refers to `work`.
    TREADLE_INLINE FullTiles(TileTeam& team, const Substep& first, WorkingState& work, Row* rows)
        : team_(team), first_(first), work_(work), rows_(rows) {}

    TREADLE_INLINE void run() {
        Row* anchors = rows_ + first_.count;
        team_.for_each_single(first_.count, [&](int index) {
            if (work_.particles[index].w == 0.0f || first_.cloth.pins.anchors[index] == index)
                anchors[index] = work_.particles[index];
        });
        work_.anchors = anchors;
        team_.for_each_tile([&](const Tile& tile) { states(0).fill(tile, first_.cloth, work_); });
        team_.sync();
        TREADLE_ROLLED
        for (int done = 0; done <= first_.clock.substeps; ++done) {
            const Substep next = first_.numbered(done);
            const Forces<float>* forces = done < next.clock.substeps ? &shared_forces(next) : nullptr;
            team_.for_each_tile([&](const Tile& tile) { run_tile(tile, next, forces); });
            team_.sync();
        }
        work_.particles = array(first_.clock.substeps + 1);
    }

  private:
    static constexpr Features kMask = ~(kShared | kAttachments);

    // Of the positions that a turn reads. It writes those of the next.
    TREADLE_INLINE Row* array(int turn) const { return turn % 2 ? rows_ : work_.particles; }
    TREADLE_INLINE TileStates states(int turn) const {
        return {rows_ + 2LL * first_.count, first_.count, turn % 2};
    }

    // `forces` is null after the last substep.
    TREADLE_INLINE void run_tile(const Tile& tile, const Substep& next, const Forces<float>* forces) const {
        const bool in_air = forces && next.uses<kMask>(kAir);
        const int reach = tile.own + (in_air ? tile.ring : 0);
        if (next.number == 0) {
            team_.gather(tile, array(0), 0, reach);
        } else {
            team_.refresh(tile, array(next.number));
            if (tile.stream) states(next.number).prefetch_first(tile);
            team_.solve(tile, [&](auto& block, const LinkTable& table, Row* rows) {
                solve_links(block, next.cloth, table, rows);
            });
        }
        Row* velocities = team_.rows() + reach;  // over the rest of the halo, which has served
        Row* air = velocities + reach;
        OneBlock().for_each_single(reach, [&](int row) {
            Particle<SingleLane> own = end(tile, row, next);
            if (in_air) {
                SingleLane::store_rows(team_.rows() + row, own.state.particle);
                velocities[row] = to_row(own.state.velocity, 0.0f);
            } else if (forces) {
                start(tile, row, own, next, *forces, nullptr);
            } else {
                work_.velocities.store<SingleLane>(own.index, own.state.velocity);
                SingleLane::store_rows(array(next.number + 1) + own.index, own.state.particle);
            }
        });
        if (in_air) start_in_air(tile, next, *forces, velocities, air);
        if (team_.is_resident()) team_.prefetch_first_links(tile);
    }

    TREADLE_INLINE Particle<SingleLane> end(const Tile& tile, int row, const Substep& next) const {
        const int slot = row < tile.own ? tile.first_slot + row
                                        : next.cloth.tiles.ring_slots[tile.first_in_ring + row - tile.own];
        states(next.number).prefetch_after(tile, row);
        const TileStates::Motion motion = states(next.number).load(slot);
        Particle<SingleLane> own{{unpack(team_.rows()[row]), motion.velocity},
                                 motion.prediction,
                                 tile.particles[row] & kParticleBits};
        if (next.number > 0) end_substep<kMask>(own, next.numbered(next.number - 1));
        return own;
    }

    TREADLE_INLINE void start_in_air(const Tile& tile, const Substep& next, const Forces<float>& forces,
                                     const Row* velocities, Row* air) const {
        const ShortTriangle* triangles = next.cloth.tiles.triangles + tile.first_triangle;
        const auto corner = [&](int row) {
            return Corner<float>{unpack(team_.rows()[row]).xyz, unpack(velocities[row]).xyz};
        };
        const auto load = [&](int index) { return triangles[max(0, min(index, tile.triangles - 1))]; };
        ShortTriangle ahead = load(threadIdx.x);
        __syncthreads();
        OneBlock().for_each_single(tile.triangles, [&](int index) {
            const ShortTriangle at = ahead;
            ahead = load(index + blockDim.x);
            SingleLane::store_rows(air + index,
                                   air_force(corner(at.a), corner(at.b), corner(at.c), forces.air,
                                             Using<kMask>{next.features}, next.frame->world));
        });
        if (threadIdx.x == 0) air[tile.triangles] = {};
        __syncthreads();
        OneBlock().for_each_single(tile.own, [&](int row) {
            Particle<SingleLane> own{{unpack(team_.rows()[row]), unpack(velocities[row]).xyz},
                                     {},
                                     tile.particles[row] & kParticleBits};
            start(tile, row, own, next, forces, air);
        });
    }

    TREADLE_INLINE void start(const Tile& tile, int row, Particle<SingleLane>& own, const Substep& next,
                              const Forces<float>& forces, const Row* air) const {
        const int slot = tile.first_slot + row;
        const TileStates::TetherEntry entry = states(0).tether(slot);
        const Tether<float> tether{anchor_of<kMask>(SingleLane{}, next, [&](int) { return entry.anchor; }),
                                   entry.length};
        start_substep<kMask>(
            own, next, forces,
            [&] {
                return sum_over_fan(next.cloth.tiles, slot,
                                    [&](unsigned triangle) { return unpack(air[triangle]); });
            },
            [&] { return tether; });
        states(next.number + 1).store(slot, {own.state.velocity, own.prediction});
        SingleLane::store_rows(team_.rows() + row, own.state.particle);
        if (tile.particles[row] < 0 || !team_.is_resident())
            SingleLane::store_rows(array(next.number + 1) + own.index, own.state.particle);
    }

    TileTeam& team_;
    const Substep& first_;
    WorkingState& work_;
    Row* rows_;
};

}  // namespace treadle
