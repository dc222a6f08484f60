// A team whose blocks solve a large cloth's links tile by tile, in shared memory.
#pragma once

#include "cloth/links.h"
#include "core/cuda/memory.cuh"
#include "core/cuda/teams.cuh"

namespace treadle {

constexpr int kTeamBlock = 640;  // the most threads: more would spill registers

// The sign bit of an entry of `TilesRecord::particles` marks one that is in another tile's halo.
constexpr int kParticleBits = 0x7fffffff;

struct Tile {
    const int* particles;
    LinkTable table;
    const ShortLink* stream;  // its links, unless they are in shared memory
    int first_link, end_link;
    int first_slot;  // of its own particles, among those of all tiles
    int own, rows;
    int first_in_ring, ring;
    int first_triangle, triangles;
};

// One block, which prefetches a tile's links.
struct TileBlock : OneBlock {
    static constexpr int kLinksAhead = 2560;  // more is slower
    const ShortLink* stream;
    int prefetch_end;  // links before this prefetch the one kLinksAhead later
};

template <class Load, class Body>
TREADLE_INLINE void for_each_colour(TileBlock& block, const int* starts, int colours, Load load, Body body) {
    const auto fetch = [&](SingleLane lane, int index) {
        if (index < block.prefetch_end) prefetch(block.stream + index + TileBlock::kLinksAhead);
        return load(lane, index);
    };
    for_each_colour<OneBlock>(block, starts, colours, fetch, body);
}

class TileTeam : public ManyBlocks {
  public:
    TREADLE_INLINE TileTeam(unsigned long long* arrivals, int rank, int count, const ClothRecord& cloth,
                            Row* rows)
        : ManyBlocks(arrivals, rank, count), cloth_(cloth), rows_(rows) {
        if (is_resident() && member() < cloth_.tiles.count) keep_tables();
    }

    TREADLE_INLINE TileTeam(const ClothJob& job, const ClothRecord& cloth, Row* rows)
        : TileTeam(job.arrivals, job.member, job.members, cloth, rows) {}

    // The team that this block has joined already.
    TREADLE_INLINE TileTeam(const ClothRecord& cloth, Row* rows) : cloth_(cloth), rows_(rows) {}

    // Whether each block has one tile at the most, whose rows then outlast a barrier.
    TREADLE_INLINE bool is_resident() const { return cloth_.tiles.count <= members(); }
    TREADLE_INLINE Row* rows() const { return rows_; }

    template <class Body>
    TREADLE_INLINE void for_each_tile(Body body) const {
#pragma unroll 1
        for (int number = member(); number < cloth_.tiles.count; number += members()) {
            if (!is_resident()) look_up(number);
            body(tile());
        }
    }

    static TREADLE_INLINE void prefetch_first_links(const Tile& tile) {
        if (tile.stream)
            prefetch_all(tile.stream + tile.first_link,
                         min(tile.end_link - tile.first_link, TileBlock::kLinksAhead));
    }

    // Fills the tile's rows from `begin` to `end`.
    TREADLE_INLINE void gather(const Tile& tile, const Row* particles, int begin, int end) const {
        constexpr int kInFlight = 4;
#pragma unroll 1
        for (int first = begin + threadIdx.x; first < end; first += kInFlight * blockDim.x) {
            int entries[kInFlight];
            for (int turn = 0; turn < kInFlight; ++turn)
                entries[turn] = tile.particles[min(int(first + turn * blockDim.x), end - 1)];
            for (int turn = 0, row = first; turn < kInFlight; ++turn, row += blockDim.x) {
                if (row < end) start_copy(rows_ + row, particles + (entries[turn] & kParticleBits));
            }
        }
        finish_copies();
    }

    // Fetches what other blocks have written of a tile since its last turn.
    TREADLE_INLINE void refresh(const Tile& tile, const Row* particles) const {
        if (!is_resident()) prefetch_first_links(tile);
        gather(tile, particles, is_resident() ? tile.own : 0, tile.rows);
    }

    // Calls `solver(team, links, rows)`.
    template <class Solver>
    TREADLE_INLINE void solve(const Tile& tile, Solver solver) const {
        const LinkTable table = tile.table;
        __builtin_assume(table.short_links != nullptr);
        TileBlock block{{}, tile.stream, tile.stream ? tile.end_link - TileBlock::kLinksAhead : 0};
        solver(block, table, rows_);
    }

    // One pass over all the links, from one array to another.
    template <class Solver>
    TREADLE_INLINE void solve_all(const Row* from, Row* to, Solver solver) {
        for_each_tile([&](const Tile& tile) {
            prefetch_first_links(tile);
            gather(tile, from, 0, tile.rows);
            solve(tile, solver);
            OneBlock().for_each_single(
                tile.own, [&](int row) { to[tile.particles[row] & kParticleBits] = rows_[row]; });
        });
        sync();
    }

  private:
    // In shared memory, since registers are scarce and a team's barrier invalidates the cache.
    static TREADLE_INLINE Tile& tile() {
        __shared__ Tile current;
        return current;
    }

    TREADLE_INLINE void look_up(int number) const {
        const TilesRecord& tiles = cloth_.tiles;
        __syncthreads();
        if (threadIdx.x == 0) {
            const int first = tiles.particle_starts[number], slot = tiles.own_starts[number];
            tile() = {tiles.particles + first,
                      {nullptr, nullptr, tiles.short_links, tiles.link_stiffness,
                       tiles.colour_starts + number * colours()},
                      tiles.short_links,
                      tiles.colour_starts[number * colours()],
                      tiles.colour_starts[(number + 1) * colours()],
                      slot,
                      tiles.own_starts[number + 1] - slot,
                      tiles.particle_starts[number + 1] - first};
            if (tiles.triangles) {
                Tile& own = tile();
                own.first_in_ring = tiles.ring_starts[number],
                own.ring = tiles.ring_starts[number + 1] - own.first_in_ring;
                own.first_triangle = tiles.triangle_starts[number];
                own.triangles = tiles.triangle_starts[number + 1] - own.first_triangle;
            }
        }
        __syncthreads();
    }

    // Copies the tables of this block's tile into shared memory after its rows, if the launch has left room.
    TREADLE_INLINE void keep_tables() {
        look_up(member());
        const Tile given = tile();
        const int first = given.first_link, links = given.end_link - first;
        unsigned room;
        asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(room));
        if (room < cloth_.tiles.resident_bytes || links == 0) return;
        ShortLink* short_links = reinterpret_cast<ShortLink*>(rows_ + cloth_.tiles.rows);
        int *particles = reinterpret_cast<int*>(short_links + links), *starts = particles + given.rows;
        const OneBlock block;
        block.for_each_single(links, [&](int at) { short_links[at] = given.table.short_links[first + at]; });
        block.for_each_single(given.rows, [&](int at) { particles[at] = given.particles[at]; });
        block.for_each_single(colours() + 1,
                              [&](int at) { starts[at] = given.table.colour_starts[at] - first; });
        __syncthreads();
        if (threadIdx.x == 0) {
            const float* stiffness = given.table.link_stiffness;
            tile().table = {nullptr, nullptr, short_links, stiffness ? stiffness + first : nullptr, starts};
            tile().particles = particles, tile().stream = nullptr;
        }
        __syncthreads();
    }

    TREADLE_INLINE int colours() const { return cloth_.fabric.first_colours[kConstraintKinds]; }

    const ClothRecord& cloth_;
    Row* rows_;
};

}  // namespace treadle
