// The part of cloth/long_links.h that moves particles, for those in a tile.
#pragma once

#include "cloth/cuda/tiles.cuh"
#include "cloth/long_links.h"

namespace treadle {

// For the first `count` rows. Each thread takes those that a loop over the block would give it.
TREADLE_INLINE void follow_nodes(const Tile& tile, const LongLinksRecord& record, Row* rows, int count) {
    constexpr int kInFlight = 4;
    TREADLE_ROLLED
    for (int first = threadIdx.x; first < count; first += kInFlight * blockDim.x) {
        FollowedNodes followed[kInFlight];
        TREADLE_UNROLL
        for (int turn = 0; turn < kInFlight; ++turn) {
            const int row = min(int(first + turn * blockDim.x), count - 1);
            followed[turn] = record.followed[tile.particles[row] & kParticleBits];
        }
        TREADLE_UNROLL
        for (int turn = 0; turn < kInFlight; ++turn) {
            const int row = first + turn * blockDim.x;
            if (row < count) rows[row] = following_nodes(rows[row], followed[turn], node_shifts(record));
        }
    }
}

}  // namespace treadle
