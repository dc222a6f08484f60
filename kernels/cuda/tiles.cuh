// A team whose blocks solve a large cloth's links tile by tile, in shared memory.
#pragma once

#include "cuda/teams.cuh"
#include "physics/cloth_constraints.h"

#ifndef AHEAD
#define AHEAD 4096
#endif
#ifndef GATHER
#define GATHER 4
#endif

namespace treadle {

// One block. A tile's links come from memory, so it asks for them ahead.
struct TileBlock : OneBlock {
    const ShortLink* links;

    template <class Load, class Body>
    TREADLE_INLINE void for_each_colour(const int* starts, int colours, Load load, Body body) {
        const auto fetch = [&](SingleLane lane, int index) {
            if (AHEAD) asm volatile("prefetch.global.L2 [%0];" ::"l"(links + index + AHEAD));
            return load(lane, index);
        };
        for_each_colour_ahead(*this, starts, colours, fetch, body);
    }
};

class TileTeam : public ManyBlocks {
  public:
    static constexpr bool kTakesTiles = true;

    TREADLE_INLINE TileTeam(const ClothJob& job, Row* rows)
        : ManyBlocks(job.arrivals, job.member, job.members), job_(job), rows_(rows) {}

    // `solve(team, links, rows)` works on a tile's copy of `particles`, and `take(index, row)` gets the
    // results.
    template <class Solve, class Take>
    TREADLE_INLINE void for_each_tile(const ClothRecord& cloth, const Row* particles, Solve solve,
                                      Take take) {
        const TilesRecord& tiles = cloth.tiles;
        const int colours = cloth.fabric.first_colours[kConstraintKinds];
        __builtin_assume(tiles.short_links != nullptr);
        TileBlock block{{}, tiles.short_links};
#pragma unroll 1
        for (int tile = job_.member; tile < tiles.count; tile += job_.members) {
            const int first = tiles.particle_starts[tile], own = tiles.own_counts[tile];
            const int* indices = tiles.particles + first;
            gather(particles, indices, tiles.particle_starts[tile + 1] - first);
            const int* starts = tiles.colour_starts + tile * colours;
            solve(block, LinkTable{nullptr, nullptr, tiles.short_links, tiles.link_stiffness, starts}, rows_);
            int ahead = indices[min(block.rank, own - 1)];
            block.for_each_single(own, [&](int row) {
                const int index = ahead;
                ahead = indices[min(row + block.count, own - 1)];
                take(index, rows_[row]);
            });
        }
        sync();
    }

  private:
    // A thread reads only the rows that it will overwrite, so the last tile needs no barrier after it.
    TREADLE_INLINE void gather(const Row* particles, const int* indices, int count) {
        constexpr int kInFlight = GATHER;
#pragma unroll 1
        for (int first = threadIdx.x; first < count; first += kInFlight * blockDim.x) {
            Row loaded[kInFlight];
#pragma unroll
            for (int turn = 0; turn < kInFlight; ++turn) {
                const int row = first + turn * blockDim.x;
                if (row < count) loaded[turn] = particles[indices[row]];
            }
#pragma unroll
            for (int turn = 0; turn < kInFlight; ++turn) {
                const int row = first + turn * blockDim.x;
                if (row < count) rows_[row] = loaded[turn];
            }
        }
        __syncthreads();
    }

    const ClothJob& job_;
    Row* rows_;
};

}  // namespace treadle
